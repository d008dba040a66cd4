"""Decodes a VCF or BCF once, through htslib, into a .pgen and its lists."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from cyvcf2 import VCF
from cyvcf2.cyvcf2 import set_htslib_log_level
from pgenlib import PgenWriter

from crosspgs.errors import InputError
from crosspgs.genotypes.formats.filesets import SAVED_SITES, save_people
from crosspgs.genotypes.formats.plink import MAX_POSITION, People
from crosspgs.genotypes.formats.vcf_records import DOSAGE_FIELDS, Calls, copies

SITES = pa.schema(
    {"chrom": "string", "pos": "int64", "id": "string", "a1": "string", "a2": "string"}
    | {"stated_info": "float64", "filtered": "bool", "row": "int64"}
    | {"allele": "uint16", "alleles": "uint16"}
)
SITES_AT_ONCE = 20_000
R2_KEYS = ("R2", "DR2", "INFO")  # of Minimac; Beagle; IMPUTE, PBWT and GLIMPSE
PASSING = {"PASS", "GENOTYPED", "GENOTYPED_ONLY"}  # Minimac3 marks typed sites in FILTER
X = re.compile(r"(?i)(chr)?(X|23)")
BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
ERRORS_ONLY = 1


def decode_vcf(vcf: Path, out: Path) -> None:
    """Each ALT allele becomes a variant. pgenlib needs their number, so the sites come first."""
    set_htslib_log_level(ERRORS_ONLY)
    _require_end(vcf)
    variants = _list_sites(vcf, out / (vcf.name + SAVED_SITES))
    reader = _open(vcf)
    names = pd.Series(reader.samples, dtype="str")
    if names.empty:
        raise InputError(f"{vcf.name}: it lists sites, but has the genotypes of nobody.")
    imputed = any(f"##FORMAT=<ID={field}," in reader.raw_header for field in DOSAGE_FIELDS)
    male = np.zeros(len(names), bool)

    # Closing a writer that is not full would hide the error that stopped it.
    pgen = PgenWriter(bytes(out / f"{vcf.name}.pgen"), len(names), variants, dosage_present=imputed)
    for record in _records(reader, vcf.name):
        try:
            on_x = bool(X.fullmatch(record.CHROM))
            calls = Calls(record) if "GT" in record.FORMAT else None
            for values in copies(record, calls, on_x):
                (pgen.append_biallelic if values.dtype == np.int8 else pgen.append_dosages)(values)
        except ValueError as error:
            raise InputError(f"{vcf.name}, at {record.CHROM}:{record.POS}: {error}") from None
        if on_x and calls:
            male |= calls.single & ~calls.missing
    pgen.close()
    # A VCF states no sex, but where it has haploid calls on X it shows it.
    save_people(out, People.named(names, vcf.name, np.where(male, 1, 2 * male.any())))


def _require_end(path: Path) -> None:
    """htslib only warns of a cut between two blocks, and takes a cut last cell for a whole one."""
    with path.open("rb") as file:
        start = file.read(len(BGZF_END))
        file.seek(max(0, path.stat().st_size - len(BGZF_END)))
        end = file.read()
    in_blocks, plain = start[:4] == BGZF_END[:4] and start[12:14] == b"BC", start[:2] == b"##"
    if (in_blocks and end != BGZF_END) or (plain and not end.endswith(b"\n")):
        mark = "bgzip's closing block" if in_blocks else "a line break"
        raise InputError(f"{path.name} is truncated: it does not end with {mark}. Copy it again.")


def _open(path: Path, **options: Any) -> VCF:
    try:
        return VCF(str(path.absolute()), **options)
    except Exception:  # cyvcf2 raises nothing narrower
        raise InputError(
            f"{path.name} does not start like a VCF or BCF: a line ##fileformat, and later a line "
            "#CHROM with tabs between its columns and no person twice."
        ) from None


def _records(reader: VCF, name: str) -> Iterator[Any]:
    count = 0
    try:
        for count, record in enumerate(reader, 1):  # noqa: B007
            yield record
    except Exception:
        raise InputError(
            f"{name}: its record {count + 1:,} cannot be read. It is truncated or damaged; copy it "
            "again. `bcftools view` names the fault."
        ) from None


def _list_sites(path: Path, saved: Path) -> int:
    """As `read_sites` gives them, with the imputation's r2 and whether FILTER failed them."""
    reader, count = _open(path, samples=[], lazy=True), 0
    key = next((key for key in R2_KEYS if f"##INFO=<ID={key}," in reader.raw_header), None)
    rows = (row for record in _records(reader, path.name) for row in _sites(record, key))
    with pyarrow.parquet.ParquetWriter(saved, SITES) as writer:
        while batch := list(islice(rows, SITES_AT_ONCE)):
            size, columns = len(batch), list(zip(*batch, strict=True))
            if max(columns[1]) > MAX_POSITION:
                raise InputError(f"{path.name}: a position is over {MAX_POSITION:,}, the limit.")
            numbers = [np.arange(count, count + size), [1] * size, [2] * size]
            writer.write_table(pa.table([*columns, *numbers], schema=SITES))
            count += size
    if not count:
        raise InputError(f"{path.name}: it holds no variants.")
    return count


def _sites(record: Any, key: str | None) -> Iterator[tuple[object, ...]]:
    alts, stated = record.ALT or ["."], record.INFO.get(key) if key else None
    by_allele = stated if isinstance(stated, tuple) and len(stated) == len(alts) else None
    filtered = not PASSING.issuperset(record.FILTERS)
    for alt, r2 in zip(alts, by_allele or [stated] * len(alts), strict=True):
        # Rounding undoes float32, so that a variant exactly on --min_info passes.
        r2 = round(r2, 6) if isinstance(r2, float | int) else None
        yield record.CHROM, record.POS, record.ID or ".", alt, record.REF, r2, filtered
