"""Writes the tables that a run publishes."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
from isal import igzip
from pyarrow import csv

from crosspgs.tables.formulas import defused, restored

TEXT_COLUMNS = ["FID", "IID", "FID1", "IID1", "FID2", "IID2", "trait", "score", "group"]
TEXT_COLUMNS += ["endpoint", "code"]


def write_tsv(table: pd.DataFrame | pa.Table, path: Path) -> None:
    """Write tab-separated text with NA for what is missing, and no cell that is a formula.

    Numbers get the fewest digits that read back exactly, so float32 columns stay short.
    """
    if isinstance(table, pd.DataFrame):
        table = pa.Table.from_pandas(table, preserve_index=False)
    names, quote_names = _safe(pa.chunked_array([table.column_names], pa.string()))
    safe = [_safe(column) for column in table.columns]
    options = csv.WriteOptions(
        delimiter="\t",
        null_string="NA",
        quoting_header="needed" if quote_names else "none",
        quoting_style="needed" if any(quote for _, quote in safe) else "none",
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    csv.write_csv(pa.table([cells for cells, _ in safe], names.to_pylist()), path, options)


def write_gzipped(table: pd.DataFrame, path: Path, comments: Sequence[str] = ()) -> None:
    """As `write_tsv`, under any lines of `comments`. The same table gives the same bytes."""
    plain = path.with_suffix("")
    write_tsv(table, plain)
    with plain.open("rb") as rows, igzip.IGzipFile(path, "wb", compresslevel=1, mtime=0) as packed:
        packed.write("".join(f"{line}\n" for line in comments).encode())
        shutil.copyfileobj(rows, packed)
    plain.unlink()


def read_tsv(path: Path) -> pd.DataFrame:
    """Read a table that `write_tsv` wrote. A p-value may underflow to 0.

    NA is a missing value, except among IDs and names, which always stay text.
    """
    options = csv.ConvertOptions(
        column_types=dict.fromkeys(TEXT_COLUMNS, pa.string()),
        null_values=["NA"],
        strings_can_be_null=True,
    )
    table = csv.read_csv(
        path,
        parse_options=csv.ParseOptions(delimiter="\t", newlines_in_values=True),
        convert_options=options,
    )
    columns = []
    for name, cells in zip(table.column_names, table.columns, strict=True):
        if name in TEXT_COLUMNS:
            cells = cells.fill_null("NA")
        columns.append(restored(cells) if pa.types.is_string(cells.type) else cells)
    names = restored(pa.chunked_array([table.column_names])).to_pylist()
    return pa.table(columns, names).to_pandas()


def _safe(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, bool]:
    """The column without formulas, and whether it needs quotes, which PLINK would keep in IDs."""
    if pa.types.is_primitive(column.type):
        return column, False
    cells = column if pa.types.is_large_string(column.type) else column.cast(pa.string())
    # Arrow's third buffer holds the bytes of all cells, which are quick to search at once.
    text = b"".join(chunk.buffers()[2] or b"" for chunk in cells.chunks)
    needs_quotes = any(special in text for special in b'"\t\r\n')
    if needs_quotes or any(sign in text for sign in b"=+-@"):
        cells = defused(cells)
    return cells, needs_quotes
