"""Streams simulated genotypes into PLINK's .bed, .bim and .fam."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

MISSING = -1
MAGIC = b"\x6c\x1b\x01"


class BedWriter(ExitStack):
    """One set of files, or one a chromosome. Blocks must come in order."""

    def __init__(self, prefix: Path, variants: pd.DataFrame, by_chromosome: bool) -> None:
        super().__init__()
        suffixes = ".chr" + variants["chrom"] if by_chromosome else pd.Series("", variants.index)
        self.stems = (str(prefix) + suffixes).to_numpy()
        self.beds = {}
        for stem, part in variants.assign(cm=0).groupby(self.stems):
            _write_columns(part[["chrom", "id", "cm", "pos", "a1", "a2"]], f"{stem}.bim")
            self.beds[stem] = self.enter_context(Path(f"{stem}.bed").open("wb"))  # noqa: SIM115
            self.beds[stem].write(MAGIC)

    def append(self, rows: np.ndarray, dosages: np.ndarray) -> None:
        self.beds[self.stems[rows[0]]].write(pack(dosages).data)

    def write_people(self, people: pd.DataFrame) -> None:
        fam = people[["FID", "IID"]].assign(father=0, mother=0, sex=people["sex"], phenotype=-9)
        for stem in self.beds:
            _write_columns(fam, f"{stem}.fam")


def pack(dosages: np.ndarray) -> np.ndarray:
    """Turn int8 dosages (variants x people) into the rows of a .bed."""
    variants, people = dosages.shape
    padded = np.full((variants, -(-people // 4) * 4), 2, np.int8)
    np.bitwise_and(dosages, 3, out=padded[:, :people])
    # The product gathers the low two bits of four bytes in the top byte.
    packed = ((padded.view("<u4") * np.uint32(0x01041040)) >> 24).astype(np.uint8)
    # A .bed's codes for 0, 1, 2 and missing (3 here) are the complement of the Gray code.
    return ~(packed ^ ((packed >> 1) & 0x55))


def _write_columns(table: pd.DataFrame, path: str) -> None:
    table.to_csv(path, sep="\t", header=False, index=False)
