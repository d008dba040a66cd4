"""Turns packed rows of variants into the people's bit planes that kinship is counted on."""

import numpy as np

from crosspgs.kernels.kinship import HIGH, HOMOZYGOUS, STAGE, STAGE_WORDS, transpose_bits
from crosspgs.kernels.layout import LOW_BITS, aligned_zeros, round_up
from crosspgs.parallel import chunks

PEOPLE_IN_CACHE = 64  # the planes are finished for this many at a time, to avoid a large copy


def person_planes(rows: np.ndarray, variants: np.ndarray, people: int) -> np.ndarray:
    """Return people x planes x words for the `variants`, which index the packed `rows`.

    The variants are padded to whole stages with missing calls.
    """
    words = round_up(len(variants), STAGE) // STAGE * STAGE_WORDS
    planes = aligned_zeros((people, 2, words), np.uint64)
    columns = planes.reshape(2 * people, words)
    transpose_bits(np.ascontiguousarray(rows), variants.astype(np.int64), int(LOW_BITS), columns)
    # So far the plane HOMOZYGOUS holds each call's lower bit. A homozygote's two bits are equal.
    for part in chunks(people, PEOPLE_IN_CACHE):
        planes[part, HOMOZYGOUS] ^= ~planes[part, HIGH]
    return planes
