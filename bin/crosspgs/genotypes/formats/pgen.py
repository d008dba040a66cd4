"""Reads a PLINK 2 .pgen through pgenlib."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from pgenlib import PgenReader

from crosspgs.errors import InputError
from crosspgs.genotypes.formats.dosages import DosageSource
from crosspgs.genotypes.formats.source import Contents, GenotypeReader
from crosspgs.kernels.dosages import pack_counts
from crosspgs.kernels.layout import TILE, round_up
from crosspgs.parallel import chunks

# The start of a file: its magic number, storage mode, variants, people and header format.
PGEN_START = struct.Struct("<2sBIIB")
PGEN_MAGIC = b"\x6c\x1b"
# Storage modes. Records have one width in the first three, and an index in the last two.
FIXED_CALLS, FIXED_DOSAGES, FIXED_PHASED_DOSAGES, STANDARD, EXTENDED = 2, 3, 4, 16, 17
INDEX_BLOCK_VARIANTS = 1 << 16
# Flags in a record's type.
MULTI_ALLELIC_FLAG = 0x08
DOSAGE_FLAGS = 0x60


class Pgen(GenotypeReader):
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
                reader = PgenReader(
                    bytes(self.path),
                    self.file.people,
                    self.file.variants,
                    allele_idx_offsets=self._offsets,
                )
            yield reader
        except RuntimeError as error:
            raise InputError(
                f"{self.file.name} is damaged, or its .pvar belongs to another file "
                f"({str(error).strip()}). Copy the set again; `plink2 --validate` checks it."
            ) from None
        self._idle.append(reader)


class DosagePgen(DosageSource, Pgen):
    """A file in which some variants have dosages."""

    def _decode(self, local: np.ndarray) -> Iterator[np.ndarray]:
        values = np.empty(self.file.people, np.float32)
        with self._reader() as reader:
            for variant in local:
                reader.read_dosages(self.rows_in_file[variant], values, self.allele[variant])
                yield values


def open_pgen(path: Path, contents: Contents) -> Pgen:
    """Open a .pgen as calls or as dosages, once its header agrees with its .psam and .pvar."""
    file = contents.file
    header = _read_header(path, file.name)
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


@dataclass(frozen=True)
class _Header:
    people: int
    variants: int
    dosages: bool
    multi_allelic: np.ndarray  # the sites at which someone has a second ALT allele


def _read_header(path: Path, name: str) -> _Header:
    """What pgenlib does not tell: the kinds of record in a file, and whether it is whole."""
    with path.open("rb") as pgen:
        start = pgen.read(PGEN_START.size).ljust(PGEN_START.size)
        magic, mode, variants, people, header_format = PGEN_START.unpack(start)
        has_fixed_width = FIXED_CALLS <= mode <= FIXED_PHASED_DOSAGES
        if magic != PGEN_MAGIC or not (has_fixed_width or mode in (STANDARD, EXTENDED)):
            raise InputError(
                f"{name} does not start like a self-contained .pgen. "
                "Write it again with `plink2 --make-pgen`."
            )
        types = np.zeros(0, np.uint8)
        if has_fixed_width:
            least_size = (people + 3) // 4 * variants
        elif header_format & 15 < 8:
            types, least_size = _scan_index(pgen, variants, header_format)
        else:  # a compact format, for plain hard calls alone
            least_size = 0
    size = path.stat().st_size
    if size < least_size:
        raise InputError(f"{name} is truncated: it ends after {size:,} bytes. Copy it again.")
    dosages = mode in (FIXED_DOSAGES, FIXED_PHASED_DOSAGES) or bool((types & DOSAGE_FLAGS).any())
    return _Header(people, variants, dosages, np.flatnonzero(types & MULTI_ALLELIC_FLAG))


def _scan_index(pgen: BinaryIO, variants: int, header_format: int) -> tuple[np.ndarray, int]:
    """Return each record's type, and the offset at which the last record ends."""
    types_take_a_byte = header_format & 4  # else half of one
    length_bytes = (header_format & 3) + 1
    allele_count_bytes = header_format >> 4 & 3
    has_reference_flags = header_format >> 6 == 3

    blocks = chunks(variants, INDEX_BLOCK_VARIANTS)
    block_offsets = pgen.read(8 * len(blocks))
    types = [np.zeros(0, np.uint8)]
    lengths = b""
    for block in blocks:
        count = block.stop - block.start
        if types_take_a_byte:
            types.append(np.frombuffer(pgen.read(count), np.uint8))
        else:
            packed = np.frombuffer(pgen.read((count + 1) // 2), np.uint8)
            types.append(np.column_stack([packed & 15, packed >> 4]).ravel()[:count])
        lengths = pgen.read(count * length_bytes)
        if len(lengths) < count * length_bytes:  # the file ends within its index
            return types[0], pgen.tell() + 1
        pgen.read(count * allele_count_bytes + has_reference_flags * ((count + 7) // 8))

    # The last block's lengths are little-endian numbers, which are summed a byte at a time.
    byte_sums = np.frombuffer(lengths, np.uint8).reshape(-1, length_bytes).sum(axis=0)
    last_block_bytes = sum(int(total) << 8 * place for place, total in enumerate(byte_sums))
    last_block_offset = int.from_bytes(block_offsets[-8:], "little")
    return np.concatenate(types), last_block_offset + last_block_bytes
