"""Cross-products over the people who lack a call, which a complete-case regression subtracts."""

import numpy as np

from crosspgs.kernels.jit import Float2, Float3, Int1, Word3, kernel, part
from crosspgs.kernels.layout import LOW_BITS, PANEL, TILE, TILE_WORDS, WORD
from crosspgs.kernels.simd.vectors import count_bits, item, load, lowest_bit, prefetch, store

ROWS_AT_ONCE = 4  # with a panel of columns, as many sums as the registers hold
GATHERED = 96  # matrix rows that fit the fastest cache
SPAN = 48  # tiles whose matrix rows stay in cache while every variant visits them
ONE = np.uint64(1)


@part
def find_missing(tiles: Word3, start: int, stop: int, variant: int, found: Int1) -> int:
    """List the slots of tiles start:stop that lack a call, and return how many there are."""
    count = 0
    for tile in range(start, stop):
        prefetch(tiles, (tile, variant + 2, 0))
        for word in range(0, TILE_WORDS, 2):
            first, second = (
                item(tiles, (tile, variant, word)),
                item(tiles, (tile, variant, word + 1)),
            )
            lacking = (first & ~(first >> ONE) & LOW_BITS) | ((second << ONE) & ~second & ~LOW_BITS)
            at, count = count, count + count_bits(lacking)
            while True:  # writing four whether or not they exist spares most wrong branch guesses
                for spare in range(4):
                    found[np.uint64(at + spare)] = tile * TILE + word * WORD + lowest_bit(lacking)
                    lacking &= lacking - ONE
                at += 4
                if not lacking:
                    break
    for at in range(count):  # the two words' people were interleaved
        bit = found[at] & 63
        found[at] += (bit >> 1) + (bit & 1) * WORD - bit
    return count


@part
def _add_triangle(people: Float2, count: int, sums: Float3, variant: int) -> None:
    for column in range(0, people.shape[1], PANEL):
        for row in range(0, min(sums.shape[1] - 1, column + PANEL), ROWS_AT_ONCE):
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
    found = np.empty(SPAN * TILE + 4, np.int32)
    for start in range(0, len(tiles), SPAN):
        for variant in range(len(sums)):
            total = find_missing(tiles, start, min(start + SPAN, len(tiles)), variant, found)
            for first in range(0, total, len(gathered)):
                count = min(len(gathered), total - first)
                for row in range(sums.shape[1]):
                    for column in range(0, matrix.shape[1], PANEL):
                        prefetch(sums, (variant + 1, row, column))
                for column in range(0, matrix.shape[1], PANEL):
                    square = load(sums, (variant, squares, column), PANEL)
                    for person in range(count):
                        values = load(matrix, (item(found, (first + person,)), column), PANEL)
                        store(gathered, (person, column), values)
                        square += values * values
                    store(sums, (variant, squares, column), square)
                _add_triangle(gathered, count, sums, variant)
