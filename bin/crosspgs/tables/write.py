"""Writes the tables that a run publishes."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv


def write_tsv(table: pd.DataFrame | pa.Table, path: Path) -> None:
    """Write tab-separated text with NA for what is missing.

    Numbers get the fewest digits that read back exactly, so float32 columns stay short.
    """
    if isinstance(table, pd.DataFrame):
        table = pa.Table.from_pandas(table, preserve_index=False)

    def write(quoting: str) -> None:
        style = {"quoting_style": quoting, "quoting_header": quoting}
        csv.write_csv(table, path, csv.WriteOptions(delimiter="\t", null_string="NA", **style))

    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        write("none")  # PLINK would take quotes for part of an ID
    except pa.ArrowInvalid:  # a cell holds a quote, a tab or a line break
        write("needed")
