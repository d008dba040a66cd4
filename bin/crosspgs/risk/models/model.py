"""Risk models: the kinds that a user can specify, and the finished one that predicts risks."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from crosspgs.family.term import FamilyScale
from crosspgs.risk import ALL, BAND_YEARS, SCORE, UNSEEN_SD
from crosspgs.risk.models.distribution import Completed, Distribution, Margin, completions
from crosspgs.risk.models.factors import Factor, RatioGroup, decades
from crosspgs.risk.models.hazards import Hazards, Rates

AGE, ENTRY = "age", "entry"  # the time scales of a baseline hazard

Correlation = tuple[tuple[float, ...], ...]  # a matrix, by rows


@dataclass(frozen=True)
class ToFit:
    """A model whose effects this run estimates. The fields are its keys in --risk_models."""

    terms: tuple[str, ...]
    adjust: tuple[str, ...] = ()  # columns that are in the regression, but not in the model
    by_study_type: tuple[str, ...] = ()  # terms whose effects differ in case-control studies
    rates_by_sex: bool = True
    categorical: tuple[str, ...] = ()  # columns that are categories even if they hold numbers
    splines: tuple[str, ...] = ()
    interactions: tuple[tuple[str, str], ...] = ()
    by_age: tuple[str, ...] = ()  # terms whose effects change with age
    time_scale: str = AGE


@dataclass(frozen=True)
class Published:
    """A model whose log relative risks the user states, by `column` or `column=category`."""

    log_rr: dict[str, float]
    one_minus_par: float | None = None  # else from the development cases, or from `frequencies`
    score_mean: float | None = None
    score_sd: float | None = None
    rates_by_sex: bool = True
    frequencies: dict[str, float] = field(default_factory=dict)  # by the names in `log_rr`
    references: dict[str, str] = field(default_factory=dict)  # by column; none is in `log_rr`
    se: dict[str, float] = field(default_factory=dict)  # of every entry of `log_rr`, or of none
    groups: tuple[RatioGroup, ...] = ()  # if the score has several ratios; `log_rr` has their terms

    @property
    def sexes(self) -> list[str]:
        """The sexes that have ratios of their own."""
        return sorted({group.sex for group in self.groups} - {ALL})

    @property
    def terms(self) -> tuple[str, ...]:
        """The columns that the model reads."""
        if self.groups:
            return (SCORE,)
        return tuple(dict.fromkeys(name.partition("=")[0] for name in self.log_rr))

    @property
    def categorical(self) -> tuple[str, ...]:
        """The columns whose effects are stated by category."""
        return tuple(name.partition("=")[0] for name in self.log_rr if "=" in name)


@dataclass(frozen=True)
class ExternalRisk:
    """Risks that were computed elsewhere, and stand in columns of the follow-up table."""

    columns: dict[float, str]  # by horizon
    categorical: tuple[str, ...] = ()

    @property
    def terms(self) -> tuple[str, ...]:
        """The columns that hold the risks."""
        return tuple(self.columns.values())


@dataclass(frozen=True)
class ParBand:
    """One minus the population attributable risk (1 - PAR) in one stratum, from an age on.

    It is the factor that turns the population's incidence into the baseline hazard.
    """

    sex: str
    ancestry: str
    age_from: float
    one_minus_par: float
    log_se: float = 0.0  # the standard error of its logarithm, if it was estimated from cases


@dataclass(frozen=True)
class Evidence:
    """How a model did at one horizon, in everybody or in one ancestry of a follow-up.

    The numbers are None where the cases were too few to show them, or to estimate them.
    """

    horizon: float
    ancestry: str
    people: int | None
    cases: int | None
    eo: tuple[float, float, float] | None  # expected over observed cases, and its 95% interval
    auc_within: tuple[float, float, float] | None  # among people of the same age and sex


@dataclass(frozen=True)
class Validated:
    """The last follow-up in which a model was validated. It holds no individual."""

    internal: bool  # the model was fitted or recalibrated on the other folds of the same cohort
    ancestry_column: str | None
    evidence: tuple[Evidence, ...]


@dataclass(frozen=True)
class ScoreIdentity:
    """Which column of a run's scores.tsv the term `score` was."""

    name: str
    adjusted: bool  # for ancestry, and in SD, as --model gives it; otherwise a sum of weights
    signature: float | None = None  # of that sum's terms, which shows if another has the same


@dataclass(frozen=True)
class Rescaling:
    """The term `score` is the run's score x `stretch`, plus the shift of the person's ancestry."""

    shifts: dict[str, float]  # by label, in lower case; that of ALL serves the rest
    stretch: float = 1.0
    ancestry: str | None = None  # the column of the labels


@dataclass(frozen=True)
class Prospects:
    """People who share their baseline hazards, with all that their risks depend on.

    A person who lacks a risk factor is averaged over combinations of possible values. So `weight`,
    `relative_risk`, `trend` and `death` are people x combinations.
    """

    rows: np.ndarray  # the people's positions in their table
    hazards: Hazards
    weight: np.ndarray  # the chance of each combination
    relative_risk: np.ndarray  # of the disease
    trend: np.ndarray | None  # the change in the log relative risk for each decade of age
    steps: np.ndarray | None  # for each band of the hazards, the decades from the reference age
    # With published ratios by age, `trend` is instead the score in SD, and `steps` the log ratios.
    death: np.ndarray | None  # the relative risk of other-cause death

    def take(self, who: np.ndarray) -> Self:
        """Return the same for the people at the positions `who`."""
        return replace(
            self,
            rows=self.rows[who],
            weight=self.weight[who],
            relative_risk=self.relative_risk[who],
            trend=None if self.trend is None else self.trend[who],
            death=None if self.death is None else self.death[who],
        )

    def by_combination(self, start: np.ndarray, years: np.ndarray) -> np.ndarray:
        """Return the risk and the cumulative hazard, as 2 x people x combinations."""
        combinations = self.weight.shape[1]
        projected = self.hazards.project(
            start.repeat(combinations),
            years.repeat(combinations),
            self.relative_risk.ravel(),
            trend=None if self.trend is None else self.trend.ravel(),
            steps=self.steps,
            death=None if self.death is None else self.death.ravel(),
        )
        return np.reshape(projected, (2, -1, combinations))

    def project(self, start: np.ndarray, years: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each person's risk and cumulative hazard over their `years` from their `start`."""
        risk, hazard = self.by_combination(start, years)
        if self.weight.shape[1] == 1:
            return risk[:, 0], hazard[:, 0]
        # Risks can be averaged but hazards cannot, so the hazard is that of the mean net risk.
        net_risk = (self.weight * -np.expm1(-hazard)).sum(axis=1)
        return (self.weight * risk).sum(axis=1), -np.log1p(-net_risk.clip(max=1 - 1e-15))


@dataclass(frozen=True)
class RiskModel:
    """A finished model: relative risks by term, and the baseline hazards that they multiply."""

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
    score: ScoreIdentity | None = None
    rescaling: Rescaling | None = None
    # Of the errors in `se`, in its order. It is None if the model's errors are not all known.
    correlation: Correlation | None = None
    validated: Validated | None = None
    disease: str | None = None  # in the words of --disease
    family: FamilyScale | None = None  # of the term FAMILY

    @property
    def terms(self) -> tuple[str, ...]:
        """The columns of the risk factors."""
        return tuple(factor.column for factor in self.factors)

    @property
    def categorical(self) -> tuple[str, ...]:
        """The columns that must be read as categories, even if they hold numbers."""
        named = [factor.column for factor in self.factors if factor.levels]
        return (*named, *filter(None, [self.baseline.ancestry]))

    @property
    def baseline_columns(self) -> list[str]:
        """The columns that choose a person's baseline hazards."""
        return [name for name in self.baseline.columns if name != "age" or self.time_scale == AGE]

    @property
    def ignores_death(self) -> bool:
        """Whether its risks are net risks: those of people who can die of nothing else."""
        return not any(hazards.mortality.any() for hazards in self.baseline.strata.values())

    @property
    def covariance(self) -> np.ndarray:
        """That of the log relative risks, in the order of `se`. It needs a `correlation`."""
        se = np.array(list(self.se.values()))
        return np.reshape(self.correlation or (), (len(se), len(se))) * np.outer(se, se)

    @property
    def ratio_groups(self) -> tuple[RatioGroup, ...]:
        """The groups that each have a published ratio of the score, if it has several."""
        return next((factor.groups for factor in self.factors if factor.groups), ())

    def margin(self, column: str) -> Margin | None:
        """The distribution of a risk factor in the model's population, if it is known."""
        margins = self.distribution.margins if self.distribution else ()
        return next((margin for margin in margins if margin.column == column), None)

    @property
    def score_population(self) -> tuple[float, float]:
        """The mean and SD of the score in the model's population.

        The distribution is preferred to the factor, which may describe cases and controls together.
        """
        margin = self.margin(SCORE)
        if margin and margin.scores:
            sd, mean = np.polyfit(margin.scores, np.array(margin.values, float), 1)
            return float(mean), float(sd)
        factor = self.factors[self.terms.index(SCORE)]
        return factor.mean or 0.0, factor.sd or 0.0

    def start(self, people: pd.DataFrame) -> np.ndarray:
        """Where each person stands on the time scale."""
        return people["age"].to_numpy(float) if self.time_scale == AGE else np.zeros(len(people))

    def project(self, people: pd.DataFrame, *spans: float | np.ndarray) -> np.ndarray:
        """Return spans x 2 x people: the absolute risk, then the cumulative disease hazard.

        A span is a number of years, for everybody or for each person. Those who have no risk get
        NaN.
        """
        start = self.start(people)
        projected = np.full((len(spans), 2, len(people)), np.nan)
        for stratum in self.prospects(people):
            for result, span in zip(projected, spans, strict=True):
                years = np.broadcast_to(span, start.shape)[stratum.rows]
                result[:, stratum.rows] = stratum.project(start[stratum.rows], years)
        return projected

    def prospects(self, people: pd.DataFrame) -> Iterator[Prospects]:
        """Yield the people in groups that share their hazards and lack the same risk factors."""
        used = dict.fromkeys(["age", "sex", UNSEEN_SD, *self.baseline.columns, *self.terms])
        people = people[[column for column in used if column in people]]
        # If any effect changes with age, it does so between these two ages.
        ages = next((factor.ages for factor in self.factors if factor.ages), ())
        at_birth = self.distribution and self.distribution.at_birth
        for hazards, rows in self.baseline.split(people):
            if ages:
                cuts = np.arange(0, hazards.edges[-1], BAND_YEARS)
                hazards = hazards.on(np.union1d(hazards.edges, cuts[cuts > hazards.edges[0]]))
            if self.ratio_groups:
                cuts = np.array([group.age_from for group in self.ratio_groups])
                hazards = hazards.on(np.union1d(hazards.edges, cuts.clip(*hazards.edges[[0, -1]])))
            for part in completions(people.iloc[rows], self.terms, self.distribution):
                group = self._prospects_of(part, rows[part.rows], hazards, ages)
                if at_birth and part.weight.shape[1] > 1:
                    group = _among_the_healthy(group, people["age"].to_numpy(float)[group.rows])
                yield group

    def _prospects_of(
        self, part: Completed, rows: np.ndarray, hazards: Hazards, ages: tuple[float, ...]
    ) -> Prospects:
        shape = part.weight.shape
        linear = linear_predictor(self.factors, self.log_rr, part.people).reshape(shape)
        trend = steps = death = None
        if ages:
            trend_terms = [factor.trends(part.people) for factor in self.factors]
            trend = np.reshape(_sum_of_effects(trend_terms, self.log_rr), shape)
            steps = decades(hazards.edges[:-1], ages)
            # Go back to the reference age, from which each band of the hazards adds its own trend.
            linear -= trend * decades(part.people["age"].to_numpy(), ages).reshape(shape)
        if self.ratio_groups:
            # The score is such a model's only factor, and a stratum of its baseline has one sex.
            trend = self.factors[0].plain(part.people)[SCORE].reshape(shape)
            one_each = part.people.iloc[[0] * len(hazards.disease)].assign(age=hazards.edges[:-1])
            by_group = {group.term: group.holds(one_each) for group in self.ratio_groups}
            steps = np.asarray(_sum_of_effects([by_group], self.log_rr))
            linear = np.zeros(shape)
        if self.death_log_rr:
            death_linear = linear_predictor(self.factors, self.death_log_rr, part.people)
            death = np.exp(death_linear).reshape(shape)
        return Prospects(rows, hazards, part.weight, np.exp(linear), trend, steps, death)


Specification = ToFit | Published | ExternalRisk | RiskModel  # an entry of --risk_models


def linear_predictor(
    factors: tuple[Factor, ...], log_rr: dict[str, float], people: pd.DataFrame
) -> np.ndarray:
    """Return each person's log relative risk against the baseline."""
    terms = [factor.terms(people) for factor in factors]
    return np.zeros(len(people)) + _sum_of_effects(terms, log_rr)


def log_mean_relative_risk(
    factors: tuple[Factor, ...],
    log_rr: dict[str, float],
    people: pd.DataFrame,
    distribution: Distribution | None,
) -> np.ndarray:
    """The linear predictor; for those who lack a factor, the log of the mean relative risk."""
    log_means = np.full(len(people), np.nan)
    for part in completions(people, [factor.column for factor in factors], distribution):
        linear = linear_predictor(factors, log_rr, part.people).reshape(part.weight.shape)
        log_means[part.rows] = np.log((part.weight * np.exp(linear)).sum(axis=1))
    return log_means


def _sum_of_effects(
    terms_by_factor: list[dict[str, np.ndarray]], log_rr: dict[str, float]
) -> np.ndarray | float:
    """Add term by term, since a matrix product's rounding depends on the number of people."""
    total: np.ndarray | float = 0.0
    for terms in terms_by_factor:
        for name, values in terms.items():
            total = total + log_rr[name] * values
    return total


def _among_the_healthy(group: Prospects, age: np.ndarray) -> Prospects:
    """Weight each combination of values by its chance of staying healthy until the person's age."""
    first_age = np.full(len(age), group.hazards.edges[0])
    _, hazard = group.by_combination(first_age, (age - first_age).clip(0))
    weight = group.weight * np.exp(-hazard)
    return replace(group, weight=weight / weight.sum(axis=1, keepdims=True))
