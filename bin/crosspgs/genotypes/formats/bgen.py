"""Reads dosages from a .bgen, at the offsets that its index gave the cohort."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from bgen.reader import BgenVar

from crosspgs.cohort.cohort import Cohort
from crosspgs.genotypes.formats.bgen_index import open_bgen, refusing_damage
from crosspgs.genotypes.formats.dosages import DosageSource


class Bgen(DosageSource):
    """Each allele but the first of a site is a variant, against all the others.

    The library holds the GIL from seek to read, so threads can share one reader.
    """

    def __init__(self, path: Path, cohort: Cohort, index: int) -> None:
        super().__init__(path, cohort, index)
        self.allele = self._column(cohort, "allele").to_numpy()
        self.reader = open_bgen(path, self.file.name)
        # Indexing the reader would first walk the whole file. A variant's recipe for pickling
        # gives the arguments that make one at any offset.
        with refusing_damage(self.file.name), warnings.catch_warnings(action="ignore"):
            self._stream, _, *self._format = next(self.reader).__reduce__()[1]

    def _decode(self, local: np.ndarray) -> Iterator[np.ndarray]:
        with refusing_damage(self.file.name):
            for variant in local:
                site = BgenVar(self._stream, self.rows_in_file[variant], *self._format)
                biallelic = len(site.alleles) == 2
                copies = site.alt_dosage if biallelic else _copies(site, self.allele[variant])
                ploidy = np.asarray(site.ploidy)
                if ploidy.min() < 2:  # males on X count 0 or 2
                    copies *= np.array([np.nan, 2, 1], np.float32)[ploidy]
                yield copies


def _copies(site: BgenVar, allele: int) -> np.ndarray:
    """Each person's expected copies of one allele at a multi-allelic site."""
    alleles, ploidy, chances = len(site.alleles), np.asarray(site.ploidy), site.probabilities
    if ploidy.max() > 2:
        raise ValueError(f"{site.rsid} has a ploidy above 2")
    single = chances[:, allele]
    if ploidy.max() < 2:
        double = single
    elif site.is_phased:
        double = single + chances[:, alleles + allele]
    else:  # the genotypes stand in the order 00, 01, 11, 02, 12, 22, ...
        double = chances @ (np.array(np.tril_indices(alleles)) == allele).sum(0, np.float32)
    # The last probability is inferred, and rounding can leave it just under zero.
    return np.where(ploidy == 2, double, single).clip(0)
