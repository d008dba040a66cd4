"""The rows of a phenotype or covariate table that belong to the cohort."""

from dataclasses import dataclass

import numpy as np

from crosspgs.cohort.options import Options
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.records.layouts import looks_like_records
from crosspgs.tables.header import Header
from crosspgs.tables.ids import Ids, locate
from crosspgs.tables.missing_codes import without_codes_among_words, without_listed
from crosspgs.tables.table import Table, read_table

MAX_CELLS = 1_000_000_000  # people x columns; as text, they take 5 GB or more


@dataclass(frozen=True)
class Records:
    """The rows of a table that are of the cohort's people."""

    table: Table
    person: np.ndarray  # for each row, its person's index in the cohort
    people: int  # in the cohort, with a row or without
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
    size = len(people)
    if size * len(columns) > MAX_CELLS:
        raise InputError(
            f"{header.name}: {len(columns):,} columns for {size:,} people are over the limit of "
            f"{MAX_CELLS:,} values. Name fewer columns."
        )
    table = read_table(header, columns)
    ids = Ids.of(table)
    person = locate(ids, people, notes)
    in_cohort = person >= 0
    rows_per_person = np.bincount(person[in_cohort], minlength=size)
    if rows_per_person.max() > 1 and not options.average:
        remedy = "If they are repeated measurements, add --average."
        if option == "--pheno" and looks_like_records(table):
            remedy = "Give a table of diagnoses as --records, and define diseases with --endpoints."
        ids.take(in_cohort).refuse_repeats(remedy)
    notes.count(option, "rows", "ignored: not in the cohort", (~in_cohort).sum())
    untitled = header.titles[: max(header.places.values())].count("")
    notes.count(option, "columns", "ignored: no name in the header", untitled)
    notes.count(option, "people", "have no row", (rows_per_person == 0).sum())
    notes.count(option, "people", "have several rows, averaged", (rows_per_person > 1).sum())
    if not in_cohort.all():
        for column in table.columns:  # one at a time, since the table may fill the memory
            table.cells[column] = table.cells[column].filter(in_cohort)
        table = Table(header, table.cells, table.lines[in_cohort])
    table = without_listed(table, options.missing_codes, numbers=False)
    for column in columns:
        table = without_codes_among_words(table, column, options.missing_codes, notes)
    return Records(table, person[in_cohort], size, bool(rows_per_person.max() > 1))
