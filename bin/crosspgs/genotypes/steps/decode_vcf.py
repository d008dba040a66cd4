"""Decodes a VCF or BCF once, through htslib, into a .pgen and its lists."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from cyvcf2 import VCF
from cyvcf2.cyvcf2 import set_htslib_log_level
from isal import igzip
from pgenlib import PgenWriter

from crosspgs.errors import InputError
from crosspgs.genotypes.formats import CONSUMER, FEW_PEOPLE
from crosspgs.genotypes.formats.filesets import SAVED_SITES, save_people
from crosspgs.genotypes.formats.plink import MAX_POSITION, People
from crosspgs.genotypes.formats.vcf_records import (
    DEPTH_FIELDS,
    DOSAGE_FIELDS,
    OTHER_ALLELES,
    DecodedRecord,
    decode_record,
)
from crosspgs.graph import Step, each
from crosspgs.notes import Count
from crosspgs.tables.text import open_text

SITES = pa.schema(
    {"chrom": "string", "pos": "int64", "id": "string", "a1": "string", "a2": "string"}
    | {"stated_info": "float64", "filtered": "bool", "record": "int64", "row": "int64"}
    | {"allele": "uint16", "alleles": "uint16"}
)
SITES_AT_ONCE = 20_000
HEAD_RECORDS = 1000  # enough to show what kind of file it is
R2_KEYS = ("R2", "DR2", "INFO")  # of Minimac; Beagle; IMPUTE, PBWT and GLIMPSE
# Minimac3 marks typed sites in FILTER, and DeepVariant the sites that it calls 0/0.
PASSING = {"PASS", "GENOTYPED", "GENOTYPED_ONLY", "RefCall"}
FROM_VERSION_4_4 = re.compile(r"##fileformat=VCFv(?!4\.[0-3]\b)")
# The empty block with which bgzip ends a file.
BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
ERRORS_ONLY = 1  # a level of htslib's log


@dataclass(frozen=True)
class DecodeSettings:
    """The parameters that `decode_vcf` depends on."""

    absent: str | None
    reference: str | None  # only whether there is one matters here
    reads_genomes: bool


@Step(
    "DECODE_VCF",
    "Turns a cohort's VCF or BCF into a .pgen and its lists, or marks the file as a genome.",
    workflow="PREPARE_INPUTS",
    jobs=lambda plan: each(file=plan.files_of_kind("vcf")),
    makes={
        "genotypes": "*.pgen",
        "variant_lists": "*.variants.parquet",
        "people_lists": "*.people.parquet",
        "genome_marks": "is_genome",
    },
    labels=["vcf_decoding"],
)
def decode_vcf(settings: DecodeSettings, vcf: Path, out: Path) -> None:
    """A cohort is decoded whole, so that -resume finds it again for any score.

    A genome is left to READ_GENOME, which reads only what the scores need.
    """
    if vcf.name.endswith(CONSUMER):
        kind = "no .bed, .pgen, .bgen or VCF. A consumer test's raw data"
    else:
        set_htslib_log_level(ERRORS_ONLY)
        _require_end(vcf)
        reader = open_vcf(vcf)
        people = len(reader.samples)
        if not people:
            raise InputError(f"{vcf.name}: it lists sites, but has the genotypes of nobody.")
        kind = "a gVCF, which" if any(map(is_block, head_of(vcf))) else ""
        has_reads = any(f"##FORMAT=<ID={key}," in reader.raw_header for key in DEPTH_FIELDS)
        is_family = has_reads and people < FEW_PEOPLE
        is_genome = people == 1 or is_family or settings.absent or settings.reference
        if not (kind or (is_genome and settings.reads_genomes)):
            write_pgen(vcf, out, settings.absent)
            return
    if not settings.reads_genomes:
        raise InputError(
            f"--genotypes: {vcf.name} is {kind} can be scored with --model or --weights, "
            "but only without phenotypes, and not beside .bed, .pgen or .bgen files. To test the "
            "scores, give that run's scores.tsv to --scores. To train, call everybody jointly, as "
            "GLnexus or GATK's GenotypeGVCFs does."
        )
    (out / "is_genome").touch()


def write_pgen(vcf: Path, out: Path, absent: str | None = None) -> None:
    """Write a .pgen, and its lists of variants and people. Each ALT allele becomes a variant."""
    set_htslib_log_level(ERRORS_ONLY)
    _require_end(vcf)
    with TemporaryDirectory(dir=out) as scratch:
        readable = _readable(vcf, Path(scratch))
        # pgenlib needs the number of variants, so the sites come first.
        variants = _list_sites(readable, out / (vcf.name + SAVED_SITES))
        _write_genotypes(readable, variants, absent, out)


def head_of(vcf: Path) -> list[Any]:
    """The file's first records, without their calls."""
    return list(islice(_records(open_vcf(vcf, samples=[], lazy=True), vcf.name), HEAD_RECORDS))


def is_block(record: Any) -> bool:
    """Whether the record is a gVCF's way to say that there is no variant.

    The header does not tell, since a joint call keeps that of the gVCFs from which it was made.
    """
    if record.ALT:
        return all(alt in OTHER_ALLELES for alt in record.ALT)
    return record.INFO.get("END") is not None and record.end - record.start > len(record.REF)


def decoded_records(
    vcf: Path, name: str, absent: str | None = None
) -> Iterator[tuple[Any, DecodedRecord]]:
    """Yield each record with its genotypes. Messages call the file `name`."""
    for record in _records(open_vcf(vcf), name):
        try:
            yield record, decode_record(record, gaps_are_reference=absent == "reference")
        except ValueError as error:
            raise InputError(f"{name}, at {record.CHROM}:{record.POS}: {error}") from None


def _write_genotypes(vcf: Path, variants: int, absent: str | None, out: Path) -> None:
    reader = open_vcf(vcf)
    names = pd.Series(reader.samples, dtype="str")
    if names.empty:
        raise InputError(f"{vcf.name}: it lists sites, but has the genotypes of nobody.")
    imputed = any(f"##FORMAT=<ID={field}," in reader.raw_header for field in DOSAGE_FIELDS)
    male = np.zeros(len(names), bool)
    neglected: Counter[tuple[str, str]] = Counter()

    # Closing a writer that is not full would hide the error that stopped it.
    pgen = PgenWriter(bytes(out / f"{vcf.name}.pgen"), len(names), variants, dosage_present=imputed)
    for _, decoded in decoded_records(vcf, vcf.name, absent):
        for copies in decoded.copies:
            if copies.dtype == np.int8:
                pgen.append_biallelic(copies)
            else:
                pgen.append_dosages(copies)
        if decoded.one_x is not None:
            male |= decoded.one_x
        neglected.update(decoded.neglected)
    pgen.close()

    # A VCF states no sex, but where it has haploid calls on X it shows it.
    sex_of_others = 2 if male.any() else 0
    people = People.named(names, vcf.name, np.where(male, 1, sex_of_others))
    counts = [Count(vcf.name, unit, what, count) for (unit, what), count in neglected.items()]
    save_people(out, people, counts)


def _readable(vcf: Path, scratch: Path) -> Path:
    """The file itself or, from VCF 4.4 on, a copy in which calls such as |0|1 are 0|1.

    htslib reads those only from version 1.22, which cyvcf2 does not have. Phase is never used.
    """
    reader = open_vcf(vcf, samples=[], lazy=True)
    if vcf.suffix == ".bcf" or not FROM_VERSION_4_4.match(reader.raw_header):
        return vcf
    with (
        open_text(vcf) as original,
        igzip.open(scratch / vcf.name, "wt", compresslevel=1, encoding="utf-8") as copy,
    ):
        for line in original:
            # In the header, a person's name may well start with a slash.
            is_header = line.startswith("#")
            copy.write(line if is_header else without_leading_phases(line))
    return scratch / vcf.name


def without_leading_phases(records: str) -> str:
    """Lines of a VCF with their calls as htslib could read them before version 1.22."""
    return records.replace("\t|", "\t").replace("\t/", "\t")


def _require_end(path: Path) -> None:
    """htslib only warns of a cut between two blocks, and takes a cut last cell for a whole one."""
    with path.open("rb") as file:
        start = file.read(len(BGZF_END))
        file.seek(max(0, path.stat().st_size - len(BGZF_END)))
        end = file.read()
    in_blocks = start[:4] == BGZF_END[:4] and start[12:14] == b"BC"
    plain = start[:2] == b"##"
    if (in_blocks and end != BGZF_END) or (plain and not end.endswith(b"\n")):
        mark = "bgzip's closing block" if in_blocks else "a line break"
        raise InputError(f"{path.name} is truncated: it does not end with {mark}. Copy it again.")


def open_vcf(path: Path, **options: Any) -> VCF:
    """Open the file with cyvcf2, or say that it is none of its formats."""
    try:
        return VCF(str(path.absolute()), **options)
    except Exception:  # cyvcf2 raises nothing narrower
        raise InputError(
            f"{path.name} does not start like a VCF or BCF: a line ##fileformat, and later a line "
            "#CHROM with tabs between its columns and no person twice. It may be truncated."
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
    """Save the variants as `read_sites` gives them, and return their number."""
    reader = open_vcf(path, samples=[], lazy=True)
    count = 0
    key = next((key for key in R2_KEYS if f"##INFO=<ID={key}," in reader.raw_header), None)
    records = enumerate(_records(reader, path.name))
    rows = ((*site, number) for number, record in records for site in _sites(record, key))
    with pyarrow.parquet.ParquetWriter(saved, SITES) as writer:
        while batch := list(islice(rows, SITES_AT_ONCE)):
            size = len(batch)
            columns: list[Any] = list(zip(*batch, strict=True))
            if max(columns[SITES.get_field_index("pos")]) > MAX_POSITION:
                raise InputError(f"{path.name}: a position is over {MAX_POSITION:,}, the limit.")
            # In the .pgen, each ALT allele is allele 1 of the 2 in a row of its own.
            columns += [np.arange(count, count + size), [1] * size, [2] * size]
            writer.write_table(pa.table(columns, schema=SITES))
            count += size
    if not count:
        raise InputError(f"{path.name}: it holds no variants.")
    return count


def _sites(record: Any, key: str | None) -> Iterator[tuple[object, ...]]:
    """Yield the first seven columns of SITES for each ALT allele. `key` names the r2 in INFO."""
    alts = record.ALT or ["."]
    stated = record.INFO.get(key) if key else None
    by_allele = stated if isinstance(stated, tuple) and len(stated) == len(alts) else None
    filtered = not PASSING.issuperset(record.FILTERS)
    for alt, r2 in zip(alts, by_allele or [stated] * len(alts), strict=True):
        # Rounding undoes float32, so that a variant exactly on --min_info passes.
        r2 = round(r2, 6) if isinstance(r2, float | int) else None
        yield record.CHROM, record.POS, record.ID or ".", alt, record.REF, r2, filtered
