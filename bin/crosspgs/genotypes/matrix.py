"""Genotypes in memory, and their products with many columns at once.

The other factor is rounded to 8 bits. Each column is multiplied on its own and changes no other,
whatever the number of threads, the files' formats or their order of people.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from crosspgs.genotypes.block_kinds import GenotypeBlock
from crosspgs.genotypes.blocks import Genotypes
from crosspgs.genotypes.tilers import tiler_for
from crosspgs.kernels.byte_products import (
    COLUMNS,
    FOURS,
    LARGEST,
    LINE,
    SCALED_TOGETHER,
    SLOT_OF_BYTE,
    SLOT_OF_ROW,
    STEPS,
    add_byte_products,
    add_byte_scores,
    decode_bytes,
)
from crosspgs.kernels.layout import (
    COPY,
    DOSAGES_START,
    NO_DOSAGE,
    TILE,
    WORD,
    aligned_zeros,
    round_up,
)
from crosspgs.parallel import chunks, in_threads

VARIANTS_IN_CACHE = 4 * SCALED_TOGETHER


@dataclass(frozen=True)
class ByteColumns:
    """Columns over people, as `add_byte_products` takes them."""

    bytes: np.ndarray  # tiles x panels x fours of people x (32 columns x 4)
    scales: np.ndarray  # tiles x panels x 32

    @classmethod
    def zeros(cls, tiles: int, columns: int) -> Self:
        """Room for so many `columns` over so many `tiles` of people."""
        panels = round_up(columns, COLUMNS) // COLUMNS
        scales = np.ones((tiles, panels, COLUMNS), np.float32)
        return cls(aligned_zeros((tiles, panels, LINE, FOURS), np.int8), scales)

    @classmethod
    def of_tiles(cls, whole: np.ndarray) -> Self:
        """From int8 tiles x columns x 256 people, who are in the order of decoded bytes."""
        columns = cls.zeros(*whole.shape[:2])
        for panel, part in enumerate(chunks(whole.shape[1], COLUMNS)):
            fours = whole[:, part].view(np.int32).mT
            columns.bytes.view(np.int32)[:, panel, :, : fours.shape[2]] = fours
        return columns

    @classmethod
    def of(cls, whole: np.ndarray) -> Self:
        """From columns x people of whole numbers that fit a signed byte."""
        padded = np.pad(whole.astype(np.int8), [(0, 0), (0, -whole.shape[1] % TILE)])
        by_tile = padded.reshape(len(whole), -1, TILE).swapaxes(0, 1)
        return cls.of_tiles(by_tile.take(SLOT_OF_BYTE, axis=2))


class ByteWeights:
    """Columns x variants, as `add_byte_scores` takes them. `values` has them once rounded."""

    def __init__(self, weights: np.ndarray) -> None:
        columns, variants = weights.shape
        padded = np.zeros(
            (round_up(columns, COLUMNS), round_up(variants, SCALED_TOGETHER)), np.float32
        )
        padded[:columns, :variants] = weights
        by_stretch = padded.reshape(
            -1, COLUMNS, padded.shape[1] // SCALED_TOGETHER, SCALED_TOGETHER
        )
        whole, scales = round_to_bytes(by_stretch)
        self.values = (whole * scales).reshape(padded.shape)[:columns, :variants]

        fours = whole.astype(np.int8).view(np.int32).transpose(2, 0, 3, 1)
        arranged = aligned_zeros(fours.shape, np.int32)
        arranged[:] = fours
        self.bytes = arranged.view(np.int8)
        self.scales = np.ascontiguousarray(scales[..., 0].transpose(2, 0, 1) / STEPS, np.float32)


def round_to_bytes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return whole numbers that fit a signed byte, and their unit along the last axis."""
    largest = np.abs(values).max(axis=-1, keepdims=True)
    unit = np.where(largest > 1e-30, largest, 1) / np.float32(LARGEST)
    return np.rint(values / unit), unit


@dataclass(frozen=True)
class GenotypeMatrix:
    """Dosages of people x variants, in which a missing one takes its variant's `mean`."""

    words: np.ndarray  # tiles x variants, and perhaps more, x words
    mean: np.ndarray
    threads: int = 1

    def of_tiles(self, tiles: slice, mean: np.ndarray | None = None) -> "GenotypeMatrix":
        """The people of these tiles alone, who may have a `mean` of their own."""
        return GenotypeMatrix(self.words[tiles], self.mean if mean is None else mean, self.threads)

    def products(self, columns: ByteColumns) -> np.ndarray:
        """Columns x variants: the sums over people of dosage x column. Columns come in 32s."""
        filling, panels = self._filling(), columns.bytes.shape[1]

        def multiply(part: slice) -> np.ndarray:
            count = part.stop - part.start
            sums = aligned_zeros((panels, round_up(count, SCALED_TOGETHER), COLUMNS), np.float32)
            words, strides = self._flat(part.start)
            add_byte_products(
                words, strides, filling[part], columns.bytes, columns.scales, _room(), sums
            )
            return sums[:, :count]

        parts = in_threads(multiply, chunks(len(filling), VARIANTS_IN_CACHE), self.threads)
        return np.concatenate(parts, axis=1).mT.reshape(-1, len(filling)) / np.float32(STEPS)

    def add_scores(self, weights: ByteWeights, scores: np.ndarray) -> None:
        """Add dosages x `weights` to `scores`: tiles x panels x 256 people x 32 columns.

        A tile's people are in the order SLOT_OF_ROW.
        """
        words, strides = self._flat(0)
        filling = self._filling()
        add_byte_scores(words, strides, filling, weights.bytes, weights.scales, _room(), scores)

    def times(self, weights: np.ndarray) -> np.ndarray:
        """From columns x variants to columns x slots, for centred dosages."""
        rounded = ByteWeights(weights)
        shape = len(self.words), rounded.bytes.shape[1], TILE, COLUMNS
        self.add_scores(rounded, scores := aligned_zeros(shape, np.float32))
        in_order = scores[:, :, np.argsort(SLOT_OF_ROW)].transpose(1, 3, 0, 2)
        sums = in_order.reshape(-1, len(self.words) * TILE)[: len(weights)]
        return sums - np.vecdot(rounded.values, self.mean).astype(np.float32)[:, None]

    def transposed_times(self, columns: np.ndarray) -> np.ndarray:
        """From columns x people to columns x variants, for centred dosages."""
        whole, unit = round_to_bytes(columns)
        sums = self.products(ByteColumns.of(whole))[: len(whole)]
        return ((sums - whole.sum(axis=1, keepdims=True) * self.mean) * unit).astype(np.float32)

    def as_columns(self) -> ByteColumns:
        """The variants' dosages less 1, in steps of 1 / STEPS, so that they fit a signed byte."""
        decoded = np.empty((len(self.words), len(self.mean), TILE), np.uint8)
        (words, strides), filling = self._flat(0), self._filling()
        for tile, rows in enumerate(decoded):
            decode_bytes(words, strides, tile, 0, filling, rows)
        decoded -= STEPS
        return ByteColumns.of_tiles(decoded.view(np.int8))

    def _filling(self) -> np.ndarray:
        return np.rint(self.mean * STEPS).astype(np.uint8)

    def _flat(self, variant: int) -> tuple[np.ndarray, np.ndarray]:
        """The kernels' `words`, from this variant on, and their `strides`."""
        _, variants, width = self.words.shape
        return self.words.ravel()[variant * width :], np.array([variants * width, width, width])


class MatrixReader:
    """Reads any variants for the people in `slots`, which are a whole number of tiles."""

    def __init__(self, sources: Sequence[Genotypes], slots: np.ndarray, threads: int = 1) -> None:
        self.threads = threads
        self.file_ends = [source.variants.stop for source in sources]
        self.tilers = [tiler_for(source, slots) for source in sources]
        self.widest = max(self.tilers, key=lambda tiler: tiler.kind.WORDS)
        self.bytes_per_variant = self.widest.bytes_of(len(slots))

    def room(self, variants: int) -> GenotypeBlock:
        """Memory into which so many variants can be read, again and again."""
        return self.widest.empty_block(variants + WORD)  # a tiler writes whole strips

    def read(
        self, variants: np.ndarray, mean: np.ndarray, room: GenotypeBlock | None = None
    ) -> GenotypeMatrix:
        """Load these `variants` of the cohort, whose `mean` is given for all its variants."""
        block = self.room(len(variants)) if room is None else room
        files = np.searchsorted(self.file_ends, variants, "right")
        edges = np.flatnonzero(np.diff(files, prepend=-1, append=-1)).tolist()
        for start, stop in pairwise(edges):
            tiler, run = self.tilers[files[start]], variants[start:stop]
            if tiler.kind is self.widest.kind:
                tiler.fill_in_threads(run, block, self.threads, start)
            else:  # hard calls, in a cohort whose other files have dosages
                calls = tiler.empty_block(len(run))
                tiler.fill_in_threads(run, calls, self.threads)
                _write_dosages(calls.decode(np.arange(len(run))), block, start)
        return GenotypeMatrix(block.words, np.nan_to_num(mean[variants]), self.threads)


def _room() -> np.ndarray:
    return aligned_zeros((SCALED_TOGETHER, TILE), np.uint8)


def _write_dosages(dosages: np.ndarray, block: GenotypeBlock, first: int) -> None:
    steps = np.where(np.isnan(dosages), NO_DOSAGE, dosages * COPY).astype(np.uint16)
    by_tile = steps.reshape(len(dosages), -1, TILE).swapaxes(0, 1)
    block.words.view(np.uint16)[:, first : first + len(dosages), DOSAGES_START:] = by_tile
