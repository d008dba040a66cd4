"""Turns a specification into the model, or the folds' models, that predict for the cohort."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.population.folds import deal_halves, lots
from crosspgs.risk import DEATH, DISEASE, SCORE
from crosspgs.risk.followup import Flow
from crosspgs.risk.models.baseline import (
    apply_par,
    bruzzi,
    cohort_rates,
    mean_with_error,
    one_value,
    rates_since_entry,
    to_population,
)
from crosspgs.risk.models.checks import check_centred, check_each_person, check_unit
from crosspgs.risk.models.distribution import FEWEST_FOR_DISTRIBUTION, Distribution, Margin
from crosspgs.risk.models.factors import Factor
from crosspgs.risk.models.hazards import Rates
from crosspgs.risk.models.model import (
    ENTRY,
    Published,
    RiskModel,
    ToFit,
    linear_predictor,
    log_mean_relative_risk,
)
from crosspgs.risk.models.regression import (
    Effects,
    by_band_of_age,
    describe_factors,
    fit_case_control,
    fit_deaths,
    fit_followup,
)
from crosspgs.risk.models.sketch import overlaps, sketch
from crosspgs.risk.sampling import weights_or_ones

# The labels of a model's results, which say how independent of its fit they are.
INTERNAL = "internal validation"
APPARENT = "not a validation: the model was fitted on some or all of these people"


@dataclass(frozen=True)
class Applied:
    """A model as it is applied to a table of people. If cross-fitted, each fold has its own."""

    model: RiskModel  # the one to publish
    parts: list[tuple[RiskModel, np.ndarray]]  # which model predicts for which rows
    label: str = ""  # for the column `note` of its results


@dataclass(frozen=True)
class Sources:
    """What models are fitted on, and how."""

    development: pd.DataFrame | None
    rates: Rates | None
    folds: int
    seed: int
    pooled_par: bool  # one 1 - PAR serves all ages and strata
    selected_on: tuple[str, ...] = ()  # columns for whose values the people were chosen
    denies_other_deaths: bool = False  # the user says that no other death competes


@dataclass(frozen=True)
class Developer:
    """Builds finished models from their specifications, for one table of people."""

    people: pd.DataFrame  # to predict for: a follow-up, with `fold` if its score is cross-predicted
    sources: Sources
    notes: Notes

    @property
    def followed(self) -> bool:
        """Whether the people have a follow-up.

        If not, nothing may be learnt from them, so that a person's risk is the same in any batch.
        """
        return "status" in self.people

    def build(self, name: str, specification: ToFit | Published | RiskModel) -> Applied:
        """Fit or complete the model called `name`, and check that it suits the people."""
        if isinstance(specification, ToFit):
            if self.sources.development is None:
                return self._cross_fit(name, specification)
            model = self._develop(name, specification)
        elif isinstance(specification, Published):
            model = self._complete(name, specification)
        else:
            model = specification
        self.check(name, model)
        if self.followed and not all(map(model.margin, model.terms)):
            model = replace(model, distribution=Distribution.describe(self.people, model.terms))
        label = ""
        is_saved = isinstance(specification, RiskModel)
        if self.followed and is_saved and overlaps(model.fitted_on, self.people["IID"]):
            label = APPARENT
            self.notes.warn(
                f"Model '{name}' is {APPARENT}, so its results are too good. If they are different "
                "people with the same IDs, change the IDs."
            )
        return Applied(model, [(model, np.arange(len(self.people)))], label)

    def check(self, name: str, model: RiskModel) -> None:
        """Refuse people whose risk factors do not mean what the model's do."""
        table = "follow-up" if self.followed else "--people"
        check_each_person(name, model, self.people, table, by_range=not self.followed)
        for factor in model.factors:
            if factor.column not in self.sources.selected_on:
                check_unit(name, factor, self.people, table, self.notes)

    def _develop(self, name: str, to_fit: ToFit) -> RiskModel:
        """Fit a model on --development, which is a cohort or case-control data."""
        cohort = self.sources.development
        if cohort is not None and "status" in cohort:
            flow = Flow(cohort, f"the development data of {name}", self.notes)
            flow.require(self._baseline_columns(to_fit, cohort))
            factors = describe_factors(name, to_fit, flow.people)
            model = self._fit_cohort(name, to_fit, factors, flow.people, self.notes)
            return replace(model, fitted_on=sketch(flow.people["IID"]))
        if to_fit.time_scale == ENTRY:
            raise InputError(
                f"Model '{name}': time_scale entry needs a cohort. Give --development the columns "
                "time and status."
            )
        rates = self._rates(name, to_fit)
        people = self._complete_cases(name, rates, (*to_fit.terms, *to_fit.adjust))
        factors = describe_factors(name, to_fit, people)
        effects = fit_case_control(name, to_fit, factors, people, rates, self.notes)
        return self._from_development(name, factors, effects, rates, people)

    def _complete(self, name: str, published: Published) -> RiskModel:
        """Give published effects a baseline hazard.

        Its 1 - PAR is stated, or else comes from the development cases, or else from the
        frequencies.
        """
        rates = self._rates(name, published)
        if published.sexes:
            rates = rates.for_sexes(published.sexes)
            if not rates.strata:
                raise InputError(
                    f"Model '{name}' is for {published.sexes[0]}s, and --rates is not."
                )
        # Papers give no correlations, and ratios in different people have none.
        independent = tuple(map(tuple, np.eye(len(published.se)).tolist()))
        effects = Effects(published.log_rr, published.se, independent)
        selected = self.sources.selected_on
        factors = tuple(
            _published_factor(name, published, self.people[column], column in selected)
            for column in published.terms
        )
        stated = _stated_distribution(published, factors)
        if published.one_minus_par is not None:
            unselected = self.people.drop(columns=list(selected), errors="ignore")
            check_centred(name, published.log_rr, published.one_minus_par, unselected)
            bands = one_value(rates, published.one_minus_par)
            baseline = apply_par(rates, bands)
            return replace(_model(factors, effects, baseline, stated), one_minus_par=bands)
        if self.sources.development is None:
            known = stated.columns if stated else []
            if unknown := [term for term in published.terms if term not in known]:
                raise InputError(
                    f"Model '{name}': give its one_minus_par, the frequencies of "
                    f"{', '.join(unknown)}, or cases to estimate it from with --development."
                )
            return to_population(_model(factors, effects, rates, stated), rates)
        people = self._complete_cases(name, rates, published.terms)
        check_each_person(name, RiskModel(factors, published.log_rr, rates), people, "development")
        # 1 - PAR holds only for the coding of the people whom it comes from.
        factors = tuple(
            factor
            if factor.levels or factor.column == SCORE
            else Factor.describe(people[factor.column])
            for factor in factors
        )
        return self._from_development(name, factors, effects, rates, people)

    def _from_development(
        self,
        name: str,
        factors: tuple[Factor, ...],
        effects: Effects,
        rates: Rates,
        people: pd.DataFrame,
    ) -> RiskModel:
        """Take 1 - PAR from the cases, and the risk factors' distribution from the controls."""
        controls = people[people["case"] == 0]
        if controls["cohort_study"].sum() >= 5 * FEWEST_FOR_DISTRIBUTION:
            controls = controls[controls["cohort_study"] == 1]
        distribution = Distribution.describe(controls, [factor.column for factor in factors])
        model = self._with_par(name, factors, effects, rates, people, distribution, self.notes)
        return replace(model, fitted_on=sketch(people["IID"]))

    def _cross_fit(self, name: str, to_fit: ToFit) -> Applied:
        """Fit on the follow-up: for each fold on the other folds, and for publishing on all."""
        if not self.followed:
            raise InputError(
                f"Model '{name}' has yet to be fitted. Give --development or --followup to fit it "
                "on, or give --risk_models a saved model or published effects."
            )
        people = self.people
        folds = assign_folds(people, self.sources)
        factors = describe_factors(name, to_fit, people)
        model = self._fit_cohort(name, to_fit, factors, people, self.notes)
        check_each_person(name, model, people, "follow-up")
        parts = []
        for fold in np.unique(folds):
            # The folds' notes would repeat those of the whole cohort.
            fold_model = self._fit_cohort(name, to_fit, factors, people[folds != fold], Notes())
            parts.append((fold_model, np.flatnonzero(folds == fold)))
        return Applied(replace(model, fitted_on=sketch(people["IID"])), parts, INTERNAL)

    def _baseline_columns(self, to_fit: ToFit, cohort: pd.DataFrame) -> list[str]:
        if to_fit.time_scale == ENTRY:
            return [column for column in ("age", "sex") if column in to_fit.terms]
        rates = self.sources.rates
        if rates:
            return (rates if to_fit.rates_by_sex else rates.without_sex()).columns
        return ["age", "sex"] if to_fit.rates_by_sex and "sex" in cohort else ["age"]

    def _fit_cohort(
        self,
        name: str,
        to_fit: ToFit,
        factors: tuple[Factor, ...],
        cohort: pd.DataFrame,
        notes: Notes,
    ) -> RiskModel:
        """Fit by Cox regression. Complete rows give the effects, and everybody the baseline."""
        distribution = Distribution.describe(cohort, to_fit.terms)
        lacking = cohort[[*to_fit.terms, *to_fit.adjust]].isna().any(axis=1)
        notes.count(name, "people", "give the baseline hazard alone: lack a value", lacking.sum())
        fits_mortality = to_fit.time_scale == ENTRY or self.sources.rates is None
        no_deaths = not (cohort["status"] == DEATH).any()
        if fits_mortality and no_deaths and not self.sources.denies_other_deaths:
            notes.warn(
                f"Model '{name}' was fitted on a cohort with no other deaths, so it gives net "
                "risks, which ignore competing death. If people did die of other causes, give "
                "them status 2, or name the column with --followup_columns death=<column>."
            )
        if distribution is None:  # too few people to average over what the others lack
            cohort = cohort[~lacking]
        people = by_band_of_age(cohort) if to_fit.by_age else cohort
        complete = people.dropna(subset=[*to_fit.terms, *to_fit.adjust])
        strata = np.zeros(len(complete), int)

        def linear(log_rr: dict[str, float]) -> np.ndarray:
            if not log_rr:
                return np.zeros(len(people))
            return log_mean_relative_risk(factors, log_rr, people, distribution)

        if to_fit.time_scale == ENTRY:
            effects = fit_followup(name, to_fit, factors, complete, strata, notes)
            deaths = fit_deaths(factors, complete)
            baseline = rates_since_entry(people, linear(effects.log_rr), linear(deaths))
            model = _model(factors, effects, baseline, distribution)
            return replace(model, time_scale=ENTRY, death_log_rr=deaths)
        if self.sources.rates is not None:
            rates = self._rates(name, to_fit)
            effects = fit_followup(name, to_fit, factors, complete, rates.numbers(complete), notes)
            people = _as_cases(cohort)
            return self._with_par(name, factors, effects, rates, people, distribution, notes)
        by_sex = to_fit.rates_by_sex and "sex" in people
        if by_sex and not any(_is_sex(complete[term], complete["sex"]) for term in to_fit.terms):
            strata = (complete["sex"] == "male").to_numpy(int)
        effects = fit_followup(name, to_fit, factors, complete, strata, notes)
        everybody = self.people if self.sources.development is None else cohort
        ages = everybody["age"].min(), (everybody["age"] + everybody["time"]).max()
        baseline = cohort_rates(people, linear(effects.log_rr), by_sex, ages)
        return _model(factors, effects, baseline, distribution)

    def _with_par(
        self,
        name: str,
        factors: tuple[Factor, ...],
        effects: Effects,
        rates: Rates,
        people: pd.DataFrame,
        distribution: Distribution | None,
        notes: Notes,
    ) -> RiskModel:
        """Return the model whose baseline is `rates` x the 1 - PAR of the cases in `people`."""
        case = people["case"].to_numpy(bool)
        if not case.any():
            raise InputError(f"Model '{name}': --development has no cases to give 1 - PAR.")
        linear = log_mean_relative_risk(factors, effects.log_rr, people, distribution)
        if self.sources.pooled_par:
            weights = weights_or_ones(people)[case]
            bands = one_value(rates, *mean_with_error(np.exp(-linear[case]), weights))
        else:
            inflation = np.zeros(len(people))
            if effects.inflation:
                inflation = linear_predictor(factors, effects.inflation, people)
            bands = bruzzi(name, rates, people, linear, inflation, notes)
        model = _model(factors, effects, apply_par(rates, bands), distribution)
        return replace(model, one_minus_par=bands)

    def _rates(self, name: str, specification: ToFit | Published) -> Rates:
        if self.sources.rates is None:
            raise InputError(
                f"Model '{name}' has relative risks only. Give the population's incidence and "
                "mortality with --rates."
            )
        return (
            self.sources.rates if specification.rates_by_sex else self.sources.rates.without_sex()
        )

    def _complete_cases(self, name: str, rates: Rates, columns: tuple[str, ...]) -> pd.DataFrame:
        people = self.sources.development
        assert people is not None
        people = _as_cases(people) if "status" in people else people
        flow = Flow(people, f"the development data of {name}", self.notes)
        sex = ["sex"] if rates.by_sex else []
        flow.require(["case", "age", "cohort_study", *sex, *columns])
        self.notes.count(flow.scope, "people", "used", len(flow.people))
        return flow.people


def _model(
    factors: tuple[Factor, ...],
    effects: Effects,
    baseline: Rates,
    distribution: Distribution | None,
) -> RiskModel:
    has_errors = effects.se.keys() == effects.log_rr.keys()
    return RiskModel(
        factors,
        effects.log_rr,
        baseline,
        effects.se,
        distribution=distribution,
        correlation=effects.correlation if has_errors else None,
    )


def _as_cases(cohort: pd.DataFrame) -> pd.DataFrame:
    """Describe a cohort as case-control data, in which a case's age is that at diagnosis."""
    case = cohort["status"] == DISEASE
    return cohort.assign(case=case, age=cohort["age"] + case * cohort["time"], cohort_study=1.0)


def _is_sex(values: pd.Series, sex: pd.Series) -> bool:
    """Whether a term is sex under another name, and so adjusts the other terms for sex."""
    return values.nunique() == 2 and bool((values.groupby(sex).nunique() == 1).all())


def assign_folds(people: pd.DataFrame, sources: Sources) -> np.ndarray:
    """Return each person's fold for cross-fitting.

    A cross-predicted score keeps its folds. Otherwise cases and deaths are spread evenly at random.
    """
    if "fold" in people and people["fold"].nunique() > 1:
        return people["fold"].to_numpy()
    lot = lots(people[["IID"]], sources.seed, "risk folds")
    kinds = people["status"].to_numpy()[:, None] == [DISEASE, DEATH]
    return deal_halves(lot, np.arange(len(people)), kinds, sources.folds)


def _published_factor(name: str, published: Published, values: pd.Series, selected: bool) -> Factor:
    """Return how a column of `values` is coded for its published effects.

    If the people were `selected` on it, the values 1 and 2 alone are no sign of a wrong coding.
    """
    column = str(values.name)
    if column == SCORE:
        return Factor(
            column, mean=published.score_mean, sd=published.score_sd, groups=published.groups
        )
    named = [term.partition("=")[2] for term in published.log_rr if term.startswith(f"{column}=")]
    distinct = set(values.dropna().unique())
    if not named:
        if distinct == {1, 2} and not selected:
            raise InputError(
                f"Model '{name}': '{column}' is coded 1 and 2, but a given log relative risk is "
                f"measured from 0. Code it 0 and 1 or, if these are counts, add "
                f"--selected_on {column}."
            )
        return Factor(column, codes=(0.0, 1.0) if column in published.frequencies else ())
    levels = (published.references[column], *named)
    if unlisted := sorted(map(str, distinct.difference(levels))):
        raise InputError(
            f"Model '{name}': '{column}' has the value {', '.join(unlisted[:10])}, but the model "
            f"knows only {', '.join(levels)}. Correct the table, or list every category in log_rr, "
            "and the reference with 0."
        )
    return Factor(column, levels=levels)


def _stated_distribution(published: Published, factors: tuple[Factor, ...]) -> Distribution | None:
    """Return the distribution of a normal score and independent factors with `frequencies`."""
    parts: list[tuple[Margin, list[float]]] = []
    for factor in factors:
        names = [f"{factor.column}={level}" for level in factor.levels[1:]] or [factor.column]
        if factor.mean is not None and factor.sd:
            parts.append((Margin.normal(factor.column, factor.mean, factor.sd), []))
        elif names[0] in published.frequencies:
            shares = [published.frequencies[name] for name in names]
            parts.append((Margin(factor.column, factor.levels or factor.codes), shares))
    return Distribution.independent(parts) if parts else None
