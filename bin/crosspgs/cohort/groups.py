"""The ancestry groups by which metrics are split."""

from pathlib import Path

import pandas as pd

from crosspgs.errors import InputError
from crosspgs.tables.header import find_header
from crosspgs.tables.ids import Ids, locate
from crosspgs.tables.table import read_table

MAX_GROUPS = 50


def read_groups(column: str, tables: list[Path], people: Ids) -> pd.Series | None:
    """Each person's group, NaN if unknown, from the first of `tables` that has the column."""
    for path in tables:
        header = find_header(path, [column])
        if not header.find(column):
            continue
        table = read_table(header, [column])
        labels = table.labels(column)
        person = locate(Ids.of(table), people)
        groups = labels[person >= 0].groupby(person[person >= 0]).first()
        if groups.nunique() > MAX_GROUPS:
            raise InputError(
                f"{header.name}, column {column}: --ancestry names groups, but it has "
                f"{groups.nunique():,} different values; the limit is {MAX_GROUPS}."
            )
        return groups.reindex(range(len(people.own))).astype("str")
    return None
