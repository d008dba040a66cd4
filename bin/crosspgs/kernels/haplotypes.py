"""The inner loops of the simulated biobank.

A haplotype is held in words of 16 variants, a bit for each. An array of words has the shape
words x haplotypes: first everybody's paternal haplotype, then everybody's maternal one.
"""

from typing import Annotated

import numba as nb
import numpy as np

from crosspgs.kernels.jit import Byte2, Float1, Int2, Long1, Word1, Word2, kernel

Short1 = Annotated[np.ndarray, nb.uint16[::1]]
Short2 = Annotated[np.ndarray, nb.uint16[:, ::1]]

WORD_VARIANTS = 16


@kernel
def switch_founders(copied: Short1, random_bits: Word1, founders: int, in_use: int) -> None:
    """For each random number, make a random haplotype copy another founder of its population.

    `copied` is the founder of each haplotype. A population has `founders` consecutive ones, and
    only the first `in_use` of them have descendants.
    """
    half = np.uint64(32)
    for bits in random_bits:
        # Each half of the 64 bits is a fraction of 2**32, which picks from a range.
        haplotype = (bits >> half) * np.uint64(len(copied)) >> half
        founder = (bits & np.uint64(0xFFFFFFFF)) * np.uint64(in_use) >> half
        first = np.uint32(copied[haplotype]) // np.uint32(founders) * np.uint32(founders)
        copied[haplotype] = first + founder


@kernel
def copy_word(founder_words: Short1, copied: Short1, ancestors: Long1, out: Short1) -> None:
    """Give each haplotype the word of the founder that its ancestor copies."""
    for haplotype in range(len(out)):
        out[haplotype] = founder_words[copied[np.uint64(ancestors[haplotype])]]


@kernel
def add_effects(words: Short2, effects: Float1, values: Float1) -> None:
    """Add to each haplotype's value the `effects` (one for each variant) of its alleles."""
    for variant in range(len(effects)):
        effect = effects[variant]
        if effect != 0:
            row = words[variant // WORD_VARIANTS]
            mask = np.uint16(1 << variant % WORD_VARIANTS)
            for haplotype in range(len(values)):
                values[haplotype] += effect if row[haplotype] & mask else np.float32(0)


@kernel
def pack_bed(quartets: Word2, typed: Long1, uncalled: Int2, out: Byte2) -> None:
    """Fill `out` (typed variants x bytes) with the rows of a .bed file.

    `quartets` is an array of words, viewed as 64-bit numbers that hold four people each. `typed`
    gives the variants' places in it, and `uncalled` the people with a missing call at each.
    """
    row_bytes = out.shape[1]
    lowest_bits = np.uint64(0x0001_0001_0001_0001)
    for number, variant in enumerate(typed):
        paternal = quartets[variant // WORD_VARIANTS, :row_bytes]
        maternal = quartets[variant // WORD_VARIANTS, row_bytes:]
        bit = np.uint64(variant % WORD_VARIANTS)
        row = out[number]
        for byte in range(row_bytes):
            no_copy = ~(paternal[byte] | maternal[byte]) >> bit & lowest_bits
            under_two = ~(paternal[byte] & maternal[byte]) >> bit & lowest_bits
            codes = no_copy | under_two << np.uint64(1)
            codes |= codes >> np.uint64(14)  # the four codes move from 16 bits apart to 2
            codes |= codes >> np.uint64(28)
            row[byte] = codes
        for person in uncalled[number]:
            shift = 2 * (person & 3)
            row[person >> 2] = row[person >> 2] & ~(3 << shift) | 1 << shift
