"""What finished models predict: each person's risks and age for screening, and curves by age."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.polynomial.polynomial import polyvander
from scipy.special import ndtri

from crosspgs.errors import InputError
from crosspgs.model import OUTSIDE
from crosspgs.risk import ALL, SCORE
from crosspgs.risk.models.development import Applied
from crosspgs.risk.models.distribution import Margin
from crosspgs.risk.models.factors import MOST_CODES
from crosspgs.risk.models.model import AGE, Prospects, RiskModel
from crosspgs.risk.sampling import quantiles, sampling_weights
from crosspgs.risk.settings import RiskPlan

Horizon = float | str  # years, or an age to reach, as in "to 80"
Risks = dict[str, dict[Horizon, np.ndarray]]  # each person's, by model and then by horizon

HALVINGS = 14  # of a year, which finds an age to within an hour
# The notes beside a person's result.
UNCOVERED = "the rates do not cover these ages"
PAST = "past this age"
LACKS_FACTOR = "lacks a risk factor whose distribution the model does not have"
OTHER_ANCESTRY = "outside the ancestries of --model"
NO_RATES_FOR_SEX = "the model has no rates for this sex"
NET_RISK = "net risk: without competing death"
NEVER_REACHED = "not reached within the ages of the rates"
ALREADY_REACHED = "reached by the first age of the rates"

CURVE_SCORE_PERCENTILES = (1, 10, 50, 90, 99)  # each has a curve of risk by age
AGE_DEGREE = 3  # of the polynomial by which a typical person's measurements change with age
FIRST_CURVE_AGE = 20  # without a cohort to say which ages matter, the curves cover adult life
LAST_CURVE_AGE = 90
CURVE_COLUMNS = ["sex", "percentile", "age", "risk"]


def plain(horizon: float) -> float:
    """Return a whole number of years as an integer, so that tables show 5 and not 5.0."""
    return int(horizon) if horizon % 1 == 0 else horizon


def project(
    people: pd.DataFrame, applied: Applied, horizons: tuple[float, ...], to_ages: tuple[float, ...]
) -> dict[Horizon, np.ndarray]:
    """Return each person's risk within each of `horizons` and up to each of `to_ages`, or NaN."""
    age = people["age"].to_numpy() if "age" in people else np.full(len(people), np.nan)
    spans: dict[Horizon, np.ndarray] = {}
    for horizon in horizons:
        spans[plain(horizon)] = np.full(len(age), horizon)
    for end in to_ages:
        spans[f"to {end:g}"] = np.where(age <= end, end - age, -1)  # a negative span has no risk
    if not spans:
        return {}
    risks = np.full((len(spans), len(people)), np.nan)
    for model, rows in applied.parts:
        years = [span[rows] for span in spans.values()]
        risks[:, rows] = model.project(people.iloc[rows], *years)[:, 0]
    return dict(zip(spans, risks, strict=True))


def risk_table(people: pd.DataFrame, applied: Mapping[str, Applied], risks: Risks) -> pd.DataFrame:
    """Return a row for each person, model and horizon, with a note wherever a risk needs one."""
    horizons = [horizon for by_horizon in risks.values() for horizon in by_horizon]
    as_text = any(isinstance(horizon, str) for horizon in horizons)
    reasons = ["", UNCOVERED, PAST]
    parts = []
    for name, by_horizon in risks.items():
        remarks = _Remarks(people, applied[name].model if name in applied else None)
        for horizon, risk in by_horizon.items():
            reason = np.where(np.isnan(risk), reasons.index(UNCOVERED), 0)
            if isinstance(horizon, str) and "age" in people:
                reason[people["age"] > float(horizon.removeprefix("to "))] = reasons.index(PAST)
            columns = {"model": name, "horizon": str(horizon) if as_text else horizon, "risk": risk}
            parts.append(remarks.table(columns, reason, reasons))
    return pd.concat(parts, ignore_index=True)


def screening_table(
    people: pd.DataFrame, applied: Mapping[str, Applied], plan: RiskPlan
) -> pd.DataFrame:
    """Return the age at which each person reaches each --screening_risk, under each model."""
    horizon = plan.first_horizon
    reasons = ["", NEVER_REACHED, ALREADY_REACHED]
    parts = []
    for name, fitted in applied.items():
        if fitted.model.time_scale != AGE:
            raise InputError(f"--screening_risk needs risks by age, but '{name}' runs from entry.")
        remarks = _Remarks(people, fitted.model)
        for threshold in plan.screening_risks:
            age = np.full(len(people), np.nan)
            first_age = np.full(len(people), np.nan)
            for model, rows in fitted.parts:
                for stratum in model.prospects(people.iloc[rows]):
                    age[rows[stratum.rows]] = _age_of_reaching(stratum, horizon, threshold)
                    first_age[rows[stratum.rows]] = stratum.hazards.edges[0]
            reason = np.where(np.isnan(age), reasons.index(NEVER_REACHED), 0)
            reason[age == first_age] = reasons.index(ALREADY_REACHED)
            columns = {"model": name, "horizon": plain(horizon), "risk": threshold, "age": age}
            parts.append(remarks.table(columns, reason, reasons))
    return pd.concat(parts, ignore_index=True)


def _age_of_reaching(people: Prospects, horizon: float, threshold: float) -> np.ndarray:
    """Return the first age at which each person's risk within `horizon` reaches `threshold`.

    Risk may fall again in old age, so the years are tried in order before one is bisected.
    """
    first_age = people.hazards.edges[0]
    last_age = people.hazards.edges[-1] - horizon

    def has_reached(who: Prospects, age: np.ndarray) -> np.ndarray:
        return who.project(age, np.full(len(age), horizon))[0] >= threshold

    low = np.full(len(people.rows), np.nan)
    high = np.full(len(people.rows), np.nan)
    waiting = np.arange(len(low))
    previous_age = first_age
    for age in np.append(np.arange(first_age, last_age), last_age):
        reached = has_reached(people.take(waiting), np.full(len(waiting), age))
        low[waiting[reached]] = previous_age
        high[waiting[reached]] = age
        waiting = waiting[~reached]
        previous_age = age

    between = np.flatnonzero(high > low)
    people = people.take(between)
    for _ in range(HALVINGS):
        middle = (low[between] + high[between]) / 2
        reached = has_reached(people, middle)
        high[between[reached]] = middle[reached]
        low[between[~reached]] = middle[~reached]
    return high.round(3)


class _Remarks:
    """The IDs, notes and imputed columns that stand beside every result of one model."""

    def __init__(self, people: pd.DataFrame, model: RiskModel | None) -> None:
        self.ids = people[[column for column in ("FID", "IID") if column in people]]
        self.is_other_ancestry = (people[OUTSIDE] == 1).to_numpy() if OUTSIDE in people else 0
        self.caveats: list[str] = []
        self.has_rates = np.ones(len(people), bool)
        self.imputed = pd.Series(np.nan, people.index, str)
        self.cannot_impute = np.zeros(len(people), bool)
        if model is None:
            return
        self.caveats = [model.warning, NET_RISK if model.ignores_death else ""]
        if "sex" in people:
            self.has_rates = model.baseline.serves_sex(people) | people["sex"].isna().to_numpy()
        for term in model.terms:
            lacks = people[term].isna()
            if lacks.any():
                self.imputed = self.imputed.mask(lacks, (self.imputed + ",").fillna("") + term)
                self.cannot_impute |= lacks.to_numpy() & (model.margin(term) is None)

    def table(
        self, columns: Mapping[str, object], reason: np.ndarray, reasons: list[str]
    ) -> pd.DataFrame:
        """Return `columns` with the remarks. `reason` is each person's position in `reasons`."""
        reasons = [*reasons, LACKS_FACTOR, NO_RATES_FOR_SEX]
        reason = np.where(self.cannot_impute, reasons.index(LACKS_FACTOR), reason)
        reason = np.where(self.has_rates, reason, reasons.index(NO_RATES_FOR_SEX))
        # Each possible note is joined once, which is much quicker than once for each person.
        notes = [
            "; ".join(filter(None, [*self.caveats, text, ancestry])) or None
            for text in reasons
            for ancestry in ("", OTHER_ANCESTRY)
        ]
        note = pd.array(notes, str).take(2 * reason + self.is_other_ancestry)
        return self.ids.assign(**columns, note=note, imputed=self.imputed.mask(self.cannot_impute))


def cohort_curves(model: RiskModel, people: pd.DataFrame, horizon: float) -> pd.DataFrame:
    """Return the risk within `horizon` years by sex, age and percentile of the score.

    The ages and percentiles are those of `people`, and the other risk factors are typical of them.
    """
    people = people.dropna(subset=["age", *model.terms])
    by_sex = "sex" in people and (model.baseline.by_sex or "sex" in model.terms)
    youngest, oldest = people["age"].quantile([0.005, 0.995])
    axes = {"percentile": CURVE_SCORE_PERCENTILES, "age": np.arange(int(youngest), int(oldest) + 1)}
    grid = pd.MultiIndex.from_product(axes.values(), names=list(axes)).to_frame(index=False)
    scores = people[SCORE].to_numpy()
    grid[SCORE] = quantiles(scores, grid["percentile"] / 100, sampling_weights(people))
    curves = []
    for sex, members in people.groupby("sex") if by_sex else [(ALL, people)]:
        typical = _typical_persons(model, members, grid.assign(sex=sex))
        described = typical if by_sex else typical.drop(columns="sex")
        curves.append(typical.assign(risk=model.project(described, horizon)[0, 0]))
    return pd.concat(curves)[CURVE_COLUMNS].dropna()


def population_curves(model: RiskModel, horizon: float) -> pd.DataFrame:
    """Return the table of `cohort_curves` from the model alone, averaged over its other factors.

    The curves are for the rates of all ancestries together, or else of the first by name.
    """
    factor = model.factors[model.terms.index(SCORE)]
    margin = model.margin(SCORE) or Margin.normal(SCORE, factor.mean or 0.0, factor.sd or 1.0)
    normal_scores = ndtri(np.divide(CURVE_SCORE_PERCENTILES, 100))
    scores = np.interp(normal_scores, margin.scores, np.array(margin.values))
    ancestries = {ancestry for _, ancestry in model.baseline.strata}
    shown = ALL if ALL in ancestries else min(ancestries)
    curves = []
    for (sex, ancestry), hazards in model.baseline.strata.items():
        if ancestry != shown:
            continue
        first_age = max(hazards.edges[0], FIRST_CURVE_AGE)
        ages = np.arange(first_age, min(hazards.edges[-1], LAST_CURVE_AGE))
        grid = pd.DataFrame({"percentile": np.repeat(CURVE_SCORE_PERCENTILES, len(ages))})
        grid = grid.assign(**dict.fromkeys(model.terms, np.nan))
        grid = grid.assign(age=np.tile(ages, len(scores)), score=scores.repeat(len(ages)))
        if model.baseline.ancestry:
            grid[model.baseline.ancestry] = ancestry
        grid = grid.assign(sex=np.nan if sex == ALL else sex)
        curves.append(grid.assign(risk=model.project(grid, horizon)[0, 0], sex=sex))
    return pd.concat(curves)[CURVE_COLUMNS].dropna()


def _typical_persons(model: RiskModel, people: pd.DataFrame, grid: pd.DataFrame) -> pd.DataFrame:
    """The `grid` of ages and scores, with the other columns filled in.

    A continuous factor may be a product with age, the score or a category, so its overall median
    may be impossible for such a person. It is regressed on those instead.
    """
    others = [
        name for name in dict.fromkeys([*model.terms, *model.baseline.columns]) if name not in grid
    ]
    numeric = people[others].select_dtypes("number")
    continuous = [column for column in numeric if numeric[column].nunique() > MOST_CODES]
    typical = {name: _typical(people[name]) for name in others if name not in continuous}
    # Keep the ages at which each typical value occurs: nobody of 70 has 0 in a column `over_60`.
    for column, value in typical.items():
        ages = people.loc[people[column] == value, "age"]
        grid = grid[grid["age"].between(ages.min() - 1, ages.max() + 1)]
    persons = grid.assign(**typical)

    def predictors(table: pd.DataFrame) -> np.ndarray:
        columns = [np.ones(len(table)), table[SCORE] - people[SCORE].mean()]
        columns += [table[column] != value for column, value in typical.items()]
        powers = polyvander((table["age"] - people["age"].mean()) / 10, AGE_DEGREE)
        return np.hstack([np.asarray(column, float)[:, None] * powers for column in columns])

    cohort_predictors = predictors(people) if continuous else np.empty(0)
    for column in continuous:
        slopes = np.linalg.lstsq(cohort_predictors, people[column])[0]
        median_residual = np.median(people[column] - cohort_predictors @ slopes)
        persons[column] = predictors(persons) @ slopes + median_residual
    return persons


def _typical(values: pd.Series) -> object:
    if pd.api.types.is_numeric_dtype(values):
        return values.quantile(0.5, interpolation="lower")
    return values.mode().iloc[0]
