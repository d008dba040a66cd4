"""Reads packed calls from a PLINK .bed."""

import os
from pathlib import Path

import numpy as np

from crosspgs.errors import InputError
from crosspgs.io.cohort import Cohort
from crosspgs.kernels.layout import people_mask, row_words

MAGIC = b"\x6c\x1b\x01"
MOST_ROWS_A_READ = 512  # under the system's limit on buffers


class Bed:
    """One of the cohort's genotype files, as a `Genotypes`."""

    def __init__(self, path: Path, cohort: Cohort, index: int) -> None:
        file = cohort.layout.files[index]
        self.path, self.name = path, file.name
        self.variants = range(file.start, file.stop)
        self.places = cohort.places(index)
        self.width = file.people
        self.row_bytes = -(-file.people // 4)
        held = cohort.variants(["row", "chrom"]).iloc[file.start : file.stop]
        self.rows_in_file = held["row"].to_numpy(np.int64)
        self.is_x = (held["chrom"] == "X").to_numpy()
        males = self.places[cohort.people["male"].to_numpy() == 1] if self.is_x.any() else []
        self.males = people_mask(np.asarray(males, np.int64), row_words(self.width))
        with path.open("rb") as bed:
            if bed.read(len(MAGIC)) != MAGIC:
                raise InputError(
                    f"{self.name} does not start like a variant-major PLINK .bed. "
                    "Write it again with `plink2 --make-bed`."
                )

    def read(self, variants: np.ndarray, rows: np.ndarray) -> None:
        local = variants - self.variants.start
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
                    raise InputError(f"{self.name} ends early. Copy it again.")
        on_x = np.flatnonzero(self.is_x[local])
        if len(on_x):  # as in plink2, a male's heterozygous call on X is no call
            calls = rows[on_x]
            heterozygous = ~calls & (calls >> 1) & self.males
            rows[on_x] = calls ^ (heterozygous | (heterozygous << 1))
