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
    def normal(cls) -> Self:
        """Return the percentiles of a standard normal score."""
        return cls(np.zeros(1), np.zeros(1))

    @classmethod
    def fit(cls, scores: np.ndarray) -> Self:
        """Learn the distribution of the reference people's `scores`."""
        z = (scores - scores.mean()) / scores.std()
        skewness = (z**3).mean()
        excess_kurtosis = (z**4).mean() - 3
        jarque_bera = len(z) * (skewness**2 / 6 + excess_kurtosis**2 / 24)
        if jarque_bera < NOT_NORMAL:
            return cls.normal()
        return cls.observed(z, min_cell())  # the far tails would show single people

    @classmethod
    def observed(cls, z: np.ndarray, fewest_beyond: int = 1) -> Self:
        """Follow the ranks of the scores `z`, in SD, while `fewest_beyond` lie further out."""
        values, counts = np.unique(z.round(3), return_counts=True)  # far fewer than the people
        below = ndtr((SCORE_GRID[:, None] - values) / SMOOTHING) @ counts / len(z)
        kept = np.minimum(below, 1 - below) * len(z) >= fewest_beyond
        if not kept.any():
            return cls.normal()
        return cls(SCORE_GRID[kept], ndtri(below[kept]) - SCORE_GRID[kept])

    def of(self, scores: np.ndarray) -> np.ndarray:
        """Return the percentile, from 0 to 100, of each of the `scores` in SD."""
        return 100 * ndtr(scores + np.interp(scores, self.scores, self.shifts))
