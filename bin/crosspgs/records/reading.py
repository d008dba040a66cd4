"""Reads the files of --records into one sorted list of who had which code on which day."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.kernels.records import MOST_CODES, MOST_PEOPLE, UNDATED, packed
from crosspgs.notes import Notes
from crosspgs.records.codes import Code, Codebook
from crosspgs.records.cover import Spans, refuse_blanks_with_codes
from crosspgs.records.days import as_days
from crosspgs.records.layouts import Layout
from crosspgs.records.one_file import Coded, RecordFile, read_file
from crosspgs.tables.header import EmptyTable
from crosspgs.tables.ids import Ids, locate

SCOPE = "--records"  # of the counts
# UK Biobank writes these for an unknown day, or for one before or near the birth.
PLACEHOLDERS = as_days(
    np.array(["1901-01-01", "1902-02-02", "1903-03-03", "1909-09-09"], "datetime64[D]")
)
MOST_WITHOUT_EPISODE = 0.05  # more are no slips: the two tables do not belong together


@dataclass(frozen=True)
class Records:
    """What all files say. The arrays from `has_code` on have a value for each of the `people`."""

    people: Ids
    people_of_files: dict[str, np.ndarray]  # their numbers
    codes: list[Code]
    spellings: list[str]  # of the codes, as the records have them
    doubtful_files: list[str]  # those with codes that may be of ICD-9 or of ICD-10
    days: np.ndarray  # those on which there is any record, in order
    entries: np.ndarray  # sorted, and packed as in kernels/records.py
    repeats: int  # the entries that equal the one before
    spans: Spans
    has_code: np.ndarray
    listed: np.ndarray  # in a table of those who are covered
    male: np.ndarray  # 1, 0 or NaN
    death: np.ndarray  # a day, or UNDATED


@dataclass(frozen=True)
class Register:
    """What a table other than the records, such as the follow-up, knows of its people."""

    people: Ids
    births: np.ndarray  # the first date on which each can have been born
    male: np.ndarray  # 1, 0 or NaN
    lacks_cover: np.ndarray  # it has columns for the dates of cover, and this person's are empty


def read_records(layouts: Sequence[Layout], register: Register | None, notes: Notes) -> Records:
    """Read and join all files. A record whose date cannot be true is kept, without a date."""
    codebook = Codebook()
    files = []
    for layout in layouts:
        try:
            files.append(read_file(layout, codebook, notes))
        except EmptyTable:
            notes.warn(f"{layout.header.name}: it has no rows of data.")
    if not codebook.numbers:
        raise InputError(f"{layouts[0].header.name}: there is no code in --records.")
    people, places = _everybody([file.people for file in files])
    if len(people) > MOST_PEOPLE or len(codebook.numbers) > MOST_CODES:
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

    has_code = np.zeros(len(people), bool)
    entries = np.empty(sum(len(coded.code) for file in files for coded in file.coded), np.int64)
    filled = 0
    has_record = np.zeros(UNDATED + 1, bool)
    undated: Counter[str] = Counter()
    for file, place in zip(files, places, strict=True):
        while file.coded:
            coded = file.coded.pop()
            person = place.take(coded.person)
            has_code[person] = True
            day = _dated_elsewhere(file.people.name, coded, person, death, episodes)
            undated.update(_undate_impossible(day, birth.take(person), today))
            has_record[day] = True
            entries[filled : filled + len(day)] = packed(person, day, coded.code)
            filled += len(day)
    entries.sort()
    repeats = (entries[1:] == entries[:-1]).sum()
    notes.count(SCOPE, "records", "read", len(entries))
    notes.count(SCOPE, "records", "ignored: repeats a person, code and date", repeats)
    for reason, count in undated.items():
        notes.count(SCOPE, "records", f"kept without a date: {reason}", count)
    spans, listed = _cover(files, places, has_code)
    if register:
        with_codes = np.append(register.lacks_cover, False)[row] & has_code
        refuse_blanks_with_codes(register.people.name, register.lacks_cover.sum(), with_codes.sum())
    male = fact("male", np.fmin)
    male[male != fact("male", np.fmax)] = np.nan
    return Records(
        people,
        {file.people.name: place for file, place in zip(files, places, strict=True)},
        list(codebook.numbers),
        codebook.spellings,
        [file.people.name for file in files if file.is_doubtful],
        np.flatnonzero(has_record[:UNDATED]),
        entries,
        repeats,
        spans,
        has_code,
        listed,
        male,
        death,
    )


def _cover(
    files: list[RecordFile], places: list[np.ndarray], has_code: np.ndarray
) -> tuple[Spans, np.ndarray]:
    """The spans of cover, and who is listed as covered. A row with empty dates says "not"."""
    spans = Spans.joining(
        [
            file.periods.assign(person=place[file.periods["person"]])
            for file, place in zip(files, places, strict=True)
            if file.periods is not None
        ]
    )
    listed = np.zeros(len(has_code), bool)
    is_blank = np.zeros(len(has_code), bool)
    for file, place in zip(files, places, strict=True):
        listed[place] |= file.lists_cover
        if file.periods is not None:
            blank = np.setdiff1d(place, spans.person)
            refuse_blanks_with_codes(file.people.name, len(blank), has_code[blank].sum())
            is_blank[blank] = True
    return spans, listed & ~is_blank


def _days(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values, nan=UNDATED).astype(np.int32)


def _everybody(of_files: list[Ids]) -> tuple[Ids, list[np.ndarray]]:
    """The people of all files, and where each file's people stand among them."""
    if any(ids.fid is None or ids.iid is None for ids in of_files):
        of_files = [Ids(ids.name, None, ids.short) for ids in of_files]
        for ids in of_files:
            ids.refuse_repeats("It is in several families, so give every file of --records a FID.")
    largest = max(of_files, key=len)
    for ids in of_files:
        if ids is not largest:
            locate(ids, largest, Notes(), required=False)  # refuses 1001.0 beside 1001
    numbers, _ = pd.factorize(pd.concat([ids.full for ids in of_files]))
    _, first_rows = np.unique(numbers, return_index=True)
    fid = None if of_files[0].fid is None else pd.concat([ids.fid for ids in of_files])
    name = of_files[0].name if len(of_files) == 1 else SCOPE
    people = Ids(name, fid, pd.concat([ids.short for ids in of_files])).take(first_rows)
    ends = np.cumsum([len(ids) for ids in of_files])
    return people, np.split(numbers.astype(np.int32), ends[:-1])


def _episode_keys(person: np.ndarray, episode: np.ndarray) -> np.ndarray:
    return person.astype(np.int64) << 32 | episode


def _episodes(files: list[RecordFile], places: list[np.ndarray]) -> pd.Series:
    """The first day of each of hesin's episodes, by its key."""
    days = [pd.Series([], pd.Index([], np.int64), np.int32)]
    for file, place in zip(files, places, strict=True):
        if file.episodes:
            person, episode, day = file.episodes
            days.append(pd.Series(day, _episode_keys(place[person], episode)))
    return pd.concat(days).groupby(level=0).min()


def _dated_elsewhere(
    file: str, coded: Coded, person: np.ndarray, death: np.ndarray, episodes: pd.Series
) -> np.ndarray:
    """The codes' days, where those without their own take that of the death or the episode."""
    if coded.dated_by == "death":
        other_day = death[person]
    elif coded.dated_by and coded.episode is not None:
        keys = _episode_keys(person, coded.episode)
        row = episodes.index.get_indexer(keys)
        other_day = np.append(episodes.to_numpy(np.int32), np.int32(UNDATED)).take(row)
        is_lost = (row < 0) & (coded.day == UNDATED)
        if len(episodes) and is_lost.sum() > MOST_WITHOUT_EPISODE * len(row) + 1:
            raise InputError(
                f"{file}: many of its rows have no episode in hesin with the same eid and "
                "ins_index, and so no date. Export both tables whole, from one release."
            )
    else:
        return coded.day
    return np.where(coded.day == UNDATED, other_day, coded.day)


def _undate_impossible(day: np.ndarray, birth: np.ndarray, today: int) -> dict[str, int]:
    """Make the days UNDATED that cannot be true, and count all undated records by their reason."""
    counts = {"none was given": int((day == UNDATED).sum())}
    is_placeholder = np.zeros(UNDATED + 1, bool)
    is_placeholder[[0, *PLACEHOLDERS]] = True
    checks = {
        "it is a placeholder, such as 1900-01-01": lambda: is_placeholder.take(day),
        "it is before the birth": lambda: day < birth,
        "it is in the future": lambda: (day > today) & (day != UNDATED),
    }
    for reason, check in checks.items():
        impossible = check()
        counts[reason] = int(impossible.sum())
        day[impossible] = UNDATED
    return counts
