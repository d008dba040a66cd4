"""Turns packed rows of variants into the people's bit planes that kinship is counted on."""

import numpy as np

from crosspgs.kernels.layout import ALL_BITS, LOW_BITS, WORD

BITS = 64
STAGE_WORDS = 32
STAGE = BITS * STAGE_WORDS  # variants


def bit_planes(rows: np.ndarray, variants: np.ndarray, people: int) -> np.ndarray:
    """Return people x (stages x planes) x words for `variants`, padded with missing calls."""
    stages = -(-len(variants) // STAGE)
    planes = np.zeros((people, 2 * stages, STAGE_WORDS), np.uint64)
    stage_planes = np.empty((2, STAGE_WORDS, people), np.uint64)
    for stage in range(stages):
        for word in range(STAGE_WORDS):
            chosen = variants[stage * STAGE + word * BITS :][:BITS]
            square = np.full((BITS, rows.shape[1]), LOW_BITS)
            square[: len(chosen)] = rows[chosen]
            bits = _transposed(square).reshape(WORD, 2, -1)
            low, high = bits.transpose(1, 2, 0).reshape(2, -1)[:, :people]
            stage_planes[:, word] = ~(low ^ high), high
        planes[:, 2 * stage : 2 * stage + 2] = stage_planes.transpose(2, 0, 1)
    return planes


def _transposed(squares: np.ndarray) -> np.ndarray:
    """Transpose, in place, the 64 x 64 bits of each column."""
    for step in (32, 16, 8, 4, 2, 1):
        upper, lower = squares.reshape(-1, 2, step, squares.shape[1]).swapaxes(0, 1)
        difference = (upper >> step) ^ lower
        difference &= ALL_BITS // np.uint64(2**step + 1)
        lower ^= difference
        difference <<= step
        upper ^= difference
    return squares
