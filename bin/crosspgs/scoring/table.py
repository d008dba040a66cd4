"""Writes scores.tsv from tables of scores that all list the cohort's people in order."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from crosspgs.errors import InputError
from crosspgs.tables.write import write_tsv


def write_scores(
    parts: Sequence[Path], passed: np.ndarray, marks: Mapping[str, str], path: Path
) -> None:
    """Join the Parquet tables in `parts`, and write the people whom the mask `passed` marks.

    Each table starts with the two ID columns. `marks` are further columns, each with one value.
    """
    joined, *others = map(pq.read_table, parts)
    for table in others:
        for name in table.column_names[2:]:
            if name in joined.column_names:
                raise InputError(
                    f'The --weights file "{name}" would take the place of the column "{name}" of '
                    "scores.tsv. Rename the file."
                )
            joined = joined.append_column(name, table[name])
    for name, text in marks.items():
        joined = joined.append_column(name, pa.repeat(text, len(joined)))
    write_tsv(joined if passed.all() else joined.filter(passed), path)
