"""What finished models predict: each person's risks, and curves by age."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from numpy.polynomial.polynomial import polyvander
from scipy.special import ndtri

from crosspgs.model import OUTSIDE
from crosspgs.risk import ALL, MEASURED, SCORE
from crosspgs.risk.models.development import Applied
from crosspgs.risk.models.factors import MOST_CODES
from crosspgs.risk.models.intervals import Intervals
from crosspgs.risk.models.model import RiskModel
from crosspgs.risk.sampling import quantiles, sampling_weights
from crosspgs.risk.settings import RiskPlan

Horizon = float | str  # years, or an age to reach, as in "to 80"
Risks = dict[str, dict[Horizon, np.ndarray]]  # each person's, by model and then by horizon

# The notes beside a person's result.
UNCOVERED = "the rates do not cover these ages"
PAST = "past this age"
LACKS_FACTOR = "lacks a risk factor whose distribution the model does not have"
OTHER_ANCESTRY = "outside the ancestries of --model"
NO_RATES_FOR_SEX = "the model has no rates for this sex"
NO_RATIO_FOR_SEX = "the model has no ratio of the score for this sex"
NET_RISK = "net risk: without competing death"
PARTLY_MEASURED = "the score was only partly measured"
PARTIAL_INTERVAL = "the interval leaves out the model's own error, which is unknown"

CURVE_SCORE_PERCENTILES = (1, 10, 50, 90, 99)  # each has a curve of risk by age
AGE_DEGREE = 3  # of the polynomial by which a typical person's measurements change with age
FIRST_CURVE_AGE = 20  # without a cohort to say which ages matter, the curves cover adult life
LAST_CURVE_AGE = 90
CURVE_COLUMNS = ["sex", "percentile", "age", "risk"]


@dataclass(frozen=True)
class Assessed:
    """Those in --people, with their models and their rows of predictions.tsv and screening.tsv.

    Both tables have every person, in the order of `people`, for each model and horizon or rule.
    """

    people: pd.DataFrame
    applied: dict[str, Applied]
    plan: RiskPlan
    predictions: pd.DataFrame
    screening: pd.DataFrame | None


def plain(horizon: float) -> float:
    """Return a whole number of years as an integer, so that tables show 5 and not 5.0."""
    return int(horizon) if horizon % 1 == 0 else horizon


def spans(
    people: pd.DataFrame, horizons: tuple[float, ...], to_ages: tuple[float, ...]
) -> dict[Horizon, np.ndarray]:
    """Return each person's years within each of `horizons`, and up to each of `to_ages`."""
    age = people["age"].to_numpy() if "age" in people else np.full(len(people), np.nan)
    years: dict[Horizon, np.ndarray] = {}
    for horizon in horizons:
        years[plain(horizon)] = np.full(len(age), horizon)
    for end in to_ages:
        years[f"to {end:g}"] = np.where(age <= end, end - age, -1)  # a negative span has no risk
    return years


def project(
    people: pd.DataFrame, applied: Applied, horizons: tuple[float, ...], to_ages: tuple[float, ...]
) -> dict[Horizon, np.ndarray]:
    """Return each person's risk within each of `horizons` and up to each of `to_ages`, or NaN."""
    years = spans(people, horizons, to_ages)
    if not years:
        return {}
    risks = np.full((len(years), len(people)), np.nan)
    for model, rows in applied.parts:
        of_rows = [span[rows] for span in years.values()]
        risks[:, rows] = model.project(people.iloc[rows], *of_rows)[:, 0]
    return dict(zip(years, risks, strict=True))


def project_limits(
    people: pd.DataFrame, applied: Applied, horizons: tuple[float, ...], to_ages: tuple[float, ...]
) -> dict[Horizon, np.ndarray]:
    """As `project`, but 2 x people: the limits of each risk's 95% interval."""
    years = spans(people, horizons, to_ages)
    limits = np.full((len(years), 2, len(people)), np.nan)
    for model, rows in applied.parts:
        of_rows = [span[rows] for span in years.values()]
        limits[:, :, rows] = Intervals.of(model, people.iloc[rows]).risks(*of_rows)
    return dict(zip(years, limits, strict=True))


def risk_table(
    people: pd.DataFrame, applied: Mapping[str, Applied], risks: Risks, limits: Risks | None = None
) -> pd.DataFrame:
    """Return a row for each person, model and horizon, with a note wherever a risk needs one."""
    horizons = [horizon for by_horizon in risks.values() for horizon in by_horizon]
    as_text = any(isinstance(horizon, str) for horizon in horizons)
    reasons = ["", UNCOVERED, PAST]
    parts = []
    for name, by_horizon in risks.items():
        remarks = Remarks(people, applied[name].model if name in applied else None, bool(limits))
        for horizon, risk in by_horizon.items():
            reason = np.where(np.isnan(risk), reasons.index(UNCOVERED), 0)
            if isinstance(horizon, str) and "age" in people:
                reason[people["age"] > float(horizon.removeprefix("to "))] = reasons.index(PAST)
            columns = {"model": name, "horizon": str(horizon) if as_text else horizon, "risk": risk}
            if limits:
                low, high = np.where(np.isnan(risk), np.nan, limits[name][horizon])
                columns |= {"risk_low": low, "risk_high": high}
            parts.append(remarks.table(columns, reason, reasons))
    return pd.concat(parts, ignore_index=True)


def is_partly_measured(people: pd.DataFrame) -> np.ndarray:
    """Mask the people who have a score, but whose genotypes lack some of it."""
    if MEASURED not in people:
        return np.zeros(len(people), bool)
    return ((people[MEASURED] < 1) & people[SCORE].notna()).to_numpy()


class Remarks:
    """The IDs, notes and further columns that stand beside every result of one model."""

    def __init__(self, people: pd.DataFrame, model: RiskModel | None, intervals: bool) -> None:
        self.ids = people[[column for column in ("FID", "IID") if column in people]]
        self.caveats: list[str] = []
        self.marks: dict[str, np.ndarray] = {}  # the people whom each further note is for
        self.has_rates = np.ones(len(people), bool)
        self.has_ratio = np.ones(len(people), bool)
        self.imputed = pd.Series(np.nan, people.index, str)
        self.cannot_impute = np.zeros(len(people), bool)
        self.measured: dict[str, pd.Series] = {}
        if OUTSIDE in people:
            self.marks[OTHER_ANCESTRY] = (people[OUTSIDE] == 1).to_numpy()
        if model is None:
            return
        self.caveats = [model.warning, NET_RISK if model.ignores_death else ""]
        if "sex" in people:
            self.has_rates = model.baseline.serves_sex(people) | people["sex"].isna().to_numpy()
            if sexes := {group.sex for group in model.ratio_groups} - {ALL}:
                self.has_ratio = (people["sex"].isin(sexes) | people["sex"].isna()).to_numpy()
        for term in model.terms:
            lacks = people[term].isna()
            if lacks.any():
                self.imputed = self.imputed.mask(lacks, (self.imputed + ",").fillna("") + term)
                self.cannot_impute |= lacks.to_numpy() & (model.margin(term) is None)
        if SCORE in model.terms:
            self.marks[PARTLY_MEASURED] = is_partly_measured(people)
            if MEASURED in people:
                self.measured["score_measured"] = people[MEASURED].where(people[SCORE].notna())
            if intervals and model.correlation is None:
                lacks_score = people[SCORE].isna().to_numpy() & ~self.cannot_impute
                self.marks[PARTIAL_INTERVAL] = self.marks[PARTLY_MEASURED] | lacks_score

    def table(
        self, columns: Mapping[str, object], reason: np.ndarray, reasons: list[str]
    ) -> pd.DataFrame:
        """Return `columns` with the remarks. `reason` is each person's position in `reasons`."""
        reasons = [*reasons, LACKS_FACTOR, NO_RATES_FOR_SEX, NO_RATIO_FOR_SEX]
        reason = np.where(self.cannot_impute, reasons.index(LACKS_FACTOR), reason)
        reason = np.where(self.has_rates, reason, reasons.index(NO_RATES_FOR_SEX))
        reason = np.where(self.has_ratio, reason, reasons.index(NO_RATIO_FOR_SEX))
        # Each possible note is joined once, which is much quicker than once for each person.
        choices = [reasons, *(("", mark) for mark in self.marks)]
        notes = [
            "; ".join(filter(None, [*self.caveats, *texts])) or None for texts in product(*choices)
        ]
        chosen = np.ravel_multi_index((reason, *self.marks.values()), list(map(len, choices)))
        note = pd.array(notes, str).take(chosen)
        imputed = self.imputed.mask(self.cannot_impute)
        return self.ids.assign(**columns, note=note, imputed=imputed, **self.measured)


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
    """Return the table of `cohort_curves` from the model alone, averaged over its other factors."""
    grid = at_percentiles(model, np.arange(FIRST_CURVE_AGE, LAST_CURVE_AGE, dtype=float))
    grid = grid.assign(risk=model.project(grid, horizon)[0, 0], sex=grid["shown_sex"])
    return grid[CURVE_COLUMNS].dropna()


def at_percentiles(model: RiskModel, ages: np.ndarray) -> pd.DataFrame:
    """Return made-up people of each sex, `percentile` and age, who lack the other risk factors.

    They have the rates of all ancestries together, or else of the first by name. `shown_sex` is
    that of their rates, which may be ALL.
    """
    mean, sd = model.score_population
    ancestries = {ancestry for _, ancestry in model.baseline.strata}
    shown = ALL if ALL in ancestries else min(ancestries)
    sexes = [sex for sex, ancestry in model.baseline.strata if ancestry == shown]
    axes = {"shown_sex": sexes, "percentile": CURVE_SCORE_PERCENTILES, "age": ages}
    grid = pd.MultiIndex.from_product(axes.values(), names=list(axes)).to_frame(index=False)
    grid = grid.assign(**dict.fromkeys(model.terms, np.nan))
    grid[SCORE] = mean + (sd or 1.0) * ndtri(grid["percentile"] / 100)
    grid["sex"] = grid["shown_sex"].mask(grid["shown_sex"] == ALL)
    if model.baseline.ancestry:
        grid[model.baseline.ancestry] = shown
    return grid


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
