"""Dosages x a dense matrix, without decoding a genotype.

Four people can have only 81 combinations of dosages. Their 81 weighted sums of matrix rows are
tabulated once, and then each of thousands of variants adds one table row for the four of them.
Rows are addressed as (0, row * PANEL), which tells the compiler their length.
"""

import numpy as np

from crosspgs.kernels.jit import Float2, Float3, Int1, Word2, Word3, kernel, part
from crosspgs.kernels.layout import LOW_BITS, PANEL, TILE, TILE_WORDS, WORD
from crosspgs.kernels.simd.vectors import count_bits, filled, item, load, store

QUARTETS = WORD // 4
COMBINATIONS = 3**4
TABLES = (QUARTETS * COMBINATIONS, PANEL)  # the shape of the working space
ONE, TWO, FOUR = np.uint64(1), np.uint64(2), np.uint64(4)
LOW_PAIRS = np.uint64(0x3333_3333_3333_3333)  # the lower two of every four bits
LOW_NIBBLES = np.uint64(0x0F0F_0F0F_0F0F_0F0F)  # the lower four of every eight


@part
def _index_quartets(tiles: Word3, tile: int, indices: Word2, homozygotes: Int1) -> None:
    """Turn each byte of calls into its four dosages as a number in base 3; missing counts as 0."""
    for variant in range(indices.shape[1]):
        in_tile = 0
        for word in range(TILE_WORDS):
            calls = item(tiles, (tile, variant, word))
            carrier = ~calls & LOW_BITS
            homozygous = carrier & ~(calls >> ONE)
            in_tile += count_bits(homozygous)
            digits = carrier + homozygous
            pairs = digits - ((digits >> TWO) & LOW_PAIRS)  # low + 4 * high becomes low + 3 * high
            indices[word, variant] = pairs - ((pairs >> FOUR) & LOW_NIBBLES) * np.uint64(16 - 9)
        homozygotes[variant] += in_tile


@part
def _tabulate(matrix: Float2, first: int, column: int, two_copies: float, tables: Float2) -> None:
    """Fill `tables` with the sums for every combination, for the 32 people from `first` on."""
    for quartet in range(QUARTETS):
        start = quartet * COMBINATIONS
        size = 1
        store(tables, (0, start * PANEL), filled(np.float32(0), PANEL))
        for person in range(first + 4 * quartet, first + 4 * quartet + 4):
            row = load(matrix, (person, column), PANEL)
            for entry in range(start, start + size):
                others = load(tables, (0, entry * PANEL), PANEL)
                store(tables, (0, (entry + size) * PANEL), others + row)
                store(tables, (0, (entry + 2 * size) * PANEL), others + row * two_copies)
            size *= 3


@kernel
def add_products(
    tiles: Word3,
    matrix: Float2,
    two_copies: float,
    tables: Float2,
    products: Float3,
    homozygotes: Int1,
) -> None:
    """Add the sum over people of dosage x `matrix` row to `products` (panels x variants x 16).

    `matrix` has a row for each slot of `tiles`. Two copies of a1 count as `two_copies`: 2 for
    dosages, 4 for their squares. The people with two copies are counted into `homozygotes`.
    `tables` is working space of the shape TABLES.
    """
    indices = np.empty((TILE_WORDS, products.shape[1]), np.uint64)
    index_bytes = indices.view(np.uint8)
    for tile in range(len(tiles)):
        _index_quartets(tiles, tile, indices, homozygotes)
        for panel in range(len(products)):
            for word in range(TILE_WORDS):
                _tabulate(matrix, tile * TILE + word * WORD, panel * PANEL, two_copies, tables)
                for variant in range(products.shape[1]):
                    total = load(products, (panel, 0, variant * PANEL), PANEL)
                    for quartet in range(QUARTETS):
                        entry = item(index_bytes, (word, variant * QUARTETS + quartet))
                        total += load(tables, (0, (quartet * COMBINATIONS + entry) * PANEL), PANEL)
                    store(products, (panel, 0, variant * PANEL), total)
