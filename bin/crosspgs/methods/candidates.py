"""What every method hands to scoring and validation."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from crosspgs import store


class Candidates(Protocol):
    """The candidate scores of one trait, source, method and fold, from the sparsest on."""

    @property
    def settings(self) -> pd.DataFrame:
        """A row for each: how it was tuned, what it learnt, and how many `variants` it has."""

    def add_weights(self, candidate: int, factor: float, weights: np.ndarray) -> None:
        """Add `factor` times a candidate's weights to `weights`, over the cohort's variants."""

    def whole_scores(self, scored: np.ndarray) -> np.ndarray:
        """Turn the rows that scoring gave into the candidates' scores."""


@dataclass(frozen=True)
class Nested:
    """Candidates from the sparsest on, each of which holds the one before.

    Each term adds `weight` per copy of a1 at `variant` to candidate `step` and to all after it.
    So a variant is scored once, however many candidates hold it.
    """

    settings: pd.DataFrame
    variant: np.ndarray
    step: np.ndarray
    weight: np.ndarray

    def add_weights(self, candidate: int, factor: float, weights: np.ndarray) -> None:
        """Add `factor` times a candidate's weights to `weights`, over the cohort's variants."""
        held = self.step <= candidate
        weights[self.variant[held]] += factor * self.weight[held]

    def whole_scores(self, scored: np.ndarray) -> np.ndarray:
        """Turn the rows that scoring gave (candidates x people) into the candidates' scores."""
        for step in range(1, len(scored)):  # np.cumsum is slow along this axis
            scored[step] += scored[step - 1]
        return scored


@dataclass(frozen=True)
class Dense:
    """Candidates that each have a weight for every variant."""

    settings: pd.DataFrame
    weights: np.ndarray  # candidates x the cohort's variants, per copy of a1

    @classmethod
    def of(cls, weights: np.ndarray, **settings: Any) -> Self:
        """From candidates x variants, and `settings` that have one value or one for each."""
        sizes = np.count_nonzero(weights, axis=1)
        return cls(pd.DataFrame({**settings, "variants": sizes}), weights)

    def add_weights(self, candidate: int, factor: float, weights: np.ndarray) -> None:
        """Add `factor` times a candidate's weights to `weights`, over the cohort's variants."""
        weights += factor * self.weights[candidate]

    def whole_scores(self, scored: np.ndarray) -> np.ndarray:
        """Turn the rows that scoring gave (candidates x people) into the candidates' scores."""
        return scored


@dataclass(frozen=True)
class ScoreName:
    """A column of scores.tsv, which is written <trait>.<source>.<method>."""

    trait: str
    source: str  # cohort, external or meta; or a kind and a name, as meta_AFR or related_bmi
    method: str

    @property
    def kind(self) -> str:
        """cohort, external, meta or related."""
        return self.source.partition("_")[0]

    def __str__(self) -> str:
        return f"{self.trait}.{self.source}.{self.method}"


@dataclass(frozen=True)
class Fitted:
    """What one task fitted for one fold, counted from 1."""

    fold: int
    candidates: dict[ScoreName, Candidates]


def load_candidates(folder: Path, fold: int) -> dict[ScoreName, Candidates]:
    """Those of every task that fitted this fold."""
    parts = [store.load(path, Fitted, fold=fold) for path in sorted(folder.glob(f"fold{fold}.*"))]
    return {name: fit for part in parts for name, fit in part.candidates.items()}
