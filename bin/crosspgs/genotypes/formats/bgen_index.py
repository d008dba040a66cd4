"""Lists a .bgen's variants and people, without decoding a genotype."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from bgen.reader import BgenReader, BgenVar

from crosspgs.errors import InputError
from crosspgs.genotypes.formats.plink import MAX_POSITION, People
from crosspgs.tables.header import find_header
from crosspgs.tables.ids import Ids, index_in
from crosspgs.tables.table import read_table

SITE_COLUMNS = ["chrom", "pos", "id", "a1", "a2", "row", "allele", "alleles"]
# As in imputed_chr7.bgen, or UK Biobank's ukb22828_c7_b0_v3.bgen; but not in chr1-22.bgen.
CHROMOSOME_IN_BGEN_NAME = r"(?i)(?:chr(?:om)?_?|_c)(\d{1,2}|XY|X)(?![a-z\d]|-\d)"
BGEN_SITES_AT_ONCE = 100_000  # as Python objects, they take far more memory than in a table


@contextmanager
def refusing_damage(name: str) -> Iterator[None]:
    """Turn what the bgen library raises for a damaged file into an `InputError`."""
    try:
        yield
    except (ValueError, IndexError, RuntimeError, OverflowError, MemoryError) as error:
        raise InputError(
            f"{name} cannot be read as a .bgen ({error}). If it is truncated or damaged, "
            "copy it again."
        ) from None


def open_bgen(path: Path, name: str) -> BgenReader:
    """Open a .bgen, which the user calls `name`, without reading its variants."""
    with refusing_damage(name):
        with path.open("rb") as bgen:
            first_variant = int.from_bytes(bgen.read(4), "little")
            header_bytes = int.from_bytes(bgen.read(4), "little")
        # The library trusts these two numbers, and would allocate up to 4 GB for them.
        if not header_bytes <= first_variant <= path.stat().st_size:
            raise ValueError("its header does not fit in it")
        return BgenReader(path, delay_parsing=True)


def list_sites(reader: BgenReader, name: str, size: int) -> pd.DataFrame:
    """Every allele but the first of each site, as `read_sites` gives them.

    `size` is the file's, in bytes, where its last variant must end.
    """
    parts = []
    end = 0
    with refusing_damage(name):
        sites = islice(reader, reader.header.nvariants)
        while batch := list(islice(sites, BGEN_SITES_AT_ONCE)):
            variants = [variant for site in batch for variant in _variants(site)]
            parts.append(pd.DataFrame(variants, columns=SITE_COLUMNS))
            end = batch[-1].next_variant_offset
    if not parts:
        raise InputError(f"{name}: it holds no variants.")
    if size != end:
        raise InputError(
            f"{name}: it has {size:,} bytes, but its {reader.header.nvariants:,} variants take "
            f"{end:,}. It is truncated or damaged; copy it again."
        )
    table = pd.concat(parts, ignore_index=True)
    if (table.chrom == "0").all():
        return table.assign(chrom=_named_chromosome(name, table))
    return table


def _named_chromosome(name: str, sites: pd.DataFrame) -> str:
    """Files converted from IMPUTE's .gen have none, and are of one chromosome each."""
    named = set(re.findall(CHROMOSOME_IN_BGEN_NAME, name))
    if len(named) != 1 or not sites.pos.is_monotonic_increasing:
        raise InputError(
            f"{name}: its variants have no chromosome. Give a file for each chromosome, sorted by "
            "position and named like imputed_chr7.bgen; a link of that name will do."
        )
    return named.pop()


def _variants(site: BgenVar) -> list[tuple[object, ...]]:
    alleles = site.alleles
    if not alleles:
        raise ValueError(f"the variant at byte {site.fileoffset:,} has no alleles")
    if site.pos < 0:  # the library's integer is signed
        raise ValueError(f"the position of {site.rsid} is over {MAX_POSITION:,}")
    chrom = "0" if site.chrom in ("", "NA") else site.chrom
    name = site.rsid if site.rsid not in ("", ".") else site.varid or "."
    return [
        (chrom, site.pos, name, alleles[allele], alleles[0], site.fileoffset, allele, len(alleles))
        for allele in range(1, len(alleles))
    ]


def list_people(reader: BgenReader, name: str, sample: Path | None) -> People:
    """From the .sample if there is one, and otherwise from the file itself."""
    embedded = _embedded_ids(reader, name)
    if sample is None:
        if embedded is None:
            raise InputError(
                f"{name} holds no IDs of people. Put {Path(name).stem}.sample beside it, or name "
                "its .sample with --sample."
            )
        return People.named(embedded, name, np.zeros(len(embedded), np.int64))
    people = _read_sample(sample)
    if len(people.sex) != reader.header.nsamples:
        raise InputError(
            f"{name}: it has {reader.header.nsamples:,} people, but {sample.name} lists "
            f"{len(people.sex):,}. Put the .sample that came with it beside it, as "
            f"{Path(name).stem}.sample."
        )
    if embedded is not None:
        _refuse_other_order(embedded, people.ids, name)
    return people


def _embedded_ids(reader: BgenReader, name: str) -> pd.Series | None:
    """None if the file has no IDs, or only placeholders."""
    if not reader.header.has_sample_ids:
        return None
    with refusing_damage(name):
        ids = pd.Series(reader.samples, dtype="str")
    return None if ids.str.match(r"\(?anonymous_sample").all() else ids


def _read_sample(path: Path) -> People:
    """Everyone in a .sample. Its second line usually gives the columns' types, and no person."""
    header = find_header(path)
    table = read_table(header, filter(None, map(header.find, ["sex", "father", "mother"])))
    ids = Ids.of(table)
    has_types = ids.short.iloc[0] in ("0", "D") and (ids.fid is None or ids.fid.iloc[0] == "0")
    return People.of(table.take(np.arange(int(has_types), len(table))))


def _refuse_other_order(embedded: pd.Series, listed: Ids, name: str) -> None:
    """A .sample may rename the people, but where it uses their names it must keep their order."""
    assert listed.fid is not None
    for names in (listed.short, listed.fid + "_" + listed.short):
        shared = index_in(embedded, names) >= 0
        moved = np.flatnonzero(shared & (embedded != names).to_numpy())
        if shared.mean() > 0.5 and len(moved):
            raise InputError(
                f'{name}: its person {moved[0] + 1:,} is "{embedded.iloc[moved[0]]}", where '
                f'{listed.name} has "{names.iloc[moved[0]]}". A .sample must keep the order of '
                "its .bgen: use the one that came with it."
            )
