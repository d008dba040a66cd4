"""The files of a risk task, and the people in its tables whom the run may use."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.tables.header import find_header
from crosspgs.tables.ids import Ids
from crosspgs.tables.lists import listed_people
from crosspgs.tables.table import Table, read_table


@dataclass(frozen=True)
class Staged:
    followup: Path | None
    people: Path | None
    saved: list[Path]
    development: Path | None
    rates: Path | None
    mortality: Path | None
    model: Path | None
    risk_models: Path | None
    keep: Path | None
    remove: Path | None
    scores: Path | None
    summary: Path | None  # of --weights
    trained: Path | None  # the cohort whose phenotypes trained the scores
    roster: Path | None  # the genotyped people


def read_columns(path: Path, columns: list[str]) -> Table:
    """Only those of `columns` that it has: biobank extracts hold thousands of others."""
    header = find_header(path, columns)
    return read_table(header, filter(None, map(header.find, columns)))


def admit(
    table: Table, keep: Path | None, remove: Path | None, notes: Notes, own_cohort: bool = True
) -> tuple[Table, dict[str, int]]:
    """The rows that may be used, and how many went for each reason. No other cell of those is read.

    A list to keep is a list of the run's own cohort, so it spares a table of other people.
    """
    ids = Ids.of(table)
    rows = np.flatnonzero(~ids.withdrawn)
    present = ids.take(rows)
    present.refuse_repeats()
    unwanted = {}
    if keep and len(rows):
        listed = listed_people(keep, present, notes, required=own_cohort)
        if listed.any():
            unwanted["no entry in --keep"] = rows[~listed]
        else:
            notes.warn(f"--keep names nobody in {table.name}, so it was not applied to that table.")
    if remove and len(rows):
        unwanted["an entry in --remove"] = rows[listed_people(remove, present, notes, False)]
    left_out = {"withdrawn consent (a negative ID)": len(table) - len(rows)}
    for reason, gone in unwanted.items():
        before, rows = len(rows), np.setdiff1d(rows, gone, assume_unique=True)
        left_out[reason] = before - len(rows)
    left_out = {reason: count for reason, count in left_out.items() if count}
    if not len(rows):
        raise InputError(f"Nobody is left in {table.name}: everyone has {' or '.join(left_out)}.")
    return table.take(rows) if left_out else table, left_out
