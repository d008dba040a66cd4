"""What split validation leaves for stacking, and the mark of a run that does without it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from crosspgs.methods.candidates import ScoreName
from crosspgs.stats.tuning import Tuning


@dataclass(frozen=True)
class Halves:
    """One score's model for each of a fold's two halves. Neither saw its own half's phenotypes."""

    scores: np.ndarray  # halves x all the fold's people, standardised
    weights: np.ndarray  # halves x variants, which give those scores once the PCs are taken out

    @classmethod
    def blended(cls, members: Sequence["Halves"], shares: np.ndarray) -> Self:
        """Sum the `members` in their `shares` (halves x members), and scale to unit variance."""
        scores = np.zeros(members[0].scores.shape)
        weights = np.zeros(members[0].weights.shape)
        for half, member in zip(*np.nonzero(shares), strict=True):
            scores[half] += shares[half, member] * members[member].scores[half]
            members[member].add_weights(half, shares[half, member], weights[half])
        sd = scores.std(axis=1, keepdims=True)
        sd[np.isclose(sd, 1) | (sd == 0)] = 1  # a lone member stays bit for bit
        return cls(scores / sd, (weights / sd).astype(np.float32))

    def add_weights(self, half: int, factor: float, weights: np.ndarray) -> None:
        """Add `factor` times one half's weights to `weights`, over the cohort's variants."""
        weights += factor * self.weights[half]

    def column(self, half: np.ndarray) -> np.ndarray:
        """Each person's score, given the half that they are in."""
        return np.where(half == 0, *self.scores).astype(np.float32)

    def accuracies(self, tunings: Sequence[Tuning]) -> list[float]:
        """Each half's correlation with the trait, in the people who tune it."""
        return [tuning.correlations(self.scores[[half]])[0] for half, tuning in enumerate(tunings)]

    def tried_rows(self, tunings: Sequence[Tuning], **columns: object) -> list[dict[str, object]]:
        """A blend's rows of `Validated.tried`, with any further `columns`."""
        r = self.accuracies(tunings)
        variants = np.count_nonzero(self.weights, axis=1)
        of_both = {"candidate": 0, "coefficient": 1.0} | columns
        return [
            {"variants": variants[half], "half": half + 1, "r": r[half]} | of_both
            for half in (0, 1)
        ]


@dataclass(frozen=True)
class Recommended:
    """A trait's best score in one fold."""

    fixed: Halves  # the one blend that serves the whole cohort best
    parts: Sequence[Halves] = ()  # one for each ancestry of a mixed cohort, to take its place
    expected: float | None = None  # the accuracy that the trait's Bayesian fit expects of itself

    @property
    def varies(self) -> bool:
        """Whether any ancestry's blend differs from the whole cohort's."""
        return not all(np.array_equal(part.scores, self.fixed.scores) for part in self.parts)

    def mixed(self, shares: np.ndarray) -> Halves:
        """Mix the parts in each person's `shares` (people x ancestries) of the ancestries.

        No one set of weights gives those scores, so the result keeps the fixed blend's.
        """
        scores = self.fixed.scores.copy()
        for part, share in zip(self.parts, shares.T, strict=False):
            scores += share * (part.scores - self.fixed.scores)
        return Halves(scores, self.fixed.weights)


class BorrowedWeight(NamedTuple):
    """The weight of a standardised score in one half's borrowed score."""

    trait: str
    score: str
    kind: str  # own, trait, related or weights
    weight: float


@dataclass(frozen=True)
class Validated:
    """One fold and batch of traits. With `--validation stack`, every candidate's score is kept."""

    fold: int
    scores: dict[ScoreName, np.ndarray]  # of the fold's people
    ancestries: dict[str, tuple[float, ...]]  # of a mixed cohort, with their means of the PCs
    shares: np.ndarray  # the whole cohort's people x ancestries
    models: dict[str, Recommended]  # by trait
    related: dict[ScoreName, Halves]  # from the GWAS of other traits, for borrowing
    tried: pd.DataFrame  # a row per score, half and candidate; `r` is from the other half
    # A row per `BorrowedWeight`. A list of them would be slow to load for each trait.
    borrowed: pd.DataFrame | None = None


def overfit_mark(validation: str) -> dict[str, str]:
    """The column that says so, in every table of a run that overfits."""
    return {"validation": "stack_overfits"} if validation == "stack" else {}
