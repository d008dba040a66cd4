"""Who is in a table of people: whom the run may use, one row each, as the genotypes know them."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.sex import contradicted, recorded_sex
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import MOST_LOST
from crosspgs.risk.models.factors import MAX_LEVELS
from crosspgs.tables.header import Header
from crosspgs.tables.ids import Ids, locate
from crosspgs.tables.lists import listed_people
from crosspgs.tables.table import Table, read_table, stream_table
from crosspgs.weights.training import FALSE_ALARM_RATE


def admit(
    table: Table, keep: Path | None, remove: Path | None, notes: Notes, own_cohort: bool = True
) -> tuple[Table, dict[str, int]]:
    """Return the rows that may be used, and how many were left out for each reason.

    No other cell of those left out is read. The list to `keep` is one of the run's cohort, so a
    table that is not of its `own_cohort` is spared if the list names nobody in it.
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
        before = len(rows)
        rows = np.setdiff1d(rows, gone, assume_unique=True)
        left_out[reason] = before - len(rows)
    left_out = {reason: count for reason, count in left_out.items() if count}
    if not len(rows):
        raise InputError(f"Nobody is left in {table.name}: everyone has {' or '.join(left_out)}.")
    return table.take(rows) if left_out else table, left_out


def refuse_hidden_repeats(
    header: Header, at_entry: Iterable[str], outcomes: Iterable[str], option: str
) -> None:
    """Look for an ID of an unknown name, in a table whose rows would be taken for people.

    A column is one if it has many values, and rows that share its value share all that is
    known of a person `at_entry`, as after a join with a table of diagnoses.
    """
    baseline = list(dict.fromkeys(filter(None, map(header.find, at_entry))))
    explained = {*baseline, *map(header.find, outcomes)}
    if not baseline:
        return
    # The first rows rule out most columns, of which an extract may have thousands.
    start = next(stream_table(header))
    kinds = _kinds_of_person(start, baseline)
    candidates = [
        column
        for column in start.columns
        if column not in explained and _may_be_id(start.text(column), kinds)
    ]
    if not candidates:
        return
    table = read_table(header, [*baseline, *candidates])
    kinds = _kinds_of_person(table, baseline)
    for column in candidates:
        ids = table.text(column)
        if _may_be_id(ids, kinds):
            table.refuse(
                column,
                (ids.duplicated() & ids.notna()).to_numpy(),
                f"is on an earlier row too, with the same {', '.join(baseline)}. Keep one row for "
                "each person, with their first diagnosis. If they are different people, say that "
                f"the table has no IDs: {option} IID=",
            )


def refuse_copied_rows(table: Table, header: Header, option: str) -> None:
    """Refuse a table without IDs if most of its rows were doubled or tripled.

    `table` has the columns that the run reads, and `header` names all that the file has.
    """
    # The other columns, which may be thousands, are read only to confirm it.
    if _has_copies(table) and _has_copies(read_table(header)):
        raise InputError(
            f"{table.name}: most rows are exact copies of others, as after a join or a file "
            "appended to itself, so the intervals would be too narrow. Keep one row for each "
            f"person. If they are different people, say that the table has no IDs: {option} IID="
        )


def _has_copies(table: Table) -> bool:
    """Whether too many distinct rows occur a multiple of two times, or of three.

    However coarse the values are, the number of independent people who share a row is about
    Poisson. Given that it is not 0, it is a multiple of k with a chance of at most 1 / k.
    """
    if not table.columns:
        return False
    sizes = _kinds_of_person(table, list(table.columns)).value_counts()
    chances = [bdtrc((sizes % k == 0).sum() - 1, len(sizes), 1 / k) for k in (2, 3)]
    return bool(min(chances) < FALSE_ALARM_RATE)


def _kinds_of_person(table: Table, columns: list[str]) -> pd.Series:
    """Number the rows, with one number for those that agree in `columns`."""
    return pd.DataFrame({column: table.raw(column) for column in columns}).groupby(columns).ngroup()


def _may_be_id(cells: pd.Series, kinds: pd.Series) -> bool:
    """Whether `cells` have many values, and nearly all rows that share one are of one kind."""
    if kinds.nunique() < 2 or cells.nunique() <= min(MAX_LEVELS, len(cells) / 10):
        return False
    repeated = kinds.groupby(cells).agg(["size", "nunique"]).query("size > 1")
    disagreeing = (repeated["nunique"] > 1).sum()
    is_measurement = cells.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()
    return disagreeing <= MOST_LOST * len(repeated) and not is_measurement


def has_other_sex(table: Table, sex: pd.Series, genotyped: Cohort) -> np.ndarray:
    """Mark the rows of `table` whose `sex` the genotypes' list of people contradicts.

    A few are mixed-up samples. More mean that a whole file is wrong, which is refused.
    """
    ids = Ids.of(table)
    recorded = np.append(recorded_sex(genotyped.people), np.nan)
    person = locate(ids, genotyped.ids, required=False)
    stated = sex.map({"male": 1.0, "female": 0.0}).to_numpy(float)
    return contradicted(stated, recorded[person], ids.full, table.name)
