"""Streams simulated genotypes into PLINK's .bed, .bim and .fam."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import create_bed

MISSING_DOSAGE = -1
# The column of our variants for each of bed-reader's names.
BIM = {"chromosome": "chrom", "sid": "id", "bp_position": "pos", "allele_1": "a1", "allele_2": "a2"}


class BedWriter(ExitStack):
    """One set of files, or one a chromosome. Blocks must come in order."""

    def __init__(self, prefix: Path, variants: pd.DataFrame, by_chromosome: bool) -> None:
        super().__init__()
        suffixes = ".chr" + variants["chrom"] if by_chromosome else pd.Series("", variants.index)
        self.variants = variants
        self.stems = (str(prefix) + suffixes).to_numpy()  # of each variant's files
        self.beds: dict[str, create_bed] = {}

    def append(self, rows: np.ndarray, dosages: np.ndarray) -> None:
        """Write the `dosages` (variants x people) of these `rows`, all of one chromosome."""
        stem = self.stems[rows[0]]
        if stem not in self.beds:
            in_file = self.variants[self.stems == stem]
            bim = {name: in_file[column].to_numpy() for name, column in BIM.items()}
            bed = create_bed(f"{stem}.bed", dosages.shape[1], len(in_file), bim, num_threads=1)
            self.beds[stem] = self.enter_context(bed)
        for calls in np.where(dosages == MISSING_DOSAGE, np.int8(-127), dosages):
            self.beds[stem].write(calls)

    def write_people(self, people: pd.DataFrame) -> None:
        """Write a .fam beside each .bed, from `FID IID sex`."""
        fam = people[["FID", "IID"]].assign(father=0, mother=0, sex=people["sex"], phenotype=-9)
        for stem in self.beds:
            fam.to_csv(f"{stem}.fam", sep="\t", header=False, index=False)
