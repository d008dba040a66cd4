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

    def __init__(
        self,
        time: np.ndarray,
        event: np.ndarray,
        entry: np.ndarray | None = None,
        weight: np.ndarray | None = None,
    ):
        self.times, ties = np.unique(time[event], return_counts=True)
        self.first = None if entry is None else np.searchsorted(self.times, entry, side="right")
        self.stop = np.searchsorted(self.times, time, side="right")
        cases = np.flatnonzero(event)
        self.cases = cases[np.argsort(self.stop[cases], kind="stable")]
        self.slot = self.stop[self.cases] - 1  # each case's event time, as an index
        # Efron: of d tied cases, the j-th meets a risk set from which j / d of them have gone.
        self.gone = (np.arange(len(cases)) - (ties.cumsum() - ties)[self.slot]) / ties[self.slot]
        self.sampled, self.weight = (
            weight is not None,
            np.ones(len(time)) if weight is None else weight,
        )
        self.share = self.among_ties(self.weight[self.cases])

    def among_ties(self, values: np.ndarray) -> np.ndarray:
        """For each case, the mean of the cases' `values` at its time."""
        return (self._by_time(values) / np.bincount(self.slot))[self.slot]

    def totals(self, values: np.ndarray) -> np.ndarray:
        """For each case, the weighted sum of `values` over its risk set."""
        values = values * self.weight if self.sampled else values
        change = np.bincount(self.stop, values, len(self.times) + 1)
        if self.first is not None:
            change -= np.bincount(self.first, values, len(self.times) + 1)
        at_risk = change[:0:-1].cumsum()[::-1]
        return at_risk[self.slot] - self.gone * self._by_time(values[self.cases])[self.slot]

    def cumulative_hazard(self, totals: np.ndarray) -> np.ndarray:
        """The baseline at the start and after each event time, from the totals of relative risk."""
        return np.append(0.0, self._by_time(self.share / totals).cumsum())

    def exposure(self, totals: np.ndarray, of: np.ndarray | float = 1.0) -> np.ndarray:
        """The baseline hazard that each person accumulates, with each step multiplied by `of`."""
        steps = of * self.share / totals
        cumulative = np.append(0.0, self._by_time(steps).cumsum())
        exposure = cumulative[self.stop] - (0 if self.first is None else cumulative[self.first])
        exposure[self.cases] -= self._by_time(self.gone * steps)[self.slot]
        return exposure

    def _by_time(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.slot, values, len(self.times))


def fit_cox(
    design: np.ndarray, sets: RiskSets, ridge: float = 0.0, person: np.ndarray | None = None
) -> Fit:
    """Fit by Newton's method. `ridge` penalises the coefficients of the standardised columns.

    In a sample the errors are robust; `person` then numbers the rows that are one person's.
    """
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
            variance = np.diag(covariance)
            if sets.sampled:
                scores = _score_residuals(x, sets, beta)
                if person is not None:
                    scores = np.array([np.bincount(person, own) for own in scores])
                variance = np.square(covariance @ scores).sum(axis=1)
            return Fit(beta / scale, np.sqrt(variance) / scale, True)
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
    expected = sets.weight * relative_risk * sets.exposure(totals)
    residual = -expected
    residual[sets.cases] += sets.weight[sets.cases]
    likelihood = sets.weight[sets.cases] @ linear[sets.cases] - sets.share @ np.log(totals)
    return likelihood, residual @ x, (x.T * expected) @ x - (means * sets.share) @ means.T


def _score_residuals(x: np.ndarray, sets: RiskSets, beta: np.ndarray) -> np.ndarray:
    """Each row's weighted part of the gradient: columns x rows."""
    relative_risk = np.exp(x @ beta)
    totals = sets.totals(relative_risk)
    exposure, scores = sets.exposure(totals), np.empty(x.T.shape)
    for own, column in zip(scores, x.T, strict=True):
        mean = sets.totals(relative_risk * column) / totals
        own[:] = relative_risk * (sets.exposure(totals, mean) - column * exposure)
        own[sets.cases] += column[sets.cases] - sets.among_ties(mean)
    return scores * sets.weight
