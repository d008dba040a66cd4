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
    """The columns that `matching` takes, then those of `read_statistics`."""

    kept: pd.DataFrame
    read: int  # all rows of the file
    set_aside: Counter[str]  # by reason, the rows that the file itself marks as not to be used
    log_odds: bool


def read_rows(
    found: Format, wanted: Callable[[pd.DataFrame], np.ndarray], human: bool = True
) -> Rows:
    """Read the rows for whose variant `wanted` is true."""
    tables = []
    places = []
    read = 0
    set_aside: Counter[str] = Counter()
    for batch in _batches(found):
        place = _variants(batch, found, human)
        keep = np.ones(len(batch), bool)
        for reason, fit in _fit_rows(batch, found):
            set_aside[reason] += int((keep & ~fit).sum())
            keep &= fit
        keep &= wanted(place)
        read += len(batch)
        tables.append(batch.take(keep))
        places.append(place[keep])

    table = _joined(tables)
    kept = pd.concat(places, ignore_index=True)
    columns = found.columns
    if found.packed:
        table = _unpacked(table, found)
        columns = columns | {field: field for field in found.packed}
    for column in (columns[field] for field in found.before_colon if field in columns):
        table.cells[column] = pc.replace_substring_regex(table.cells[column], ":.*", "")
    statistics, ratios = read_statistics(table, columns)
    statistics = statistics.fillna(found.stated)
    return Rows(kept.join(statistics), read, set_aside, found.log_odds or ratios)


def _fit_rows(batch: Table, layout: Format) -> Iterator[tuple[str, np.ndarray]]:
    """For each column that can disqualify a row, the reason and the mask of the rows that pass."""
    for role, pattern, reason in (
        ("test", layout.additive, "not the additive test"),
        ("filter", r"PASS|\.?", "its FILTER is not PASS"),
    ):
        if role in layout.columns:
            cells = batch.cells[layout.columns[role]]
            yield reason, pc.match_substring_regex(cells, f"^(?:{pattern})$").to_numpy()


def _batches(found: Format) -> Iterator[Table]:
    waiting: list[Table] = []
    for table in stream_table(found.header, found.columns.values()):
        if sum(map(len, waiting)) >= BATCH_ROWS:
            yield _joined(waiting)
            waiting = []
        waiting.append(table)
    yield _joined(waiting)


def _joined(tables: Sequence[Table]) -> Table:
    cells = {
        name: pa.chunked_array([c for table in tables for c in table.cells[name].chunks], "string")
        for name in tables[0].cells
    }
    return Table(tables[0].header, cells, np.concatenate([table.lines for table in tables]))


def _variants(table: Table, found: Format, human: bool) -> pd.DataFrame:
    """The columns that `matching` takes. Names such as 1:12345:A:G give what no column does."""
    columns = found.columns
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
        rows["id"] = _found_in(table, columns["info"], RSID_IN_INFO).fillna(rows.get("id", np.nan))

    for role in ("effect_allele", "other_allele"):
        if role in found.within:
            rows[role] = _found_in(table, columns[role], found.within[role])
        elif role in columns:
            rows[role] = read_alleles(table, columns[role])
    if "other_allele" not in rows and "ref" in columns and "alt" in columns:
        ref, alt = table.text(columns["ref"]), table.text(columns["alt"])
        rows["other_allele"] = ref.where(ref != rows["effect_allele"], alt)
    elif "other_allele" not in rows and locus:
        others = other_alleles_in_ids(table.text(locus), rows["effect_allele"])
        rows = rows.assign(other_allele=others) if others.notna().any() else rows
    return rows


def _found_in(table: Table, column: str, pattern: str) -> pd.Series:
    return pc.struct_field(pc.extract_regex(table.cells[column], pattern), 0).to_pandas()


def _unpacked(table: Table, found: Format) -> Table:
    """Give each field in a VCF's FORMAT a column. Rows differ in the keys that they have."""
    layout, layouts = pd.factorize(table.raw(found.columns["keys"]))
    values = pc.split_pattern(table.cells[found.columns["study"]], ":")
    lengths, flat = pc.list_value_length(values).to_numpy(), pc.list_flatten(values)
    starts, cells = lengths.cumsum() - lengths, {}
    for field, names in found.packed.items():
        split = (text.split(":") for text in layouts)
        places = [[keys.index(key) for key in names.split("/") if key in keys] for keys in split]
        place = np.array([own[0] if own else -1 for own in places], int)[layout]
        absent = (place < 0) | (place >= lengths)
        cells[field] = flat.take(pa.array(starts + place, mask=absent)).fill_null("")
    return Table(replace(table.header, titles=tuple(cells)), cells, table.lines)
