"""Opens the cohort's genotype files, and reads packed calls from a PLINK .bed."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.kernels.layout import WORD, people_mask, row_words

MAGIC = b"\x6c\x1b\x01"
MOST_ROWS_A_READ = 512  # under the system's limit on buffers


class Source:
    """One of the cohort's genotype files, as a `Genotypes`.

    Each member of the cohort whom the file lacks gets a place after its people, with no calls.
    """

    def __init__(self, path: Path, cohort: Cohort, index: int) -> None:
        self.path, self.file = path, cohort.layout.files[index]
        self.variants = range(self.file.start, self.file.stop)
        self.places = cohort.places(index)
        self.absent = int((self.places < 0).sum())
        self.width = self.file.people + self.absent
        self.places[self.places < 0] = range(self.file.people, self.width)
        self.rows_in_file = self._column(cohort, "row").to_numpy()
        self.on_x = (self._column(cohort, "chrom") == "X").to_numpy()
        self._no_calls = people_mask(np.arange(self.file.people, self.width), row_words(self.width))

    def read(self, variants: np.ndarray, rows: np.ndarray) -> None:
        self._read(variants - self.variants.start, rows)
        if self.absent:
            first = self.file.people // WORD
            tail, mask = rows[: len(variants), first:], self._no_calls[first:]
            tail[:] = tail & ~(mask << 1) | mask

    def _read(self, local: np.ndarray, rows: np.ndarray) -> None:
        """Like `read`, with variants counted from this file's first."""
        raise NotImplementedError

    def _column(self, cohort: Cohort, name: str) -> pd.Series:
        return cohort.variants([name])[name].iloc[self.file.start : self.file.stop]


class Bed(Source):
    def __init__(self, path: Path, cohort: Cohort, index: int) -> None:
        super().__init__(path, cohort, index)
        self.row_bytes = -(-self.file.people // 4)
        with path.open("rb") as bed:
            if bed.read(len(MAGIC)) != MAGIC:
                raise InputError(
                    f"{self.file.name} does not start like a variant-major PLINK .bed. "
                    "Write it again with `plink2 --make-bed`."
                )

    def _read(self, local: np.ndarray, rows: np.ndarray) -> None:
        wanted = self.rows_in_file[local]
        targets = rows.view(np.uint8)[:, : self.row_bytes]
        starts_run = (np.diff(wanted, prepend=-2) != 1) | (
            np.arange(len(wanted)) % MOST_ROWS_A_READ == 0
        )
        starts = np.flatnonzero(starts_run).tolist()
        with self.path.open("rb", buffering=0) as bed:
            for start, stop in zip(starts, [*starts[1:], len(wanted)], strict=True):
                offset = len(MAGIC) + int(wanted[start]) * self.row_bytes
                got = os.preadv(bed.fileno(), list(targets[start:stop]), offset)
                if got != (stop - start) * self.row_bytes:
                    raise InputError(f"{self.file.name} ends early. Copy it again.")


def open_genotypes(path: Path, cohort: Cohort, index: int) -> Source:
    """The format goes by the name that the user gave, whatever `path` is called."""
    suffix = Path(cohort.layout.files[index].name).suffix
    if suffix == ".pgen":  # each format's library is loaded only where needed
        from crosspgs.genotypes.formats.pgen import open_pgen

        return open_pgen(path, cohort, index)
    if suffix == ".bgen":
        from crosspgs.genotypes.formats.bgen import Bgen

        return Bgen(path, cohort, index)
    return Bed(path, cohort, index)
