"""How packed genotypes lie in memory.

A call is two bits, coded as in a .bed, and a 64-bit word holds 32 people. Files give *rows*
(variants x words). The kernels work on *tiles* (tiles x variants x 8 words): 256 chosen people
each, so that one variant of one tile is one cache line.
"""

import math

import numpy as np

TWO_A1, MISSING, ONE_A1, NO_A1 = range(4)

WORD = 32  # people in a word; also the variants in a strip, which is transposed as a whole
TILE_WORDS = 8
TILE = WORD * TILE_WORDS
PANEL = 16  # float32 columns handled at once: one cache line

LOW_BITS = np.uint64(0x5555_5555_5555_5555)  # the lower bit of every call
ALL_BITS = ~np.uint64(0)  # 32 calls of NO_A1, the padding
NOBODY = -1  # a padding slot in a list of people

# A dosage is a 16-bit count of steps, as in a .pgen. In a block, one variant of one tile is its 256
# packed calls followed by its 256 dosages, so the kernels for missing calls read it as it is.
COPY = 1 << 14  # steps in one copy of an allele
NO_DOSAGE = 0xFFFF
DOSAGES_START = TILE_WORDS * 4  # in 16-bit units
DOSAGE_WORDS = TILE_WORDS + TILE // 4


def round_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def row_words(people: int) -> int:
    """The length of a row in memory: a whole number of tiles."""
    return round_up(people, TILE) // WORD


def people_mask(places: np.ndarray, words: int) -> np.ndarray:
    """A row with the low bit set in the calls at `places`."""
    bits = np.zeros((words * WORD, 2), np.bool_)
    bits[places, 0] = True
    return np.packbits(bits, bitorder="little").view(np.uint64)


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Zeros that start on a cache line: a load that straddles two costs double."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
