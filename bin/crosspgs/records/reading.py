"""Reads the files of --records into one sorted list of who had which code on which day."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosspgs.errors import InputError
from crosspgs.kernels.records import MOST_CODES, MOST_PEOPLE, UNDATED, packed
from crosspgs.notes import Notes
from crosspgs.records.codes import EITHER, Code, system_named, systems_by_shape
from crosspgs.records.columns import Columns, read_columns
from crosspgs.records.days import as_days
from crosspgs.records.layouts import EPISODE, LAYOUTS, CodeColumn, Layout, no_codes
from crosspgs.tables import spellings
from crosspgs.tables.header import EmptyTable, column_key
from crosspgs.tables.ids import Ids, locate
from crosspgs.tables.table import Table

SCOPE = "--records"  # of the counts
# UK Biobank writes these for an unknown day, or for one before or near the birth.
PLACEHOLDERS = as_days(
    np.array(["1901-01-01", "1902-02-02", "1903-03-03", "1909-09-09"], "datetime64[D]")
)
OMOP_MALE = {"8507": 1.0, "8532": 0.0}
ONE_IS_MALE = r"(is_)?male|(participant_)?p31|(f_|x|sex_f)?31_0_0"  # UK Biobank's field 31 too
NO_CONCEPT = Code("OMOP", "0")
DAY_FIRST = [*LAYOUTS.known["hospital_dates"], "event_dt", "date_of_death"]


@dataclass(frozen=True)
class Records:
    """What all files say. The arrays after `entries` have a value for each of the `people`."""

    people: Ids
    codes: list[Code]
    doubtful_files: list[str]  # those with codes that may be of ICD-9 or of ICD-10
    days: np.ndarray  # those on which there is any record, in order
    entries: np.ndarray  # sorted, distinct, and packed as in kernels/records.py
    covered: np.ndarray  # has a code, or a row in a table of those who are covered
    male: np.ndarray  # 1, 0 or NaN
    death: np.ndarray  # a day, or UNDATED
    cover_end: np.ndarray  # likewise


@dataclass(frozen=True)
class Register:
    """What a table other than the records, such as the follow-up, knows of its people."""

    people: Ids
    births: np.ndarray  # the first date on which each can have been born
    male: np.ndarray  # 1, 0 or NaN


@dataclass
class _Coded:
    """The codes of one column."""

    person: np.ndarray  # among the file's people
    code: np.ndarray
    day: np.ndarray
    dated_by: str | None
    episode: np.ndarray | None


@dataclass
class _File:
    """What one file says."""

    people: Ids
    lists_cover: bool
    facts: dict[str, np.ndarray]  # for each of its people
    coded: list[_Coded] = field(default_factory=list)
    episodes: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None  # person, number and day
    is_doubtful: bool = False


def read_records(layouts: Sequence[Layout], register: Register | None, notes: Notes) -> Records:
    """Read and join all files. A record whose date cannot be true is kept, without a date."""
    numbers: dict[Code, int] = {}
    files = []
    for layout in layouts:
        try:
            files.append(_read_file(layout, numbers, notes))
        except EmptyTable:
            notes.warn(f"{layout.header.name}: it has no rows of data.")
        pa.default_memory_pool().release_unused()
    if not numbers:
        raise InputError(f"{layouts[0].header.name}: there is no code in --records.")
    people, places = _everybody([file.people for file in files])
    if len(people) > MOST_PEOPLE or len(numbers) > MOST_CODES:
        raise InputError(f"--records may have {MOST_PEOPLE:,} people, and as many distinct codes.")

    def fact(name: str, choose: np.ufunc) -> np.ndarray:
        values = np.full(len(people), np.nan)
        for file, place in zip(files, places, strict=True):
            if name in file.facts:
                values[place] = choose(values[place], file.facts[name])
        return values

    today = int(as_days(np.array(date.today(), "datetime64[D]")))
    birth = np.nan_to_num(fact("birth", np.fmin)).astype(np.int32)
    if register:
        row = locate(people, register.people, required=False)
        stated = np.append(as_days(register.births), UNDATED)[row]
        birth = np.where(stated == UNDATED, birth, stated)
    death = fact("death", np.fmin)
    impossible = (death <= 0) | (death < birth) | (death > today)
    notes.count(SCOPE, "people", "taken as alive: an impossible date of death", impossible.sum())
    death = _days(np.where(impossible, np.nan, death))
    episodes = _episodes(files, places)

    covered = np.zeros(len(people), bool)
    entries = []
    has_record = np.zeros(UNDATED + 1, bool)
    undated: Counter[str] = Counter()
    for file, place in zip(files, places, strict=True):
        covered[place] |= file.lists_cover
        while file.coded:
            coded = file.coded.pop()
            person = place[coded.person]
            covered[person] = True
            day = _dated_elsewhere(coded, person, death, episodes)
            undated.update(_undate_impossible(day, birth[person], today))
            has_record[day] = True
            entries.append(packed(person, day, coded.code))
    for reason, count in undated.items():
        notes.count(SCOPE, "records", f"kept without a date: {reason}", count)
    male = fact("male", np.fmin)
    male[male != fact("male", np.fmax)] = np.nan
    return Records(
        people,
        list(numbers),
        [file.people.name for file in files if file.is_doubtful],
        np.flatnonzero(has_record[:UNDATED]),
        _sorted_once(entries, notes),
        covered,
        male,
        death,
        _days(fact("cover_end", np.fmax)),
    )


def _days(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values, nan=UNDATED).astype(np.int32)


def _everybody(of_files: list[Ids]) -> tuple[Ids, list[np.ndarray]]:
    """The people of all files, and where each file's people stand among them."""
    if any(ids.fid is None or ids.iid is None for ids in of_files):
        of_files = [Ids(ids.name, None, ids.short) for ids in of_files]
        for ids in of_files:
            ids.refuse_repeats("It is in several families, so give every file of --records a FID.")
    numbers, _ = pd.factorize(pd.concat([ids.full for ids in of_files]))
    _, first_rows = np.unique(numbers, return_index=True)
    fid = None if of_files[0].fid is None else pd.concat([ids.fid for ids in of_files])
    name = of_files[0].name if len(of_files) == 1 else SCOPE
    people = Ids(name, fid, pd.concat([ids.short for ids in of_files])).take(first_rows)
    ends = np.cumsum([len(ids) for ids in of_files])
    return people, np.split(numbers.astype(np.int32), ends[:-1])


def _episode_keys(person: np.ndarray, episode: np.ndarray) -> np.ndarray:
    return person.astype(np.int64) << 32 | episode


def _episodes(files: list[_File], places: list[np.ndarray]) -> pd.Series:
    """The first day of each of hesin's episodes, by its key."""
    days = [pd.Series([], pd.Index([], np.int64), np.int32)]
    for file, place in zip(files, places, strict=True):
        if file.episodes:
            person, episode, day = file.episodes
            days.append(pd.Series(day, _episode_keys(place[person], episode)))
    return pd.concat(days).groupby(level=0).min()


def _dated_elsewhere(
    coded: _Coded, person: np.ndarray, death: np.ndarray, episodes: pd.Series
) -> np.ndarray:
    """The codes' days, where those without their own take that of the death or the episode."""
    if coded.dated_by == "death":
        other_day = death[person]
    elif coded.episode is not None:
        keys = _episode_keys(person, coded.episode)
        other_day = episodes.reindex(keys, fill_value=UNDATED).to_numpy(np.int32)
    else:
        return coded.day
    return np.where(coded.day == UNDATED, other_day, coded.day)


def _undate_impossible(day: np.ndarray, birth: np.ndarray, today: int) -> dict[str, int]:
    """Make the days UNDATED that cannot be true, and count all undated records by their reason."""
    counts = {"none was given": int((day == UNDATED).sum())}
    is_placeholder = np.zeros(UNDATED + 1, bool)
    is_placeholder[[0, *PLACEHOLDERS]] = True
    checks = {
        "it is a placeholder, such as 1900-01-01": lambda: is_placeholder[day],
        "it is before the birth": lambda: day < birth,
        "it is in the future": lambda: (day > today) & (day != UNDATED),
    }
    for reason, check in checks.items():
        impossible = check()
        counts[reason] = int(impossible.sum())
        day[impossible] = UNDATED
    return counts


def _sorted_once(parts: list[np.ndarray], notes: Notes) -> np.ndarray:
    entries = parts[0] if len(parts) == 1 else np.concatenate(parts)
    parts.clear()
    entries.sort()
    is_new = np.append(True, entries[1:] != entries[:-1])
    repeats = len(entries) - int(is_new.sum())
    notes.count(SCOPE, "records", "read", len(entries))
    notes.count(SCOPE, "records", "ignored: repeats a person, code and date", repeats)
    return entries[is_new]


def _read_file(layout: Layout, numbers: dict[Code, int], notes: Notes) -> _File:
    """Read one file. `numbers` numbers the codes of all files, and gains this one's."""
    table = read_columns(layout.header, layout.columns, layout.date_columns)
    people, person = table.people()
    may_repeat = (
        layout.codes or layout.episode_dates or {"death_date", "cover_end"} & {*layout.facts}
    )
    if len(people) < len(table) and not may_repeat:
        raise no_codes(layout.header)
    days = _DayReader(table)
    file = _File(people, layout.lists_cover, _facts(layout, days, person, len(people)))
    has_code = np.zeros(len(table), bool)
    for column in layout.codes:
        rows, places, code, is_doubtful = _codes(table, column, numbers)
        day = days.first_of(column.dates, rows)
        if column.dates_by_place:
            day = days.by_place(column.dates_by_place, rows, places)
        episode = _episode_numbers(table)[rows] if column.dated_by == "episode" else None
        file.coded.append(_Coded(person[rows], code, day, column.dated_by, episode))
        file.is_doubtful |= is_doubtful
        has_code[rows] = True
    if layout.episode_dates:
        day = days.first_of(layout.episode_dates, np.arange(len(table)))
        file.episodes = person, _episode_numbers(table), day
    if layout.codes:
        notes.count(layout.header.name, "rows", "without a code", (~has_code).sum())
    return file


def _episode_numbers(table: Columns) -> np.ndarray:
    distinct, numbers = table.distinct(table.header.require(EPISODE))
    episodes = distinct.numbers(EPISODE)
    is_number = (episodes >= 0) & (episodes < 2**31) & (episodes % 1 == 0)
    distinct.refuse(EPISODE, ~is_number, "is not the number of an episode.")
    return episodes.astype(np.int32)[numbers]


@dataclass
class _DayReader:
    """Reads columns of dates as days."""

    table: Columns
    distinct_days: dict[str, np.ndarray] = field(default_factory=dict)

    def at(self, column: str, rows: np.ndarray | slice) -> np.ndarray:
        """The days in some rows of a column."""
        if column not in self.distinct_days:
            distinct, _ = self.table.distinct(column)
            cells = distinct.cells[column]
            if distinct.find("eid") and column in map(distinct.find, DAY_FIRST):
                cells = pc.replace_substring_regex(cells, r"^(\d\d)/(\d\d)/(\d{4})$", r"\3-\2-\1")
            dates = replace(distinct, cells={column: cells}).dates(column)
            self.distinct_days[column] = as_days(dates)
        return self.distinct_days[column][self.table.cells[column].indices.to_numpy()[rows]]

    def first_of(self, columns: Sequence[str], rows: np.ndarray) -> np.ndarray:
        """In each of the rows, the day of the first column that has one."""
        days = np.full(len(rows), UNDATED, np.int32)
        for column in columns:
            days = np.where(days == UNDATED, self.at(column, rows), days)
        return days

    def by_place(
        self, columns: Mapping[int, str], rows: np.ndarray, places: np.ndarray
    ) -> np.ndarray:
        """For each code of a cell, the day in the column of its place within that cell."""
        days = np.full(len(rows), UNDATED, np.int32)
        for place, codes in pd.Series(places).groupby(places).indices.items():
            if place in columns:
                days[codes] = self.at(columns[place], rows[codes])
        return days


def _facts(
    layout: Layout, days: _DayReader, person: np.ndarray, people: int
) -> dict[str, np.ndarray]:
    """Each person's `male`, and days of `birth`, `death` and `cover_end`; NaN if not given."""
    facts: dict[str, np.ndarray] = {}
    for name, by_row in _facts_by_row(layout, days):
        choose = np.fmax if name in ("cover_end", "birth") else np.fmin
        choose.at(facts.setdefault(name, np.full(people, np.nan)), person, by_row)
    return facts


def _facts_by_row(layout: Layout, days: _DayReader) -> Iterator[tuple[str, np.ndarray]]:
    for fact, columns in layout.facts.items():
        for column in columns:
            if fact == "sex":
                distinct, numbers = days.table.distinct(column)
                yield "male", read_sex(distinct, column)[numbers]
                continue
            if fact == "birth_year":  # the first day on which they can have been born
                distinct, numbers = days.table.distinct(column)
                years = distinct.numbers(column)
                distinct.refuse(column, (years < 1800) | (years > 2200), "is no year of birth.")
                day = as_days((years - 1970).astype("datetime64[Y]").astype("datetime64[D]"))[
                    numbers
                ]
            else:
                day = days.at(column, slice(None))
            name = fact.removesuffix("_date").removesuffix("_year")
            yield name, np.where(day == UNDATED, np.nan, day)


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


def _codes(
    table: Columns, column: CodeColumn, numbers: dict[Code, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """Each code's row, its place in its cell and its number; and whether a system is in doubt."""
    rows, places, written = _split(table.cells[column.name])
    spelling = written.indices.to_numpy()
    texts = written.dictionary.to_pylist()
    systems = [column.system] * len(texts)
    if column.system_column:
        labels = table.cells[column.system_column]
        names = [system_named(label) for label in _without_missing(labels.dictionary).to_pylist()]
        pairs = labels.indices.to_numpy()[rows].astype(np.int64) * len(texts) + spelling
        spelling, pairs = pd.factorize(pairs)
        systems = [names[label] for label in pairs // len(texts)]
        texts = [texts[text] for text in pairs % len(texts)]
    if "" in systems:
        shapes = systems_by_shape(texts)
        systems = [system or shape for system, shape in zip(systems, shapes, strict=True)]
    codes = map(Code.of, systems, texts)
    known = [
        numbers.setdefault(code, len(numbers)) if code.text and code != NO_CONCEPT else -1
        for code in codes
    ]
    code = np.array(known, np.int32)[spelling]
    if -1 in known:
        kept = code >= 0
        rows, places, code = rows[kept], places[kept], code[kept]
    return rows, places, code, EITHER in systems


def _without_missing(texts: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(texts, spellings.MISSING_WORDS), "", texts)


def _split(cells: pa.DictionaryArray) -> tuple[np.ndarray, np.ndarray, pa.DictionaryArray]:
    """The row, place and text of each code in cells such as `A10`, `A10|B20` or `["A10","B20"]`."""
    texts = _without_missing(cells.dictionary)
    filled = pc.not_equal(texts, "").to_numpy(zero_copy_only=False)
    cell = cells.indices.to_numpy()
    rows = np.flatnonzero(filled[cell]).astype(np.int32)
    if not pc.any(pc.match_substring_regex(texts, r"[|;\[]|, ?[A-Za-z]\d\d")).as_py():
        single = pa.DictionaryArray.from_arrays(cell[rows], texts, safe=False)
        return rows, np.zeros(len(rows), np.int16), single
    is_array = pc.starts_with(texts, "[")
    unwrapped = pc.replace_substring(pc.replace_substring_regex(texts, r"[][\"']", ""), ",", "|")
    texts = pc.if_else(is_array, unwrapped, texts)
    texts = pc.replace_substring_regex(texts, r";|, ?([A-Za-z]\d\d)", r"|\1")
    lists = pc.split_pattern(texts, "|").take(cell[rows])
    owner = pc.list_parent_indices(lists).to_numpy()
    places = np.arange(len(owner)) - lists.offsets.to_numpy()[owner]
    codes = _without_missing(pc.utf8_trim_whitespace(lists.flatten())).dictionary_encode()
    return rows[owner], places, codes
