"""Writes scores.tsv from the workflows' scores, which all list the cohort's people in order."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crosspgs.errors import InputError
from crosspgs.methods.choices import overfit_mark
from crosspgs.tables.write import write_tsv
from crosspgs.task import Settings


def write_scores(settings: Settings, parts: list[Path], out: Path = Path()) -> None:
    """A part without IDs holds no scores, but says who `passed` quality control."""
    read = sorted(map(pq.read_table, parts), key=lambda part: "fold" not in part.column_names)
    tables = [part for part in read if "IID" in part.column_names]
    joined = tables[0]
    for table in tables[1:]:
        for name in table.column_names[2:]:
            if name in joined.column_names:
                raise InputError(
                    f'The --weights file "{name}" would take the place of the column "{name}" of '
                    "scores.tsv. Rename the file."
                )
            joined = joined.append_column(name, table[name])
    if "fold" in joined.column_names:
        for name, text in overfit_mark(settings).items():
            joined = joined.append_column(name, pa.repeat(text, len(joined)))
    for part in read:
        if "IID" not in part.column_names and not pc.all(part["passed"]).as_py():
            joined = joined.filter(part["passed"])
    write_tsv(joined, out / "scores.tsv")
