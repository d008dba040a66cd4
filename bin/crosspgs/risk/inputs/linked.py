"""Completes a follow-up from the health records: its diagnoses, its deaths and its end."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.endpoint_source import known_sex
from crosspgs.errors import InputError
from crosspgs.kernels.records import UNDATED
from crosspgs.notes import FOLLOWUP, Notes
from crosspgs.records.days import as_dates, as_days
from crosspgs.records.diagnoses import CASE, OTHER_SEX, CohortDiagnoses, Diagnoses
from crosspgs.risk import FEWEST_CASES, MOST_LOST
from crosspgs.risk.followup import DAYS_A_YEAR
from crosspgs.risk.inputs.coding import Coding
from crosspgs.tables.ids import Ids, locate
from crosspgs.tables.table import Table

# While a registry runs, a gap outlasts this many before it once in a million times.
RECENT_GAPS = 20
OWN_OUTCOMES = ("time", "status", "diagnosis_date")


@dataclass(frozen=True)
class History:
    """One endpoint in a follow-up. Each array has a value for each row."""

    diagnosis: np.ndarray  # the day, or UNDATED for somebody who is no case
    undated: np.ndarray  # masks the cases without a date
    left_out: dict[str, np.ndarray]  # by reason; nobody has two


@dataclass(frozen=True)
class Linked:
    """A follow-up's rows in the records. The arrays hold days, with UNDATED for none."""

    diagnoses: CohortDiagnoses
    entry: np.ndarray
    start: np.ndarray  # after the washout
    last: np.ndarray  # of contact or of cover
    death: np.ndarray
    cover_end: int  # for everybody

    def history(self, name: str) -> History:
        """Who falls ill when, and who is not at risk.

        Only what is known at the start leaves a person out. To drop those who later get an
        excluding code, or one date of two, would take only non-cases away and overstate the risk.
        """
        endpoint = self.diagnoses.diagnoses.endpoints[name]
        first = self.diagnoses.first_days(endpoint.codes)
        case = self.diagnoses.states(name) == CASE
        undated = case & (first == UNDATED)
        prevalent = undated | (case & (first <= self.start))
        earliest = np.minimum(first, self.diagnoses.first_days(*endpoint.exclusions))
        other_sex = self.diagnoses.without_codes(name) == OTHER_SEX
        doubtful = (earliest <= self.start) & (earliest != UNDATED) & ~other_sex
        left_out = {
            "no cover by the records": ~self.diagnoses.covered,
            "a sex other than the endpoint's": other_sex,
            "an excluding or lone code before entry": doubtful & ~prevalent,
        }
        return History(np.where(case, first, UNDATED), undated, left_out)


@dataclass(frozen=True)
class Linker:
    """Finds the people of a follow-up table in the records."""

    diagnoses: Path
    roster: Path | None  # a cohort, which may know a sex that the table does not
    cover_end: str | None
    washout: float
    coding: Coding
    notes: Notes

    def endpoints_of(self, table: Table) -> CohortDiagnoses:
        """The endpoints of the table's rows."""
        ids = Ids.of(table)
        male = None
        if self.roster:
            cohort = Cohort(self.roster)
            rows = locate(ids, cohort.ids, required=False)
            male = np.append(known_sex(cohort), np.nan)[rows]
        return store.load(self.diagnoses, Diagnoses).of(ids, male, self.notes)

    def link(self, table: Table) -> Linked:
        """Each row's entry, death and end of follow-up, from the table and the records."""

        def days(column: str) -> np.ndarray:
            return as_days(table.dates(column)) if table.find(column) else never

        never = np.full(len(table), UNDATED, np.int32)
        entry = days(self.coding.require(table, "entry_date"))
        ours = self.endpoints_of(table)
        recorded = ours.diagnoses
        death = np.where(
            days("death_date") == UNDATED, ours.aligned(recorded.death, UNDATED), days("death_date")
        )
        last = np.minimum(days("last_date"), ours.aligned(recorded.cover_end, UNDATED))
        if (last == UNDATED).all() and not self.cover_end:
            raise InputError(
                f"{table.name}: nothing says when follow-up ends. Give the date up to which the "
                "records are complete as --cover_end, or each person's in a column last_date."
            )
        cover_end = self._cover_end(recorded.days, last)
        if cover_end <= entry.min() < UNDATED:
            raise InputError(
                f"{table.name}: the records end on {as_dates(np.array(cover_end))}, before anybody "
                "enters. Check entry_date, and any --cover_end."
            )
        is_cut = (np.minimum(last, death) > cover_end) & (entry < cover_end)
        self.notes.count(FOLLOWUP, "people", "followed until cover ends", is_cut.sum())
        if self.cover_end:
            last = np.minimum(last, cover_end)
        last = np.where(last == UNDATED, UNDATED, np.minimum(last, cover_end))
        start = np.minimum(entry + self.washout * DAYS_A_YEAR, UNDATED)
        death = np.where(death > cover_end, UNDATED, death)
        return Linked(ours, entry, start, last, death, cover_end)

    def completed(self, table: Table, endpoint: str) -> tuple[Table, dict[str, int]]:
        """Return the rows at risk with their dates, and how many were left out for each reason."""
        for column in filter(table.find, OWN_OUTCOMES):
            raise InputError(
                f"{table.name}: it has a column {column}, which --endpoint would replace. Leave "
                f"out the option, or set the column aside with {self.coding.option} {column}="
            )
        linked = self.link(table)
        recorded = linked.diagnoses.diagnoses
        name = recorded.require(endpoint, "--endpoint")
        if recorded.endpoints[name].sex and np.isnan(linked.diagnoses.male).all():
            raise InputError(f"{table.name}: {name} is a disease of one sex. Add a column sex.")
        history = linked.history(name)
        dated = history.diagnosis != UNDATED
        if history.undated.sum() > max(FEWEST_CASES, MOST_LOST * dated.sum()):
            raise InputError(
                f"--records: {history.undated.sum():,} cases of {name} have no possible date, and "
                f"{dated.sum():,} have one. Without them the risks would be too low. Add the dates."
            )
        too_late = dated & (history.diagnosis > linked.cover_end)
        for what, rows in {
            "a diagnosis without a date: prevalent": history.undated,
            "diagnosed after cover ends: not a case": too_late,
        }.items():
            self.notes.count(FOLLOWUP, "people", what, rows.sum())
        stated = table.flags("prevalent") == 1 if table.find("prevalent") else False
        columns = {
            "diagnosis_date": as_dates(np.where(too_late, UNDATED, history.diagnosis)),
            "last_date": as_dates(linked.last),
            "prevalent": history.undated | stated,
        }
        if table.find("death_date") or (recorded.death != UNDATED).any():
            columns["death_date"] = as_dates(linked.death)
        left_out = {
            reason: int(rows.sum()) for reason, rows in history.left_out.items() if any(rows)
        }
        at_risk = ~np.any(list(history.left_out.values()), axis=0)
        if not at_risk.any():
            raise InputError(f"Nobody is left in {table.name}: all have {' or '.join(left_out)}.")
        return _with_columns(table, columns).take(at_risk), left_out

    def _cover_end(self, record_days: np.ndarray, last: np.ndarray) -> int:
        """The day of --cover_end, or that of the last record if they plainly stop there."""
        end = last[last != UNDATED].max(initial=0)
        if self.cover_end:
            try:
                end = int(as_days(np.array(self.cover_end, "datetime64[D]")))
            except ValueError:
                raise InputError(f"--cover_end: {self.cover_end} is not in the calendar.") from None
        recent = record_days[-RECENT_GAPS - 1 :]
        has_stopped = len(recent) > RECENT_GAPS and end - recent[-1] > recent[-1] - recent[0]
        if has_stopped and self.cover_end:
            self.notes.warn(
                f"--cover_end is {self.cover_end}, but the records stop on {as_dates(recent)[-1]}. "
                "If diagnoses after that day are missing, the risks are too low.",
                first=True,
            )
        elif has_stopped:
            self.notes.warn(
                f"The records stop on {as_dates(recent)[-1]}, so nobody was followed past that "
                "day. If they are complete up to another, give it as --cover_end."
            )
            return int(recent[-1])
        return end if self.cover_end else UNDATED


def _with_columns(table: Table, columns: Mapping[str, np.ndarray]) -> Table:
    """The table with these columns as text, in place of any that it has under their names."""
    cells = dict(table.cells)
    titles = list(table.header.titles)
    for name, values in columns.items():
        if not table.find(name):
            titles.append(name)
        text = pa.array(values, from_pandas=True).cast(pa.string()).fill_null("")
        cells[table.find(name) or name] = pa.chunked_array([text])
    return Table(replace(table.header, titles=tuple(titles)), cells, table.lines)
