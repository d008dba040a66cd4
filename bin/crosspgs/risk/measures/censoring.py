"""Inverse probability of censoring weights, and the observed risk that they give."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crosspgs.risk import CENSORED, DISEASE
from crosspgs.stats.cox import STRATUM_YEARS, RiskSets, fit_cox
from crosspgs.stats.inference import Z_95

RIDGE = 1.0  # keeps the fit finite where, say, nobody with a past endoscopy is screened
FENCE = 2.0  # interquartile ranges beyond the quartiles: 3.4 SD from a normal mean
FEWEST_LOST = 20  # with fewer, the fit is noise


class Incidence(NamedTuple):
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
    case: np.ndarray  # diagnosed by the horizon; people who died first are non-cases
    weight: np.ndarray  # 1 / P(sampled and not lost); 0 for those who were lost

    @property
    def case_weight(self) -> np.ndarray:
        return np.where(self.case, self.weight, 0.0)

    @property
    def control_weight(self) -> np.ndarray:
        return np.where(self.case, 0.0, self.weight)


def followed_to(time: np.ndarray, status: np.ndarray, horizon: float) -> bool:
    """Whether somebody was, or else nobody was lost: otherwise no risk can be observed."""
    return len(time) > 0 and bool(time.max() >= horizon or (status != CENSORED).all())


class Censoring:
    """Stratified Cox models of loss to screening and of any other loss, given the risk factors.

    The two differ in their timing and in what they depend on, so one model would fit neither.
    People are weighed in strata, each by its own baselines and up to its own size.
    """

    def __init__(
        self,
        time: np.ndarray,
        status: np.ndarray,
        screened: np.ndarray,
        covariates: np.ndarray,
        strata: np.ndarray,
        horizon: float,
        weight: np.ndarray | None = None,  # of sampling
    ) -> None:
        self.weight = np.ones(len(time)) if weight is None else weight
        self.case = (status == DISEASE) & (time <= horizon)
        self.lost = (status == CENSORED) & (time < horizon)
        self.time = np.minimum(time, horizon, dtype=float)
        # At one moment, events come first, then losses to screening, then other losses.
        for later in (self.lost, self.lost & ~screened):
            self.time[later] = np.nextafter(self.time[later], np.inf)
        self.causes, start, covariates = [], STRATUM_YEARS * strata, _within_fences(covariates)
        for lost in (self.lost & screened, self.lost & ~screened):
            linear = np.zeros(len(lost))
            if lost.sum() >= FEWEST_LOST and covariates.size:
                sets = RiskSets(start + self.time, lost, start - 1, weight)
                linear = covariates @ fit_cox(covariates, sets, RIDGE).coefficients
            self.causes.append((lost, np.exp(linear - linear.mean())))

    def outcomes(self, rows: np.ndarray, strata: np.ndarray) -> Outcomes:
        weight = np.empty(len(rows))
        for inside, own, _ in self._weigh(rows, strata):
            weight[inside] = own * self.weight[rows[inside]]
        return Outcomes(self.case[rows], weight)

    def incidence(self, rows: np.ndarray, strata: np.ndarray) -> Incidence:
        """The weighted share of cases. With one stratum and no covariates it is Aalen-Johansen."""
        pseudo, share = self.pseudo_observations(rows, strata), self.weight[rows]
        share = share / share.sum()
        estimate = float(np.clip(share @ pseudo, 0, 1))  # rounding may carry it outside
        return Incidence(estimate, float(np.linalg.norm(share * (pseudo - estimate))))

    def pseudo_observations(self, rows: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """Each person's influence on the share of cases, plus that share."""
        pseudo = np.empty(len(rows))
        for inside, weight, losses in self._weigh(rows, strata):
            case, sampled = self.case[rows[inside]], self.weight[rows[inside]]
            share = np.average(weight * case, weights=sampled)
            residual = weight * (case - share)
            influence = residual + sum(loss.influence(residual) for loss in losses)
            pseudo[inside] = share + influence - np.average(influence, weights=sampled)
        return pseudo

    def _weigh(
        self, rows: np.ndarray, strata: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, list["_Loss"]]]:
        order = np.argsort(strata.astype(np.int16), kind="stable")  # short integers sort at once
        for inside in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
            own = rows[inside]
            time, sampled = self.time[own], self.weight[own]
            losses = [_Loss(time, lost[own], risk[own], sampled) for lost, risk in self.causes]
            hazard, known = sum(loss.hazard() for loss in losses), ~self.lost[own]
            weight = np.exp(hazard, where=known, out=np.zeros(len(own)))
            yield inside, weight / np.average(weight, weights=sampled), losses


def _within_fences(covariates: np.ndarray) -> np.ndarray:
    """A straight line through a long tail could give one person most of the weight."""
    low, high = np.quantile(covariates, [0.25, 0.75], axis=0)
    reach = np.where(high > low, FENCE * (high - low), np.inf)
    return covariates.clip(low - reach, high + reach)


class _Loss:
    """One cause of loss in one stratum, with a product-limit baseline."""

    def __init__(
        self, time: np.ndarray, lost: np.ndarray, relative_risk: np.ndarray, weight: np.ndarray
    ) -> None:
        self.lost, self.relative_risk, self.weight = lost, relative_risk, weight
        times = np.unique(time[lost])
        self.stop = np.searchsorted(times, time, side="right")
        self.counts = np.bincount(self.stop[lost] - 1, weight[lost], len(times))
        self.at_risk = self._over_risk_sets(relative_risk)
        self.leaving = np.bincount(self.stop[lost] - 1, (weight * relative_risk)[lost], len(times))

    def hazard(self) -> np.ndarray:
        steps = -np.log1p(-self.leaving / self.at_risk) * self.counts / self.leaving
        return self.relative_risk * self._until_end(steps)

    def influence(self, residual: np.ndarray) -> np.ndarray:
        """What each person adds to the error of a weighted sum, by way of the baseline."""
        ahead = self._over_risk_sets(residual * self.relative_risk) / (self.at_risk - self.leaving)
        expected = self.relative_risk * self._until_end(ahead * self.counts / self.at_risk)
        return self.lost * np.append(0.0, ahead)[self.stop] - expected

    def _over_risk_sets(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.stop, self.weight * values, len(self.counts) + 1)[:0:-1].cumsum()[
            ::-1
        ]

    def _until_end(self, steps: np.ndarray) -> np.ndarray:
        return np.append(0.0, steps.cumsum())[self.stop]
