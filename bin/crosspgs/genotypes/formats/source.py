"""What every format's reader shares, and the reader of packed calls from a PLINK .bed."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.kernels.layout import WORD, people_mask, row_words

BED_MAGIC = b"\x6c\x1b\x01"
MOST_ROWS_A_READ = 512  # each row is a buffer, and one system call takes at most 1,024


@dataclass(frozen=True)
class GenotypeFile:
    """One of the cohort's genotype files."""

    name: str  # as the user knows it
    people: int  # in the file, whether in the cohort or not
    variants: int
    start: int  # its variants in use are rows start:stop of the cohort's
    stop: int


@dataclass(frozen=True)
class Contents:
    """What the cohort takes from a file."""

    file: GenotypeFile
    places: np.ndarray  # where each member of the cohort stands in it; -1 if it lacks them
    male: np.ndarray
    sites: pd.DataFrame  # `chrom row allele alleles` of its variants in use: see `read_sites`


class GenotypeReader:
    """One of the cohort's genotype files, as a `Genotypes`.

    Each member of the cohort whom the file lacks gets a place after its people, with no calls.
    """

    def __init__(self, path: Path, contents: Contents) -> None:
        self.path = path
        self.file = contents.file
        self.variants = range(self.file.start, self.file.stop)
        self.places = contents.places.copy()
        self.absent = int((self.places < 0).sum())
        self.width = self.file.people + self.absent
        self.places[self.places < 0] = range(self.file.people, self.width)
        self.rows_in_file = contents.sites["row"].to_numpy()
        self.on_x = (contents.sites["chrom"] == "X").to_numpy()
        self._no_calls = people_mask(np.arange(self.file.people, self.width), row_words(self.width))

    def read(self, variants: np.ndarray, rows: np.ndarray) -> None:
        """Fill the start of `rows` (variants x words) with the packed calls of `variants`."""
        self._read(variants - self.variants.start, rows)
        if self.absent:
            first = self.file.people // WORD
            tail = rows[: len(variants), first:]
            mask = self._no_calls[first:]
            # A missing call has its low bit set and its high bit clear.
            tail[:] = tail & ~(mask << 1) | mask

    def _read(self, local: np.ndarray, rows: np.ndarray) -> None:
        """Like `read`, with variants counted from this file's first."""
        raise NotImplementedError


class Bed(GenotypeReader):
    """A PLINK 1 .bed, whose rows are already packed as the kernels want them."""

    def __init__(self, path: Path, contents: Contents) -> None:
        super().__init__(path, contents)
        self.row_bytes = (self.file.people + 3) // 4
        with path.open("rb") as bed:
            if bed.read(len(BED_MAGIC)) != BED_MAGIC:
                raise InputError(
                    f"{self.file.name} does not start like a variant-major PLINK .bed. "
                    "Write it again with `plink2 --make-bed`."
                )

    def _read(self, local: np.ndarray, rows: np.ndarray) -> None:
        wanted = self.rows_in_file[local]
        targets = rows.view(np.uint8)[:, : self.row_bytes]
        # Each run of rows that follow each other in the file is read by one call.
        starts_run = np.diff(wanted, prepend=-2) != 1
        starts_run[::MOST_ROWS_A_READ] = True
        starts = np.flatnonzero(starts_run).tolist()
        with self.path.open("rb", buffering=0) as bed:
            for start, stop in zip(starts, [*starts[1:], len(wanted)], strict=True):
                offset = len(BED_MAGIC) + int(wanted[start]) * self.row_bytes
                bytes_read = os.preadv(bed.fileno(), list(targets[start:stop]), offset)
                if bytes_read != (stop - start) * self.row_bytes:
                    raise InputError(f"{self.file.name} ends early. Copy it again.")
