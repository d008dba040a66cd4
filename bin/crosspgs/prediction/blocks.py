"""Streams genotypes as blocks of variants, for any choice and order of people."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from crosspgs.kernels.layout import (
    NOBODY,
    TILE,
    TILE_WORDS,
    WORD,
    aligned_zeros,
    round_up,
    row_words,
)
from crosspgs.kernels.tiles import gather_plan, regroup
from crosspgs.progress import chunks

STRIP_BYTES = 1 << 18  # rows read at once, if more than 32 fit: they should stay in cache
DOSAGE_OF_CALL = np.array([2, np.nan, 1, 0], np.float32)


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

    def read(self, variants: np.ndarray, rows: np.ndarray) -> None:
        """Fill the start of `rows` (variants x words). Threads may call this at once."""


@dataclass(frozen=True)
class Sample:
    """Packed rows in memory, such as the LD sample's. Its people are numbered from 0."""

    rows: np.ndarray  # variants x words, a whole number of tiles, padded as missing
    variants: range
    width: int

    @property
    def places(self) -> np.ndarray:
        return np.arange(self.width)

    def read(self, variants: np.ndarray, rows: np.ndarray) -> None:
        rows[: len(variants)] = self.rows[variants - self.variants.start]


def strips(genotypes: Genotypes, variants: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield successive parts of `variants` with their rows, padded to 32, in a reused buffer."""
    words = row_words(genotypes.width)
    size = max(1, STRIP_BYTES // (8 * words * WORD)) * WORD
    rows = aligned_zeros((size, words), np.uint64)
    for part in chunks(len(variants), size):
        genotypes.read(variants[part], rows)
        yield part, rows[: round_up(part.stop - part.start, WORD)]


def dosages(genotypes: Genotypes, variants: np.ndarray) -> np.ndarray:
    """Decode to a variants x people array of a1 counts, NaN where missing."""
    of_byte = DOSAGE_OF_CALL[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3]
    decoded = np.empty((len(variants), len(genotypes.places)), np.float32)
    for part, rows in strips(genotypes, variants):
        everyone = of_byte.take(rows.view(np.uint8), axis=0).reshape(len(rows), -1)
        decoded[part] = everyone[: part.stop - part.start].take(genotypes.places, axis=1)
    return decoded


class Slots:
    """Groups of people laid end to end, each padded to a whole number of tiles."""

    def __init__(self, groups: Sequence[np.ndarray]) -> None:
        padded = [
            np.pad(group, (0, -len(group) % TILE), constant_values=NOBODY) for group in groups
        ]
        self.people = np.concatenate(padded)
        ends = np.cumsum([len(group) // TILE for group in padded])
        self.tiles = [
            slice(end - len(group) // TILE, end) for end, group in zip(ends, padded, strict=True)
        ]

    def empty_block(self, variants: int) -> np.ndarray:
        # One spare variant, or a power-of-two stride would put every tile in the same cache set.
        shape = len(self.people) // TILE, round_up(variants, WORD) + 1, TILE_WORDS
        return aligned_zeros(shape, np.uint64)

    def variants_in(self, block_bytes: int) -> int:
        """How many variants a block of that size holds."""
        return max(1, block_bytes * 4 // (len(self.people) * WORD)) * WORD


class Tiler:
    """Copies one source's rows into blocks whose slots hold `people`."""

    def __init__(self, genotypes: Genotypes, people: np.ndarray) -> None:
        self.genotypes = genotypes
        self.plan = gather_plan(np.where(people == NOBODY, NOBODY, genotypes.places[people]))

    def fill(
        self,
        variants: np.ndarray,
        block: np.ndarray,
        first: int = 0,
        visit: Callable[[slice, np.ndarray], None] | None = None,
    ) -> None:
        """Fill `block[:, first:]`. `visit` may read or change each strip on its way."""
        slots = round_up(self.genotypes.width, TILE) + TILE
        by_person = aligned_zeros((slots // TILE_WORDS, TILE_WORDS), np.uint64)
        for part, rows in strips(self.genotypes, variants):
            if visit:
                visit(part, rows)
            regroup(rows, self.plan, by_person, block, first + part.start)
