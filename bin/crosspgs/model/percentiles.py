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
    def fit(cls, scores: np.ndarray, fewest_beyond: int | None = None) -> Self:
        """Learn the distribution of the reference people's `scores`.

        The far tails would show single people, so it ends where `fewest_beyond` lie further out. By
        default that is --min_cell.
        """
        z = (scores - scores.mean()) / scores.std()
        skewness = (z**3).mean()
        excess_kurtosis = (z**4).mean() - 3
        jarque_bera = len(z) * (skewness**2 / 6 + excess_kurtosis**2 / 24)
        normal = cls(np.zeros(1), np.zeros(1))
        if jarque_bera < NOT_NORMAL:
            return normal
        values, counts = np.unique(z.round(3), return_counts=True)  # far fewer than the people
        below = ndtr((SCORE_GRID[:, None] - values) / SMOOTHING) @ counts / len(z)
        shown = np.minimum(below, 1 - below) * len(z) >= (fewest_beyond or min_cell())
        if not shown.any():
            return normal
        return cls(SCORE_GRID[shown], ndtri(below[shown]) - SCORE_GRID[shown])

    def of(self, scores: np.ndarray) -> np.ndarray:
        """Return the percentile, from 0 to 100, of each of the `scores` in SD."""
        return 100 * ndtr(scores + np.interp(scores, self.scores, self.shifts))
