"""What a status says of a liability: that it lies in an interval of the standard normal."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from crosspgs.stats.newton import solve_by_newton

FAR = 30.0  # SDs. It stands for infinity, and keeps every sum finite
MOST_STEPS = 30
TOLERANCE = 1e-4  # SDs of liability


@dataclass(frozen=True)
class Intervals:
    """The bounds of each of some people's liabilities."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of_risks(cls, least: np.ndarray, most: np.ndarray) -> "Intervals":
        """The liabilities that a share of between `least` and `most` of people exceed."""
        return cls(-ndtri(most).clip(-FAR, FAR), -ndtri(least).clip(-FAR, FAR))

    def __getitem__(self, rows: Any) -> "Intervals":
        return Intervals(self.low[rows], self.high[rows])

    def standardised(self, mean: np.ndarray | float, sd: np.ndarray | float = 1) -> "Intervals":
        """The same bounds, for liabilities that were expected to have this `mean` and `sd`."""
        return Intervals((self.low - mean) / sd, (self.high - mean) / sd)

    def probability(self) -> np.ndarray:
        """The chance of each interval."""
        # An interval above 0 is mirrored, since the lower tail's areas do not round to 1.
        side = np.where(self.low > 0, -1.0, 1.0)
        return np.abs(ndtr(side * self.high) - ndtr(side * self.low))

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of a standard normal within each interval."""
        scale = np.sqrt(2 * np.pi) * self.probability()
        at_low = np.exp(-(self.low**2) / 2) / scale
        at_high = np.exp(-(self.high**2) / 2) / scale
        mean = at_low - at_high
        variance = 1 + self.low * at_low - self.high * at_high - mean**2
        return mean, variance.clip(0, 1)


def explained_by(covariates: np.ndarray, liabilities: Intervals) -> np.ndarray:
    """Each person's mean liability given their `covariates` (people x any), by probit regression.

    A covariate takes part if the Bayesian information criterion admits it alone. A half-fold may
    have more batches and PCs than cases, and fitting them all would absorb the cases' liabilities.
    """
    people = len(covariates)
    mean = liabilities.moments()[0]
    centred = covariates - covariates.mean(axis=0)
    sd = centred.std(axis=0)
    admitted = (mean @ centred) ** 2 > np.log(people) * people * np.mean(mean**2) * sd**2
    admitted &= np.ptp(covariates, axis=0) > 0
    design = np.column_stack([np.ones(people), centred[:, admitted] / sd[admitted]])

    def full_step(coefficients: np.ndarray) -> np.ndarray:
        # A standard normal prior keeps the coefficient of a group without cases finite.
        mean, variance = liabilities.standardised(design @ coefficients).moments()
        information = (design.T * (1 - variance)) @ design + np.eye(len(coefficients))
        return np.linalg.solve(information, mean @ design - coefficients)

    return design @ solve_by_newton(full_step, design.shape[1], MOST_STEPS, TOLERANCE, design)[0]
