"""Inverse probability of censoring weights, and the observed risk that they give."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crosspgs.risk import CENSORED, DISEASE
from crosspgs.stats.cox import STRATUM_YEARS, RiskSets, fit_cox
from crosspgs.stats.inference import Z_95

CENSORING_RIDGE = 1.0  # keeps the fit finite where, say, nobody with a past endoscopy is screened
# Covariates are clipped this many interquartile ranges beyond their quartiles, which is 3.4 SD from
# the mean of a normal one.
FENCE = 2.0
FEWEST_LOST = 20  # people for a Cox model of their loss; with fewer, the fit is noise


class Incidence(NamedTuple):
    """The observed risk by the horizon, and its standard error."""

    estimate: float
    se: float

    def interval(self) -> tuple[float, float]:
        """The 95% interval, on the log scale as in R's survfit."""
        if not self.estimate > 0:
            return np.nan, np.nan
        spread = np.exp(Z_95 * self.se / self.estimate)
        return self.estimate / spread, min(self.estimate * spread, 1.0)


@dataclass(frozen=True)
class Outcomes:
    """Who is a case by the horizon, and how many of the cohort each person stands for."""

    case: np.ndarray  # diagnosed by the horizon; people who died first are non-cases
    weight: np.ndarray  # 1 / P(sampled and not lost); 0 for those who were lost

    @property
    def case_weight(self) -> np.ndarray:
        """Each person's weight if they are a case, and otherwise 0."""
        return np.where(self.case, self.weight, 0.0)

    @property
    def control_weight(self) -> np.ndarray:
        """Each person's weight if they are no case, and otherwise 0."""
        return np.where(self.case, 0.0, self.weight)


def followed_to(time: np.ndarray, status: np.ndarray, horizon: float) -> bool:
    """Whether a risk can be observed: somebody reached the `horizon`, or nobody was lost."""
    return len(time) > 0 and bool(time.max() >= horizon or (status != CENSORED).all())


class Censoring:
    """Stratified Cox models of loss to screening and of any other loss, given the risk factors.

    The two differ in their timing and in what they depend on, so one model would fit neither.
    The methods take `rows`, the positions of some people, and `strata`, a number for each of those.
    Each stratum has its own baseline hazards of loss, and its weights sum to its size.

    Parameters
    ----------
    time, status : (people,) the years of follow-up, and how it ended.
    screened : (people,) whether it was screening that ended it.
    covariates : (people, terms) what loss may depend on.
    strata : (people,) the strata within which the covariates' effects are estimated.
    horizon : the years by which a diagnosis makes a case.
    weight : (people,) any sampling weights.
    """

    def __init__(
        self,
        time: np.ndarray,
        status: np.ndarray,
        screened: np.ndarray,
        covariates: np.ndarray,
        strata: np.ndarray,
        horizon: float,
        weight: np.ndarray | None = None,
    ) -> None:
        self.weight = np.ones(len(time)) if weight is None else weight
        self.case = (status == DISEASE) & (time <= horizon)
        self.lost = (status == CENSORED) & (time < horizon)
        self.time = np.minimum(time, horizon, dtype=float)
        # At one moment, events come first, then losses to screening, then other losses.
        for later in (self.lost, self.lost & ~screened):
            self.time[later] = np.nextafter(self.time[later], np.inf)
        # Each stratum has a stretch of the time axis to itself, so no risk set mixes two.
        start = STRATUM_YEARS * strata
        covariates = _within_fences(covariates)
        self.causes = []  # for each, who was lost to it, and everybody's relative risk of that
        for lost in (self.lost & screened, self.lost & ~screened):
            linear = np.zeros(len(lost))
            if lost.sum() >= FEWEST_LOST and covariates.size:
                risk_sets = RiskSets(start + self.time, lost, start - 1, weight)
                linear = covariates @ fit_cox(covariates, risk_sets, CENSORING_RIDGE).coefficients
            self.causes.append((lost, np.exp(linear - linear.mean())))

    def outcomes(self, rows: np.ndarray, strata: np.ndarray) -> Outcomes:
        """Return the case status of `rows`, and their weights for censoring and sampling."""
        weight = np.empty(len(rows))
        for inside, censoring_weight, _ in self._weigh(rows, strata):
            weight[inside] = censoring_weight * self.weight[rows[inside]]
        return Outcomes(self.case[rows], weight)

    def incidence(self, rows: np.ndarray, strata: np.ndarray) -> Incidence:
        """Return the weighted share of cases: Aalen-Johansen's, without strata or covariates."""
        pseudo = self.pseudo_observations(rows, strata)
        weight = self.weight[rows]
        share = weight / weight.sum()
        estimate = float(np.clip(share @ pseudo, 0, 1))  # rounding may carry it outside
        return Incidence(estimate, float(np.linalg.norm(share * (pseudo - estimate))))

    def pseudo_observations(self, rows: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """Return, for each of `rows`, the share of cases plus that person's influence on it."""
        pseudo = np.empty(len(rows))
        for inside, censoring_weight, losses in self._weigh(rows, strata):
            case = self.case[rows[inside]]
            sampling_weight = self.weight[rows[inside]]
            share = np.average(censoring_weight * case, weights=sampling_weight)
            residual = censoring_weight * (case - share)
            influence = residual + sum(loss.influence(residual) for loss in losses)
            pseudo[inside] = share + influence - np.average(influence, weights=sampling_weight)
        return pseudo

    def _weigh(
        self, rows: np.ndarray, strata: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, list["_Loss"]]]:
        """Yield each stratum's positions in `rows`, its censoring weights and its two losses."""
        order = np.argsort(strata.astype(np.int16), kind="stable")  # short integers sort at once
        for inside in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
            members = rows[inside]
            time = self.time[members]
            sampling_weight = self.weight[members]
            losses = [
                _Loss(time, lost[members], relative_risk[members], sampling_weight)
                for lost, relative_risk in self.causes
            ]
            hazard = sum(loss.hazard() for loss in losses)
            weight = np.exp(hazard, where=~self.lost[members], out=np.zeros(len(members)))
            yield inside, weight / np.average(weight, weights=sampling_weight), losses


def _within_fences(covariates: np.ndarray) -> np.ndarray:
    """Clip outliers, since a straight line through a long tail could give one most weight."""
    low, high = np.quantile(covariates, [0.25, 0.75], axis=0)
    reach = np.where(high > low, FENCE * (high - low), np.inf)
    return covariates.clip(low - reach, high + reach)


class _Loss:
    """One cause of loss in one stratum, with a product-limit baseline."""

    def __init__(
        self, time: np.ndarray, lost: np.ndarray, relative_risk: np.ndarray, weight: np.ndarray
    ) -> None:
        self.lost = lost
        self.relative_risk = relative_risk
        self.weight = weight
        times = np.unique(time[lost])
        # `stop` counts the times of loss at which each person was at risk. The other arrays have a
        # value for each time: the people lost, and the relative risks of those at risk and lost.
        self.stop = np.searchsorted(times, time, side="right")
        self.counts = np.bincount(self.stop[lost] - 1, weight[lost], len(times))
        self.at_risk = self._over_risk_sets(relative_risk)
        self.leaving = np.bincount(self.stop[lost] - 1, (weight * relative_risk)[lost], len(times))

    def hazard(self) -> np.ndarray:
        """Return each person's cumulative hazard of this loss, up to their end of follow-up."""
        steps = -np.log1p(-self.leaving / self.at_risk) * self.counts / self.leaving
        return self.relative_risk * self._until_end(steps)

    def influence(self, residual: np.ndarray) -> np.ndarray:
        """What each person adds to the error of a weighted sum, by way of the baseline."""
        ahead = self._over_risk_sets(residual * self.relative_risk) / (self.at_risk - self.leaving)
        expected = self.relative_risk * self._until_end(ahead * self.counts / self.at_risk)
        return self.lost * np.append(0.0, ahead)[self.stop] - expected

    def _over_risk_sets(self, values: np.ndarray) -> np.ndarray:
        """Sum the people's weighted `values` over those at risk at each time of loss."""
        by_stop = np.bincount(self.stop, self.weight * values, len(self.counts) + 1)
        return by_stop[:0:-1].cumsum()[::-1]

    def _until_end(self, steps: np.ndarray) -> np.ndarray:
        """Sum `steps`, one for each time of loss, over each person's time at risk."""
        return np.append(0.0, steps.cumsum())[self.stop]
