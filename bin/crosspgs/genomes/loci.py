"""Places in the genome as single numbers, which sort by chromosome and then by position."""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from crosspgs.genotypes.chromosomes import normalise_chromosomes

POSITION_BITS = 32
POSITION_MASK = (1 << POSITION_BITS) - 1
NOWHERE = -1


def plain_chromosomes(names: pd.Series, human: bool) -> pd.Series:
    """As `normalise_chromosomes`, with the pseudoautosomal regions on X, as in a VCF."""
    return normalise_chromosomes(names, human).replace("XY", "X")


def chromosome_start(name: str) -> int:
    """The locus of position 0 of a chromosome. It depends on nothing but the plain name."""
    return zlib.crc32(name.encode()) >> 1 << POSITION_BITS


def loci_of(chrom: pd.Series, pos: pd.Series | np.ndarray) -> np.ndarray:
    """The loci of plain chromosome names and positions, and NOWHERE where either is missing."""
    index, names = pd.factorize(chrom)
    starts = np.array([*map(chromosome_start, names), 0], np.int64)
    positions = np.asarray(pos, float)
    known = (index >= 0) & (positions > 0) & (positions < POSITION_MASK / 2)
    return np.where(known, starts[index] + np.where(known, positions, 0).astype(np.int64), NOWHERE)


def overlapping(
    first: np.ndarray, last: np.ndarray, other_first: np.ndarray, other_last: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of a stretch and an other stretch that share a locus, as two arrays.

    The first stretches must be short. Neither kind need be in order.
    """
    order = np.argsort(first, kind="stable")
    lowest = np.searchsorted(np.maximum.accumulate(last[order]), other_first)
    counts = (np.searchsorted(first[order], other_last, "right") - lowest).clip(0)
    other = np.repeat(np.arange(len(counts)), counts)
    within = np.arange(len(other)) - np.repeat(counts.cumsum() - counts, counts)
    one = order[lowest[other] + within]
    shared = last[one] >= other_first[other]
    return one[shared], other[shared]


@dataclass(frozen=True)
class Regions:
    """Stretches of the genome, in order and apart from each other."""

    first: np.ndarray
    last: np.ndarray

    @classmethod
    def covering(cls, first: np.ndarray, last: np.ndarray) -> Self:
        """The union of at least one stretch."""
        order = np.argsort(first, kind="stable")
        first = first[order]
        reach = np.maximum.accumulate(last[order])
        after_gap = np.r_[True, first[1:] > reach[:-1] + 1]
        return cls(first[after_gap], reach[np.r_[after_gap[1:], True]])

    def touch(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """Mask the stretches that share a locus with a region."""
        region = np.searchsorted(self.last, first).clip(max=len(self.last) - 1)
        return (self.first[region] <= last) & (self.last[region] >= first)

    def hold(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """Mask the stretches that lie wholly in a region."""
        region = np.searchsorted(self.last, last).clip(max=len(self.last) - 1)
        return (self.first[region] <= first) & (self.last[region] >= last)
