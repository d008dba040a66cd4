"""All the cohort's genotypes as one matrix, for methods that need its products many times."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from crosspgs.genotypes.blocks import Genotypes, Slots
from crosspgs.genotypes.tilers import Tiler, tiler_for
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
from crosspgs.kernels.layout import TILE, TILE_WORDS, aligned_zeros, round_up
from crosspgs.parallel import chunks, in_threads, shares
from crosspgs.progress import Progress

LARGEST = 127  # of a signed byte
FEW_VARIANTS = 2 * STRETCH  # a block of them stays in cache
BLOCK_BYTES = 192 << 20  # every score is read and written once per block of this size
MOST_VARIANTS = 2048  # in such a block
MOST_OF_A_FILE = 0.6  # of its people: then carrying the rest along costs less than regrouping


class _Reader:
    """Reads one file's variants as the byte kernels take them."""

    def __init__(self, source: Genotypes, people: np.ndarray) -> None:
        self.source, self.tiler = source, tiler_for(source, Slots([people]).people)
        self.as_rows = isinstance(self.tiler, Tiler) and len(people) > MOST_OF_A_FILE * source.width
        self.places = source.places[people] if self.as_rows else np.arange(len(people))
        self.tiles = round_up(source.width if self.as_rows else len(people), TILE) // TILE

    def room(self, variants: int) -> np.ndarray:
        """Tiles x variants x words, however it lies in memory."""
        if not self.as_rows:
            return self.tiler.empty_block(variants).words
        rows = aligned_zeros((variants, self.tiles, TILE_WORDS), np.uint64)
        return rows.transpose(1, 0, 2)

    def read(self, variants: np.ndarray, room: np.ndarray, threads: int = 1) -> None:
        if self.as_rows:
            rows, parts = (
                room.transpose(1, 0, 2).reshape(room.shape[1], -1),
                shares(len(variants), threads),
            )
            in_threads(lambda part: self.source.read(variants[part], rows[part]), parts, threads)
        else:
            self.tiler.fill_in_threads(variants, self.tiler.kind(room), threads)

    def rows_of(self, order: np.ndarray) -> np.ndarray:
        """Where each person is, if every tile has its slots in this order."""
        return self.places // TILE * TILE + np.argsort(order)[self.places % TILE]


def _flat(room: np.ndarray, first_tile: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The kernels' `words` and `strides`."""
    strides = np.array([*room.strides[:2], 8 * room.shape[2]]) // 8
    return room.ravel("K")[first_tile * strides[0] :], strides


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
        self.sources, self.mean = sources, mean[variants]
        self.filling = np.rint(self.mean * STEPS).astype(np.uint8)

    def transposed_times(self, residuals: np.ndarray) -> np.ndarray:
        """From rows over the people to rows over the variants."""
        unit = _unit(residuals)
        whole = np.rint(residuals / unit).astype(np.int8)
        by_person = _in_panels(whole, len(self.people)).T.copy()
        products = np.empty((by_person.shape[1], len(self.variants)), np.float32)
        progress = Progress("Genotypes x residuals", len(self.variants))

        def multiply(reader: _Reader, matrix: np.ndarray, share: slice) -> None:
            room, rows = reader.room(FEW_VARIANTS), _working_rows()
            for part in _within(share, FEW_VARIANTS):
                reader.read(self.variants[part], room)
                sums = aligned_zeros((matrix.shape[1], FEW_VARIANTS, COLUMNS), np.float32)
                add_byte_products(*_flat(room), self.filling[part], matrix, rows, sums)
                size = part.stop - part.start
                products[:, part] = sums[:, :size].mT.reshape(-1, size)
                progress.advance(size)

        for reader, run in self._runs():
            by_slot = np.zeros((reader.tiles * TILE, by_person.shape[1]), np.int8)
            by_slot[reader.rows_of(SLOT_OF_BYTE)] = by_person
            matrix = _in_fours(
                by_slot.reshape(reader.tiles, TILE, -1, COLUMNS).transpose(2, 3, 0, 1)
            )
            parts = _within(run, -(-(run.stop - run.start) // self.threads))
            in_threads(partial(multiply, reader, matrix), parts, self.threads)
        centred = products[: len(whole)]
        for own, total, step in zip(centred, whole.sum(axis=1), unit, strict=True):
            own[:] = (own / STEPS - total * self.mean) * step
        return centred

    def times(self, weights: np.ndarray) -> np.ndarray:
        """From rows over the variants to rows over the people. It rounds `weights` in place."""
        panels = round_up(len(weights), COLUMNS) // COLUMNS
        total = np.zeros((len(self.people), panels, COLUMNS), np.float32)
        progress = Progress("Genotypes x effects", len(self.variants))

        def multiply(room: np.ndarray, given: tuple, scores: np.ndarray, tiles: slice) -> None:
            words, strides = _flat(room, tiles.start)
            means, whole, unit = given
            add_byte_scores(words, strides, means, whole, unit, _working_rows(), scores[tiles])

        for reader, run in self._runs():
            scores = aligned_zeros((reader.tiles, panels, TILE, COLUMNS), np.float32)
            for room, part in self._blocks(reader, run):
                given = self.filling[part], *_round_by_stretch(weights[:, part])
                work = partial(multiply, room, given, scores)
                in_threads(work, shares(reader.tiles, self.threads), self.threads)
                progress.advance(part.stop - part.start)
            tile, row = np.divmod(reader.rows_of(SLOT_OF_ROW), TILE)
            total += scores[tile, :, row]
        sums = total.reshape(len(total), -1).T[: len(weights)] / STEPS
        return sums - np.array([[own @ self.mean] for own in weights], np.float32)

    def decoded(self) -> np.ndarray:
        """Variants x people in steps of 1 / STEPS of an allele, uncentred, and padded to tiles."""
        calls = aligned_zeros((len(self.variants), round_up(len(self.people), TILE)), np.uint8)
        for reader, run in self._runs():
            tile, byte = np.divmod(reader.rows_of(SLOT_OF_BYTE), TILE)
            for room, part in self._blocks(reader, run):
                rows = np.empty((reader.tiles, part.stop - part.start, TILE), np.uint8)
                for number, own in enumerate(rows):
                    decode_bytes(*_flat(room), number, 0, self.filling[part], own)
                calls[part, : len(self.people)] = rows[tile, :, byte].T
        return calls

    def _runs(self) -> Iterator[tuple[_Reader, slice]]:
        """The variants that follow each other in one file, with its reader."""
        stops = [source.variants.stop for source in self.sources]
        holder = np.searchsorted(stops, self.variants, "right")
        for start, stop in pairwise(
            np.flatnonzero(np.diff(holder, prepend=-1, append=-1)).tolist()
        ):
            yield _Reader(self.sources[holder[start]], self.people), slice(start, stop)

    def _blocks(self, reader: _Reader, run: slice) -> Iterator[tuple[np.ndarray, slice]]:
        size = min(reader.tiler.variants_in(BLOCK_BYTES), run.stop - run.start, MOST_VARIANTS)
        room = reader.room(size := round_up(size, STRETCH))
        for part in _within(run, size):
            reader.read(self.variants[part], room, self.threads)
            yield room, part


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
