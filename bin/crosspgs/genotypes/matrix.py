"""All the cohort's genotypes as one matrix, for methods that need its products many times."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from crosspgs.genotypes.blocks import BlockFiller, Genotypes, Slots, tiler_for
from crosspgs.kernels.byte_products import (
    COLUMNS,
    SLOT_OF_BYTE,
    SLOT_OF_ROW,
    STEPS,
    STRETCH,
    add_byte_products,
    add_byte_scores,
    decode_bytes,
)
from crosspgs.kernels.layout import TILE, WORD, aligned_zeros, round_up
from crosspgs.parallel import chunks, in_threads, shares
from crosspgs.progress import Progress

LARGEST = 127  # of a signed byte
FEW_VARIANTS = 2 * STRETCH  # a block of them stays in cache
BLOCK_BYTES = 256 << 20  # every score is read and written once per block of this size


class GenotypeMatrix:
    """`people` x `variants`, centred, with 0 for a missing call. A product reads each file once.

    The other factor is rounded to 8 bits. Each of its rows is a column of the product, and changes
    no other, whatever the number of threads.
    """

    def __init__(
        self,
        sources: Sequence[Genotypes],
        people: np.ndarray,
        variants: np.ndarray,
        mean: np.ndarray,
        threads: int = 1,
    ) -> None:
        self.people, self.variants, self.threads = people, variants, threads
        self.sources, self.slots = sources, Slots([people]).people
        self.mean = mean[variants]
        self.filling = np.rint(self.mean * STEPS).astype(np.uint8)
        self.holder = np.searchsorted([own.variants.stop for own in sources], variants, "right")

    def transposed_times(self, residuals: np.ndarray) -> np.ndarray:
        """From rows over the people to rows over the variants."""
        unit = _unit(residuals)
        whole = np.rint(residuals / unit).astype(np.int8)
        by_tile = _in_panels(whole, len(self.slots)).reshape(
            -1, COLUMNS, len(self.slots) // TILE, TILE
        )
        matrix = _in_fours(by_tile[..., SLOT_OF_BYTE])
        products = np.empty((len(residuals), len(self.variants)), np.float32)
        progress = Progress("Genotypes x residuals", len(self.variants))

        def multiply(tiler: BlockFiller, share: slice) -> None:
            block, rows = tiler.empty_block(FEW_VARIANTS), _working_rows()
            for part in _within(share, FEW_VARIANTS):
                tiler.fill(self.variants[part], block)
                sums = aligned_zeros((matrix.shape[1], FEW_VARIANTS, COLUMNS), np.float32)
                add_byte_products(block, self.filling[part], matrix, rows, sums)
                products[:, part] = sums.mT.reshape(-1, FEW_VARIANTS)[
                    : len(products), : part.stop - part.start
                ]
                progress.advance(part.stop - part.start)

        for tiler, run in self._runs():
            parts = _within(run, round_up(-(-(run.stop - run.start) // self.threads), WORD))
            in_threads(lambda share: multiply(tiler, share), parts, self.threads)  # noqa: B023
        products /= STEPS
        for own, total in zip(products, whole.sum(axis=1), strict=True):
            own -= total * self.mean
        return np.multiply(products, unit, out=products)

    def times(self, weights: np.ndarray) -> np.ndarray:
        """From rows over the variants to rows over the people. It rounds `weights` in place."""
        panels = round_up(len(weights), COLUMNS) // COLUMNS
        scores = aligned_zeros((len(self.slots) // TILE, panels, TILE, COLUMNS), np.float32)
        progress = Progress("Genotypes x effects", len(self.variants))
        for block, part in self._blocks():
            whole, unit = _round_by_stretch(weights[:, part])

            def multiply(tiles: slice) -> None:
                given = self.filling[part], whole, unit  # noqa: B023
                add_byte_scores(block[tiles], *given, _working_rows(), scores[tiles])  # noqa: B023

            in_threads(multiply, shares(len(block), self.threads), self.threads)
            progress.advance(part.stop - part.start)
        in_order = scores[:, :, np.argsort(SLOT_OF_ROW)].transpose(1, 3, 0, 2)
        sums = in_order.reshape(panels * COLUMNS, -1)[: len(weights), : len(self.people)] / STEPS
        return sums - np.array([[own @ self.mean] for own in weights], np.float32)

    def decoded(self) -> np.ndarray:
        """Variants x people in steps of 1 / STEPS of an allele, uncentred, and padded to tiles."""
        calls = aligned_zeros((len(self.variants), len(self.slots)), np.uint8)
        for block, part in self._blocks():
            rows, order = (
                np.empty((part.stop - part.start, TILE), np.uint8),
                np.argsort(SLOT_OF_BYTE),
            )
            for tile in range(len(block)):
                decode_bytes(block, tile, 0, self.filling[part], rows)
                calls[part, tile * TILE : (tile + 1) * TILE] = rows.take(order, axis=1)
        return calls

    def _runs(self) -> Iterator[tuple[BlockFiller, slice]]:
        """The variants that follow each other in one file, with its reader."""
        edges = np.flatnonzero(np.diff(self.holder, prepend=-1, append=-1)).tolist()
        for start, stop in pairwise(edges):
            yield tiler_for(self.sources[self.holder[start]], self.slots), slice(start, stop)

    def _blocks(self) -> Iterator[tuple[np.ndarray, slice]]:
        block = np.empty((0, 0, 0))
        for tiler, run in self._runs():
            size = round_up(min(tiler.variants_in(BLOCK_BYTES), len(self.variants), 4096), STRETCH)
            if block.shape[2] != tiler.words:
                block = tiler.empty_block(size)
            for part in _within(run, size):
                tiler.fill_in_threads(self.variants[part], block, self.threads)
                yield block, part


def _within(run: slice, size: int) -> list[slice]:
    return [
        slice(run.start + p.start, run.start + p.stop) for p in chunks(run.stop - run.start, size)
    ]


def _working_rows() -> np.ndarray:
    return aligned_zeros((STRETCH, TILE), np.uint8)


def _unit(values: np.ndarray) -> np.ndarray:
    """The step in which each row fits a signed byte."""
    largest = np.abs(values).max(axis=-1, keepdims=True)
    return np.where(largest > 1e-30, largest, 1) / np.float32(LARGEST)


def _in_panels(rows: np.ndarray, length: int) -> np.ndarray:
    return np.pad(rows, [(0, -len(rows) % COLUMNS), (0, length - rows.shape[1])])


def _in_fours(whole: np.ndarray) -> np.ndarray:
    """From panels x columns x parts x values to the kernels' parts x panels x fours x bytes."""
    panels, _, parts, size = whole.shape
    arranged = aligned_zeros((parts, panels, size // 4, COLUMNS), np.int32)
    arranged[:] = np.ascontiguousarray(whole).view(np.int32).transpose(2, 0, 3, 1)
    return arranged.view(np.int8)


def _round_by_stretch(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Round `weights` in place, and return them as the kernel's bytes and scales."""
    length = round_up(weights.shape[1], STRETCH)
    by_stretch = _in_panels(weights, length).reshape(-1, COLUMNS, length // STRETCH, STRETCH)
    unit = _unit(by_stretch)
    whole = np.rint(by_stretch / unit)
    weights[:] = (whole * unit).reshape(-1, length)[: len(weights), : weights.shape[1]]
    return _in_fours(whole.astype(np.int8)), unit[..., 0].transpose(2, 0, 1).copy()
