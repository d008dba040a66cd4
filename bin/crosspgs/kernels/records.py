"""Finds the people on many lists of codes, in one pass over sorted health records.

A record is one integer: its person, then its day, then its code. Sorting so puts each person's
records together and in the order of time. The lists that hold the code c are
`lists[starts[c]:starts[c + 1]]`.
"""

import numpy as np

from crosspgs.kernels.jit import Byte1, Int1, Long1, kernel

CODE_BITS = 23
DAY_BITS = 17
PERSON_SHIFT = DAY_BITS + CODE_BITS
MOST_PEOPLE = (1 << (63 - PERSON_SHIFT)) - 1
MOST_CODES = (1 << CODE_BITS) - 1
UNDATED = (1 << DAY_BITS) - 1  # it sorts after every day
MOST_DATES = 255  # counting stops here


def packed(person: np.ndarray, day: np.ndarray, code: np.ndarray) -> np.ndarray:
    """The records as integers."""
    records = person.astype(np.int64)
    records <<= DAY_BITS
    records |= day
    records <<= CODE_BITS
    records |= code
    return records


@kernel
def count_people(records: Long1, starts: Long1, lists: Int1, people: Long1) -> None:
    """Add to `people` the number who have a code of each list."""
    last_person = np.full(len(people), -1)
    for record in records:
        person = record >> PERSON_SHIFT
        code = record & MOST_CODES
        for entry in range(starts[code], starts[code + 1]):
            number = lists[entry]
            people[number] += last_person[number] != person
            last_person[number] = person


@kernel
def list_people(
    records: Long1,
    starts: Long1,
    lists: Int1,
    ends: Long1,
    people: Int1,
    first_days: Int1,
    dates: Byte1,
) -> None:
    """Write each list's `people`, with their `first_days` and their numbers of distinct `dates`.

    A list is written from its place in `ends`, which moves along. Undated records count as a date
    only for somebody who has no other.
    """
    last_person = np.full(len(ends), -1)
    last_day = np.full(len(ends), -1)
    for record in records:
        person = record >> PERSON_SHIFT
        day = (record >> CODE_BITS) & UNDATED
        code = record & MOST_CODES
        for entry in range(starts[code], starts[code + 1]):
            number = lists[entry]
            place = ends[number]
            if last_person[number] != person:
                people[place] = person
                first_days[place] = day
                dates[place] = 1
                ends[number] += 1
            elif last_day[number] != day and day != UNDATED and dates[place - 1] < MOST_DATES:
                dates[place - 1] += 1
            last_person[number] = person
            last_day[number] = day


@kernel
def list_codes(records: Long1, last_person: Int1, codes: Int1, counts: Int1) -> None:
    """Write each person's distinct `codes` in turn, and add their number to `counts`.

    `last_person` has -1 for each code.
    """
    end = 0
    for record in records:
        person = record >> PERSON_SHIFT
        code = record & MOST_CODES
        is_new = last_person[code] != person
        codes[end] = code  # the next overwrites it unless it is new
        end += is_new
        counts[person] += is_new
        last_person[code] = person


@kernel
def join_texts(text: Byte1, starts: Long1, order: Long1) -> Byte1:
    """Join pieces of `text` in this `order`. Piece k is `text[starts[k]:starts[k + 1]]`."""
    size = 0
    for piece in order:
        size += starts[piece + 1] - starts[piece]
    joined = np.empty(size, np.uint8)
    end = 0
    for piece in order:
        for place in range(starts[piece], starts[piece + 1]):
            joined[np.uint64(end)] = text[np.uint64(place)]  # unsigned, so none counts from the end
            end += 1
    return joined


@kernel
def find_first_rows(numbers: Int1, rows: Int1) -> None:
    """Write where each number first stands."""
    for row in range(len(numbers) - 1, -1, -1):
        rows[numbers[row]] = row
