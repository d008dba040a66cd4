"""Streams a GWAS file, keeping only the rows that could be the cohort's variants."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosspgs.external.formats import Format
from crosspgs.external.statistics import read_statistics
from crosspgs.genotypes.alleles import read_alleles
from crosspgs.genotypes.chromosomes import normalise_chromosomes
from crosspgs.genotypes.spellings import other_alleles_in_ids, places_in_ids
from crosspgs.tables.table import Table, stream_table

# Looking IDs up has a fixed cost per call, which a long batch spreads.
BATCH_ROWS = 2_000_000
RSID_IN_INFO = r"(?:^|;)RSID=(?P<rsid>rs\d+)"


@dataclass(frozen=True)
class Rows:
    """The rows kept from one GWAS file, and counts of the others."""

    kept: pd.DataFrame  # the columns that `matching` takes, then those of `read_statistics`
    read: int  # the number of rows in the file
    set_aside: Counter[str]  # by reason, the rows that the file itself marks as not to be used
    log_odds: bool  # the effects are known to be log odds ratios or log hazard ratios


def read_rows(
    file_format: Format, wanted: Callable[[pd.DataFrame], np.ndarray], human: bool = True
) -> Rows:
    """Read the rows of a GWAS file that describe wanted variants.

    `wanted` takes a batch of variants, with the columns that `matching` takes, and returns a mask.
    `human` says whether chromosomes have their human numbers, such as 23 for X.
    """
    tables = []
    places = []
    read = 0
    set_aside: Counter[str] = Counter()
    for batch in _batches(file_format):
        place = _variants(batch, file_format, human)
        keep = np.ones(len(batch), bool)
        for reason, fit in _fit_rows(batch, file_format):
            set_aside[reason] += int((keep & ~fit).sum())
            keep &= fit
        keep &= wanted(place)
        read += len(batch)
        tables.append(batch.take(keep))
        places.append(place[keep])

    table = _joined(tables)
    kept = pd.concat(places, ignore_index=True)
    columns = file_format.columns
    if file_format.packed:
        table = _unpacked(table, file_format)
        columns = columns | {field: field for field in file_format.packed}
    for field in file_format.before_colon:
        if field in columns:
            column = columns[field]
            table.cells[column] = pc.replace_substring_regex(table.cells[column], ":.*", "")
    statistics, ratios = read_statistics(table, columns)
    statistics = statistics.fillna(file_format.stated)
    return Rows(kept.join(statistics), read, set_aside, file_format.log_odds or ratios)


def _fit_rows(batch: Table, file_format: Format) -> Iterator[tuple[str, np.ndarray]]:
    """For each column that can disqualify a row, the reason and the mask of the rows that pass."""
    for role, pattern, reason in (
        ("test", file_format.additive, "not the additive test"),
        ("filter", r"PASS|\.?", "its FILTER is not PASS"),
    ):
        if role in file_format.columns:
            cells = batch.cells[file_format.columns[role]]
            yield reason, pc.match_substring_regex(cells, f"^(?:{pattern})$").to_numpy()


def _batches(file_format: Format) -> Iterator[Table]:
    waiting: list[Table] = []
    for table in stream_table(file_format.header, file_format.columns.values()):
        if sum(map(len, waiting)) >= BATCH_ROWS:
            yield _joined(waiting)
            waiting = []
        waiting.append(table)
    yield _joined(waiting)


def _joined(tables: Sequence[Table]) -> Table:
    cells = {}
    for name in tables[0].cells:
        chunks = [chunk for table in tables for chunk in table.cells[name].chunks]
        cells[name] = pa.chunked_array(chunks, "string")
    return Table(tables[0].header, cells, np.concatenate([table.lines for table in tables]))


def _variants(table: Table, file_format: Format, human: bool) -> pd.DataFrame:
    """The columns that `matching` takes. Names such as 1:12345:A:G give what no column does."""
    columns = file_format.columns
    locus = columns.get("locus") or columns.get("rsid")
    if "chromosome" in columns and "base_pair_location" in columns:
        chrom = normalise_chromosomes(table.text(columns["chromosome"]), human)
        pos = table.numbers(columns["base_pair_location"], lenient=True)
        rows = pd.DataFrame({"chrom": chrom, "pos": pos})
    else:
        rows = places_in_ids(table.text(str(locus)), human)
    if "rsid" in columns:
        rows["id"] = table.text(columns["rsid"])
    if "info" in columns:
        rows["id"] = _extract(table, columns["info"], RSID_IN_INFO).fillna(rows.get("id", np.nan))

    for role in ("effect_allele", "other_allele"):
        if role in file_format.within:
            rows[role] = _extract(table, columns[role], file_format.within[role])
        elif role in columns:
            rows[role] = read_alleles(table, columns[role])
    if "other_allele" not in rows and "ref" in columns and "alt" in columns:
        ref = table.text(columns["ref"])
        alt = table.text(columns["alt"])
        rows["other_allele"] = ref.where(ref != rows["effect_allele"], alt)
    elif "other_allele" not in rows and locus:
        others = other_alleles_in_ids(table.text(locus), rows["effect_allele"])
        rows = rows.assign(other_allele=others) if others.notna().any() else rows
    return rows


def _extract(table: Table, column: str, pattern: str) -> pd.Series:
    return pc.struct_field(pc.extract_regex(table.cells[column], pattern), 0).to_pandas()


def _place_of_key(names: list[str], keys: list[str]) -> int:
    """The index in `keys` of the first of `names` that is there, or -1."""
    return next((keys.index(name) for name in names if name in keys), -1)


def _unpacked(table: Table, file_format: Format) -> Table:
    """Give each field in a VCF's FORMAT a column. Rows differ in the keys that they have."""
    list_of_row, key_lists = pd.factorize(table.raw(file_format.columns["keys"]))
    values = pc.split_pattern(table.cells[file_format.columns["study"]], ":")
    all_values = pc.list_flatten(values)
    lengths = pc.list_value_length(values).to_numpy()
    row_starts = lengths.cumsum() - lengths
    cells = {}
    for field, names in file_format.packed.items():
        places = [_place_of_key(names.split("/"), keys.split(":")) for keys in key_lists]
        place = np.array(places, int)[list_of_row]
        absent = (place < 0) | (place >= lengths)
        cells[field] = all_values.take(pa.array(row_starts + place, mask=absent)).fill_null("")
    return Table(replace(table.header, titles=tuple(cells)), cells, table.lines)
