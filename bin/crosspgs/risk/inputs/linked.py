"""Completes a follow-up from the health records: its diagnoses, its deaths and its end."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from crosspgs import store
from crosspgs.cells import show_people
from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.endpoint_source import known_sex
from crosspgs.errors import InputError
from crosspgs.kernels.records import UNDATED
from crosspgs.notes import FOLLOWUP, Notes
from crosspgs.records.days import as_dates
from crosspgs.records.diagnoses import CASE, OTHER_SEX, CohortDiagnoses, Diagnoses
from crosspgs.records.reading import PLACEHOLDERS
from crosspgs.risk import FEWEST_CASES, MOST_LOST
from crosspgs.risk.followup import DAYS_A_YEAR
from crosspgs.risk.inputs.coding import Coding
from crosspgs.risk.inputs.cover import Cover, days_in
from crosspgs.risk.inputs.followup import FOLLOWED_FROM
from crosspgs.tables.header import column_key
from crosspgs.tables.ids import Ids, locate
from crosspgs.tables.table import Table

OWN_OUTCOMES = ("time", "status", "diagnosis_date")
# Names of columns that may hold the day of a death. 40000 is UK Biobank's field.
LIKE_DEATH = re.compile(
    r"(death|died|deceased)_?(dat|dt|day|on)|(date|dt)_?(of_)?(death|died)|^dod$|40000"
)


@dataclass(frozen=True)
class History:
    """One endpoint in a follow-up. Each array has a value for each row."""

    diagnosis: np.ndarray  # the day, or UNDATED for somebody who is no case while cover lasts
    undated: np.ndarray  # masks the cases without a date
    prevalent: np.ndarray  # masks those, and the cases from before the start, unless left out
    too_late: np.ndarray  # masks those diagnosed after cover ends
    left_out: dict[str, np.ndarray]  # by reason


@dataclass(frozen=True)
class Linked:
    """A follow-up's rows in the records."""

    table: Table  # in dates, with everybody's start, end and death, and as yet no diagnosis
    diagnoses: CohortDiagnoses
    cover: Cover
    start: np.ndarray  # the day after the washout

    @property
    def left_out(self) -> dict[str, np.ndarray]:
        """Those who are at risk of no endpoint.

        A code does not stand in for cover here, since only the ill would then be followed.
        """
        return {"no cover by the records": ~self.diagnoses.listed}

    def without(self, left_out: dict[str, np.ndarray]) -> tuple[np.ndarray, dict[str, int]]:
        """Mask the rows that are not `left_out`, and count the others by their first reason."""
        kept = np.ones(len(self.table), bool)
        counts = {}
        for reason, rows in left_out.items():
            if count := int((kept & rows).sum()):
                counts[reason] = count
            kept &= ~rows
        if not kept.any():
            raise InputError(
                f"Nobody is left in {self.table.name}: all have {' or '.join(counts)}."
            )
        return kept, counts

    def history(self, name: str) -> History:
        """Who falls ill when, and who is not at risk.

        Only what is known at the start leaves a person out. To drop those who later get an
        excluding code, or one date of two, would take only non-cases away and overstate the risk.
        """
        endpoint = self.diagnoses.diagnoses.endpoints[name]
        first = self.diagnoses.first_days(endpoint.codes)
        case = self.diagnoses.states(name) == CASE
        undated = case & (first == UNDATED)
        dated = case & ~undated
        if undated.sum() > max(FEWEST_CASES, MOST_LOST * dated.sum()):
            raise InputError(
                f"--records: {show_people(undated.sum())} cases of {name} have no possible date, "
                f"and {show_people(dated.sum())} have one. Without them too few would fall ill. "
                "Add the dates."
            )
        prevalent = undated | (case & (first <= self.start))
        earliest = np.minimum(first, self.diagnoses.first_days(*endpoint.exclusions))
        other_sex = self.diagnoses.without_codes(name) == OTHER_SEX
        doubtful = (earliest <= self.start) & (earliest != UNDATED)
        left_out = self.left_out | {
            "a sex other than the endpoint's": other_sex,
            "an excluding or lone code before entry": doubtful & ~prevalent,
        }
        too_late = dated & (first > self.cover.end)
        prevalent &= ~np.any(list(left_out.values()), axis=0)
        diagnosis = np.where(case & ~too_late, first, UNDATED)
        return History(diagnosis, undated, prevalent, too_late, left_out)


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
        """Each row's start, death and end of follow-up, from the table and the records."""
        entry = days_in(table, self.coding.require(table, "entry_date"))
        problem = "stands for an unknown date. Leave it empty."
        table.refuse("entry_date", np.isin(entry, [0, *PLACEHOLDERS]), problem)
        ours = self.endpoints_of(table)
        cover = Cover.of(table, ours, self.cover_end, self.notes)
        death = days_in(table, "death_date")
        death = np.where(death == UNDATED, ours.aligned(ours.diagnoses.death, UNDATED), death)
        if (death == UNDATED).all():
            self._refuse_unread_deaths(table)
        is_cut = (cover.last == cover.end) & (death > cover.end) & (entry < cover.end)
        self.notes.count(FOLLOWUP, "people", "followed until cover ends", is_cut.sum())
        days = {
            FOLLOWED_FROM: cover.start,
            "last_date": cover.last,
            "diagnosis_date": np.full(len(table), UNDATED),
            "death_date": np.where(death > cover.end, UNDATED, death),
        }
        dates = {column: as_dates(values) for column, values in days.items()}
        in_dates = _with_columns(_without_columns(table, OWN_OUTCOMES), dates)
        start = np.minimum(cover.start + self.washout * DAYS_A_YEAR, UNDATED)
        return Linked(in_dates, ours, cover, start)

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
        for what, rows in {
            "a diagnosis without a date: prevalent": history.undated,
            "diagnosed after cover ends: not a case": history.too_late,
        }.items():
            self.notes.count(FOLLOWUP, "people", what, rows.sum())
        stated = table.flags("prevalent") == 1 if table.find("prevalent") else False
        columns = {
            "diagnosis_date": as_dates(history.diagnosis),
            "prevalent": history.undated | stated,
        }
        at_risk, left_out = linked.without(history.left_out)
        return _with_columns(linked.table, columns).take(at_risk), left_out

    def _refuse_unread_deaths(self, table: Table) -> None:
        """The dead would stay at risk until the end of cover."""
        if table.find("death_date") or self.coding.denies_other_deaths:
            return
        for column in table.header.columns:
            if LIKE_DEATH.search(column_key(column)):
                raise InputError(
                    f"{table.name}: nobody has a death_date, but there is a column {column}. If "
                    f"it has the dates of death, say {self.coding.option} death_date={column}. "
                    "If not, rename it."
                )


def _without_columns(table: Table, names: tuple[str, ...]) -> Table:
    hidden = {table.header.places[column] for column in filter(None, map(table.find, names))}
    titles = ("" if place in hidden else title for place, title in enumerate(table.header.titles))
    header = replace(table.header, titles=tuple(titles))
    cells = {name: cells for name, cells in table.cells.items() if name in header.places}
    return Table(header, cells, table.lines)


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
