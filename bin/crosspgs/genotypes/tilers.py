"""Streams genotypes as blocks of variants, for any choice and order of people."""

from collections.abc import Callable

import numpy as np

from crosspgs.genotypes.block_kinds import CallBlock, DosageBlock, GenotypeBlock
from crosspgs.genotypes.blocks import Dosages, Genotypes, strips
from crosspgs.kernels.dosages import count_other_allele, fill_tiles
from crosspgs.kernels.layout import (
    NO_A1,
    NOBODY,
    TILE,
    TILE_WORDS,
    TWO_A1,
    WORD,
    aligned_zeros,
    people_mask,
    round_up,
    row_words,
)
from crosspgs.kernels.scores import lane_order
from crosspgs.kernels.tiles import count_calls, gather_plan, regroup, swap_alleles
from crosspgs.parallel import in_threads, shares


class BlockFiller:
    """Copies one source's variants into blocks (tiles x variants x words) of chosen people."""

    slots: int
    kind: type[GenotypeBlock]

    def empty_block(self, variants: int) -> GenotypeBlock:
        """Return a block with room for so many variants of its people."""
        # One spare variant, or a power-of-two stride would put every tile in the same cache set.
        shape = self.slots // TILE, round_up(variants, WORD) + 1, self.kind.WORDS
        return self.kind(aligned_zeros(shape, np.uint64))

    def bytes_of(self, slots: int) -> int:
        """The room that one variant takes for so many people."""
        return slots * self.kind.WORDS * 8 // TILE

    def variants_in(self, block_bytes: int) -> int:
        """How many variants a block of that size holds."""
        return max(1, block_bytes // (self.bytes_of(self.slots) * WORD)) * WORD

    def fill(
        self,
        variants: np.ndarray,
        block: GenotypeBlock,
        first: int = 0,
        swapped: np.ndarray | None = None,
    ) -> None:
        """Fill `block[:, first:]`. The variants that `swapped` marks count the other allele."""
        raise NotImplementedError

    def fill_minor(self, variants: np.ndarray, block: GenotypeBlock) -> np.ndarray:
        """Fill `block` with counts of the cohort's rarer alleles. Mask where that is not a1."""
        raise NotImplementedError

    def fill_in_threads(
        self, variants: np.ndarray, block: GenotypeBlock, threads: int, first: int = 0
    ) -> None:
        """As `fill`, with a share of the variants for each thread."""

        def fill_part(part: slice) -> None:
            self.fill(variants[part], block, first + part.start)

        in_threads(fill_part, shares(len(variants), threads, WORD), threads)


class Tiler(BlockFiller):
    """Fills blocks of packed calls. `people` has the person in each slot, or NOBODY."""

    kind = CallBlock

    def __init__(self, genotypes: Genotypes, people: np.ndarray) -> None:
        self.genotypes = genotypes
        self.slots = len(people)
        self.plan = gather_plan(np.where(people == NOBODY, NOBODY, genotypes.places[people]))

    def fill(
        self,
        variants: np.ndarray,
        block: GenotypeBlock,
        first: int = 0,
        swapped: np.ndarray | None = None,
        visit: Callable[[slice, np.ndarray], None] | None = None,
    ) -> None:
        """See `BlockFiller.fill`. `visit` is called with each part of `variants` and its rows."""
        slots = round_up(self.genotypes.width, TILE) + TILE
        by_person = aligned_zeros((slots // TILE_WORDS, TILE_WORDS), np.uint64)
        for part, rows in strips(self.genotypes, variants):
            if visit:
                visit(part, rows)
            if swapped is not None:
                swap_alleles(rows, swapped[part])
            regroup(rows, self.plan, by_person, block.words, first + part.start)

    def fill_minor(self, variants: np.ndarray, block: GenotypeBlock) -> np.ndarray:
        """See `BlockFiller.fill_minor`."""
        in_cohort = people_mask(self.genotypes.places, row_words(self.genotypes.width))
        counts = np.zeros((len(variants), 4), np.int32)
        swapped = np.zeros(len(variants), bool)

        def choose_alleles(part: slice, rows: np.ndarray) -> None:
            count_calls(rows, in_cohort, counts[part])
            swapped[part] = counts[part, TWO_A1] > counts[part, NO_A1]

        self.fill(variants, block, swapped=swapped, visit=choose_alleles)
        return swapped


class DosageTiler(BlockFiller):
    """Fills blocks of dosages. `people` has the person in each slot, or NOBODY."""

    kind = DosageBlock

    def __init__(self, genotypes: Dosages, people: np.ndarray) -> None:
        self.genotypes = genotypes
        self.slots = len(people)
        places = np.where(people == NOBODY, genotypes.width, genotypes.places[people])
        self.places = places.astype(np.int32)

    def fill(
        self,
        variants: np.ndarray,
        block: GenotypeBlock,
        first: int = 0,
        swapped: np.ndarray | None = None,
    ) -> None:
        """See `BlockFiller.fill`."""
        tiles = block.words.view(np.uint16)
        for place, row in enumerate(self.genotypes.dosage_rows(variants)):
            if swapped is not None and swapped[place]:
                count_other_allele(row[: self.genotypes.width])
            fill_tiles(row, self.places, tiles, first + place)

    def fill_minor(self, variants: np.ndarray, block: GenotypeBlock) -> np.ndarray:
        """See `BlockFiller.fill_minor`."""
        tiles = block.words.view(np.uint16)
        swapped = np.zeros(len(variants), bool)
        for place, (row, mean) in enumerate(self.genotypes.rows_with_means(variants)):
            swapped[place] = mean > 1
            if swapped[place]:
                count_other_allele(row[: self.genotypes.width])
            fill_tiles(row, self.places, tiles, place)
        return swapped


def tiler_for(genotypes: Genotypes, people: np.ndarray, scoring: bool = False) -> BlockFiller:
    """Its blocks have dosages if the source has. If `scoring`, their scores come out in order."""
    if isinstance(genotypes, Dosages):
        return DosageTiler(genotypes, people)
    return Tiler(genotypes, lane_order(people) if scoring else people)
