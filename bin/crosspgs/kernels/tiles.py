"""Counts packed calls, and regroups them from a file's order of people into tiles.

Moving calls one at a time would cost more than the GWAS. Instead a strip of 32 variants is
transposed, so that each person is one word; the words are gathered; and they are transposed back.
"""

import numpy as np

from crosspgs.kernels.jit import Bool1, Int2, Word1, Word2, Word3, kernel, part
from crosspgs.kernels.layout import ALL_BITS, LOW_BITS, NOBODY, TILE, TILE_WORDS, WORD
from crosspgs.kernels.simd.vectors import count_bits, filled, item, load, prefetch, store

ONE = np.uint64(1)


def gather_plan(places: np.ndarray) -> np.ndarray:
    """Return where `regroup` finds each slot's word, as tiles x TILE.

    `places` is each slot's person, as their place in the file or NOBODY.
    """
    tile = places // TILE
    word = places % TILE // WORD
    person = places % WORD
    # The transposed strip starts with one tile of padding.
    in_strip = np.where(places == NOBODY, 0, (tile + 1) * TILE + person * TILE_WORDS + word)
    by_tile = in_strip.reshape(-1, TILE_WORDS, WORD).transpose(0, 2, 1)
    return by_tile.reshape(-1, TILE).astype(np.int32, order="C")


@part
def _swap_corners(
    source: Word2, start: int, column: int, target: Word2, to: int, step: int
) -> None:
    """Swap the off-diagonal `step` x `step` corners of 32 x 32 blocks of calls, 8 side by side."""
    shift = np.uint64(2 * step)
    keep = ALL_BITS // ((ONE << shift) + ONE)
    for pair in range(WORD // 2):
        row = pair + (pair & -step)
        upper = load(source, (start + row, column), TILE_WORDS)
        lower = load(source, (start + row + step, column), TILE_WORDS)
        difference = ((upper >> shift) ^ lower) & keep
        store(target, (to + row, 0), upper ^ (difference << shift))
        store(target, (to + row + step, 0), lower ^ difference)


@part
def transpose(
    source: Word2, start: int, column: int, scratch: Word2, target: Word2, to: int
) -> None:
    """Transpose 8 blocks of 32 x 32 calls from `source[start:, column:]` into `target[to:]`.

    `scratch` is working space of 32 x 8 words.
    """
    zero = np.int64(0)
    _swap_corners(source, start, column, scratch, zero, np.int64(16))
    _swap_corners(scratch, zero, zero, scratch, zero, np.int64(8))
    _swap_corners(scratch, zero, zero, scratch, zero, np.int64(4))
    _swap_corners(scratch, zero, zero, scratch, zero, np.int64(2))
    _swap_corners(scratch, zero, zero, target, to, np.int64(1))


@kernel
def regroup(rows: Word2, plan: Int2, by_person: Word2, tiles: Word3, first: int) -> None:
    """Write `rows`, a whole number of strips and tiles, into `tiles[:, first:]`.

    `plan` is from `gather_plan`. `by_person` is working space: (rows.shape[1] + 8) * 4 x 8 words.
    """
    scratch = by_person[:WORD]
    gathered = np.empty((WORD, TILE_WORDS), np.uint64)
    flat_tiles = tiles.reshape(-1, TILE_WORDS)
    zero = np.int64(0)
    for strip in range(0, len(rows), WORD):
        for tile in range(rows.shape[1] // TILE_WORDS):
            transpose(rows, strip, tile * TILE_WORDS, gathered, by_person, (tile + 1) * WORD)
        store(scratch, (0, 0), filled(ALL_BITS, TILE_WORDS))
        for tile in range(len(plan)):
            to = tile * tiles.shape[1] + first + strip
            for row in range(WORD):
                prefetch(flat_tiles, (to + tiles.shape[1] + row, 0))
                for word in range(TILE_WORDS):
                    place = item(plan, (tile, row * TILE_WORDS + word))
                    gathered[0, row * TILE_WORDS + word] = item(by_person, (0, place))
            transpose(gathered, zero, zero, gathered, flat_tiles, to)


@kernel
def swap_alleles(rows: Word2, chosen: Bool1) -> None:
    """Make the chosen rows count the other allele."""
    for variant in range(len(chosen)):
        if chosen[variant]:
            for word in range(rows.shape[1]):
                calls = rows[variant, word]
                homozygous = ~(calls ^ (calls >> ONE)) & LOW_BITS
                rows[variant, word] = calls ^ (homozygous | (homozygous << ONE))


@kernel
def count_calls(rows: Word2, people: Word1, counts: Int2) -> None:
    """Fill `counts` (rows x the four codes of a call), counting those in the mask `people`."""
    total = 0
    for word in range(rows.shape[1]):
        total += count_bits(people[word])
    for variant in range(len(counts)):
        low = high = both = 0
        for word in range(rows.shape[1]):
            calls = rows[variant, word]
            chosen = people[word]
            low += count_bits(calls & chosen)
            high += count_bits((calls >> ONE) & chosen)
            both += count_bits(calls & (calls >> ONE) & chosen)
        counts[variant, 0] = total - low - high + both
        counts[variant, 1] = low - both
        counts[variant, 2] = high - both
        counts[variant, 3] = both
