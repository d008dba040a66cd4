"""Genotypes x a matrix of small integers, from either side, with the CPU's byte dot products.

A genotype becomes one byte, in steps of 1 / STEPS of an allele, and a missing one takes its
variant's mean. One instruction then multiplies four genotypes by 16 columns. Integer sums are
exact, so no column feels another, even in rounding.
"""

from typing import Annotated, Any

import numba as nb
import numpy as np

from crosspgs.kernels.jit import Byte1, Byte2, Float2, Float3, Float4, Long1, Word1, kernel, part
from crosspgs.kernels.layout import COPY, NO_DOSAGE, PANEL, TILE, TILE_WORDS
from crosspgs.kernels.simd.bytes import add_dots, if_bit
from crosspgs.kernels.simd.vectors import filled, item, load, prefetch, store, to_floats, view_as

Signed4 = Annotated[np.ndarray, nb.int8[:, :, :, ::1]]

STEPS = 64
LARGEST = 127  # of a signed byte
LINE = 64  # bytes in a vector
COLUMNS = 32  # in a panel: each genotype that is loaded then serves two vectors
FOURS = 4 * COLUMNS
SCALED_TOGETHER = 128  # variants decoded at once, whose weights share a scale
ROWS_AT_ONCE = 8  # as many sums as keep the CPU busy
EVEN_BYTES, LOW_HALVES = np.uint32(0x00FF_00FF), np.uint32(0x0000_FFFF)

# Whose genotype each decoded byte of a tile is, and whose each row of `add_byte_scores`.
SLOT_OF_BYTE = np.arange(TILE).reshape(LINE, 4).T.ravel()
SLOT_OF_ROW = SLOT_OF_BYTE.reshape(LINE, 4).T.ravel()


@part
def _decode_calls(words: Word1, at: int, mean: int, rows: Byte2, row: int) -> None:
    calls = view_as(load(words, (at,), TILE_WORDS), np.uint8)
    none, missing = filled(np.uint8(0), LINE), filled(mean, LINE)
    for depth in range(4):
        low, high = none + (1 << 2 * depth), none + (2 << 2 * depth)
        fewer = if_bit(calls, low, none, none + STEPS)
        other = if_bit(calls, low, missing, none + 2 * STEPS)
        store(rows, (0, row * TILE + depth * LINE), if_bit(calls, high, fewer, other))


@part
def _decode_dosages(words: Word1, at: int, mean: int, rows: Byte2, row: int) -> None:
    for place in range(LINE):
        four = item(words, (at + TILE_WORDS + place,))
        for depth in range(4):
            steps = np.int32(np.uint16(four >> np.uint64(16 * depth)))
            rounded = np.uint8((steps + COPY // STEPS // 2) // (COPY // STEPS))
            rows[row, depth * LINE + place] = mean if steps == NO_DOSAGE else rounded


@kernel
def decode_bytes(
    words: Word1, strides: Long1, tile: int, first: int, means: Byte1, rows: Byte2
) -> None:
    """Fill `rows` with one tile's genotypes, from variant `first` on.

    `strides` are the words from a tile to the next and from a variant to the next, and the length
    of one variant of a tile.
    """
    tile_stride, variant_stride, has_dosages = strides[0], strides[1], strides[2] > TILE_WORDS
    for row in range(min(len(rows), len(means) - first)):
        at, mean = tile * tile_stride + (first + row) * variant_stride, item(means, (first + row,))
        prefetch(words, (at + tile_stride,))
        if has_dosages:
            _decode_dosages(words, at, mean, rows, row)
        else:
            _decode_calls(words, at, mean, rows, row)


@part
def _dot(total: Any, fours: Any, at: int, columns: Any) -> Any:
    return add_dots(total, view_as(filled(item(fours, (0, at)), COLUMNS), np.uint8), columns)


@part
def _multiply(
    fours: Any, across: int, along: int, matrix: Any, scale: Any, sums: Float2, rows: int
) -> None:
    """Add to `sums[row]` the sum over k of `fours[row * across + k * along]` . `matrix[k]`."""
    for row in range(0, rows, ROWS_AT_ONCE):
        a = b = c = d = e = f = g = h = filled(np.int32(0), COLUMNS)
        for k in range(len(matrix)):
            columns, at = load(matrix, (0, k * FOURS), FOURS), row * across + k * along
            a, b = _dot(a, fours, at, columns), _dot(b, fours, at + across, columns)
            at += 2 * across
            c, d = _dot(c, fours, at, columns), _dot(d, fours, at + across, columns)
            at += 2 * across
            e, f = _dot(e, fours, at, columns), _dot(f, fours, at + across, columns)
            at += 2 * across
            g, h = _dot(g, fours, at, columns), _dot(h, fours, at + across, columns)
        at = row * COLUMNS
        for total in (a, b, c, d, e, f, g, h):
            store(sums, (0, at), load(sums, (0, at), COLUMNS) + to_floats(total) * scale)
            at += COLUMNS


@part
def _swap(upper: Any, lower: Any, shift: int, keep: Any) -> tuple[Any, Any]:
    difference = ((upper >> shift) ^ lower) & keep
    return upper ^ (difference << shift), lower ^ difference


@part
def _interleave(fours: Any) -> None:
    """Turn words that hold four people into words that hold four variants."""
    for first in range(0, len(fours), 4):
        for at in range(0, fours.shape[1], PANEL):
            a, b = load(fours, (first, at), PANEL), load(fours, (first + 1, at), PANEL)
            c, d = load(fours, (first + 2, at), PANEL), load(fours, (first + 3, at), PANEL)
            (a, b), (c, d) = _swap(a, b, 8, EVEN_BYTES), _swap(c, d, 8, EVEN_BYTES)
            (a, c), (b, d) = _swap(a, c, 16, LOW_HALVES), _swap(b, d, 16, LOW_HALVES)
            for row, words in enumerate((a, b, c, d)):
                store(fours, (first + row, at), words)


@kernel
def add_byte_products(
    words: Word1,
    strides: Long1,
    means: Byte1,
    matrix: Signed4,
    scales: Float3,
    rows: Byte2,
    products: Float3,
) -> None:
    """Add the sum over people of genotype x `matrix` to `products` (panels x variants x 32).

    `matrix` is tiles x panels x fours of decoded bytes x (32 columns x 4), in units of `scales`
    (tiles x panels x 32). `rows` is working space for SCALED_TOGETHER variants, and `products`
    has a multiple of that many.
    """
    fours = rows.view(np.uint32)
    for tile in range(len(matrix)):
        for first in range(0, len(means), 4 * ROWS_AT_ONCE):
            decode_bytes(words, strides, tile, first, means, rows[: 4 * ROWS_AT_ONCE])
            for panel in range(len(products)):
                scale, sums = load(scales, (tile, panel, 0), COLUMNS), products[panel, first:]
                _multiply(fours, LINE, 1, matrix[tile, panel], scale, sums, 4 * ROWS_AT_ONCE)


@kernel
def add_byte_scores(
    words: Word1,
    strides: Long1,
    means: Byte1,
    weights: Signed4,
    scales: Float3,
    rows: Byte2,
    scores: Float4,
) -> None:
    """Add the sum over variants of genotype x weight to `scores` (tiles x panels x rows x 32).

    `weights` is stretches x panels x fours of variants x (32 columns x 4), in units of `scales`.
    """
    fours = rows.view(np.uint32)
    for tile in range(len(scores)):
        for stretch in range(len(weights)):
            decode_bytes(words, strides, tile, stretch * SCALED_TOGETHER, means, rows)
            _interleave(fours)
            for panel in range(weights.shape[1]):
                scale, sums = load(scales, (stretch, panel, 0), COLUMNS), scores[tile, panel]
                _multiply(fours, 1, TILE, weights[stretch, panel], scale, sums, TILE)
