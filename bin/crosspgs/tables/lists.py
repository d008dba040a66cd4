"""Lists of people and of variants, and the fold file."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.tables.header import EmptyTable, find_header
from crosspgs.tables.ids import Ids, index_in, locate, rows_of
from crosspgs.tables.table import read_table
from crosspgs.tables.text import open_text

MAX_FOLDS = 100


def listed_people(path: Path, people: Ids, notes: Notes, required: bool = True) -> np.ndarray:
    """Mask the people whom a list names. Without a header, its columns are IID or FID IID.

    Unless `required`, the list may name none of them, as an old list of withdrawals does.
    """
    listed = np.zeros(len(people), bool)
    try:
        ids = _read_people(path)
    except EmptyTable:
        if required:
            raise
        notes.warn(f"{path.name}: the list is empty.")
        return listed
    person = locate(ids, people, notes, required)
    if person.max() < 0:
        id_parts = ids.full.str.split(r"[\s_:]", regex=True).explode().astype("str")
        if not ids.short.isin(people.short).any() and id_parts.isin(people.short).any():
            # These are the cohort's people in another form, such as FID_IID, so this refuses.
            locate(ids, people, required=True)
        notes.warn(
            f'{path.name}: none of its IDs, such as "{ids.full.iloc[0]}", is in {people.name}.'
        )
    notes.count(path.name, "rows", f"ignored: not in {people.name}", (person < 0).sum())
    listed[person[person >= 0]] = True
    return listed


def _read_people(path: Path) -> Ids:
    header = find_header(path, optional=True)
    if header.columns[0] != "1":
        return Ids.of(read_table(header, []))
    table = read_table(header, header.columns[:2])
    fid = table.raw(table.columns[0]) if len(table.columns) > 1 else None
    return Ids(path.name, fid, iid=table.raw(table.columns[-1]))


def read_variant_list(path: Path) -> pd.Series:
    """Return the variant IDs in a file. Every word is one, which is how PLINK reads a list."""
    with open_text(path) as stream:
        text = stream.read().replace('"', " ")
    words = text.split()
    if "," in text or ";" in text:  # either separators or part of an ID
        words += re.sub("[,;]", " ", text).split()
    return pd.Series(words, dtype="str")


def listed_variants(path: Path, ids: pd.Series, notes: Notes, required: bool) -> np.ndarray:
    """Mask the variant `ids` that a list names.

    A list that names none is refused if it is `required`, or if its IDs are of another form.
    """
    words = read_variant_list(path)
    listed = index_in(ids, words) >= 0
    if not listed.any():
        message = (
            f"{path.name}: it names no variant of the genotypes (it has "
            f'"{words.iloc[-1][:60] if len(words) else ""}"; the genotypes have "{ids.iloc[0]}").'
        )
        if required or (len(words) and not _forms(words).isin(_forms(ids)).any()):
            raise InputError(f"{message} Use the IDs of the genotypes.")
        notes.warn(message)
    return listed


def excluded_examples(path: Path, ids: pd.Series) -> list[str]:
    """A few of the `ids`, of which `listed_variants` would say the same as of them all.

    With these, one list can be checked against many files that are never in memory together.
    """
    listed = ids[index_in(ids, read_variant_list(path)) >= 0]
    return list(listed[:1] if len(listed) else ids[~_forms(ids).duplicated()])


def _forms(ids: pd.Series) -> pd.Series:
    """What is left of rs123 or chr1:123:A:G without its numbers and alleles."""
    return ids.str.replace(r"[\dACGTXY]+", "", regex=True)


def read_folds(path: Path, people: Ids, notes: Notes) -> pd.DataFrame:
    """Each person's `fold` and `half`, counted from 1; 0 for those whom the file lacks."""
    table = read_table(path, ["fold", "half"], expected=["fold", "half"])
    rows = rows_of(people, Ids.of(table), notes)
    folds = {}
    for column, most in (("fold", MAX_FOLDS), ("half", 2)):
        values = table.numbers(column)
        bad = ~np.isin(values, np.arange(1, most + 1))
        table.refuse(column, bad, f"is not a whole number from 1 to {most}.")
        folds[column] = np.where(rows >= 0, values[rows], 0).astype(np.int64)
    return pd.DataFrame(folds)
