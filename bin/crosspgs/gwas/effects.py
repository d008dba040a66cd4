"""Per-variant effect estimates, from whichever source."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Gwas:
    """One trait's statistics over the cohort's variants; NaN where a variant has none."""

    beta: np.ndarray  # per copy of a1
    se: np.ndarray
    n: np.ndarray  # people analysed
    z: np.ndarray  # the normal deviate with the test's p-value, which itself may underflow
    firth: np.ndarray | None = None  # logistic regression only: where Firth's penalty was needed
    # The deviate of the trait in people without a call; reversed where a1 is the major allele.
    missingness: np.ndarray | None = None
    biased: np.ndarray | None = None  # where that test took the statistics away

    def __getitem__(self, index: Any) -> "Gwas":
        """Index the arrays, which may have leading axes for training sets and traits."""
        arrays = vars(self).items()
        return Gwas(**{name: own[index] for name, own in arrays if own is not None})


def normal_deviate(t: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """The z with the same p-value as Student's t, by Hill's series (1970, algorithm 395)."""
    half_less = freedom.astype(np.float64) - 0.5
    b = 48 * half_less**2
    y = half_less * np.log1p(t.astype(np.float64) ** 2 / freedom)
    series = (((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y**2 + 100 + b) + y + 3
    return np.copysign((series / b + 1) * np.sqrt(y), t)
