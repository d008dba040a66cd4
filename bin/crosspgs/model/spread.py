"""A variance that depends on who a person is, such as on their ancestry."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from crosspgs.stats.newton import solve_by_newton

PRIOR_PEOPLE = 2  # a ridge penalty: the evidence of so many people draws each slope towards 0
SCORING_STEPS = 12  # of Fisher scoring, each of which moves a log variance by at most 1
LEAST_RATIO = 0.01  # of anybody's variance to the mean variance, so that no score is divided by 0


@dataclass(frozen=True)
class Spread:
    """The log variance is linear in the features, and stays within what the reference showed."""

    intercept: float
    slopes: np.ndarray
    lowest: float  # the bounds of the log variance
    highest: float

    @classmethod
    def fit(cls, features: np.ndarray, squares: np.ndarray) -> Self:
        """Fit a gamma regression of people's `squares` on their `features` (people x features)."""
        centre = features.mean(axis=0)
        scale = features.std(axis=0)
        scale[scale <= 1e-9 * np.abs(centre)] = np.inf  # a constant feature gets no slope
        design = np.column_stack([np.ones(len(squares)), (features - centre) / scale])
        penalty = np.r_[0, np.full(len(scale), PRIOR_PEOPLE)]
        inverse_information = np.linalg.inv(design.T @ design + np.diag(penalty))
        mean = squares.mean(dtype=float)

        def scoring_step(beta: np.ndarray) -> np.ndarray:
            ratios = squares / mean / np.exp(design @ beta).clip(LEAST_RATIO)
            return inverse_information @ (design.T @ (ratios - 1) - penalty * beta)

        beta, _ = solve_by_newton(scoring_step, len(penalty), SCORING_STEPS, design=design)
        fitted = np.log(mean) + (design @ beta).clip(np.log(LEAST_RATIO))
        slopes = beta[1:] / scale
        intercept = np.log(mean) + beta[0] - centre @ slopes
        return cls(intercept, slopes, fitted.min(), fitted.max())

    def variance(self, features: np.ndarray) -> np.ndarray:
        """Return each person's variance, given their `features` (people x features)."""
        return np.exp((self.intercept + features @ self.slopes).clip(self.lowest, self.highest))

    def times(self, factor: float) -> "Spread":
        """Return the spread in which everybody's variance is `factor` times as large."""
        shift = np.log(factor)
        return Spread(
            self.intercept + shift, self.slopes, self.lowest + shift, self.highest + shift
        )


def ancestry_features(pcs: np.ndarray) -> np.ndarray:
    """Return people x (their `pcs`, and the sum of the squares of those).

    Allele frequencies are linear in the PCs, so heterozygosity is quadratic in them.
    """
    return np.column_stack([pcs, (pcs**2).sum(axis=1)])
