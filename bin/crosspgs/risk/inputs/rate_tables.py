"""Turns a provider's table of rates into one row for each sex and band of ages."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import ALL, BAND_YEARS
from crosspgs.risk.inputs.coding import renamed
from crosspgs.risk.inputs.columns import SEX_NAMES, sexes
from crosspgs.tables import spellings
from crosspgs.tables.header import find_header, listing
from crosspgs.tables.layouts import Layouts
from crosspgs.tables.table import Table, read_table

OPTION = "--rates_columns"
EVERYBODY = ("all", "both", "both sexes", "total", "persons", "male and female")
NO_BAND = ("unknown", "not stated", "all", "all ages", "total", "age-standardized")
BAND = (  # <1, 40, 40-44 years, 85+ years
    r"^(<)?\s*(\d+)(?:\.0)?\s*(?:(?:-|\N{EN DASH}|to)\s*(\d+))?"
    r"\s*(?:years?|yrs?|y)?\s*(\+|and over|plus)?\s*(?:years?)?$"
)
LAST_NUMBERED = 18  # of the numbered bands; the next is for unknown ages
SEX_OF_COLUMN = {"women": "female", "men": "male", "both": ALL}
MEASURES = {"incidence": "incidence", "mortality": "deaths"}


@dataclass(frozen=True)
class RateTable:
    """The rows of a file that hold rates, with its columns named for their roles."""

    table: Table
    roles: frozenset[str]
    per: float  # the person-years that its rates are per
    sex: np.ndarray | None  # of each row: female, male or ALL; None if nothing says
    age_from: np.ndarray
    age_to: np.ndarray  # each band's last whole year; NaN if it has none

    def rate_columns(self, kind: str, is_only_kind: bool) -> list[str]:
        """The one column with rates of `kind` (incidence or mortality), or the two with counts."""
        if kind in self.roles:
            return [kind]
        if is_only_kind or kind == "incidence":
            if {"cases", "person_years"} <= self.roles:  # counts need no unit, so they go first
                return ["cases", "person_years"]
            if "rate" in self.roles:
                return ["rate"]
            remedy = ""
        else:
            remedy = ", or give a table of it with --mortality"
        raise InputError(
            f'{self.table.name}: it has no column "{kind}". Its columns are '
            f"{listing(self.table.columns)}. Name it, as in {OPTION} {kind}=<that column>{remedy}."
        )

    def rates(self, columns: list[str]) -> np.ndarray:
        """Each row's rate per person-year, from what `rate_columns` returned."""
        if len(columns) == 1:
            return self.table.numbers(columns[0]) / self.per
        cases = self.table.counts("cases")
        person_years = self.table.counts("person_years")
        return cases / np.where(person_years > 0, person_years, np.nan)


def read_rate_table(
    path: Path, kinds: tuple[str, ...], column_map: str, rate_per: float, notes: Notes
) -> RateTable:
    """Read a file for `kinds`: incidence, mortality or both. `column_map` is --rates_columns."""
    layouts = Layouts(Path(__file__).with_name("rates.toml"), OPTION)
    mapped = layouts.parse_map(column_map, OPTION)
    stated_sex = None
    if mapped.get("sex", "").lower() in SEX_OF_COLUMN.values():
        stated_sex = mapped.pop("sex").lower()
    if len(kinds) == 1:  # the map serves two files
        header = find_header(path, mapped.values())
        mapped = {
            role: name
            for role, name in mapped.items()
            if (not name or header.find(name)) and (role in kinds or role not in MEASURES)
        }
    reading = layouts.read(path, mapped)
    layout, roles = reading.layout, set(reading.columns)
    header = replace(reading.header, footer=layout.get("footer", ""))
    table = read_table(renamed(header, reading.columns, OPTION))
    table = _wanted_rows(table.blank(layout.get("missing", [])), roles, kinds, notes)
    sex: np.ndarray | None
    if roles & SEX_OF_COLUMN.keys() and not roles & {*kinds, "rate"}:
        table, sex = _sexes_in_rows(table, roles)
        roles.add("rate")
    elif roles & SEX_OF_COLUMN.keys():  # the map names one of the columns of rates
        title = next(reading.columns[role] for role in (*kinds, "rate") if role in roles)
        male = spellings.MALE.get(title.lower())
        sex = np.full(len(table), ALL if male is None else ["female", "male"][int(male)], object)
    else:
        sex = _sexes(table)
    if sex is None and stated_sex:
        sex = np.full(len(table), stated_sex, object)

    rows, age_from, age_to = _age_bands(table, roles)
    reliable = age_from < layout.get("oldest", np.inf)
    notes.count(table.name, "rows", "not used: too few people live so long", (~reliable).sum())
    has_title = layout.get("title", "") in " ".join(header.preamble)
    return RateTable(
        table=table.take(rows[reliable]),
        roles=frozenset(roles),
        per=layout.get("per", rate_per) if has_title else rate_per,
        sex=None if sex is None else sex[rows[reliable]],
        age_from=age_from[reliable],
        age_to=age_to[reliable],
    )


def _wanted_rows(table: Table, roles: set[str], kinds: tuple[str, ...], notes: Notes) -> Table:
    """Of a download with several measures, metrics or years: the wanted rates of the last year."""
    if table.find("Notes"):
        table = table.take((table.raw("Notes") != "Total").to_numpy())
    for role, label in {"measure": MEASURES[kinds[0]], "metric": "rate"}.items():
        if role in roles:
            labels = table.raw(role)
            wanted = (labels.str.lower() == label).to_numpy()
            if not wanted.any():
                raise InputError(
                    f"{table.name}: its {role} is {listing(labels.unique())}, but {kinds[0]} needs "
                    f"the {role} {label.title()}. Download that."
                )
            notes.count(table.name, "rows", f"not used: another {role}", (~wanted).sum())
            table = table.take(wanted)
    cause = table.find("cause_name", "cause")
    causes = sorted(set(table.raw(cause)) - {"All causes"}) if cause else []
    if "measure" in roles and kinds == ("mortality",) and causes:
        notes.warn(
            f"{table.name} has the deaths from {listing(causes)}. The risks are too high unless "
            "that covers every other cause of death, as All causes does."
        )
    if "year" in roles and (years := table.raw("year")).nunique() > 1:
        notes.warn(
            f"{table.name} has rates for {years.nunique()} periods, of which the last, "
            f"{years.max()}, was used. To choose another, keep only its rows."
        )
        table = table.take((years == years.max()).to_numpy())
    return table


def _sexes_in_rows(table: Table, roles: set[str]) -> tuple[Table, np.ndarray]:
    """Stack each sex's column of rates into one column `rate`; also return each row's sex."""
    columns = [column for column in SEX_OF_COLUMN if column in roles]
    stacked = table.take(np.tile(np.arange(len(table)), len(columns)))
    cells = {name: values for name, values in stacked.cells.items() if name not in columns}
    cells["rate"] = pa.chunked_array([table.cells[column].combine_chunks() for column in columns])
    header = replace(table.header, titles=tuple(cells))
    sex = np.array([SEX_OF_COLUMN[column] for column in columns], object).repeat(len(table))
    return Table(header, cells, stacked.lines), sex


def _sexes(table: Table) -> np.ndarray | None:
    if not (column := table.find(*SEX_NAMES)):
        return None
    sex = np.full(len(table), ALL, object)
    single = ~table.raw(column).str.lower().isin(EVERYBODY).to_numpy()
    sex[single] = sexes(table.take(single))
    table.refuse(column, pd.isna(sex), "is not a sex. Write female, male or all.")
    return sex


def _age_bands(table: Table, roles: set[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that are for a band of ages, and each one's first and last whole year."""
    if "age_from" in roles:
        first = table.numbers("age_from")
        last = table.numbers("age_to")
        table.refuse("age_from", np.isnan(first), "is missing. Fill or drop the row.")
        for column, ages in (("age_from", first), ("age_to", last)):
            table.refuse(column, ages < 0, "is negative.")
            table.refuse(column, ages % 1 > 0, "is not a whole year of age.")
        table.refuse("age_to", last < first, "is below age_from.")
        return np.arange(len(table)), first, last
    if "age_number" in roles:
        number = table.numbers("age_number")
        wrong = ~np.isin(number, np.arange(1, LAST_NUMBERED + 2))
        table.refuse("age_number", wrong, f"is not a band's number, from 1 to {LAST_NUMBERED}.")
        rows = np.flatnonzero(number <= LAST_NUMBERED)
        first = (number[rows] - 1) * BAND_YEARS
        return rows, first, np.where(number[rows] < LAST_NUMBERED, first + BAND_YEARS - 1, np.nan)
    if "age" not in roles:
        raise InputError(
            f"{table.name}: it has no column age, nor age_from and age_to. Its columns are "
            f"{listing(table.columns)}. Name it, as in {OPTION} age=agegroup."
        )
    labels = table.raw("age").str.lower().astype(object)
    rows = np.flatnonzero(~labels.isin(NO_BAND))
    parts = labels.iloc[rows].str.extract(BAND).set_axis(["under", "first", "last", "open"], axis=1)
    first = parts["first"].to_numpy(float)
    last = parts["last"].to_numpy(float)
    wrong = np.isnan(first) | (last < first)
    table.take(rows).refuse("age", wrong, "is no age or band, as 40-44 and 85+ are.")
    last = np.where(parts["open"].notna(), np.nan, np.fmax(first, last))
    under = parts["under"].notna()
    return rows, np.where(under, 0, first), np.where(under, first - 1, last)
