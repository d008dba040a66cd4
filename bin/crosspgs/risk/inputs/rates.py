"""Reads a population's incidence and mortality by age band, from tables as providers publish them.

`read_rate_table` finds a row for each sex and band of ages. `read_rates` makes hazards of those.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import ALL, BAND_YEARS
from crosspgs.risk.inputs.coding import renamed
from crosspgs.risk.inputs.columns import OLDEST, SEX_NAMES, sexes
from crosspgs.risk.models.hazards import Hazards, Rates, average
from crosspgs.risk.models.model import ENTRY, Published, RiskModel, Specification, ToFit
from crosspgs.risk.settings import RiskSettings
from crosspgs.tables import spellings
from crosspgs.tables.header import column_key, find_header, listing
from crosspgs.tables.layouts import Layouts
from crosspgs.tables.table import Table, read_table

# The highest plausible rates per person-year. No disease strikes half of the people in a year, and
# even centenarians live about a year more.
HIGHEST = {"incidence": 0.5, "mortality": 1.5}
LOWEST_PEAK = 1e-5  # per person-year; rates that stay below it were divided by --rate_per twice
# The columns that say which people a row is for, and what it measures.
ROW_LABELS = ("age", "age_from", "age_to", "age_number", "measure", "metric", "year", *SEX_NAMES)

RATES_COLUMNS = "--rates_columns"
# How providers label a row for both sexes.
EVERYBODY = ("all", "both", "both sexes", "total", "persons", "male and female")
# How they label a row that is for no band of ages.
NO_BAND = ("unknown", "not stated", "all", "all ages", "total", "age-standardized")
BAND = (  # <1, 40, 40-44 years, 85+ years
    r"^(<)?\s*(\d+)(?:\.0)?\s*(?:(?:-|\N{EN DASH}|to)\s*(\d+))?"
    r"\s*(?:years?|yrs?|y)?\s*(\+|and over|plus)?\s*(?:years?)?$"
)
LAST_NUMBERED = 18  # of the numbered bands; the next is for unknown ages
SEX_OF_COLUMN = {"women": "female", "men": "male", "both": ALL}
MEASURE_LABELS = {"incidence": "incidence", "mortality": "deaths"}  # in a column `measure`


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
            f"{listing(self.table.columns)}. Name it, as in {RATES_COLUMNS} {kind}=<that column>"
            f"{remedy}."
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
    layouts = Layouts(Path(__file__).with_name("rates.toml"), RATES_COLUMNS)
    mapped = layouts.parse_map(column_map, RATES_COLUMNS)
    stated_sex = None
    if mapped.get("sex", "").lower() in SEX_OF_COLUMN.values():
        stated_sex = mapped.pop("sex").lower()
    if len(kinds) == 1:  # the map serves two files
        header = find_header(path, mapped.values())
        mapped = {
            role: name
            for role, name in mapped.items()
            if (not name or header.find(name)) and (role in kinds or role not in MEASURE_LABELS)
        }
    reading = layouts.read(path, mapped)
    layout = reading.layout
    roles = set(reading.columns)
    has_title = layout.get("title", "") in " ".join(reading.header.preamble)
    if "incidence" in kinds and "incidence" not in roles and "cases" not in mapped:
        counts_deaths = column_key(reading.columns.get("cases", "")) == "deaths"
        if counts_deaths or (has_title and layout.get("deaths")):
            role = f"cases={reading.columns['cases']}" if counts_deaths else "incidence=<column>"
            raise InputError(
                f"{path.name}: it holds deaths, but --rates gives the disease's incidence. Are "
                "--rates and --mortality swapped? If these deaths are the outcome, say so with "
                f"{RATES_COLUMNS} {role}."
            )
    header = replace(reading.header, footer=layout.get("footer", ""))
    table = read_table(renamed(header, reading.columns, RATES_COLUMNS))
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
    return RateTable(
        table=table.take(rows[reliable]),
        roles=frozenset(roles),
        per=layout.get("per", rate_per) if has_title else rate_per,
        sex=None if sex is None else sex[rows[reliable]],
        age_from=age_from[reliable],
        age_to=age_to[reliable],
    )


def _wanted_rows(table: Table, roles: set[str], kinds: tuple[str, ...], notes: Notes) -> Table:
    """Of a download with several measures, metrics or years, keep the last year's rates."""
    if table.find("Notes"):
        table = table.take((table.raw("Notes") != "Total").to_numpy())
    for role, label in {"measure": MEASURE_LABELS[kinds[0]], "metric": "rate"}.items():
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
    if "year" in roles and table.raw("year").nunique() > 1:
        years = table.raw("year")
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
    """Return each row's sex, which may be ALL, or None if the table has no column for it."""
    column = table.find(*SEX_NAMES)
    if not column:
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
            f"{listing(table.columns)}. Name it, as in {RATES_COLUMNS} age=agegroup."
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


def read_rates(path: Path, mortality: Path | None, settings: RiskSettings, notes: Notes) -> Rates:
    """Return the hazards in one table, or in one of incidence and one of `mortality`."""
    if mortality is None:
        return _read(path, ("incidence", "mortality"), settings, notes)
    disease = _read(path, ("incidence",), settings, notes)
    death = _read(mortality, ("mortality",), settings, notes)
    strata = {}
    for key in dict.fromkeys([*disease.strata, *death.strata]):
        disease_key = disease.nearest(*key)
        death_key = death.nearest(*key)
        if disease_key and death_key:
            # Each table has zeros for the other's rate, so their mean is half of both rates.
            halves = average([disease.strata[disease_key], death.strata[death_key]])
            if len(halves.disease):
                strata[key] = Hazards(halves.edges, 2 * halves.disease, 2 * halves.mortality)
    if not strata:
        raise InputError(f"{path.name} and {mortality.name} have no sex and ages in common.")
    shared_by = frozenset(sex for sex, _ in strata) - {sex for sex, _ in disease.strata}
    return Rates(strata, disease.ancestry or death.ancestry, disease.states_sex, shared_by)


def _read(path: Path, kinds: tuple[str, ...], settings: RiskSettings, notes: Notes) -> Rates:
    """Read the `kinds` of rate from one file. Any other kind is 0 in the result."""
    source = read_rate_table(path, kinds, settings.rates_columns or "", settings.rate_per, notes)
    table = source.table
    bands = pd.DataFrame({"age_from": source.age_from, "age_to": source.age_to})
    bands = bands.assign(incidence=0.0, mortality=0.0, ancestry=ALL)
    bands["sex"] = ALL if source.sex is None else source.sex
    columns = {kind: source.rate_columns(kind, len(kinds) == 1) for kind in kinds}
    for kind in kinds:
        bands[kind] = source.rates(columns[kind])
    ancestry = settings.ancestry if settings.ancestry and table.find(settings.ancestry) else None
    if ancestry:
        bands["ancestry"] = table.labels(ancestry).str.lower()
        table.refuse(ancestry, bands["ancestry"].isna().to_numpy(), "is missing. Write 'all'.")
    used = [
        *ROW_LABELS,
        *filter(None, [ancestry]),
        *(name for kind in kinds for name in columns[kind]),
    ]
    unused = [column for column in table.columns if column not in map(table.find, used)]
    for column in unused:
        notes.count(table.name, "columns", f"not used: {column}", 1)

    beyond = _beyond_the_rates(bands, kinds)
    notes.count(table.name, "rows", "not used: before or after the ages with rates", beyond.sum())
    for kind in kinds:
        table.refuse(columns[kind][0], (bands[kind] < 0).to_numpy(), "is negative.")
        gap = (bands[kind].isna() & ~beyond).to_numpy()
        remedy = "Fill it in, or drop the row together with all younger or all older ones."
        table.refuse(columns[kind][0], gap, f"is missing or suppressed. {remedy}")
    _check_units(source, bands, columns)
    grouped = bands[~beyond].sort_values("age_from", kind="stable").groupby(["sex", "ancestry"])
    strata = {key: _hazards(table, rows, unused) for key, rows in grouped}
    return Rates(strata, ancestry, states_sex=source.sex is not None)


def _beyond_the_rates(bands: pd.DataFrame, kinds: tuple[str, ...]) -> pd.Series:
    """Mark the bands at either end of each stratum's ages that have no rates.

    Registries suppress the small counts of the young, and may print zeros between them. So the
    rates start after the last band that is missing before the first positive one.
    """
    age = bands["age_from"]

    def in_stratum(extreme: str, rows: pd.Series) -> pd.Series:
        return age.where(rows).groupby([bands["sex"], bands["ancestry"]]).transform(extreme)

    is_known = bands[list(kinds)].notna()
    beyond = (age > in_stratum("max", is_known.all(axis=1))) & ~is_known.any(axis=1)
    for kind in kinds:
        is_early = age < in_stratum("min", bands[kind] > 0)
        beyond |= age <= in_stratum("max", is_early & ~is_known[kind])
    return beyond


def check_use(
    models: Mapping[str, Specification], rates: Rates, recalibrates: bool, notes: Notes
) -> None:
    """Refuse a model that would ignore the `rates`, or has a term for what already splits them."""
    unfinished = [name for name, model in models.items() if isinstance(model, ToFit | Published)]
    saved = [name for name, model in models.items() if isinstance(model, RiskModel)]
    for name, model in models.items():
        if isinstance(model, ToFit) and model.time_scale == ENTRY:
            raise InputError(f"Model '{name}' runs by time since entry, so it takes no --rates.")
    if saved and not recalibrates:
        problem = f"A saved model ({listing(saved)}) brings its own hazards, and takes no --rates."
        if not unfinished:
            raise InputError(
                f"{problem} Leave out --rates or, to move it to them, add --recalibrate level."
            )
        notes.warn(f"{problem} They serve only {listing(unfinished)}.")
    for name in unfinished + (saved if recalibrates else []):
        model = models[name]
        remedies = {}  # by each column that splits the rates
        if rates.by_sex and isinstance(model, ToFit | Published) and model.rates_by_sex:
            remedies = dict.fromkeys(map(column_key, SEX_NAMES), "set rates_by_sex: false")
        if rates.ancestry and rates.ancestries:
            remedies[column_key(rates.ancestry)] = "give rates that are not split by it"
        for term in model.terms:
            if remedy := remedies.get(column_key(term)):
                raise InputError(
                    f"Model '{name}': {term} acts through the rates, and as a term it would count "
                    f"twice. Remove it (a fitted model takes it under adjust), or {remedy}."
                )


def _check_units(source: RateTable, bands: pd.DataFrame, columns: dict[str, list[str]]) -> None:
    """Refuse rates that are too high or too low for their stated unit."""
    table = source.table
    has_counts_only = all(len(names) > 1 for names in columns.values())
    per = 1 if has_counts_only else source.per
    unit = "person-year" if per == 1 else f"{per:,g} person-years"
    for kind, names in columns.items():
        table.refuse(
            names[0],
            (bands[kind] > HIGHEST[kind]).to_numpy(),
            "is too many for its person-years. Give those in full, not in thousands."
            if len(names) > 1
            else f"is too high for a rate per {unit}. If the rates are per 100,000, say so with "
            "--rate_per 100000; incidence and mortality must share the unit.",
        )
    peaks = bands[list(HIGHEST)].max()
    if "incidence" in columns and not peaks["incidence"]:
        raise InputError(f"{table.name}: the incidence is 0 at every age.")
    if per > 1 and (0 < peaks.max() < LOWEST_PEAK or 0 < peaks["incidence"] < LOWEST_PEAK / 100):
        raise InputError(
            f"{table.name}: the rates are too low to be per {unit}. If they are per person-year, "
            "leave out --rate_per; incidence and mortality must share the unit."
        )
    # This is at most a tenth of the longest-lived populations' mortality at the table's last age.
    least = 1e-4 * np.exp(0.08 * (bands["age_from"].max() - 40))
    if per > 1 and 0 < peaks["mortality"] < least:
        raise InputError(
            f"{table.name}: the mortality is too low to be per {unit}: its highest value is "
            f"{peaks['mortality'] * per:.3g}. Give incidence and mortality in the same unit."
        )


def _hazards(table: Table, bands: pd.DataFrame, unused: list[str]) -> Hazards:
    """One stratum's `bands`, in order of age and indexed by their rows of the `table`."""
    starts = bands["age_from"].to_numpy()
    ends = bands["age_to"].fillna(max(OLDEST, starts[-1])).to_numpy() + 1
    for k in np.flatnonzero(ends[:-1] != starts[1:]):
        rows = bands.index[[k, k + 1]].to_numpy()
        place = f"{table.name}, lines {' and '.join(map(str, table.lines[rows]))}: the age bands"
        if ends[k] < starts[k + 1]:
            raise InputError(
                f"{place} leave a gap: ages {ends[k]:g} to {starts[k + 1] - 1:g} have no rates."
            )
        remedy = "age_to is the last whole year of a band: 45 to 49, then 50 to 54."
        if starts[k] == starts[k + 1]:
            differing = [column for column in unused if table.raw(column)[rows].nunique() > 1]
            remedy = (
                f"They differ in {listing(differing or ['no label'])}. Keep one row for each sex "
                "and band, or name with --ancestry the column that tells the rows apart."
            )
        raise InputError(f"{place} overlap at age {starts[k + 1]:g}. {remedy}")
    edges = np.append(starts, ends[-1])
    return Hazards(edges, bands["incidence"].to_numpy(), bands["mortality"].to_numpy())
