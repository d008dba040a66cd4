"""What every method hands to scoring and validation."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

SOURCES_BY_PREFERENCE = ("meta", "cohort", "external")
METHODS_BY_PREFERENCE = ("ensemble", "ridge", "bayes", "lassosum", "ct", "sample_ridge")
MOST_DENSE = {"lassosum": 15, "bayes": 1, "ridge": 4}  # candidates for a trait and source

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

    def describe(self) -> pd.DataFrame:
        return pd.DataFrame({"threshold": self.settings, "variants": self.sizes()})

    def add_weights(self, candidate: int, factor: float, weights: np.ndarray) -> None:
        """Add `factor` times a candidate's weights to `weights`, over the cohort's variants."""
        held = self.step <= candidate
        weights[self.variant[held]] += factor * self.weight[held]


@dataclass(frozen=True)
class DenseCandidates:
    """Candidate scores for one trait, source and fold, each with a weight for every variant."""

    settings: pd.DataFrame  # a row for each: how it was tuned, or what it learnt
    weights: np.ndarray  # candidates x the cohort's variants, per copy of a1

    def describe(self) -> pd.DataFrame:
        return self.settings

    def add_weights(self, candidate: int, factor: float, weights: np.ndarray) -> None:
        weights += factor * self.weights[candidate]


@dataclass(frozen=True)
class ScoreName:
    trait: str
    source: str  # cohort, external or meta
    method: str

    def __str__(self) -> str:
        return f"{self.trait}.{self.source}.{self.method}"

    def preference(self) -> tuple[int, int]:
        """Lowest for the score that is expected to be best."""
        return SOURCES_BY_PREFERENCE.index(self.source), METHODS_BY_PREFERENCE.index(self.method)


def recommended(names: Collection[ScoreName]) -> ScoreName:
    """Of one trait's scores, the one to use: fixed by rule, since choosing by result overfits."""
    return min(names, key=ScoreName.preference)
