"""The rows of a phenotype or covariate table that belong to the cohort."""

from dataclasses import dataclass

import numpy as np

from crosspgs.cohort.options import Options
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.tables.header import Header
from crosspgs.tables.ids import Ids, locate
from crosspgs.tables.missing_codes import without_codes_among_words, without_listed
from crosspgs.tables.table import Table, read_table

MAX_VALUES = 500_000_000


@dataclass(frozen=True)
class Records:
    table: Table
    person: np.ndarray  # whose each row is
    people: int
    repeats: bool  # whether anyone has several rows

    def by_person(self, *columns: np.ndarray) -> np.ndarray:
        """Each person's mean over their rows of `columns`; NaN if they have no value."""
        if len(columns) == 1 and not self.repeats:
            only = np.full(self.people, np.nan)
            only[self.person] = columns[0]
            return only
        total, count = np.zeros((2, self.people))
        for values in columns:
            known = ~np.isnan(values)
            total += np.bincount(self.person, np.where(known, values, 0), self.people)
            count += np.bincount(self.person, known, self.people)
        return total / np.where(count > 0, count, np.nan)


def read_records(
    option: str, header: Header, columns: list[str], people: Ids, options: Options, notes: Notes
) -> Records:
    """Read `columns` in the rows of `people`, without the words of --missing_codes.

    A person has one row, unless --average is given. `option` names the table in the counts.
    """
    size = len(people.own)
    if size * len(columns) > MAX_VALUES:
        raise InputError(
            f"{header.name}: {len(columns):,} columns for {size:,} people are over the limit of "
            f"{MAX_VALUES:,} values. Name fewer columns."
        )
    table = read_table(header, columns)
    ids = Ids.of(table)
    person = locate(ids, people, notes)
    ours = person >= 0
    rows = np.bincount(person[ours], minlength=size)
    if rows.max() > 1 and not options.average:
        ids.take(ours).refuse_repeats("If they are repeated measurements, add --average.")
    notes.count(option, "rows", "ignored: not in the cohort", (~ours).sum())
    untitled = header.titles[: max(header.places.values())].count("")
    notes.count(option, "columns", "ignored: no name in the header", untitled)
    notes.count(option, "people", "have no row", (rows == 0).sum())
    notes.count(option, "people", "have several rows, averaged", (rows > 1).sum())
    if not ours.all():
        for column in table.columns:  # one at a time, since the table may fill the memory
            table.cells[column] = table.cells[column].filter(ours)
        table = Table(header, table.cells, table.lines[ours])
    table = without_listed(table, options.missing_codes, numbers=False)
    for column in columns:
        table = without_codes_among_words(table, column, options.missing_codes, notes)
    return Records(table, person[ours], size, bool(rows.max() > 1))
