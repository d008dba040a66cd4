"""The bytes of a .bed, for tests that write or hold their own."""

import numpy as np

MAGIC = b"\x6c\x1b\x01"


def pack(dosages: np.ndarray) -> np.ndarray:
    """Turn int8 dosages (variants x people) into the rows of a .bed."""
    variants, people = dosages.shape
    padded = np.full((variants, -(-people // 4) * 4), 2, np.int8)
    np.bitwise_and(dosages, 3, out=padded[:, :people])
    # The product gathers the low two bits of four bytes in the top byte.
    packed = ((padded.view("<u4") * np.uint32(0x01041040)) >> 24).astype(np.uint8)
    # A .bed's codes for 0, 1, 2 and missing (3 here) are the complement of the Gray code.
    return ~(packed ^ ((packed >> 1) & 0x55))
