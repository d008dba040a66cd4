"""Cox regression with Efron's ties and delayed entry, by running sums over the event times.

lifelines holds pandas back a major version, and statsmodels loops over event times in Python:
too slow for a model of censoring, in which most of 500,000 people have the event.
"""

from dataclasses import dataclass

import numpy as np

MOST_COX_STEPS = 30  # Newton's method needs far fewer, unless a coefficient is infinite
SETTLED_STEP = 1e-7  # a step below this, in log hazard ratios per SD, ends the fit
# To stratify a model, shift each stratum's times by a multiple of this. It exceeds any lifetime, so
# that strata share no risk set.
STRATUM_YEARS = 256


@dataclass(frozen=True)
class RegressionFit:
    """A regression's coefficients, one for each column, and the covariance of their errors."""

    coefficients: np.ndarray
    covariance: np.ndarray
    converged: bool  # False if some coefficient runs off to infinity

    @property
    def se(self) -> np.ndarray:
        """The coefficients' standard errors."""
        return np.sqrt(np.diag(self.covariance))


class RiskSets:
    """Who is at risk at each event time. A person is at risk on (entry, time].

    Each argument has one value for each person: the `time` of leaving, a mask of those who leave by
    an `event`, the time of `entry` if that is delayed, and the sampling `weight` if there is one.
    Arrays "over the cases" follow the attribute `cases`, which lists them by event time.
    """

    def __init__(
        self,
        time: np.ndarray,
        event: np.ndarray,
        entry: np.ndarray | None = None,
        weight: np.ndarray | None = None,
    ):
        self.times, ties = np.unique(time[event], return_counts=True)
        # Each person is at risk at `self.times[first:stop]`.
        self.first = None if entry is None else np.searchsorted(self.times, entry, side="right")
        self.stop = np.searchsorted(self.times, time, side="right")
        cases = np.flatnonzero(event)
        self.cases = cases[np.argsort(self.stop[cases], kind="stable")]
        self.slot = self.stop[self.cases] - 1  # each case's event time, as an index
        # Efron: of d tied cases, the j-th meets a risk set from which j / d of them have gone.
        earlier_cases = ties.cumsum() - ties
        place_in_tie = np.arange(len(cases)) - earlier_cases[self.slot]
        self.gone = place_in_tie / ties[self.slot]
        self.sampled = weight is not None
        self.weight = np.ones(len(time)) if weight is None else weight
        self.share = self.among_ties(self.weight[self.cases])  # tied cases share their weights

    def among_ties(self, values: np.ndarray) -> np.ndarray:
        """Replace each of `values` (over the cases) by the mean of those at the same time."""
        return (self._by_time(values) / np.bincount(self.slot))[self.slot]

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Return, for each case, the weighted sum of `values` (over people) in its risk set."""
        values = values * self.weight if self.sampled else values
        change = np.bincount(self.stop, values, len(self.times) + 1)
        if self.first is not None:
            change -= np.bincount(self.first, values, len(self.times) + 1)
        at_risk = change[:0:-1].cumsum()[::-1]
        return at_risk[self.slot] - self.gone * self._by_time(values[self.cases])[self.slot]

    def cumulative_hazard(self, totals: np.ndarray) -> np.ndarray:
        """Return the cumulative baseline hazard at the start and after each event time.

        `totals` is what the method `totals` gives for people's relative risks.
        """
        return np.append(0.0, self._by_time(self.share / totals).cumsum())

    def exposure(self, totals: np.ndarray, of: np.ndarray | float = 1.0) -> np.ndarray:
        """Return the baseline hazard that each person accumulates while at risk.

        `totals` is as for `cumulative_hazard`. Each case's step in the hazard is multiplied by
        `of`, which is one number or an array over the cases.
        """
        steps = of * self.share / totals
        cumulative = np.append(0.0, self._by_time(steps).cumsum())
        exposure = cumulative[self.stop] - (0 if self.first is None else cumulative[self.first])
        exposure[self.cases] -= self._by_time(self.gone * steps)[self.slot]
        return exposure

    def _by_time(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.slot, values, len(self.times))


def fit_cox(
    design: np.ndarray, sets: RiskSets, ridge: float = 0.0, person: np.ndarray | None = None
) -> RegressionFit:
    """Fit a Cox model by Newton's method.

    Parameters
    ----------
    design
        Rows x predictors, with no intercept. A row is a person, or a period of their follow-up.
    sets
        The rows' risk sets. If they have sampling weights, the standard errors are robust ones.
    ridge
        The penalty on the coefficients of the standardised predictors.
    person
        For robust standard errors, the number of each row's person, if some have several rows.
    """
    scale = design.std(axis=0)
    scale[scale == 0] = 1
    x = np.asfortranarray((design - design.mean(axis=0)) / scale)
    beta = np.zeros(x.shape[1])
    step = np.zeros(x.shape[1])
    covariance = np.full((len(beta), len(beta)), np.inf)
    best = -np.inf
    for _ in range(MOST_COX_STEPS):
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
        if (np.abs(step) < SETTLED_STEP).all():
            if sets.sampled:
                scores = _score_residuals(x, sets, beta)
                if person is not None:
                    scores = np.array([np.bincount(person, by_row) for by_row in scores])
                influence = covariance @ scores
                covariance = influence @ influence.T
            return RegressionFit(beta / scale, covariance / np.outer(scale, scale), True)
    return RegressionFit(beta / scale, covariance / np.outer(scale, scale), False)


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
    gradient = residual @ x
    information = (x.T * expected) @ x - (means * sets.share) @ means.T
    return likelihood, gradient, information


def _score_residuals(x: np.ndarray, sets: RiskSets, beta: np.ndarray) -> np.ndarray:
    """Each row's weighted part of the gradient: columns x rows."""
    relative_risk = np.exp(x @ beta)
    totals = sets.totals(relative_risk)
    exposure = sets.exposure(totals)
    scores = np.empty(x.T.shape)
    for by_row, column in zip(scores, x.T, strict=True):
        mean = sets.totals(relative_risk * column) / totals
        by_row[:] = relative_risk * (sets.exposure(totals, mean) - column * exposure)
        by_row[sets.cases] += column[sets.cases] - sets.among_ties(mean)
    return scores * sets.weight
