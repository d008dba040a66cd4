"""Cross-products over the people who lack a call, which a complete-case regression subtracts."""

import numpy as np

from crosspgs.kernels.jit import Float2, Float3, Int1, Word3, kernel, part
from crosspgs.kernels.layout import LOW_BITS, PANEL, TILE, TILE_WORDS, WORD
from crosspgs.kernels.simd.vectors import count_bits, item, load, lowest_bit, prefetch, store

SUMMED_ROWS = 4  # at once: with a panel of columns, that is as many sums as the registers hold
GATHERED = 96  # this many rows of the matrix fit the fastest cache
CACHED_TILES = 48  # the rows of this many tiles stay in cache while every variant visits them
ONE = np.uint64(1)


@part
def find_missing(tiles: Word3, start: int, stop: int, variant: int, slots: Int1) -> int:
    """List in `slots` those of tiles start:stop that lack a call, and return their number.

    `slots` needs room for four more entries than the tiles have slots.
    """
    count = 0
    for tile in range(start, stop):
        prefetch(tiles, (tile, variant + 2, 0))
        for word in range(0, TILE_WORDS, 2):
            first = item(tiles, (tile, variant, word))
            second = item(tiles, (tile, variant, word + 1))
            # One bit for each of 64 people: the first word's are even, and the second's odd.
            lacking = (first & ~(first >> ONE) & LOW_BITS) | ((second << ONE) & ~second & ~LOW_BITS)
            at = count
            count += count_bits(lacking)
            while True:  # writing four whether or not they exist spares most wrong branch guesses
                for spare in range(4):
                    slots[np.uint64(at + spare)] = tile * TILE + word * WORD + lowest_bit(lacking)
                    lacking &= lacking - ONE
                at += 4
                if not lacking:
                    break
    for at in range(count):  # the two words' people were interleaved
        bit = slots[at] & 63
        slots[at] += (bit >> 1) + (bit & 1) * WORD - bit
    return count


@part
def _add_triangle(people: Float2, count: int, sums: Float3, variant: int) -> None:
    """Add the upper triangle of the cross-products of the first `count` rows of `people`."""
    for column in range(0, people.shape[1], PANEL):
        for row in range(0, min(sums.shape[1] - 1, column + PANEL), SUMMED_ROWS):
            a = load(sums, (variant, row, column), PANEL)
            b = load(sums, (variant, row + 1, column), PANEL)
            c = load(sums, (variant, row + 2, column), PANEL)
            d = load(sums, (variant, row + 3, column), PANEL)
            for person in range(count):
                values = load(people, (person, column), PANEL)
                a += values * item(people, (person, row))
                b += values * item(people, (person, row + 1))
                c += values * item(people, (person, row + 2))
                d += values * item(people, (person, row + 3))
            store(sums, (variant, row, column), a)
            store(sums, (variant, row + 1, column), b)
            store(sums, (variant, row + 2, column), c)
            store(sums, (variant, row + 3, column), d)


@kernel
def add_missing_products(tiles: Word3, matrix: Float2, gathered: Float2, sums: Float3) -> None:
    """Add, per variant, the cross-products of the `matrix` rows of people without a call.

    `sums` is variants x (covariates + 1) x columns, the covariates rounded up to a multiple of
    four. It gets the upper triangle, and in its last row each column's sum of squares.
    `gathered` is working space for GATHERED rows of `matrix`.
    """
    squares = sums.shape[1] - 1
    slots = np.empty(CACHED_TILES * TILE + 4, np.int32)
    for start in range(0, len(tiles), CACHED_TILES):
        for variant in range(len(sums)):
            total = find_missing(
                tiles, start, min(start + CACHED_TILES, len(tiles)), variant, slots
            )
            for first in range(0, total, len(gathered)):
                count = min(len(gathered), total - first)
                for row in range(sums.shape[1]):
                    for column in range(0, matrix.shape[1], PANEL):
                        prefetch(sums, (variant + 1, row, column))
                for column in range(0, matrix.shape[1], PANEL):
                    square = load(sums, (variant, squares, column), PANEL)
                    for person in range(count):
                        values = load(matrix, (item(slots, (first + person,)), column), PANEL)
                        store(gathered, (person, column), values)
                        square += values * values
                    store(sums, (variant, squares, column), square)
                _add_triangle(gathered, count, sums, variant)
