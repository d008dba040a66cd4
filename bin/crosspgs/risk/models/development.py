"""Turns a specification into the model, or the folds' models, that predict for the cohort."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.population.folds import deal_halves, lots
from crosspgs.risk import DEATH, DISEASE, SCORE
from crosspgs.risk.followup import Flow
from crosspgs.risk.models.baseline import apply_par, bruzzi, cohort_rates, one_value
from crosspgs.risk.models.factors import Factor, design
from crosspgs.risk.models.hazards import Rates
from crosspgs.risk.models.model import Given, RiskModel, ToFit, linear_predictor
from crosspgs.risk.models.regression import Effects, fit_case_control, fit_followup
from crosspgs.risk.models.sketch import overlaps, sketch

INTERNAL = "internal validation"
MOST_OFF_CENTRE = 5
MOST_RELATIVE_RISK = 1000  # against the median person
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


@dataclass(frozen=True)
class Developer:
    followup: pd.DataFrame  # with `fold`, if its score is cross-predicted
    sources: Sources
    notes: Notes

    def build(self, name: str, wanted: ToFit | Given | RiskModel) -> Applied:
        if isinstance(wanted, ToFit) and self.sources.development is None:
            applied = self._cross_fit(name, wanted)
            _check_extremes(name, applied.model, self.followup)
            return applied
        if isinstance(wanted, ToFit):
            model = self._develop(name, wanted)
        else:
            model = self._complete(name, wanted) if isinstance(wanted, Given) else wanted
        for factor in model.factors:
            factor.check(self.followup[factor.column], name, self.notes)
        _check_extremes(name, model, self.followup)
        label = ""
        if isinstance(wanted, RiskModel) and overlaps(model.fitted_on, self.followup["IID"]):
            label = APPARENT
            self.notes.warn(
                f"Model '{name}' is {APPARENT}, so its results are too good. If they are different "
                "people with the same IDs, change the IDs."
            )
        return Applied(model, [(model, np.arange(len(self.followup)))], label)

    def _develop(self, name: str, wanted: ToFit) -> RiskModel:
        rates = self._rates(name, wanted)
        people = self._complete_cases(name, rates, (*wanted.terms, *wanted.adjust))
        factors = tuple(Factor.describe(people[column]) for column in wanted.terms)
        effects = fit_case_control(name, wanted, factors, people, rates, self.notes)
        return self._from_development(name, factors, effects, rates, people)

    def _complete(self, name: str, given: Given) -> RiskModel:
        rates = self._rates(name, given)
        factors = tuple(_given_factor(name, given, self.followup[c]) for c in given.terms)
        if given.one_minus_par is not None:
            _check_centred(name, given.log_rr, given.one_minus_par, self.followup)
            bands = one_value(rates, given.one_minus_par)
            return RiskModel(factors, given.log_rr, apply_par(rates, bands), one_minus_par=bands)
        people = self._complete_cases(name, rates, given.terms)
        for factor in factors:
            factor.check(people[factor.column], name, self.notes, "development")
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
        model = self._with_par(name, factors, effects, rates, people, self.notes)
        return replace(model, fitted_on=sketch(people["IID"]))

    def _cross_fit(self, name: str, wanted: ToFit) -> Applied:
        people, folds = self.followup, _folds(self.followup, self.sources)
        factors = tuple(Factor.describe(people[column]) for column in wanted.terms)
        model = self._fit_cohort(name, wanted, factors, people, self.notes)
        parts = [
            (
                self._fit_cohort(name, wanted, factors, people[folds != fold], Notes()),
                np.flatnonzero(folds == fold),
            )
            for fold in np.unique(folds)
        ]
        return Applied(replace(model, fitted_on=sketch(people["IID"])), parts, INTERNAL)

    def _fit_cohort(
        self,
        name: str,
        wanted: ToFit,
        factors: tuple[Factor, ...],
        people: pd.DataFrame,
        notes: Notes,
    ) -> RiskModel:
        if self.sources.rates is not None:
            rates, case = self._rates(name, wanted), people["status"] == DISEASE
            effects = fit_followup(name, wanted, factors, people, rates.numbers(people), notes)
            age = people["age"] + case * people["time"]
            people = people.assign(case=case, age=age, cohort_study=1.0)
            return self._with_par(name, factors, effects, rates, people, notes)
        by_sex = wanted.rates_by_sex and "sex" in people
        strata = np.zeros(len(people), int)
        if by_sex and not any(_is_sex(people[term], people["sex"]) for term in wanted.terms):
            strata = (people["sex"] == "male").to_numpy(int)
        effects = fit_followup(name, wanted, factors, people, strata, notes)
        entry = self.followup["age"]
        ages = entry.min(), (entry + self.followup["time"]).max()
        linear = linear_predictor(factors, effects.log_rr, people)
        baseline = cohort_rates(people, linear, by_sex, ages)
        return RiskModel(factors, effects.log_rr, baseline, effects.se)

    def _with_par(
        self,
        name: str,
        factors: tuple[Factor, ...],
        effects: Effects,
        rates: Rates,
        people: pd.DataFrame,
        notes: Notes,
    ) -> RiskModel:
        case = people["case"].to_numpy(bool)
        if not case.any():
            raise InputError(f"Model '{name}': --development has no cases to give 1 - PAR.")
        linear = linear_predictor(factors, effects.log_rr, people)
        if self.sources.pooled_par:
            bands = one_value(rates, float(np.exp(-linear[case]).mean()))
        else:
            excess = dict.fromkeys(effects.log_rr, 0.0) | effects.inflation
            inflation = linear_predictor(factors, excess, people)
            bands = bruzzi(name, rates, people, linear, inflation, notes)
        return RiskModel(factors, effects.log_rr, apply_par(rates, bands), effects.se, bands)

    def _rates(self, name: str, wanted: ToFit | Given) -> Rates:
        if self.sources.rates is None:
            raise InputError(
                f"Model '{name}' has relative risks only. Give the population's incidence and "
                "mortality with --rates."
            )
        return self.sources.rates if wanted.rates_by_sex else self.sources.rates.without_sex()

    def _complete_cases(self, name: str, rates: Rates, columns: tuple[str, ...]) -> pd.DataFrame:
        if self.sources.development is None:
            raise InputError(
                f"Model '{name}': give its one_minus_par, or cases to estimate it from with "
                "--development."
            )
        flow = Flow(self.sources.development, f"the development data of {name}", self.notes)
        flow.require(["case", "age", "cohort_study", *["sex"] * rates.by_sex, *columns])
        self.notes.count(flow.scope, "people", "used", len(flow.people))
        return flow.people


def _is_sex(values: pd.Series, sex: pd.Series) -> bool:
    """Then the term itself adjusts the others for sex."""
    return values.nunique() == 2 and bool((values.groupby(sex).nunique() == 1).all())


def _given_factor(name: str, given: Given, values: pd.Series) -> Factor:
    column = str(values.name)
    if column == SCORE:
        return Factor(column, mean=given.score_mean, sd=given.score_sd)
    named = [term.partition("=")[2] for term in given.log_rr if term.startswith(f"{column}=")]
    found = set(values.unique())
    if not named:
        if found == {1, 2}:
            raise InputError(
                f"Model '{name}': '{column}' is coded 1 and 2, but a given log relative risk is "
                "measured from 0. Code it 0 and 1."
            )
        return Factor(column)
    others = sorted(map(str, found.difference(named)))
    if len(others) > 1:
        raise InputError(
            f"Model '{name}': log_rr must name every category of '{column}' but the reference; "
            f"it lacks {', '.join(others[:10])}."
        )
    return Factor(column, levels=(*(others or [""]), *named))


def _check_centred(
    name: str, log_rr: dict[str, float], one_minus_par: float, people: pd.DataFrame
) -> None:
    """A published effect of BMI, say, may be measured from 25, and 1 - PAR with it."""
    numbers = people.select_dtypes("number")
    measured = [c for c in log_rr if c in numbers and c != SCORE and numbers[c].nunique() > 2]
    shift = sum(log_rr[column] * numbers[column].mean() for column in measured)
    if min(abs(shift), abs(shift + np.log(one_minus_par))) > np.log(MOST_OFF_CENTRE):
        raise InputError(
            f"Model '{name}': with its one_minus_par, the values of {', '.join(measured)} put the "
            f"average person's risk more than {MOST_OFF_CENTRE}-fold from the population's. Give "
            "them in the model's units, less its reference value (such as BMI - 25)."
        )


def _check_extremes(name: str, model: RiskModel, people: pd.DataFrame) -> None:
    """One such person would make up all of the expected cases."""
    terms = design(model.factors, people)
    parts = (terms - terms.median()) * pd.Series(model.log_rr, dtype=float)
    linear = parts.sum(axis=1)
    if linear.max() - linear.median() > np.log(MOST_RELATIVE_RISK):
        row = linear.idxmax()
        column = str(parts.loc[row].idxmax()).partition("=")[0]
        raise InputError(
            f"Model '{name}': in the follow-up table, {people['IID'][row]} has {column} "
            f"{people[column][row]}, and over {MOST_RELATIVE_RISK:,} times the median relative "
            "risk. Correct the value, name it in --missing_codes, or cap the column."
        )


def _folds(people: pd.DataFrame, sources: Sources) -> np.ndarray:
    """A cross-predicted score's own, or else with cases and deaths spread evenly."""
    if "fold" in people and people["fold"].nunique() > 1:
        return people["fold"].to_numpy()
    lot = lots(people[["IID"]], sources.seed, "risk folds")
    kinds = people["status"].to_numpy()[:, None] == [DISEASE, DEATH]
    return deal_halves(lot, np.arange(len(people)), kinds, sources.folds)
