"""Scores people with weights that touch nearly every variant, 16 scores at a time.

Four variants have 256 combinations of calls. What each adds to the scores is tabulated once, and
then each of thousands of people adds one table row for the four of them.
"""

import numpy as np

from crosspgs.kernels.jit import Float2, Float3, Float4, Word3, kernel, part
from crosspgs.kernels.layout import PANEL, TILE, TILE_WORDS, WORD
from crosspgs.kernels.simd.vectors import filled, item, load, store
from crosspgs.kernels.tiles import transpose

QUARTETS = WORD // 4
TABLES = (QUARTETS * 256, PANEL)  # the shape of the working space
TILES_AT_ONCE = 24  # the scores of this many tiles stay in cache
CHUNK = 16 * WORD  # this many variants are transposed at once
# The transposition reorders a tile's people. This gives the slot that ends up at each place.
SLOT_OF_PLACE = np.arange(TILE).reshape(TILE_WORDS, WORD).T.ravel()


@part
def _tabulate(weights: Float3, panel: int, values: Float2, first: int, tables: Float2) -> None:
    """Fill `tables` with what each byte of calls adds, for the strip from `first` on."""
    for quartet in range(QUARTETS):
        start = quartet * 256
        size = 1
        store(tables, (start, 0), filled(np.float32(0), PANEL))
        for variant in range(first + 4 * quartet, first + 4 * quartet + 4):
            row = load(weights, (panel, variant, 0), PANEL)
            for entry in range(start, start + size):
                before = load(tables, (entry, 0), PANEL)
                for call in range(4):
                    added = row * item(values, (variant, call))
                    store(tables, (entry + call * size, 0), before + added)
            size *= 4


@kernel
def add_dense_scores(
    tiles: Word3, weights: Float3, values: Float2, tables: Float2, scores: Float4
) -> None:
    """Add `weights[panel, variant]` x `values[variant, call]` to `scores[tile, panel, place]`.

    The variants are a whole number of strips, and there are at most TILES_AT_ONCE tiles.
    `tables` is working space of the shape TABLES.
    """
    by_person = np.empty((CHUNK * len(tiles), TILE_WORDS), np.uint64)
    calls = by_person.reshape(-1, TILE).view(np.uint8)
    scratch = np.empty((WORD, TILE_WORDS), np.uint64)
    for first in range(0, len(values), CHUNK):
        strips = min(CHUNK, len(values) - first) // WORD
        for tile in range(len(tiles)):
            for strip in range(strips):
                to = (strip * len(tiles) + tile) * WORD
                transpose(tiles[tile], first + strip * WORD, np.int64(0), scratch, by_person, to)
        for panel in range(len(weights)):
            for strip in range(strips):
                _tabulate(weights, panel, values, first + strip * WORD, tables)
                for tile in range(len(tiles)):
                    row = strip * len(tiles) + tile
                    for place in range(TILE):
                        total = filled(np.float32(0), PANEL)
                        for quartet in range(QUARTETS):
                            entry = item(calls, (row, place * QUARTETS + quartet))
                            total += load(tables, (quartet * 256 + entry, 0), PANEL)
                        at = tile, panel, place, 0
                        store(scores, at, load(scores, at, PANEL) + total)
