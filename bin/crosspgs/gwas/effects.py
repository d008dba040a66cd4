"""Per-variant effect estimates, from whichever source."""

from collections.abc import Callable, Sequence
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
    # How far the trait of the people without a call lies from the others', as a normal deviate.
    # Its sign is reversed where a1 is the major allele.
    missingness: np.ndarray | None = None
    # Logistic regression only: the precision of a small effect, under the covariates' model.
    information: np.ndarray | None = None
    biased: np.ndarray | None = None  # where the test of missingness took the statistics away

    def map(self, change: Callable[[np.ndarray], np.ndarray]) -> "Gwas":
        """Return the statistics with `change` applied to each array that is present."""
        return Gwas(
            **{name: change(values) for name, values in vars(self).items() if values is not None}
        )

    def __getitem__(self, index: Any) -> "Gwas":
        """Index the arrays, which may have leading axes for training sets and traits."""
        return self.map(lambda values: values[index])


def joined(parts: Sequence[Gwas]) -> Gwas:
    """Return one GWAS with the variants of all the `parts`, end to end."""
    if len(parts) == 1:
        return parts[0]
    arrays = {}
    for name, values in vars(parts[0]).items():
        if values is not None:
            arrays[name] = np.concatenate([vars(part)[name] for part in parts], axis=-1)
    return Gwas(**arrays)


def normal_deviate(t: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Return the z with the same p-value as each Student's `t`, by Hill's algorithm 395 (1970)."""
    half_less = freedom.astype(np.float64) - 0.5
    b = 48 * half_less**2
    y = half_less * np.log1p(t.astype(np.float64) ** 2 / freedom)
    series = (((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y**2 + 100 + b) + y + 3
    return np.copysign((series / b + 1) * np.sqrt(y), t)
