"""Reads dosages from a .bgen, at the offsets that its index gave the cohort."""

import logging
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from bgen.reader import BgenVar
from isal import isal_zlib

from crosspgs.genotypes.formats.bgen_index import open_bgen, refusing_damage
from crosspgs.genotypes.formats.dosages import DosageSource
from crosspgs.genotypes.formats.source import Contents

FIXED_BYTES = {1: 18, 2: 20}  # of a record before its compressed data, by layout


def _refuse_impossible(record: logging.LogRecord) -> bool:
    """Where probabilities add up to over 1, the library only logs it, as if from this file."""
    if record.pathname == __file__:
        raise ValueError(record.getMessage().partition(". ")[0])
    return True


logging.getLogger().addFilter(_refuse_impossible)


class Bgen(DosageSource):
    """Each allele but the first of a site is a variant, against all the others.

    The library holds the GIL from seek to read, so threads can share one reader.
    """

    def __init__(self, path: Path, contents: Contents) -> None:
        super().__init__(path, contents)
        self.allele = contents.sites["allele"].to_numpy()
        self.reader = open_bgen(path, self.file.name)
        # Indexing the reader would first walk the whole file. A variant's recipe for pickling
        # gives the arguments that make one at any offset.
        with refusing_damage(self.file.name), warnings.catch_warnings(action="ignore"):
            self._stream, _, *self._format = next(self.reader).__reduce__()[1]

    def _summed_rows(self, local: np.ndarray) -> Iterator[np.ndarray]:
        """The library ignores zlib's checksum. Every run sums its variants, so that pass checks."""
        with self.path.open("rb") as bgen, refusing_damage(self.file.name):
            for variant, row in zip(local, super()._summed_rows(local), strict=True):
                if (site := self._site(variant)).compression == "zlib":
                    _verify(site, bgen)
                yield row

    def _site(self, variant: int) -> BgenVar:
        return BgenVar(self._stream, self.rows_in_file[variant], *self._format)

    def _decode(self, local: np.ndarray) -> Iterator[np.ndarray]:
        with refusing_damage(self.file.name):
            for variant in local:
                site = self._site(variant)
                biallelic = len(site.alleles) == 2
                copies = site.alt_dosage if biallelic else _copies(site, self.allele[variant])
                ploidy = np.asarray(site.ploidy)
                if ploidy.min() < 2:  # males on X count 0 or 2
                    copies *= np.array([np.nan, 2, 1], np.float32)[ploidy]
                yield copies


def _verify(site: BgenVar, bgen: BinaryIO) -> None:
    """Raise ValueError if a site's zlib data fail their checksum."""
    texts = "".join([site.varid, site.rsid, site.chrom, *site.alleles]).encode()
    number_bytes = FIXED_BYTES[site.layout] + 4 * len(site.alleles)
    start = bgen.seek(site.fileoffset + len(texts) + number_bytes)
    try:
        isal_zlib.decompress(bgen.read(site.next_variant_offset - start))
    except isal_zlib.error:  # type: ignore[misc]
        raise ValueError(f"the genotypes of {site.rsid} fail their checksum") from None


def _copies(site: BgenVar, allele: int) -> np.ndarray:
    """Each person's expected copies of one allele at a multi-allelic site."""
    alleles = len(site.alleles)
    ploidy = np.asarray(site.ploidy)
    chances = site.probabilities
    if ploidy.max() > 2:
        raise ValueError(f"{site.rsid} has a ploidy above 2")
    if_haploid = chances[:, allele]
    if ploidy.max() < 2:
        if_diploid = if_haploid
    elif site.is_phased:
        if_diploid = if_haploid + chances[:, alleles + allele]
    else:  # the genotypes stand in the order 00, 01, 11, 02, 12, 22, ...
        if_diploid = chances @ (np.array(np.tril_indices(alleles)) == allele).sum(0, np.float32)
    # The last probability is inferred, and rounding can leave it just under zero.
    return np.where(ploidy == 2, if_diploid, if_haploid).clip(0)
