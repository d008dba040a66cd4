"""A variance that depends on who a person is, such as on their ancestry."""

from dataclasses import dataclass
from typing import Self

import numpy as np

PRIOR_PEOPLE = 2  # whose evidence draws each slope towards 0
STEPS = 12
LEAST_RATIO = 0.01  # to the mean variance


@dataclass(frozen=True)
class Spread:
    """The log variance is linear in the features, and stays within what the reference showed."""

    intercept: float
    slopes: np.ndarray
    lowest: float
    highest: float

    @classmethod
    def fit(cls, features: np.ndarray, squares: np.ndarray) -> Self:
        """A gamma regression of `squares` on `features` (people x features)."""
        centre, scale = features.mean(axis=0), features.std(axis=0)
        scale[scale <= 1e-9 * np.abs(centre)] = np.inf  # a constant
        design = np.column_stack([np.ones(len(squares)), (features - centre) / scale])
        penalty = np.r_[0, np.full(len(scale), PRIOR_PEOPLE)]
        inverse = np.linalg.inv(design.T @ design + np.diag(penalty))
        mean, beta = squares.mean(dtype=float), np.zeros(len(penalty))
        for _ in range(STEPS):
            ratios = squares / mean / np.exp(design @ beta).clip(LEAST_RATIO)
            step = inverse @ (design.T @ (ratios - 1) - penalty * beta)
            beta += step / max(1, np.abs(design @ step).max())
        fitted = np.log(mean) + (design @ beta).clip(np.log(LEAST_RATIO))
        slopes = beta[1:] / scale
        return cls(np.log(mean) + beta[0] - centre @ slopes, slopes, fitted.min(), fitted.max())

    def variance(self, features: np.ndarray) -> np.ndarray:
        return np.exp((self.intercept + features @ self.slopes).clip(self.lowest, self.highest))

    def times(self, factor: float) -> "Spread":
        shift = np.log(factor)
        return Spread(
            self.intercept + shift, self.slopes, self.lowest + shift, self.highest + shift
        )


def ancestry_features(pcs: np.ndarray) -> np.ndarray:
    """Allele frequencies are linear in the PCs, so heterozygosity is quadratic in them."""
    return np.column_stack([pcs, (pcs**2).sum(axis=1)])
