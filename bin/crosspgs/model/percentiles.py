"""From a score in SD to its percentile in the reference."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from crosspgs.notes import SMALLEST_SHOWN_COUNT

NOT_NORMAL = 25  # of the Jarque-Bera statistic, which has two degrees of freedom
GRID = np.linspace(-6, 6, 241)
SMOOTHING = 0.05  # SD; people with one value of a score share the middle of their ranks


@dataclass(frozen=True)
class Percentiles:
    """Normal, unless the reference shows otherwise, as it does for a variant of large effect."""

    scores: np.ndarray
    shifts: np.ndarray  # from each of those to the normal deviate of its rank

    @classmethod
    def fit(cls, scores: np.ndarray) -> Self:
        z = (scores - scores.mean()) / scores.std()
        skew, kurtosis = (z**3).mean(), (z**4).mean() - 3
        if len(z) * (skew**2 / 6 + kurtosis**2 / 24) < NOT_NORMAL:
            return cls(np.zeros(1), np.zeros(1))
        below = np.array([ndtr((point - z) / SMOOTHING).mean() for point in GRID])
        shown = np.minimum(below, 1 - below) * len(z) >= SMALLEST_SHOWN_COUNT
        return cls(GRID[shown], ndtri(below[shown]) - GRID[shown])

    def of(self, scores: np.ndarray) -> np.ndarray:
        return 100 * ndtr(scores + np.interp(scores, self.scores, self.shifts))
