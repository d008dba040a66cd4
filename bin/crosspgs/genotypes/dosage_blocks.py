"""Streams imputed dosages as blocks of variants."""

import numpy as np

from crosspgs.genotypes.blocks import BlockFiller, Dosages
from crosspgs.kernels.dosages import count_other_allele, fill_tiles
from crosspgs.kernels.layout import DOSAGE_WORDS, NOBODY


class DosageTiler(BlockFiller):
    words = DOSAGE_WORDS

    def __init__(self, genotypes: Dosages, people: np.ndarray) -> None:
        self.genotypes, self.slots = genotypes, len(people)
        places = np.where(people == NOBODY, genotypes.width, genotypes.places[people])
        self.places = places.astype(np.int32)

    def fill(
        self,
        variants: np.ndarray,
        block: np.ndarray,
        first: int = 0,
        swapped: np.ndarray | None = None,
    ) -> None:
        tiles = block.view(np.uint16)
        for place, row in enumerate(self.genotypes.dosage_rows(variants)):
            if swapped is not None and swapped[place]:
                count_other_allele(row[: self.genotypes.width])
            fill_tiles(row, self.places, tiles, first + place)
