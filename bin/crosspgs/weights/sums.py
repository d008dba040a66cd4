"""The one way in which --weights and --model add up a score.

Each term is counted from its expected value, so a missing call adds exactly what is expected of it.
The share of the score's variance that a person has no call for is added up beside it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from crosspgs.genotypes.blocks import Genotypes
from crosspgs.genotypes.counts import called_counts
from crosspgs.kernels.layout import MISSING, NO_A1, ONE_A1, TWO_A1
from crosspgs.scoring.sparse import Terms, score_groups

CALL_OF_COPIES = [NO_A1, ONE_A1, TWO_A1]  # the packed call for 0, 1 and 2 copies of a1
TERMS_A_PASS = 10_000_000  # bounds the memory of one pass over the genotypes


@dataclass(frozen=True)
class Observed:
    """The cohort's calls at some variants. A statistic is NaN where nobody has a call."""

    counts: np.ndarray  # variants x 3: the people with 0, 1 and 2 copies of a1
    squares: np.ndarray  # the sum of their squared dosages

    @classmethod
    def at(cls, genotypes: Genotypes, variants: np.ndarray, threads: int = 1) -> Self:
        """Count the calls at `variants`, which may repeat and stand in any order."""
        distinct, place = np.unique(variants, return_inverse=True)
        counts, squares = called_counts(genotypes, distinct, threads)
        return cls(counts[place], squares[place])

    @property
    def called(self) -> np.ndarray:
        """How many people have a call at each variant."""
        return self.counts.sum(axis=1).round().astype(int)

    @property
    def dosage(self) -> np.ndarray:
        """Each variant's mean dosage of a1."""
        return self.mean_of(np.arange(3))

    @property
    def variance(self) -> np.ndarray:
        """The variance of each variant's dosages."""
        return self._per_person(self.squares) - self.dosage**2

    def mean_of(self, values: np.ndarray) -> np.ndarray:
        """The mean of terms whose `values` (variants x 3) go by the copies of a1."""
        return self._per_person((self.counts * values).sum(axis=1))

    def _per_person(self, totals: np.ndarray) -> np.ndarray:
        return totals / np.where(self.called > 0, self.called, np.nan)


def score_terms(
    variant: np.ndarray, values: np.ndarray, expected: np.ndarray, share: np.ndarray
) -> Terms:
    """One score as two columns: its excess over what is expected, and the `share` without a call.

    `values` is terms x 3, by the copies of a1. The other arrays have a number for each term.
    """
    # The kernel sums in float32, which small centred values suit.
    excess = np.zeros((len(variant), 4), np.float32)
    excess[:, CALL_OF_COPIES] = values - expected[:, None]
    calls = Terms(1, np.zeros(len(variant), np.int16), variant, excess)
    has_share = share != 0
    return _side_by_side([calls, missing_terms(variant[has_share], share[has_share, None])])


def missing_terms(variant: np.ndarray, added: np.ndarray) -> Terms:
    """Terms that sum each column of `added` (terms x columns) over a person's missing calls."""
    columns = added.shape[1]
    values = np.zeros((added.size, 4), np.float32)
    values[:, MISSING] = added.T.ravel()
    column = np.arange(columns, dtype=np.int16).repeat(len(variant))
    return Terms(columns, column, np.tile(variant, columns), values)


def sum_terms(
    sources: Sequence[Genotypes], parts: Iterable[Terms], people: np.ndarray, threads: int = 1
) -> list[np.ndarray]:
    """Return columns x `people` for each of the `parts`, in as few passes as memory allows."""
    sums = []
    for batch in _batches(parts):
        columns = score_groups(sources, [people], [_side_by_side(batch)], threads)[0].columns()
        ends = np.cumsum([part.columns for part in batch])
        sums += np.split(columns, ends[:-1])
    return sums


def _side_by_side(parts: Sequence[Terms]) -> Terms:
    """Join the `parts`, so that the columns of each follow those of the one before."""
    starts = np.cumsum([0, *(part.columns for part in parts)]).tolist()
    column = np.hstack([part.column + start for part, start in zip(parts, starts, strict=False)])
    variant = np.hstack([part.variant for part in parts])
    return Terms(starts[-1], column, variant, np.vstack([part.values for part in parts]))


def _batches(parts: Iterable[Terms]) -> Iterator[list[Terms]]:
    batch: list[Terms] = []
    for part in parts:
        batch.append(part)
        if sum(len(terms.variant) for terms in batch) > TERMS_A_PASS:
            yield batch
            batch = []
    if batch:
        yield batch
