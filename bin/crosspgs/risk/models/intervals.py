"""The 95% interval of a person's risk: what the model's errors and an unmeasured score leave open.

The errors add on the scale of the log cumulative hazard. Each limit is then the risk of the same
person with their hazard multiplied accordingly, so it allows for competing death as the risk does.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss

from crosspgs.risk import MEASURED, SCORE, UNSEEN_SD
from crosspgs.risk.models.average import population_model, project_average
from crosspgs.risk.models.model import AGE, Prospects, RiskModel
from crosspgs.stats.inference import Z_95

STEP = 1e-3  # in standard errors: small enough that a difference is a derivative
AGE_NODES, AGE_WEIGHTS = hermegauss(3)


@dataclass(frozen=True)
class Intervals:
    """What is needed for the intervals of some people's risks under one model."""

    model: RiskModel
    people: pd.DataFrame  # each with the median of the whole scores that they may have
    unmeasured_sd: np.ndarray  # of each person's whole score around that median

    @classmethod
    def of(cls, model: RiskModel, people: pd.DataFrame) -> Self:
        """A person without a score may have any of the population's."""
        if SCORE not in model.terms or model.factors[model.terms.index(SCORE)].levels:
            return cls(model, people, np.zeros(len(people)))
        mean, sd = model.score_population
        measured = people[MEASURED] if MEASURED in people else pd.Series(1.0, people.index)
        measured = measured.mask(people[SCORE].isna(), 0)
        people = people.drop(columns=UNSEEN_SD, errors="ignore").fillna({SCORE: mean})
        return cls(model, people, sd * np.sqrt(1 - measured.to_numpy(float)))

    def risks(self, *spans: float | np.ndarray) -> np.ndarray:
        """Return spans x 2 x people: the low and the high limit of the risk over each span."""
        years = np.array([np.broadcast_to(span, len(self.people)) for span in spans], float)
        start = self.model.start(self.people)
        se = self.log_se(self.people, years)
        limits = np.full((len(spans), 2, len(self.people)), np.nan)
        for stratum in self.model.prospects(self.people):
            rows = stratum.rows
            for span in range(len(spans)):
                for side, extreme in enumerate(extremes(stratum, se[span, rows])):
                    limits[span, side, rows] = extreme.project(start[rows], years[span, rows])[0]
        return np.where(np.isnan(se)[:, None], np.nan, limits)

    def log_se(
        self, people: pd.DataFrame, years: np.ndarray, against_age: float | None = None
    ) -> np.ndarray:
        """Return spans x people: the standard error of the log hazard over the `years`.

        `people` are these people, at any ages. The error is NaN where none of it is known. With
        `against_age`, it is that of the ratio to the hazard of the average person of that age.
        """
        variance = self._of_score(people, years)
        if self.model.correlation is None:
            return np.where(self.unmeasured_sd > 0, np.sqrt(variance), np.nan)
        variance += self._of_effects(people, years)
        start = self.model.start(people)
        # A population's rates are taken as exact. Any other average shares the baseline's errors.
        shares_errors = against_age and not population_model(self.model)
        for hazards, rows in self.model.baseline.split(people):
            for span, of_span in zip(years, variance, strict=True):
                errors = hazards.log_errors(start[rows], span[rows])
                if shares_errors:
                    errors -= hazards.log_errors(np.full(len(rows), against_age), span[rows])
                of_span[rows] += np.square(errors).sum(axis=0)
        return np.sqrt(variance)

    def _of_score(self, people: pd.DataFrame, years: np.ndarray) -> np.ndarray:
        if not self.unmeasured_sd.any():
            return np.zeros(years.shape)
        lower, higher = (
            self.model.project(people.assign(score=people[SCORE] + shift), *years)
            for shift in (-self.unmeasured_sd, self.unmeasured_sd)
        )
        return (_log_ratio(higher, lower) / 2) ** 2

    def _of_effects(self, people: pd.DataFrame, years: np.ndarray) -> np.ndarray:
        """The variance from the log relative risks, by the delta method.

        The baseline was fitted to keep the average person's hazard. So an error in an effect moves
        a person only by as much as it moves them against that average.
        """
        own = self.model.project(people, *years)
        anchor = _anchor(self.model, people, years)
        variance = np.zeros(years.shape)
        for moved in _moved_models(self.model):
            change = _log_ratio(moved.project(people, *years), own)
            change -= _log_ratio(_anchor(moved, people, years), anchor)
            variance += (change / STEP) ** 2
        return variance


def _anchor(model: RiskModel, people: pd.DataFrame, years: np.ndarray) -> np.ndarray:
    """As `RiskModel.project`, for the average of all who share each person's baseline hazards."""
    # Whole years make few kinds of average person, and serve as well.
    years = np.where(years >= 1, np.floor(years), years)
    peers = people[model.baseline_columns]
    if model.time_scale == AGE:
        return project_average(model, peers.assign(age=np.floor(peers["age"])), *years)
    if "age" not in model.terms:
        return project_average(model, peers, *years)
    # People of all ages share a baseline by time since entry. Their ages are taken to be normal.
    age = model.factors[model.terms.index("age")]
    nodes = float(age.typical) + (age.sd or 0) * AGE_NODES
    by_age = [project_average(model, peers.assign(age=node), *years) for node in nodes]
    return np.average(by_age, axis=0, weights=AGE_WEIGHTS)


def extremes(people: Prospects, log_se: np.ndarray) -> Iterator[Prospects]:
    """Yield the `people` at the low limit of their hazards, and then at the high one."""
    for deviate in (-Z_95, Z_95):
        factor = np.exp(deviate * log_se)[:, None]
        yield replace(people, relative_risk=people.relative_risk * factor)


def _moved_models(model: RiskModel) -> Iterator[RiskModel]:
    """Yield the model after one STEP along each independent direction of its effects' errors."""
    variances, directions = np.linalg.eigh(model.covariance)
    for variance, direction in zip(variances, directions.T, strict=True):
        if variance > 0:
            steps = zip(model.se, STEP * np.sqrt(variance) * direction, strict=True)
            yield replace(model, log_rr={term: model.log_rr[term] + step for term, step in steps})


def _log_ratio(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Compare the hazards of two projections. Where there is no hazard, there is no error."""
    ratio = np.divide(one[:, 1], other[:, 1], out=np.ones(one[:, 1].shape), where=other[:, 1] > 0)
    return np.log(ratio)
