"""What every source of genotypes can do, and the order in which people are laid out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from crosspgs import store
from crosspgs.kernels.layout import (
    NOBODY,
    TILE,
    WORD,
    aligned_zeros,
    round_up,
    row_words,
)
from crosspgs.parallel import chunks

STRIP_BYTES = 1 << 18  # rows read at once, if more than 32 fit: they should stay in cache
DOSAGE_OF_CALL = np.array([2, np.nan, 1, 0], np.float32)  # by the two-bit codes of a .bed
# 256 x 4: the dosages of the four people whose calls a byte holds.
DOSAGES_OF_BYTE = DOSAGE_OF_CALL[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3]


class Genotypes(Protocol):
    """A source of packed calls. Variants and people are numbered as in the prepared cohort."""

    @property
    def variants(self) -> range:
        """The variants that it holds."""

    @property
    def places(self) -> np.ndarray:
        """Where each person stands in a row."""

    @property
    def width(self) -> int:
        """The people in a row, whether in the cohort or not."""

    @property
    def absent(self) -> int:
        """How many of the cohort the file lacks. Their calls are missing."""

    def read(self, variants: np.ndarray, rows: np.ndarray) -> None:
        """Fill the start of `rows` (variants x words). Threads may call this at once."""


def held_by(source: Genotypes, variants: np.ndarray) -> np.ndarray:
    """Mask those of the cohort's `variants` that `source` holds."""
    return (variants >= source.variants.start) & (variants < source.variants.stop)


class DosageSums(NamedTuple):
    """By variant, over the members of the cohort who have a dosage d."""

    people: np.ndarray
    total: np.ndarray
    squares: np.ndarray
    beyond_one: np.ndarray  # of max(d - 1, 0)
    whole: np.ndarray  # 1 if every d is 0, 1 or 2


@runtime_checkable
class Dosages(Genotypes, Protocol):
    """A source that has imputed dosages besides."""

    @property
    def haploid_share(self) -> np.ndarray:
        """For each variant that it holds, the share of people who have a single copy."""

    def dosage_rows(self, variants: np.ndarray) -> Iterator[np.ndarray]:
        """Yield each variant's 16-bit dosages, then at least one zero, in a reused buffer."""

    def rows_with_means(self, variants: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
        """As `dosage_rows`, with each variant's mean. `sums` then need not decode them again."""

    def sums(self, variants: np.ndarray) -> DosageSums:
        """Return the sums over the cohort of each of `variants`."""


@dataclass(frozen=True)
class Sample:
    """Packed rows in memory, such as the LD sample's. Its people are numbered from 0."""

    rows: np.ndarray  # variants x words, a whole number of tiles, padded as missing
    variants: range
    width: int
    absent: int = 0

    @property
    def places(self) -> np.ndarray:
        """Where each person stands in a row."""
        return np.arange(self.width)

    def read(self, variants: np.ndarray, rows: np.ndarray) -> None:
        """Fill the start of `rows` (variants x words)."""
        rows[: len(variants)] = self.rows[variants - self.variants.start]


def load_samples(paths: Sequence[Path]) -> list[Sample]:
    """Read the survey's samples, one for each genotype file, in the order of their variants."""
    samples = [store.load(path, Sample) for path in paths]
    return sorted(samples, key=lambda sample: sample.variants.start)


def strips(genotypes: Genotypes, variants: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield successive parts of `variants` with their rows, padded to 32, in a reused buffer."""
    words = row_words(genotypes.width)
    size = max(1, STRIP_BYTES // (8 * words * WORD)) * WORD
    rows = aligned_zeros((size, words), np.uint64)
    for part in chunks(len(variants), size):
        genotypes.read(variants[part], rows)
        yield part, rows[: round_up(part.stop - part.start, WORD)]


def dosages(genotypes: Genotypes, variants: np.ndarray) -> np.ndarray:
    """Decode the calls to a variants x people array of a1 counts, NaN where missing."""
    decoded = np.empty((len(variants), len(genotypes.places)), np.float32)
    for part, rows in strips(genotypes, variants):
        everyone = DOSAGES_OF_BYTE.take(rows.view(np.uint8), axis=0).reshape(len(rows), -1)
        decoded[part] = everyone[: part.stop - part.start].take(genotypes.places, axis=1)
    return decoded


class Slots:
    """Groups of people laid end to end, each padded to a whole number of tiles.

    `people` has the person in each slot, or NOBODY. `tiles` has a slice for each group.
    """

    def __init__(self, groups: Sequence[np.ndarray]) -> None:
        padded = [
            np.pad(group, (0, -len(group) % TILE), constant_values=NOBODY) for group in groups
        ]
        self.people = np.concatenate(padded)
        ends = np.cumsum([len(group) // TILE for group in padded])
        self.tiles = [
            slice(end - len(group) // TILE, end) for end, group in zip(ends, padded, strict=True)
        ]
