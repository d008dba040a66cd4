"""What a user asks for (the specifications), and the model that predicts from hazards."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from crosspgs.risk import BAND_YEARS, UNSEEN
from crosspgs.risk.models.distribution import Distribution, Margin, completions
from crosspgs.risk.models.factors import Factor, decades
from crosspgs.risk.models.hazards import Hazards, Rates

AGE, ENTRY = "age", "entry"  # the time scales of a baseline hazard


@dataclass(frozen=True)
class ToFit:
    terms: tuple[str, ...]
    adjust: tuple[str, ...] = ()
    by_study_type: tuple[str, ...] = ()
    rates_by_sex: bool = True
    categorical: tuple[str, ...] = ()  # columns that are categories even if they hold numbers
    splines: tuple[str, ...] = ()
    interactions: tuple[tuple[str, str], ...] = ()
    by_age: tuple[str, ...] = ()  # terms whose effects change with age
    time_scale: str = AGE


@dataclass(frozen=True)
class Given:
    log_rr: dict[str, float]
    one_minus_par: float | None = None  # else from the development cases, or from `frequencies`
    score_mean: float | None = None
    score_sd: float | None = None
    rates_by_sex: bool = True
    frequencies: dict[str, float] = field(default_factory=dict)  # by the names in `log_rr`

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name.partition("=")[0] for name in self.log_rr))

    @property
    def categorical(self) -> tuple[str, ...]:
        return tuple(name.partition("=")[0] for name in self.log_rr if "=" in name)


@dataclass(frozen=True)
class Outside:
    columns: dict[float, str]  # by horizon
    categorical: tuple[str, ...] = ()

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(self.columns.values())


@dataclass(frozen=True)
class ParBand:
    sex: str
    ancestry: str
    age_from: float
    one_minus_par: float


@dataclass(frozen=True)
class ScoreName:
    """Which column of a run's scores.tsv the term `score` was."""

    name: str
    adjusted: bool  # for ancestry, and in SD, as --model gives it; otherwise a sum of weights
    signature: float | None = None  # of that sum's terms, which shows if another has the same


@dataclass(frozen=True)
class Rescaling:
    """The term `score` is the given score x `stretch`, plus the shift of the person's ancestry."""

    shifts: dict[str, float]  # by label, in lower case; that of ALL serves the rest
    stretch: float = 1.0
    ancestry: str | None = None  # the column of the labels


@dataclass(frozen=True)
class Prospects:
    """People of one stratum. The arrays are people x combinations of the values that they lack."""

    rows: np.ndarray
    hazards: Hazards
    weight: np.ndarray
    relative_risk: np.ndarray
    trend: np.ndarray | None  # in the log relative risk, for each of the bands' `steps`
    steps: np.ndarray | None
    death: np.ndarray | None  # the relative risk of it

    def take(self, who: np.ndarray) -> Self:
        names = ("rows", "weight", "relative_risk", "trend", "death")
        arrays = {name: getattr(self, name) for name in names}
        return replace(self, **{name: a[who] for name, a in arrays.items() if a is not None})

    def each(self, start: np.ndarray, years: np.ndarray) -> np.ndarray:
        """Risk and cumulative hazard: 2 x people x combinations."""
        paths = self.weight.shape[1]
        trend, death = (None if own is None else own.ravel() for own in (self.trend, self.death))
        found = self.hazards.project(
            start.repeat(paths),
            years.repeat(paths),
            self.relative_risk.ravel(),
            trend,
            self.steps,
            death,
        )
        return np.reshape(found, (2, -1, paths))

    def project(self, start: np.ndarray, years: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        risk, hazard = self.each(start, years)
        if self.weight.shape[1] == 1:
            return risk[:, 0], hazard[:, 0]
        ill = (self.weight * -np.expm1(-hazard)).sum(axis=1)
        return (self.weight * risk).sum(axis=1), -np.log1p(-ill.clip(max=1 - 1e-15))


@dataclass(frozen=True)
class RiskModel:
    factors: tuple[Factor, ...]
    log_rr: dict[str, float]
    baseline: Rates  # the hazards of a person whose linear predictor is 0
    se: dict[str, float] = field(default_factory=dict)
    one_minus_par: tuple[ParBand, ...] = ()  # for the record: the baseline already has it
    fitted_on: tuple[int, ...] = ()  # a sketch of the people, which holds no ID
    warning: str = ""
    distribution: Distribution | None = None
    time_scale: str = AGE
    death_log_rr: dict[str, float] = field(default_factory=dict)  # on the scale ENTRY
    score: ScoreName | None = None
    rescaling: Rescaling | None = None

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(factor.column for factor in self.factors)

    @property
    def categorical(self) -> tuple[str, ...]:
        named = [factor.column for factor in self.factors if factor.levels]
        return (*named, *filter(None, [self.baseline.ancestry]))

    @property
    def baseline_columns(self) -> list[str]:
        return [c for c in self.baseline.columns if c != "age" or self.time_scale == AGE]

    @property
    def ignores_death(self) -> bool:
        """Then its risks are net risks: those of people who could not die of anything else."""
        return not any(hazards.mortality.any() for hazards in self.baseline.strata.values())

    def margin(self, column: str) -> Margin | None:
        """The distribution of a risk factor in the model's population, if it is known."""
        margins = self.distribution.margins if self.distribution else ()
        return next((margin for margin in margins if margin.column == column), None)

    def start(self, people: pd.DataFrame) -> np.ndarray:
        """Where each person stands on the time scale."""
        return people["age"].to_numpy(float) if self.time_scale == AGE else np.zeros(len(people))

    def project(self, people: pd.DataFrame, *spans: float | np.ndarray) -> np.ndarray:
        """Return spans x 2 x people: absolute risk, then cumulative disease hazard."""
        start = self.start(people)
        projected = np.full((len(spans), 2, len(people)), np.nan)
        for own in self.prospects(people):
            for result, span in zip(projected, spans, strict=True):
                years = np.broadcast_to(span, start.shape)[own.rows]
                result[:, own.rows] = own.project(start[own.rows], years)
        return projected

    def prospects(self, people: pd.DataFrame) -> Iterator[Prospects]:
        used = dict.fromkeys(["age", "sex", UNSEEN, *self.baseline.columns, *self.terms])
        people = people[[column for column in used if column in people]]
        ages = next((factor.ages for factor in self.factors if factor.ages), None)
        for hazards, rows in self.baseline.split(people):
            steps = None
            if ages:
                cuts = np.arange(0, hazards.edges[-1], BAND_YEARS)
                hazards = hazards.on(np.union1d(hazards.edges, cuts[cuts > hazards.edges[0]]))
                steps = decades(hazards.edges[:-1], ages)
            for part in completions(people.iloc[rows], self.terms, self.distribution):
                shape, trend, death = part.weight.shape, None, None
                linear = linear_predictor(self.factors, self.log_rr, part.people).reshape(shape)
                if ages:
                    slopes = _sum([f.trends(part.people) for f in self.factors], self.log_rr)
                    trend = np.reshape(slopes, shape)
                    linear -= trend * decades(part.people["age"].to_numpy(), ages).reshape(shape)
                if self.death_log_rr:
                    death = linear_predictor(self.factors, self.death_log_rr, part.people)
                    death = np.exp(death).reshape(shape)
                own = Prospects(
                    rows[part.rows], hazards, part.weight, np.exp(linear), trend, steps, death
                )
                if shape[1] > 1 and self.distribution and self.distribution.at_birth:
                    own = _among_the_healthy(own, people["age"].to_numpy(float)[own.rows])
                yield own


Specification = ToFit | Given | Outside | RiskModel


def linear_predictor(
    factors: tuple[Factor, ...], log_rr: dict[str, float], people: pd.DataFrame
) -> np.ndarray:
    return np.zeros(len(people)) + _sum([factor.terms(people) for factor in factors], log_rr)


def log_mean_relative_risk(
    factors: tuple[Factor, ...],
    log_rr: dict[str, float],
    people: pd.DataFrame,
    distribution: Distribution | None,
) -> np.ndarray:
    """The linear predictor; for those who lack a factor, the log of the mean relative risk."""
    found = np.full(len(people), np.nan)
    for part in completions(people, [factor.column for factor in factors], distribution):
        linear = linear_predictor(factors, log_rr, part.people).reshape(part.weight.shape)
        found[part.rows] = np.log((part.weight * np.exp(linear)).sum(axis=1))
    return found


def _sum(terms: list[dict[str, np.ndarray]], log_rr: dict[str, float]) -> np.ndarray | float:
    """Term by term, since a matrix product rounds by the number of people."""
    return sum((log_rr[name] * values for own in terms for name, values in own.items()), 0.0)


def _among_the_healthy(own: Prospects, age: np.ndarray) -> Prospects:
    first = np.full(len(age), own.hazards.edges[0])
    weight = own.weight * np.exp(-own.each(first, (age - first).clip(0))[1])
    return replace(own, weight=weight / weight.sum(axis=1, keepdims=True))
