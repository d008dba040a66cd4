"""Reads a PLINK 2 .pgen through pgenlib."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from pgenlib import PgenReader

from crosspgs.errors import InputError
from crosspgs.genotypes.formats.dosages import DosageSource
from crosspgs.genotypes.formats.pgen_header import read_pgen_header
from crosspgs.genotypes.formats.source import Contents, Source
from crosspgs.kernels.dosages import pack_counts
from crosspgs.kernels.layout import TILE, round_up


class Pgen(Source):
    """A file of hard calls. Each ALT allele of a site is a variant, against all the others."""

    def __init__(self, path: Path, contents: Contents) -> None:
        super().__init__(path, contents)
        self.allele = contents.sites["allele"].to_numpy()
        self.alleles = contents.sites["alleles"].to_numpy()
        alleles = np.full(self.file.variants, 2)  # the count matters only at sites that are read
        alleles[self.rows_in_file] = self.alleles
        self._offsets = np.cumulative_sum(alleles, dtype=np.uintp, include_initial=True)
        self._idle: list[PgenReader] = []

    def _read(self, local: np.ndarray, rows: np.ndarray) -> None:
        counts = np.zeros(round_up(self.width, TILE), np.int8)
        with self._reader() as reader:
            for variant, calls in zip(local, rows.view(np.uint8), strict=False):
                reader.read(self.rows_in_file[variant], counts, self.allele[variant])
                pack_counts(counts.view(np.uint8), calls)

    @contextmanager
    def _reader(self) -> Iterator[PgenReader]:
        """Lend a reader that no other thread has."""
        try:
            try:
                reader = self._idle.pop()
            except IndexError:
                sizes = self.file.people, self.file.variants
                reader = PgenReader(bytes(self.path), *sizes, allele_idx_offsets=self._offsets)
            yield reader
        except RuntimeError as error:
            raise InputError(
                f"{self.file.name} is damaged, or its .pvar belongs to another file "
                f"({str(error).strip()}). Copy the set again; `plink2 --validate` checks it."
            ) from None
        self._idle.append(reader)


class DosagePgen(DosageSource, Pgen):
    def _decode(self, local: np.ndarray) -> Iterator[np.ndarray]:
        values = np.empty(self.file.people, np.float32)
        with self._reader() as reader:
            for variant in local:
                reader.read_dosages(self.rows_in_file[variant], values, self.allele[variant])
                yield values


def open_pgen(path: Path, contents: Contents) -> Pgen:
    file = contents.file
    header = read_pgen_header(path, file.name)
    for count, listed, what in (
        (header.people, file.people, "people, but its .psam"),
        (header.variants, file.variants, "variants, but its .pvar"),
    ):
        if count != listed:
            raise InputError(
                f"{file.name}: it has {count:,} {what} lists {listed:,}. One of the two is "
                "truncated or belongs to another set; copy them again."
            )
    pgen = (DosagePgen if header.dosages else Pgen)(path, contents)
    unlisted = np.intersect1d(pgen.rows_in_file[pgen.alleles == 2], header.multi_allelic)
    if len(unlisted):
        raise InputError(
            f"{file.name}: its variant {unlisted[0] + 1:,} has more alleles than its .pvar lists. "
            "Use the .pvar that came with it."
        )
    return pgen
