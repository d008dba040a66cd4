"""Cox regression with Efron's ties and delayed entry, by running sums over the event times.

lifelines holds pandas back a major version, and statsmodels loops over event times in Python:
too slow for a model of censoring, in which most of 500,000 people have the event.
"""

from dataclasses import dataclass

import numpy as np

MAX_STEPS = 30
TOLERANCE = 1e-7
STRATUM_YEARS = 256  # strata that enter this far apart share no risk set


@dataclass(frozen=True)
class Fit:
    coefficients: np.ndarray
    se: np.ndarray
    converged: bool  # False if some coefficient runs off to infinity


class RiskSets:
    """Who is at risk at each event time. A person is at risk on (entry, time]."""

    def __init__(self, time: np.ndarray, event: np.ndarray, entry: np.ndarray | None = None):
        self.times, ties = np.unique(time[event], return_counts=True)
        self.first = None if entry is None else np.searchsorted(self.times, entry, side="right")
        self.stop = np.searchsorted(self.times, time, side="right")
        cases = np.flatnonzero(event)
        self.cases = cases[np.argsort(self.stop[cases], kind="stable")]
        self.slot = self.stop[self.cases] - 1  # each case's event time, as an index
        # Efron: of d tied cases, the j-th meets a risk set from which j / d of them have gone.
        self.gone = (np.arange(len(cases)) - (ties.cumsum() - ties)[self.slot]) / ties[self.slot]

    def totals(self, values: np.ndarray) -> np.ndarray:
        """For each case, the sum of `values` over its risk set."""
        change = np.bincount(self.stop, values, len(self.times) + 1)
        if self.first is not None:
            change -= np.bincount(self.first, values, len(self.times) + 1)
        at_risk = change[:0:-1].cumsum()[::-1]
        return at_risk[self.slot] - self.gone * self._by_time(values[self.cases])[self.slot]

    def cumulative_hazard(self, totals: np.ndarray) -> np.ndarray:
        """The baseline at the start and after each event time, from the totals of relative risk."""
        return np.append(0.0, self._by_time(1 / totals).cumsum())

    def exposure(self, totals: np.ndarray) -> np.ndarray:
        """The baseline hazard that each person accumulates."""
        cumulative = self.cumulative_hazard(totals)
        exposure = cumulative[self.stop] - (0 if self.first is None else cumulative[self.first])
        exposure[self.cases] -= self._by_time(self.gone / totals)[self.slot]
        return exposure

    def _by_time(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.slot, values, len(self.times))


def fit_cox(design: np.ndarray, sets: RiskSets, ridge: float = 0.0) -> Fit:
    """Fit by Newton's method. `ridge` penalises the coefficients of the standardised columns."""
    scale = design.std(axis=0)
    scale[scale == 0] = 1
    x = np.asfortranarray((design - design.mean(axis=0)) / scale)
    beta, step = np.zeros(x.shape[1]), np.zeros(x.shape[1])
    covariance, best = np.full((len(beta), len(beta)), np.inf), -np.inf
    for _ in range(MAX_STEPS):
        with np.errstate(all="ignore"):
            likelihood, gradient, information = _derivatives(x, sets, beta)
        likelihood -= ridge * float(beta @ beta) / 2
        if not (np.isfinite(likelihood) and likelihood >= best - 1e-9 * abs(best)):  # overshot
            step /= 2
            beta = beta - step
            continue
        best = likelihood
        information += ridge * np.eye(len(beta))
        if (np.linalg.eigvalsh(information) < 1e-8).any():
            break
        covariance = np.linalg.inv(information)
        step = covariance @ (gradient - ridge * beta)
        beta = beta + step
        if (np.abs(step) < TOLERANCE).all():
            return Fit(beta / scale, np.sqrt(np.diag(covariance)) / scale, True)
    return Fit(beta / scale, np.sqrt(np.diag(covariance)) / scale, False)


def _derivatives(
    x: np.ndarray, sets: RiskSets, beta: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The log partial likelihood, its gradient and the information."""
    linear = x @ beta
    relative_risk = np.exp(linear)
    totals = sets.totals(relative_risk)
    means = np.empty((len(beta), len(totals)))
    for j, column in enumerate(x.T):
        means[j] = sets.totals(relative_risk * column) / totals
    expected = relative_risk * sets.exposure(totals)
    residual = -expected
    residual[sets.cases] += 1
    likelihood = linear[sets.cases].sum() - np.log(totals).sum()
    return likelihood, residual @ x, (x.T * expected) @ x - means @ means.T
