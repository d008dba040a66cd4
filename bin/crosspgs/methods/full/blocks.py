"""Cuts the genome into the blocks of variants that a pass updates one after another."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from crosspgs.ld.band import Band

STRETCH_VARIANTS = 512  # neighbouring variants, which are sampled together
MOST_BLOCKS = 200  # since each costs an update of everybody's residuals
BLOCK_BYTES = 400 << 20  # of genotypes in memory


class Block:
    """Some `stretches` of the band. They lie far apart, so they have next to no LD."""

    def __init__(self, stretches: list[slice]) -> None:
        self.stretches = stretches
        self.rows = np.concatenate([np.arange(part.start, part.stop) for part in stretches])
        self._bands: dict[int, Band] = {}

    def part_of(self, band: Band) -> Band:
        """The LD within the block's stretches, which every regression shares."""
        if id(band) not in self._bands:
            self._bands[id(band)] = band.within(self.stretches)
        return self._bands[id(band)]


def block_size(variants: int, bytes_per_variant: int) -> int:
    """The most variants that a block of a band of so many `variants` holds."""
    wanted = -(-variants // (STRETCH_VARIANTS * MOST_BLOCKS))
    fitting = max(1, BLOCK_BYTES // (STRETCH_VARIANTS * bytes_per_variant))
    return STRETCH_VARIANTS * min(wanted, fitting)


def blocks_of_pass(number: int, variants: int, size: int) -> Iterator[Block]:
    """Blocks of at most `size` that cover the band. Each follows the last along the genome.

    The stretches' edges move from pass to pass, since variants in LD across an edge cannot trade
    an effect.
    """
    first_edge = STRETCH_VARIANTS // 2 if number % 2 else STRETCH_VARIANTS
    edges = [0, *range(first_edge, variants, STRETCH_VARIANTS), variants]
    stretches = [slice(start, stop) for start, stop in pairwise(edges)]
    count = -(-len(stretches) * STRETCH_VARIANTS // size)
    return (Block(stretches[first::count]) for first in range(count))
