"""Streams genotypes as blocks of variants, for any choice and order of people."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from crosspgs.kernels.layout import (
    COPY,
    DOSAGE_WORDS,
    DOSAGES_START,
    NO_DOSAGE,
    NOBODY,
    TILE,
    TILE_WORDS,
    WORD,
    aligned_zeros,
    round_up,
    row_words,
)
from crosspgs.kernels.tiles import gather_plan, regroup, swap_alleles
from crosspgs.parallel import chunks, in_threads, shares

STRIP_BYTES = 1 << 18  # rows read at once, if more than 32 fit: they should stay in cache
DOSAGE_OF_CALL = np.array([2, np.nan, 1, 0], np.float32)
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

    def sums(self, variants: np.ndarray) -> DosageSums: ...


@dataclass(frozen=True)
class Sample:
    """Packed rows in memory, such as the LD sample's. Its people are numbered from 0."""

    rows: np.ndarray  # variants x words, a whole number of tiles, padded as missing
    variants: range
    width: int
    absent: int = 0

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
    """Decode the calls to a variants x people array of a1 counts, NaN where missing."""
    decoded = np.empty((len(variants), len(genotypes.places)), np.float32)
    for part, rows in strips(genotypes, variants):
        everyone = DOSAGES_OF_BYTE.take(rows.view(np.uint8), axis=0).reshape(len(rows), -1)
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


class BlockFiller:
    """Copies one source's variants into blocks (tiles x variants x words) of chosen people."""

    slots: int
    words: int

    def empty_block(self, variants: int) -> np.ndarray:
        # One spare variant, or a power-of-two stride would put every tile in the same cache set.
        shape = self.slots // TILE, round_up(variants, WORD) + 1, self.words
        return aligned_zeros(shape, np.uint64)

    def bytes_of(self, slots: int) -> int:
        """The room that one variant takes for so many people."""
        return slots * self.words * 8 // TILE

    def variants_in(self, block_bytes: int) -> int:
        """How many variants a block of that size holds."""
        return max(1, block_bytes // (self.bytes_of(self.slots) * WORD)) * WORD

    def fill(
        self,
        variants: np.ndarray,
        block: np.ndarray,
        first: int = 0,
        swapped: np.ndarray | None = None,
    ) -> None:
        """Fill `block[:, first:]`. The variants that `swapped` marks count the other allele."""
        raise NotImplementedError

    def fill_in_threads(self, variants: np.ndarray, block: np.ndarray, threads: int) -> None:
        parts = shares(len(variants), threads, WORD)
        in_threads(lambda part: self.fill(variants[part], block, part.start), parts, threads)


class Tiler(BlockFiller):
    """For packed calls."""

    words = TILE_WORDS

    def __init__(self, genotypes: Genotypes, people: np.ndarray) -> None:
        self.genotypes, self.slots = genotypes, len(people)
        self.plan = gather_plan(np.where(people == NOBODY, NOBODY, genotypes.places[people]))

    def fill(
        self,
        variants: np.ndarray,
        block: np.ndarray,
        first: int = 0,
        swapped: np.ndarray | None = None,
        visit: Callable[[slice, np.ndarray], None] | None = None,
    ) -> None:
        """`visit` sees each strip on its way."""
        slots = round_up(self.genotypes.width, TILE) + TILE
        by_person = aligned_zeros((slots // TILE_WORDS, TILE_WORDS), np.uint64)
        for part, rows in strips(self.genotypes, variants):
            if visit:
                visit(part, rows)
            if swapped is not None:
                swap_alleles(rows, swapped[part])
            regroup(rows, self.plan, by_person, block, first + part.start)


def tiler_for(genotypes: Genotypes, people: np.ndarray) -> BlockFiller:
    """Its blocks have dosages if the source has."""
    if isinstance(genotypes, Dosages):
        from crosspgs.genotypes.dosage_blocks import DosageTiler  # compiled only where needed

        return DosageTiler(genotypes, people)
    return Tiler(genotypes, people)


def holds_dosages(block: np.ndarray) -> bool:
    return block.shape[2] == DOSAGE_WORDS


def decode(block: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The `chosen` variants of a block as float32 variants x slots, NaN where missing."""
    words = np.ascontiguousarray(block.transpose(1, 0, 2)[chosen])
    if holds_dosages(block):
        steps = words.view(np.uint16)[..., DOSAGES_START:]
        decoded = steps * np.float32(1 / COPY)
        decoded[steps == NO_DOSAGE] = np.nan
    else:
        decoded = DOSAGES_OF_BYTE.take(words.view(np.uint8), axis=0)
    return decoded.reshape(len(chosen), len(block) * TILE)
