"""A score as the sum of what each chromosome adds."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class ScoreParts:
    """A trait's recommended score, in `parts` (chromosomes x the cohort's people)."""

    trait: str
    chromosomes: list[str]
    parts: np.ndarray

    @cached_property
    def whole(self) -> np.ndarray:
        """The score of all chromosomes."""
        return self.parts.sum(axis=0, dtype=float)

    def without(self, left_out: Collection[str]) -> np.ndarray:
        """The score of all but these chromosomes, which it need not have."""
        rows = [chrom in left_out for chrom in self.chromosomes]
        return self.whole - self.parts[rows].sum(axis=0, dtype=float)
