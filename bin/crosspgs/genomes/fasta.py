"""The reference genome of --reference."""

import shutil
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pysam

from crosspgs.errors import InputError
from crosspgs.genomes.genome import Genome
from crosspgs.genomes.loci import POSITION_MASK, chromosome_start, plain_chromosomes
from crosspgs.tables.header import listing
from crosspgs.tables.text import open_bytes

WINDOW_BITS = 18  # the bases of a window are read at once
COMPARED_RECORDS = 2000  # another build differs in three of four
UNKNOWN = 0  # in place of a base's letter
IS_BASE = np.isin(np.arange(256), list(b"ACGT"))


class Fasta:
    """A FASTA file, plain or compressed. If it has no `index`, one is made in `scratch`."""

    def __init__(self, path: Path, index: Path | None, human: bool, scratch: Path) -> None:
        self.name = path.name
        plain = scratch / "reference.fa"
        with path.open("rb") as file:
            is_plain = file.read(1) == b">"
        if is_plain:
            plain.symlink_to(path.absolute())
        else:
            with open_bytes(path) as packed, plain.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
        pysam.set_verbosity(0)
        try:
            self.file = pysam.FastaFile(str(plain), filepath_index=str(index) if index else None)
        except (OSError, ValueError):
            raise InputError(
                f"--reference: {path.name} cannot be read as FASTA, whose sequences each start "
                "with a line such as >chr1, and have lines of one length."
            ) from None
        names = plain_chromosomes(pd.Series(self.file.references, dtype="str"), human)
        self.lengths = dict(zip(names, self.file.lengths, strict=True))
        self._contigs = dict(zip(map(chromosome_start, names), self.file.references, strict=True))
        self.sequence = lru_cache(maxsize=1 << 18)(self._sequence)

    def _sequence(self, first: int, stop: int) -> str:
        """The bases from the locus `first` up to `stop`, as far as the chromosome has them."""
        contig = self._contigs.get(first & ~POSITION_MASK)
        start = (first & POSITION_MASK) - 1
        if contig is None or start < 0:
            return ""
        return self._fetch(contig, start, start + stop - first).upper()

    def _fetch(self, contig: str, start: int, stop: int) -> str:
        try:
            return self.file.fetch(contig, start, stop)
        except (OSError, ValueError):
            raise InputError(
                f"--reference: {self.name} is truncated, or its .fai is another file's. Copy both "
                "again."
            ) from None

    def bases(self, loci: np.ndarray) -> np.ndarray:
        """The letter at each locus as a byte, and UNKNOWN where it is none of A, C, G and T."""
        letters = np.zeros(len(loci), np.uint8)
        for places in pd.Series(loci).groupby(loci >> WINDOW_BITS).indices.values():
            contig = self._contigs.get(loci[places[0]] & ~POSITION_MASK)
            if contig:
                offsets = ((loci[places] & POSITION_MASK) - 1).clip(0)
                start = offsets.min()
                size = offsets.max() + 1 - start
                window = self._fetch(contig, start, start + size).ljust(size).encode()
                letters[places] = np.frombuffer(window, np.uint8)[offsets - start]
        letters = np.frombuffer(letters.tobytes().upper(), np.uint8)  # repeats are in lower case
        return np.where(IS_BASE[letters], letters, UNKNOWN)

    def require_same_genome(self, genome: Genome) -> None:
        """Stop unless the file was called against this reference."""
        remedy = "Give the FASTA to which the reads were aligned."
        mismatch = f"--reference: {self.name} does not match {genome.name}"
        shared = genome.chromosomes & self.lengths.keys()
        if not shared:
            raise InputError(
                f"{mismatch}. It has the sequences {listing(self.lengths, 3)}, and the calls are "
                f"on {listing(sorted(genome.chromosomes), 3)}. {remedy}"
            )
        # The references of one build differ in their mitochondria, and in what they mask on Y.
        for chrom in sorted(shared & genome.lengths.keys() - {"MT"}):
            if genome.lengths[chrom] != self.lengths[chrom]:
                raise InputError(
                    f"{mismatch}. Its chromosome {chrom} has {self.lengths[chrom]:,} bases, and "
                    f"not {genome.lengths[chrom]:,}: it is truncated, or of another genome build. "
                    + remedy
                )
        rows = genome.rows[genome.rows["chrom"].isin(shared - {"MT"})]
        rows = rows.iloc[:: len(rows) // COMPARED_RECORDS + 1]
        stated = first_letters(rows["ref"])
        ours = self.bases(rows["first"].to_numpy())
        beyond = (rows["pos"] > rows["chrom"].map(self.lengths)).to_numpy()
        differs = beyond | ((stated != ours) & (stated != UNKNOWN) & (ours != UNKNOWN))
        if differs.any():
            row = rows[differs].iloc[0]
            raise InputError(
                f"{mismatch}. REF is another base in {differs.sum():,} of {len(rows):,} records, "
                f"as at {row['chrom']}:{row['pos']}: it is truncated, or of another genome build. "
                + remedy
            )


def first_letters(alleles: pd.Series) -> np.ndarray:
    """The first base of each allele as a byte, or UNKNOWN."""
    index, distinct = pd.factorize(alleles)
    letters = np.array([*(allele.encode()[:1] or b"N" for allele in distinct), b"N"], "S1")
    letters = letters.view(np.uint8)
    return np.where(IS_BASE[letters], letters, UNKNOWN)[index]
