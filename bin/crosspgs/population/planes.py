"""Turns packed rows of variants into the people's bit planes that kinship is counted on."""

import numpy as np

from crosspgs.kernels.kinship import HIGH, HOMOZYGOUS, STAGE, STAGE_WORDS, transpose_bits
from crosspgs.kernels.layout import LOW_BITS, aligned_zeros
from crosspgs.parallel import chunks

PEOPLE_AT_ONCE = 64


def bit_planes(rows: np.ndarray, variants: np.ndarray, people: int) -> np.ndarray:
    """Return people x planes x words for `variants`, padded to whole stages with missing calls."""
    words = -(-len(variants) // STAGE) * STAGE_WORDS
    planes = aligned_zeros((people, 2, words), np.uint64)
    columns = planes.reshape(2 * people, words)
    transpose_bits(np.ascontiguousarray(rows), variants.astype(np.int64), int(LOW_BITS), columns)
    for part in chunks(people, PEOPLE_AT_ONCE):  # so far, this plane holds the calls' lower bits
        planes[part, HOMOZYGOUS] ^= ~planes[part, HIGH]
    return planes
