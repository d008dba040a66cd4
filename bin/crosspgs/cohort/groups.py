"""The ancestry groups by which metrics are split."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from crosspgs.errors import InputError
from crosspgs.tables.header import find_header, listing
from crosspgs.tables.ids import Ids, locate
from crosspgs.tables.missing_codes import without_listed
from crosspgs.tables.table import read_table

MAX_GROUPS = 50


def read_groups(
    column: str, tables: list[Path], people: Ids, missing_codes: Sequence[str] = ()
) -> pd.Series | None:
    """Return each person's group, NaN if unknown, or None if none of `tables` has the column.

    All rows of a person, in all the tables, must agree.
    """
    stated = []
    files = []
    for path in tables:
        header = find_header(path, [column])
        if not header.find(column):
            continue
        table = read_table(header, [column])
        person = locate(Ids.of(table), people)
        labels = without_listed(table, list(missing_codes)).labels(column)
        stated.append(labels.set_axis(person)[person >= 0].dropna())
        files.append(header.name)
    if not stated:
        return None

    place = f"{' and '.join(dict.fromkeys(files))}, column {column}"
    labels = pd.concat(stated)
    # Each table has one spelling of a label, and the first table's is used.
    labels = labels.groupby(labels.str.lower().to_numpy()).transform("first")
    groups = labels.groupby(level=0).first()
    disagrees = labels.to_numpy() != groups[labels.index].to_numpy()
    if disagrees.any():
        in_doubt = labels.index[disagrees].unique()
        raise InputError(
            f"{place}: {len(in_doubt):,} people are in two groups of --ancestry, such as "
            f'"{people.full.iloc[in_doubt[0]]}" ({listing(labels[in_doubt[0]].unique())}). '
            "Give each person one group, or rename the column that is not meant."
        )
    if groups.nunique() > MAX_GROUPS:
        raise InputError(
            f"{place}: --ancestry names groups, but it has {groups.nunique():,} different values; "
            f"the limit is {MAX_GROUPS}."
        )
    return groups.reindex(range(len(people))).astype("str")
