"""What every method hands to scoring and validation."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

SOURCES_BY_PREFERENCE = ("meta", "cohort", "external")

# The p-value thresholds of clumping and thresholding.
THRESHOLDS = np.array(
    [float(f"{digit}e{power}") for power in range(-20, -2) for digit in (1, 5)]
    + [percent / 100 for percent in range(1, 101)]
)


@dataclass(frozen=True)
class Candidates:
    """A path of candidate scores for one trait, source and fold, from the sparsest on.

    Each term adds `weight` per copy of a1 at `variant` to candidate `step` and to all after it.
    So a variant is scored once, however many candidates hold it.
    """

    settings: np.ndarray  # the tuning parameter of each candidate
    variant: np.ndarray
    step: np.ndarray
    weight: np.ndarray

    def sizes(self) -> np.ndarray:
        """The number of terms in each candidate."""
        return np.cumsum(np.bincount(self.step, minlength=len(self.settings)))


@dataclass(frozen=True)
class ScoreName:
    trait: str
    source: str  # cohort, external or meta
    method: str

    def __str__(self) -> str:
        return f"{self.trait}.{self.source}.{self.method}"


def recommended(names: Collection[ScoreName]) -> ScoreName:
    """Of one trait's scores, the one to use: fixed by rule, since choosing by result overfits."""
    return min(names, key=lambda name: SOURCES_BY_PREFERENCE.index(name.source))
