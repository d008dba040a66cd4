"""Reads one file of --records: its people, their codes with their days, and facts about them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from crosspgs.errors import InputError
from crosspgs.kernels.records import UNDATED
from crosspgs.notes import Notes
from crosspgs.parallel import chunks
from crosspgs.records.cells import CodeCells
from crosspgs.records.codes import Codebook
from crosspgs.records.columns import BATCH_ROWS, Columns, read_columns
from crosspgs.records.cover import COVER
from crosspgs.records.days import as_days
from crosspgs.records.layouts import EPISODE, LAYOUTS, Layout, no_codes
from crosspgs.tables import spellings
from crosspgs.tables.header import column_key
from crosspgs.tables.ids import Ids
from crosspgs.tables.table import Table

OMOP_MALE = {"8507": 1.0, "8532": 0.0}
ONE_IS_MALE = r"(is_)?male|(participant_)?p31|(f_|x|sex_f)?31_0_0"  # UK Biobank's field 31 too
DAY_FIRST = [*LAYOUTS.known["hospital_dates"], "event_dt", "date_of_death"]


@dataclass
class Coded:
    """Some of a column's codes, each with its person among the file's people."""

    person: np.ndarray
    code: np.ndarray
    day: np.ndarray
    dated_by: str | None  # as in `CodeColumn`
    episode: np.ndarray | None


@dataclass
class RecordFile:
    """What one file says."""

    people: Ids
    lists_cover: bool
    # Each person's `male`, and days of `birth` and `death`; NaN if not given.
    facts: dict[str, np.ndarray] = field(default_factory=dict)
    periods: pd.DataFrame | None = None  # `person`, and the days of those of COVER that it has
    coded: list[Coded] = field(default_factory=list)
    episodes: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None  # person, number and day
    is_doubtful: bool = False  # whether a code may be of ICD-9 or of ICD-10


def read_file(layout: Layout, codebook: Codebook, notes: Notes) -> RecordFile:
    """Read one file. The `codebook` gains the codes that it lacks."""
    table = read_columns(layout.header, layout.columns, layout.date_columns)
    file = RecordFile(table.people, layout.lists_cover)
    person = table.person.numbers
    has_events = layout.codes or layout.episode_dates or {"death_date", *COVER} & {*layout.facts}
    if len(file.people) < len(table) and not has_events:
        raise no_codes(layout.header)
    days = _Days(table)
    for name, by_row in _facts(layout, days):
        choose = np.fmax if name == "birth" else np.fmin
        choose.at(file.facts.setdefault(name, np.full(len(file.people), np.nan)), person, by_row)
    if layout.dates_cover:
        file.periods = _periods(layout, days)
    episode = _episode_numbers(table) if layout.header.find(EPISODE) in table.columns else None
    if episode is not None and layout.episode_dates:
        file.episodes = person, episode, days.first_of(layout.episode_dates, np.arange(len(table)))

    has_code = np.zeros(len(table), bool)
    for column in layout.codes:
        cells = CodeCells(table, column, codebook)
        for batch in chunks(len(table), cells.rows_at_once(BATCH_ROWS)):
            rows, places, code = cells.codes(batch)
            if column.dates_by_place:
                day = days.by_place(column.dates_by_place, rows, places)
            else:
                day = days.first_of(column.dates, rows)
            episodes = episode[rows] if episode is not None else None
            file.coded.append(Coded(person[rows], code, day, column.dated_by, episodes))
            has_code[rows] = True
        file.is_doubtful |= cells.is_doubtful
    if layout.codes:
        notes.count(layout.header.name, "rows", "without a code", len(table) - has_code.sum())
    return file


def _episode_numbers(table: Columns) -> np.ndarray:
    name = table.header.require(EPISODE)
    distinct = table.distinct(name)
    episodes = distinct.numbers(name)
    is_number = (episodes >= 0) & (episodes < 2**31) & (episodes % 1 == 0)
    distinct.refuse(name, ~is_number, "is not the number of an episode.")
    return episodes.astype(np.int32)[table[name].numbers]


@dataclass
class _Days:
    """Reads columns of dates as days."""

    table: Columns
    distinct_days: dict[str, np.ndarray] = field(default_factory=dict)

    def at(self, column: str, rows: np.ndarray | slice) -> np.ndarray:
        """The days in some rows of a column."""
        if column not in self.distinct_days:
            distinct = self.table.distinct(column)
            cells = distinct.cells[column]
            if distinct.find("eid") and column in map(distinct.find, DAY_FIRST):
                cells = pc.replace_substring_regex(cells, r"^(\d\d)/(\d\d)/(\d{4})$", r"\3-\2-\1")
            dates = replace(distinct, cells={column: cells}).dates(column)
            self.distinct_days[column] = as_days(dates)
        return self.distinct_days[column].take(self.table[column].numbers[rows])

    def first_of(self, columns: Sequence[str], rows: np.ndarray) -> np.ndarray:
        """In each of the rows, the day of the first column that has one."""
        if not columns:
            return np.full(len(rows), UNDATED, np.int32)
        days = self.at(columns[0], rows)
        lacking = np.flatnonzero(days == UNDATED)
        days[lacking] = self.first_of(columns[1:], rows[lacking])
        return days

    def by_place(
        self, columns: Mapping[int, str], rows: np.ndarray, places: np.ndarray
    ) -> np.ndarray:
        """For each code of a cell, the day in the column of its place within that cell."""
        days = np.full(len(rows), UNDATED, np.int32)
        for place, codes in pd.Series(places).groupby(places).indices.items():
            if place not in columns:
                raise InputError(
                    f"{self.table.header.name}: somebody has more codes than there are columns of "
                    f"dates up to {columns[max(columns)]}. Export every column of that field."
                )
            days[codes] = self.at(columns[place], rows[codes])
        return days


def _facts(layout: Layout, days: _Days) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name of each column's fact, and its value in each row."""
    table = days.table
    for fact, columns in layout.facts.items():
        for column in [] if fact in COVER else columns:
            if fact == "sex":
                yield "male", read_sex(table.distinct(column), column)[table[column].numbers]
                continue
            if fact == "birth_year":
                day = _new_years(table.distinct(column), column)[table[column].numbers]
            else:
                day = days.at(column, slice(None))
            name = fact.removesuffix("_date").removesuffix("_year")
            yield name, np.where(day == UNDATED, np.nan, day)


def _periods(layout: Layout, days: _Days) -> pd.DataFrame:
    """The periods of cover. A row without any date of cover has none."""
    columns = {fact: layout.facts[fact][0] for fact in COVER if fact in layout.facts}
    periods = pd.DataFrame({fact: days.at(name, slice(None)) for fact, name in columns.items()})
    is_dated = (periods != UNDATED).any(axis=1)
    periods = periods.assign(person=days.table.person.numbers)[is_dated].drop_duplicates()
    periods = periods.replace({"cover_start": {UNDATED: 0}})
    if len(columns) == len(COVER):
        backwards = periods["person"][periods["cover_end"] < periods["cover_start"]]
        if len(backwards):
            raise InputError(
                f'{layout.header.name}: the cover of "{days.table.people.full[backwards.iloc[0]]}" '
                f"ends before it starts. Check the columns {' and '.join(columns.values())}."
            )
    return periods


def _new_years(table: Table, column: str) -> np.ndarray:
    """The first day of each year of birth, before which no record can be true."""
    years = table.numbers(column)
    table.refuse(column, (years < 1800) | (years > 2200), "is no year of birth.")
    return as_days((years - 1970).astype("datetime64[Y]").astype("datetime64[D]"))


def read_sex(table: Table, column: str) -> np.ndarray:
    """1 for male, 0 for female, or NaN. A `sex` of 0 and 1 is NaN, since either may be male."""
    labels = table.labels(column).str.lower()
    flags = {"1": 1.0, "0": 0.0} | spellings.ANSWERS
    codes = spellings.MALE | OMOP_MALE
    if re.fullmatch(ONE_IS_MALE, column_key(column)):
        codes = flags | codes
    elif column_key(column) in ("female", "is_female"):
        codes = {label: 1 - flag for label, flag in flags.items()} | codes
    elif (labels == "2").any():
        codes |= spellings.PLINK_MALE
    return labels.map(codes).to_numpy(float)
