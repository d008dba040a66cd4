"""Scores people in one pass over the genotypes, however many scores are wanted."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from crosspgs.genotypes.block_kinds import GenotypeBlock, centred_values
from crosspgs.genotypes.blocks import Genotypes, Slots
from crosspgs.genotypes.tilers import BlockFiller, tiler_for
from crosspgs.kernels.layout import TILE, WORD, aligned_zeros
from crosspgs.methods.candidates import Nested
from crosspgs.parallel import chunks, in_threads, shares
from crosspgs.progress import Progress

# Every score is read and written once per block, so large blocks are faster.
BLOCK_BYTES = 768 << 20
MOST_VARIANTS_A_BLOCK = 8192  # of calls; dosages get the same room


@dataclass(frozen=True)
class Terms:
    """Scores as a list of terms: each adds a value, which depends on the call, to one column."""

    columns: int  # the number of scores
    column: np.ndarray  # each term's score
    variant: np.ndarray  # each term's variant, as an index into the cohort's
    values: np.ndarray  # terms x 4, by call: two copies of a1, missing, one copy, none


def step_terms(
    paths: Collection[Nested], mean: np.ndarray, rows: Iterable[np.ndarray] = ()
) -> Terms:
    """Return a column for each step of each path, and then one for each of the `rows` of weights.

    Each row, like the `mean` dosage on which the scores are centred, covers the cohort's variants.
    """
    # Each part is some terms' columns, variants and weights. The empty one fixes the types.
    parts = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))]
    columns = 0
    for path in paths:
        parts.append((path.step + np.int32(columns), path.variant, path.weight))
        columns += len(path.settings)
    for row in rows:
        weighted = np.flatnonzero(row).astype(np.int32)
        parts.append((np.full(len(weighted), columns, np.int32), weighted, row[weighted]))
        columns += 1
    column, variant, weight = map(np.concatenate, zip(*parts, strict=True))
    return Terms(columns, column, variant, centred_values(weight, mean[variant]))


@dataclass(frozen=True)
class Scores:
    """One group's scores."""

    tiles: np.ndarray  # tiles x columns x 256, as the kernel leaves them
    people: int

    def columns(self) -> np.ndarray:
        """Return columns x people."""
        by_column = self.tiles.transpose(1, 0, 2).reshape(-1, len(self.tiles) * TILE)
        return np.ascontiguousarray(by_column[:, : self.people])


class Rider(Protocol):
    """Other work on the blocks that scoring reads anyway."""

    @property
    def variants(self) -> np.ndarray:
        """The cohort's variants that it needs to see."""

    def add(self, block: GenotypeBlock, variants: np.ndarray, threads: int) -> None:
        """Take in the `variants` of one block, which a tiler with `scoring` set has filled."""


def score_groups(
    sources: Sequence[Genotypes],
    groups: Sequence[np.ndarray],
    terms: Sequence[Terms],
    threads: int = 1,
    rider: Rider | None = None,
) -> list[Scores]:
    """Score each group of people with its own terms, and return each group's scores.

    `groups` lists each group's people, as rows of the cohort, and `terms` has one entry for each
    group. Variants that none of the `sources` holds add nothing. A `rider` is shown every block.
    """
    slots = Slots(groups)
    scores = []
    for people, group_terms, tiles in zip(groups, terms, slots.tiles, strict=True):
        sums = aligned_zeros((tiles.stop - tiles.start, group_terms.columns, TILE), np.float32)
        scores.append(Scores(sums, len(people)))
    # Each group's terms in the order of their variants, so that a block's terms lie together.
    orders = [np.argsort(group_terms.variant, kind="stable") for group_terms in terms]
    sorted_variants = [terms[group].variant[order] for group, order in enumerate(orders)]
    needed = sorted_variants + ([rider.variants] if rider else [])
    used = np.flatnonzero(np.bincount(np.concatenate(needed)))
    by_source = [
        used[(used >= source.variants.start) & (used < source.variants.stop)] for source in sources
    ]
    progress = Progress("Scoring", sum(map(len, by_source)))

    def add_block(tiler: BlockFiller, block: GenotypeBlock, variants: np.ndarray) -> None:
        tiler.fill_in_threads(variants, block, threads)
        jobs = []
        for group, group_terms in enumerate(terms):
            start, stop = np.searchsorted(sorted_variants[group], [variants[0], variants[-1] + 1])
            bounds, in_block, values = _by_column(group_terms, orders[group][start:stop], variants)
            tiles = block[slots.tiles[group]]
            sums = scores[group].tiles
            for part in shares(len(tiles), threads):
                jobs.append(partial(tiles[part].add_scores, bounds, in_block, values, sums[part]))
        in_threads(lambda job: job(), jobs, threads)
        if rider:
            rider.add(block, variants, threads)
        progress.advance(len(variants))

    block = None
    for source, variants in zip(sources, by_source, strict=True):
        tiler = tiler_for(source, slots.people, scoring=True)
        size = tiler.variants_in(min(BLOCK_BYTES, MOST_VARIANTS_A_BLOCK * tiler.slots // 4))
        if not isinstance(block, tiler.kind):
            block = tiler.empty_block(min(size, max(map(len, by_source))))
        blocks = len(chunks(len(variants), size)) or 1
        for part in shares(len(variants), blocks, WORD):
            add_block(tiler, block, variants[part])
    return scores


def _by_column(
    terms: Terms, chosen: np.ndarray, block_variants: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sort the `chosen` terms by column, as the kernel takes them.

    Returns where each column's terms start, each term's place in the block, and its values.
    """
    in_block = np.searchsorted(block_variants, terms.variant[chosen]).astype(np.int32)
    order = np.argsort(terms.column[chosen], kind="stable")
    bounds = np.searchsorted(terms.column[chosen[order]], np.arange(terms.columns + 1))
    return bounds, in_block[order], terms.values[chosen[order]].astype(np.float32, copy=False)
