"""Streams a GWAS file, keeping only the rows that could be the cohort's variants."""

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
from crosspgs.tables.table import Table, stream_table

# Looking IDs up has a fixed cost per call, which a long batch spreads.
BATCH_ROWS = 2_000_000
LOCUS = r"^(?:chr)?(?P<chrom>\d{1,2}|[XY])[:_](?P<pos>\d{1,12})(?:$|[:_])"


@dataclass(frozen=True)
class Rows:
    """The columns that `matching` takes, then those of `read_statistics`."""

    kept: pd.DataFrame
    read: int  # all rows of the file
    other_tests: int  # rows for covariates, or for another model than the additive one
    log_odds: bool


def read_rows(
    found: Format, wanted: Callable[[pd.DataFrame], np.ndarray], human: bool = True
) -> Rows:
    """Read the rows for whose `chrom pos id` `wanted` is true."""
    columns, tables, places, read, other_tests = found.columns, [], [], 0, 0
    for batch in _batches(found):
        place = _places(batch, columns, human)
        keep = wanted(place)
        if "test" in columns:
            additive = pc.equal(pc.ascii_upper(batch.cells[columns["test"]]), "ADD").to_numpy()
            other_tests += int((~additive).sum())
            keep = keep & additive
        read += len(batch)
        tables.append(batch.take(keep))
        places.append(place[keep])

    table, kept = _joined(tables), pd.concat(places, ignore_index=True)
    kept["effect_allele"] = read_alleles(table, columns["effect_allele"])
    if "other_allele" in columns:
        kept["other_allele"] = read_alleles(table, columns["other_allele"])
    elif "ref" in columns:
        ref, alt = table.text(columns["ref"]), table.text(columns["alt"])
        kept["other_allele"] = ref.where(ref != kept["effect_allele"], alt)
    for field, pattern in found.within.items():
        kept[field] = kept[field].str.extract(pattern, expand=False)
    if found.packed:
        table, columns = _unpacked(table, found), columns | found.packed
    statistics, ratios = read_statistics(table, columns)
    statistics = statistics.fillna(found.stated)
    return Rows(kept.join(statistics), read, other_tests, found.log_odds or ratios)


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


def _places(table: Table, columns: dict[str, str], human: bool) -> pd.DataFrame:
    """`chrom pos id`. Without a column of positions, names such as 1:12345:A:G give them."""
    if "chromosome" in columns and "base_pair_location" in columns:
        chrom = table.text(columns["chromosome"])
        pos = table.numbers(columns["base_pair_location"], lenient=True)
    else:
        parts = pc.extract_regex(table.cells[columns.get("locus") or columns["rsid"]], LOCUS)
        chrom = pc.struct_field(parts, "chrom").to_pandas()
        pos = pc.struct_field(parts, "pos").cast(pa.float64()).to_numpy()
    places = pd.DataFrame({"chrom": normalise_chromosomes(chrom, human), "pos": pos})
    if "rsid" in columns:
        places["id"] = table.text(columns["rsid"])
    return places


def _unpacked(table: Table, found: Format) -> Table:
    """Give each key of a VCF's FORMAT a column. Rows differ in the keys that they have."""
    layout, layouts = pd.factorize(table.raw(found.columns["keys"]))
    values = pc.split_pattern(table.cells[found.columns["study"]], ":")
    lengths, flat = pc.list_value_length(values).to_numpy(), pc.list_flatten(values)
    starts, cells = lengths.cumsum() - lengths, {}
    for key in found.packed.values():
        split = (text.split(":") for text in layouts)
        place = np.array([keys.index(key) if key in keys else -1 for keys in split], int)[layout]
        absent = (place < 0) | (place >= lengths)
        cells[key] = flat.take(pa.array(starts + place, mask=absent)).fill_null("")
    return Table(replace(table.header, titles=tuple(cells)), cells, table.lines)
