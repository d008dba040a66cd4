"""What pgenlib does not tell of a .pgen: what kinds of record it holds, and whether it is whole."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from crosspgs.errors import InputError
from crosspgs.parallel import chunks

START = struct.Struct("<2sBIIB")  # magic, storage mode, variants, people, header format
MAGIC = b"\x6c\x1b"
FIXED_CALLS, FIXED_DOSAGES, FIXED_PHASED_DOSAGES, STANDARD, EXTENDED = 2, 3, 4, 16, 17
VARIANTS_A_BLOCK = 1 << 16
MULTI_ALLELIC, DOSAGES = 0x08, 0x60  # flags in a record's type


@dataclass(frozen=True)
class PgenHeader:
    people: int
    variants: int
    dosages: bool
    multi_allelic: np.ndarray  # the sites at which someone has a second ALT allele


def read_pgen_header(path: Path, name: str) -> PgenHeader:
    size = path.stat().st_size
    with path.open("rb") as pgen:
        magic, mode, variants, people, form = START.unpack(pgen.read(START.size).ljust(START.size))
        if magic != MAGIC or not (
            FIXED_CALLS <= mode <= FIXED_PHASED_DOSAGES or STANDARD <= mode <= EXTENDED
        ):
            raise InputError(
                f"{name} does not start like a self-contained .pgen. "
                "Write it again with `plink2 --make-pgen`."
            )
        types, needed = np.zeros(0, np.uint8), -(-people // 4) * variants
        if mode >= STANDARD:
            # Header formats from 8 on are compact ones, for plain hard calls alone.
            types, needed = _scan_index(pgen, variants, form) if form & 15 < 8 else (types, 0)
    if size < needed:
        raise InputError(f"{name} is truncated: it ends after {size:,} bytes. Copy it again.")
    dosages = mode in (FIXED_DOSAGES, FIXED_PHASED_DOSAGES) or bool((types & DOSAGES).any())
    return PgenHeader(people, variants, dosages, np.flatnonzero(types & MULTI_ALLELIC))


def _scan_index(pgen: BinaryIO, variants: int, form: int) -> tuple[np.ndarray, int]:
    """Each record's type, and where the last one ends."""
    whole_types, length_bytes = form & 4, (form & 3) + 1
    allele_count_bytes, reference_flags = form >> 4 & 3, form >> 6 == 3
    blocks = chunks(variants, VARIANTS_A_BLOCK)
    starts = pgen.read(8 * len(blocks))
    types, lengths = [np.zeros(0, np.uint8)], b""
    for block in blocks:
        count = block.stop - block.start
        own = np.frombuffer(pgen.read(count if whole_types else -(-count // 2)), np.uint8)
        types.append(own if whole_types else np.column_stack([own & 15, own >> 4]).ravel()[:count])
        lengths = pgen.read(count * length_bytes)
        if len(lengths) < count * length_bytes:
            return types[0], pgen.tell() + 1
        pgen.read(count * allele_count_bytes + reference_flags * -(-count // 8))
    by_byte = np.frombuffer(lengths, np.uint8).reshape(-1, length_bytes).sum(axis=0)
    last_block = sum(int(total) << 8 * place for place, total in enumerate(by_byte))
    return np.concatenate(types), int.from_bytes(starts[-8:], "little") + last_block
