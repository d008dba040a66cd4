"""From when and until when the health records cover each row of a follow-up."""

from dataclasses import dataclass

import numpy as np

from crosspgs.errors import InputError
from crosspgs.kernels.records import UNDATED
from crosspgs.notes import FOLLOWUP, Notes
from crosspgs.records.days import as_dates, as_days
from crosspgs.records.diagnoses import CohortDiagnoses
from crosspgs.tables.table import Table

# While a registry runs, a gap outlasts this many beside it once in a million times.
NEAREST_GAPS = 20


@dataclass(frozen=True)
class Cover:
    """The arrays hold a day for each row."""

    start: np.ndarray  # the entry, or the start of cover if that is later
    last: np.ndarray  # of contact or of cover; UNDATED if nothing gives it
    end: int  # for everybody

    @classmethod
    def of(
        cls, table: Table, ours: CohortDiagnoses, cover_end: str | None, notes: Notes
    ) -> "Cover":
        """The time on which the follow-up, the records and --cover_end all agree."""
        entry = days_in(table, "entry_date")
        record_days = ours.diagnoses.days
        own_start = days_in(table, "cover_start")
        own_start[own_start == UNDATED] = 0
        start, last, resumes = ours.cover_after(np.maximum(entry, own_start))
        start = np.maximum(start, own_start)
        is_unstated = (start == 0) & ours.listed
        start[is_unstated] = _first_day(record_days, entry[is_unstated], notes)
        last = np.min([last, days_in(table, "last_date"), days_in(table, "cover_end")], axis=0)
        if (last == UNDATED).all() and not cover_end:
            raise InputError(
                f"{table.name}: nothing says when follow-up ends. Give the date up to which the "
                "records are complete as --cover_end, or each person's in a column last_date."
            )
        end = _last_day(record_days, last, cover_end, notes)
        if end <= entry.min() < UNDATED:
            raise InputError(
                f"{table.name}: the records end on {as_dates(np.array(end))}, before anybody "
                "enters. Check entry_date, and any --cover_end."
            )
        notes.count(FOLLOWUP, "people", "followed from the start of cover", (start > entry).sum())
        notes.count(FOLLOWUP, "people", "not followed past a gap in cover", resumes.sum())
        if cover_end:
            last = np.minimum(last, end)
        last = np.where(last == UNDATED, UNDATED, np.minimum(last, end))
        return cls(np.maximum(entry, start), last, end)


def days_in(table: Table, column: str) -> np.ndarray:
    """A column's days, which are all UNDATED if the table lacks it."""
    if table.find(column):
        return as_days(table.dates(column))
    return np.full(len(table), UNDATED, np.int32)


def _first_day(record_days: np.ndarray, entry: np.ndarray, notes: Notes) -> int:
    """The day of the first record, if they plainly start after the first entry; else 0."""
    early = record_days[: NEAREST_GAPS + 1]
    if len(early) <= NEAREST_GAPS or early[0] - entry.min(initial=UNDATED) <= np.ptp(early):
        return 0
    notes.warn(
        f"The records start on {as_dates(early)[0]}, so nobody was followed before that day. If "
        "they are complete from another, give it in a column cover_start of the follow-up."
    )
    return int(early[0])


def _last_day(
    record_days: np.ndarray, last: np.ndarray, cover_end: str | None, notes: Notes
) -> int:
    """The day of --cover_end, or that of the last record if they plainly stop there."""
    end = last[last != UNDATED].max(initial=0)
    if cover_end:
        try:
            end = int(as_days(np.array(cover_end, "datetime64[D]")))
        except ValueError:
            raise InputError(f"--cover_end: {cover_end} is not in the calendar.") from None
    recent = record_days[-NEAREST_GAPS - 1 :]
    has_stopped = len(recent) > NEAREST_GAPS and end - recent[-1] > np.ptp(recent)
    if has_stopped and cover_end:
        notes.warn(
            f"--cover_end is {cover_end}, but the records stop on {as_dates(recent)[-1]}. "
            "If diagnoses after that day are missing, the risks are too low.",
            first=True,
        )
    elif has_stopped:
        notes.warn(
            f"The records stop on {as_dates(recent)[-1]}, so nobody was followed past that "
            "day. If they are complete up to another, give it as --cover_end."
        )
        return int(recent[-1])
    return end if cover_end else UNDATED
