"""Per-variant effect estimates, from whichever source."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Gwas:
    """One trait's statistics over the cohort's variants; NaN where a variant has none."""

    beta: np.ndarray  # per copy of a1
    se: np.ndarray
    n: np.ndarray  # people analysed
    z: np.ndarray  # the normal deviate with the test's p-value, which itself may underflow
