"""Sums a value per call into many scores, for weights that each touch one score."""

import numpy as np

from crosspgs.kernels.jit import Float2, Float3, HalfWord3, Int1, Long1, kernel
from crosspgs.kernels.simd.vectors import filled, item, load, look_up, store

HALF_WORDS = 16  # a tile's variant is 16 half-words of 16 people
DEPTH = 4  # this many people of each half-word are summed at once


def lane_order(slots: np.ndarray) -> np.ndarray:
    """Reorder a list of people for tiling, so that their scores come out in the given order."""
    return slots.reshape(-1, HALF_WORDS, HALF_WORDS).transpose(0, 2, 1).ravel()


@kernel
def add_scores(
    tiles: HalfWord3, bounds: Long1, variants: Int1, values: Float2, scores: Float3
) -> None:
    """Add `values[term, call]` at `variants[term]` to `scores[tile, column]`.

    The terms of a column are `bounds[column]:bounds[column + 1]`.
    """
    for tile in range(len(tiles)):
        for column in range(len(bounds) - 1):
            if bounds[column] == bounds[column + 1]:
                continue
            for depth in range(0, HALF_WORDS, DEPTH):
                a = b = c = d = filled(np.float32(0), HALF_WORDS)
                for term in range(bounds[column], bounds[column + 1]):
                    calls = load(tiles, (tile, item(variants, (term,)), 0), HALF_WORDS) >> 2 * depth
                    table = load(values, (term, 0), 4)
                    a += look_up(table, calls)
                    b += look_up(table, calls >> 2)
                    c += look_up(table, calls >> 4)
                    d += look_up(table, calls >> 6)
                at = depth * HALF_WORDS
                for total in (a, b, c, d):
                    before = load(scores, (tile, column, at), HALF_WORDS)
                    store(scores, (tile, column, at), before + total)
                    at += HALF_WORDS
