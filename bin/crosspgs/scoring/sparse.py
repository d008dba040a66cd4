"""Scores people in one pass over the genotypes, however many scores are wanted."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from crosspgs.genotypes.block_kinds import Block, centred_values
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

    columns: int
    column: np.ndarray
    variant: np.ndarray
    values: np.ndarray  # terms x 4, by call: two copies of a1, missing, one copy, none


def step_terms(
    paths: Collection[Nested], mean: np.ndarray, rows: Iterable[np.ndarray] = ()
) -> Terms:
    """One column for each step of each path, and then one for each of the `rows` of weights."""
    starts = np.cumsum([0, *(len(path.settings) for path in paths)]).tolist()
    parts = [
        (own.step + np.int32(start), own.variant, own.weight)
        for own, start in zip(paths, starts, strict=False)
    ]
    columns = starts[-1]
    for row in rows:
        held = np.flatnonzero(row).astype(np.int32)
        parts.append((np.full(len(held), columns, np.int32), held, row[held]))
        columns += 1
    nothing = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32)
    column, variant, weight = map(np.concatenate, zip(nothing, *parts, strict=True))
    return Terms(columns, column, variant, centred_values(weight, mean[variant]))


@dataclass(frozen=True)
class Scores:
    tiles: np.ndarray  # tiles x columns x 256, as the kernel leaves them
    people: int

    def columns(self) -> np.ndarray:
        """Return columns x people."""
        by_column = self.tiles.transpose(1, 0, 2).reshape(-1, len(self.tiles) * TILE)
        return np.ascontiguousarray(by_column[:, : self.people])


class Rider(Protocol):
    """Other work on the blocks that scoring reads anyway."""

    @property
    def variants(self) -> np.ndarray: ...

    def add(self, block: Block, variants: np.ndarray, threads: int) -> None:
        """The block comes from a tiler that is `scoring`."""


def score(
    sources: Sequence[Genotypes],
    groups: Sequence[np.ndarray],
    terms: Sequence[Terms],
    threads: int = 1,
    rider: Rider | None = None,
) -> list[Scores]:
    """Score each group of people with its own terms. Variants that no source holds add nothing."""
    slots = Slots(groups)
    scores = [
        Scores(aligned_zeros((tiles.stop - tiles.start, own.columns, TILE), np.float32), len(group))
        for group, own, tiles in zip(groups, terms, slots.tiles, strict=True)
    ]
    by_variant = [np.argsort(own.variant, kind="stable") for own in terms]
    in_order = [own.variant[order] for own, order in zip(terms, by_variant, strict=True)]
    used = np.flatnonzero(
        np.bincount(np.concatenate(in_order + ([rider.variants] if rider else [])))
    )
    held = [used[(used >= s.variants.start) & (used < s.variants.stop)] for s in sources]
    progress = Progress("Scoring", sum(map(len, held)))

    def add_block(tiler: BlockFiller, block: Block, variants: np.ndarray) -> None:
        tiler.fill_in_threads(variants, block, threads)
        jobs = []
        for group, own in enumerate(terms):
            start, stop = np.searchsorted(in_order[group], [variants[0], variants[-1] + 1])
            arguments = _by_column(own, by_variant[group][start:stop], variants)
            tiles, sums = block[slots.tiles[group]], scores[group].tiles
            jobs += [(tiles[part], *arguments, sums[part]) for part in shares(len(tiles), threads)]
        in_threads(lambda job: job[0].add_scores(*job[1:]), jobs, threads)
        if rider:
            rider.add(block, variants, threads)
        progress.advance(len(variants))

    block = None
    for source, variants in zip(sources, held, strict=True):
        tiler = tiler_for(source, slots.people, scoring=True)
        size = tiler.variants_in(min(BLOCK_BYTES, MOST_VARIANTS_A_BLOCK * tiler.slots // 4))
        if not isinstance(block, tiler.kind):
            block = tiler.empty_block(min(size, max(map(len, held))))
        for part in shares(len(variants), len(chunks(len(variants), size)) or 1, WORD):
            add_block(tiler, block, variants[part])
    return scores


def _by_column(
    terms: Terms, chosen: np.ndarray, block_variants: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Arrange the chosen terms as the kernel takes them."""
    in_block = np.searchsorted(block_variants, terms.variant[chosen]).astype(np.int32)
    order = np.argsort(terms.column[chosen], kind="stable")
    bounds = np.searchsorted(terms.column[chosen[order]], np.arange(terms.columns + 1))
    return bounds, in_block[order], terms.values[chosen[order]].astype(np.float32, copy=False)
