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
    one_value,
    rates_since_entry,
    to_population,
)
from crosspgs.risk.models.checks import check_each_person, check_unit
from crosspgs.risk.models.distribution import FEWEST_PEOPLE, Distribution
from crosspgs.risk.models.factors import Factor
from crosspgs.risk.models.given import check_centred, given_factor, stated_distribution
from crosspgs.risk.models.hazards import Rates
from crosspgs.risk.models.model import (
    ENTRY,
    Given,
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

INTERNAL = "internal validation"
APPARENT = "not a validation: the model was fitted on some or all of these people"


@dataclass(frozen=True)
class Applied:
    model: RiskModel  # the one to publish
    parts: list[tuple[RiskModel, np.ndarray]]  # which model predicts for which rows
    label: str = ""


@dataclass(frozen=True)
class Sources:
    """What models are fitted on, and how."""

    development: pd.DataFrame | None
    rates: Rates | None
    folds: int
    seed: int
    pooled_par: bool
    selected_on: tuple[str, ...] = ()  # columns for whose values the people were chosen
    denies_other_deaths: bool = False  # the user says that no other death competes


@dataclass(frozen=True)
class Developer:
    people: pd.DataFrame  # to predict for: a follow-up, with `fold` if its score is cross-predicted
    sources: Sources
    notes: Notes

    @property
    def followed(self) -> bool:
        """If not, nothing may be learnt from them: a person's risk is the same in any batch."""
        return "status" in self.people

    def build(self, name: str, wanted: ToFit | Given | RiskModel) -> Applied:
        if isinstance(wanted, ToFit) and self.sources.development is None:
            return self._cross_fit(name, wanted)
        if isinstance(wanted, ToFit):
            model = self._develop(name, wanted)
        else:
            model = self._complete(name, wanted) if isinstance(wanted, Given) else wanted
        self.check(name, model)
        known = model.distribution.columns if model.distribution else []
        if self.followed and not set(model.terms) <= set(known):
            model = replace(model, distribution=Distribution.describe(self.people, model.terms))
        label, ids = "", self.people["IID"]
        if self.followed and isinstance(wanted, RiskModel) and overlaps(model.fitted_on, ids):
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

    def _develop(self, name: str, wanted: ToFit) -> RiskModel:
        cohort = self.sources.development
        if cohort is not None and "status" in cohort:
            flow = Flow(cohort, f"the development data of {name}", self.notes)
            flow.require(self._baseline_columns(wanted, cohort))
            factors = describe_factors(name, wanted, flow.people)
            model = self._fit_cohort(name, wanted, factors, flow.people, self.notes)
            return replace(model, fitted_on=sketch(flow.people["IID"]))
        if wanted.time_scale == ENTRY:
            raise InputError(
                f"Model '{name}': time_scale entry needs a cohort. Give --development the columns "
                "time and status."
            )
        rates = self._rates(name, wanted)
        people = self._complete_cases(name, rates, (*wanted.terms, *wanted.adjust))
        factors = describe_factors(name, wanted, people)
        effects = fit_case_control(name, wanted, factors, people, rates, self.notes)
        return self._from_development(name, factors, effects, rates, people)

    def _complete(self, name: str, given: Given) -> RiskModel:
        rates = self._rates(name, given)
        selected = self.sources.selected_on
        factors = tuple(
            given_factor(name, given, self.people[column], column in selected, self.notes)
            for column in given.terms
        )
        stated = stated_distribution(given, factors)
        if given.one_minus_par is not None:
            unselected = self.people.drop(columns=list(selected), errors="ignore")
            check_centred(name, given.log_rr, given.one_minus_par, unselected)
            bands = one_value(rates, given.one_minus_par)
            baseline = apply_par(rates, bands)
            return RiskModel(factors, given.log_rr, baseline, {}, bands, distribution=stated)
        if self.sources.development is None:
            if unknown := [c for c in given.terms if not (stated and c in stated.columns)]:
                raise InputError(
                    f"Model '{name}': give its one_minus_par, the frequencies of "
                    f"{', '.join(unknown)}, or cases to estimate it from with --development."
                )
            return to_population(
                RiskModel(factors, given.log_rr, rates, distribution=stated), rates
            )
        people = self._complete_cases(name, rates, given.terms)
        check_each_person(name, RiskModel(factors, given.log_rr, rates), people, "development")
        # 1 - PAR holds only for the coding of the people whom it comes from.
        factors = tuple(
            f if f.levels or f.column == SCORE else Factor.describe(people[f.column])
            for f in factors
        )
        return self._from_development(name, factors, Effects(given.log_rr, {}), rates, people)

    def _from_development(
        self,
        name: str,
        factors: tuple[Factor, ...],
        effects: Effects,
        rates: Rates,
        people: pd.DataFrame,
    ) -> RiskModel:
        usual = people[people["case"] == 0]
        if usual["cohort_study"].sum() >= 5 * FEWEST_PEOPLE:
            usual = usual[usual["cohort_study"] == 1]
        distribution = Distribution.describe(usual, [factor.column for factor in factors])
        model = self._with_par(name, factors, effects, rates, people, distribution, self.notes)
        return replace(model, fitted_on=sketch(people["IID"]))

    def _cross_fit(self, name: str, wanted: ToFit) -> Applied:
        if not self.followed:
            raise InputError(
                f"Model '{name}' has yet to be fitted. Give --development or --followup to fit it "
                "on, or give --risk_models a saved model or published effects."
            )
        people, folds = self.people, assign_folds(self.people, self.sources)
        factors = describe_factors(name, wanted, people)
        model = self._fit_cohort(name, wanted, factors, people, self.notes)
        check_each_person(name, model, people, "follow-up")
        parts = [
            (
                self._fit_cohort(name, wanted, factors, people[folds != fold], Notes()),
                np.flatnonzero(folds == fold),
            )
            for fold in np.unique(folds)
        ]
        return Applied(replace(model, fitted_on=sketch(people["IID"])), parts, INTERNAL)

    def _baseline_columns(self, wanted: ToFit, cohort: pd.DataFrame) -> list[str]:
        if wanted.time_scale == ENTRY:
            return [column for column in ("age", "sex") if column in wanted.terms]
        rates, by_sex = self.sources.rates, wanted.rates_by_sex and "sex" in cohort
        if rates:
            return (rates if wanted.rates_by_sex else rates.without_sex()).columns
        return ["age", *["sex"] * by_sex]

    def _fit_cohort(
        self,
        name: str,
        wanted: ToFit,
        factors: tuple[Factor, ...],
        cohort: pd.DataFrame,
        notes: Notes,
    ) -> RiskModel:
        """Those who have every term give the effects, and everybody gives the baseline."""
        distribution = Distribution.describe(cohort, wanted.terms)
        lacking = cohort[[*wanted.terms, *wanted.adjust]].isna().any(axis=1)
        notes.count(name, "people", "give the baseline hazard alone: lack a value", lacking.sum())
        own_mortality = wanted.time_scale == ENTRY or self.sources.rates is None
        no_deaths = not (cohort["status"] == DEATH).any()
        if own_mortality and no_deaths and not self.sources.denies_other_deaths:
            notes.warn(
                f"Model '{name}' was fitted on a cohort with no other deaths, so it gives net "
                "risks, which ignore competing death. If people did die of other causes, give "
                "them status 2, or name the column with --followup_columns death=<column>."
            )
        people = cohort = cohort if distribution else cohort[~lacking]
        if wanted.by_age:
            people = by_band_of_age(cohort)
        whole = people.dropna(subset=[*wanted.terms, *wanted.adjust])
        strata = np.zeros(len(whole), int)

        def linear(log_rr: dict[str, float]) -> np.ndarray:
            if not log_rr:
                return np.zeros(len(people))
            return log_mean_relative_risk(factors, log_rr, people, distribution)

        if wanted.time_scale == ENTRY:
            effects = fit_followup(name, wanted, factors, whole, strata, notes)
            deaths = fit_deaths(factors, whole)
            baseline = rates_since_entry(people, linear(effects.log_rr), linear(deaths))
            model = RiskModel(factors, effects.log_rr, baseline, effects.se, time_scale=ENTRY)
            return replace(model, distribution=distribution, death_log_rr=deaths)
        if self.sources.rates is not None:
            rates = self._rates(name, wanted)
            effects = fit_followup(name, wanted, factors, whole, rates.numbers(whole), notes)
            people = _as_cases(cohort)
            return self._with_par(name, factors, effects, rates, people, distribution, notes)
        by_sex = wanted.rates_by_sex and "sex" in people
        if by_sex and not any(_is_sex(whole[term], whole["sex"]) for term in wanted.terms):
            strata = (whole["sex"] == "male").to_numpy(int)
        effects = fit_followup(name, wanted, factors, whole, strata, notes)
        everybody = self.people if self.sources.development is None else cohort
        ages = everybody["age"].min(), (everybody["age"] + everybody["time"]).max()
        baseline = cohort_rates(people, linear(effects.log_rr), by_sex, ages)
        return RiskModel(factors, effects.log_rr, baseline, effects.se, distribution=distribution)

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
        case = people["case"].to_numpy(bool)
        if not case.any():
            raise InputError(f"Model '{name}': --development has no cases to give 1 - PAR.")
        linear = log_mean_relative_risk(factors, effects.log_rr, people, distribution)
        if self.sources.pooled_par:
            weights = weights_or_ones(people)[case]
            bands = one_value(rates, float(np.average(np.exp(-linear[case]), weights=weights)))
        else:
            inflation = np.zeros(len(people))
            if effects.inflation:
                inflation = linear_predictor(factors, effects.inflation, people)
            bands = bruzzi(name, rates, people, linear, inflation, notes)
        model = RiskModel(factors, effects.log_rr, apply_par(rates, bands), effects.se, bands)
        return replace(model, distribution=distribution)

    def _rates(self, name: str, wanted: ToFit | Given) -> Rates:
        if self.sources.rates is None:
            raise InputError(
                f"Model '{name}' has relative risks only. Give the population's incidence and "
                "mortality with --rates."
            )
        return self.sources.rates if wanted.rates_by_sex else self.sources.rates.without_sex()

    def _complete_cases(self, name: str, rates: Rates, columns: tuple[str, ...]) -> pd.DataFrame:
        people = self.sources.development
        assert people is not None
        people = _as_cases(people) if "status" in people else people
        flow = Flow(people, f"the development data of {name}", self.notes)
        flow.require(["case", "age", "cohort_study", *["sex"] * rates.by_sex, *columns])
        self.notes.count(flow.scope, "people", "used", len(flow.people))
        return flow.people


def _as_cases(cohort: pd.DataFrame) -> pd.DataFrame:
    case = cohort["status"] == DISEASE
    return cohort.assign(case=case, age=cohort["age"] + case * cohort["time"], cohort_study=1.0)


def _is_sex(values: pd.Series, sex: pd.Series) -> bool:
    """Then the term itself adjusts the others for sex."""
    return values.nunique() == 2 and bool((values.groupby(sex).nunique() == 1).all())


def assign_folds(people: pd.DataFrame, sources: Sources) -> np.ndarray:
    """A cross-predicted score's own, or else with cases and deaths spread evenly."""
    if "fold" in people and people["fold"].nunique() > 1:
        return people["fold"].to_numpy()
    lot = lots(people[["IID"]], sources.seed, "risk folds")
    kinds = people["status"].to_numpy()[:, None] == [DISEASE, DEATH]
    return deal_halves(lot, np.arange(len(people)), kinds, sources.folds)
