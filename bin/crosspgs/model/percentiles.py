"""From a score in SD to its percentile in the reference."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from crosspgs.cells import min_cell

NOT_NORMAL = 25  # a Jarque-Bera statistic that a normal score all but never reaches (2 df)
SCORE_GRID = np.linspace(-6, 6, 241)  # in SD: where the reference's distribution is stored
SMOOTHING = 0.05  # in SD: people with one value of a score share the middle of their ranks


@dataclass(frozen=True)
class Percentiles:
    """Normal, unless the reference shows otherwise, as it does for a variant of large effect."""

    scores: np.ndarray  # points of the grid
    shifts: np.ndarray  # from each of those to the normal deviate of its rank

    @classmethod
    def fit(cls, scores: np.ndarray) -> Self:
        """Learn the distribution of the reference people's `scores`."""
        z = (scores - scores.mean()) / scores.std()
        skewness = (z**3).mean()
        excess_kurtosis = (z**4).mean() - 3
        jarque_bera = len(z) * (skewness**2 / 6 + excess_kurtosis**2 / 24)
        if jarque_bera < NOT_NORMAL:
            return cls(np.zeros(1), np.zeros(1))
        below = np.array([ndtr((point - z) / SMOOTHING).mean() for point in SCORE_GRID])
        # The far tails would show single people.
        shown = np.minimum(below, 1 - below) * len(z) >= min_cell()
        return cls(SCORE_GRID[shown], ndtri(below[shown]) - SCORE_GRID[shown])

    def of(self, scores: np.ndarray) -> np.ndarray:
        """Return the percentile, from 0 to 100, of each of the `scores` in SD."""
        return 100 * ndtr(scores + np.interp(scores, self.scores, self.shifts))
