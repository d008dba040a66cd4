"""Reads a population's incidence and mortality by age band."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import ALL, BAND_YEARS
from crosspgs.risk.inputs.coding import renamed
from crosspgs.risk.inputs.columns import OLDEST, SEX_NAMES, sexes
from crosspgs.risk.models.hazards import Hazards, Rates, average
from crosspgs.risk.models.model import ENTRY, Given, RiskModel, Specification, ToFit
from crosspgs.risk.settings import RiskSettings
from crosspgs.tables.header import column_key, find_header, listing
from crosspgs.tables.layouts import Layouts
from crosspgs.tables.table import Table, read_table

EVERYBODY = ("all", "both", "both sexes", "total", "persons", "male and female")
NO_BAND = ("unknown", "all", "all ages", "total")
BAND = (  # <1, 40, 40-44 years, 85+ years
    r"^(<)?\s*(\d+)(?:\.0)?\s*(?:(?:-|\N{EN DASH}|to)\s*(\d+))?"
    r"\s*(?:years?|yrs?|y)?\s*(\+|and over)?\s*(?:years?)?$"
)
LAST_NUMBERED = 18  # of the numbered bands; the next is for unknown ages
OPTION = "--rates_columns"
# Per person-year. No disease strikes half of the people a year, and even centenarians live a year.
HIGHEST = {"incidence": 0.5, "mortality": 1.5}
LOWEST_PEAK = 1e-5


def read_rates(path: Path, mortality: Path | None, settings: RiskSettings) -> Rates:
    """From one table, or from one of incidence and one of `mortality`."""
    if mortality is None:
        return _read(path, tuple(HIGHEST), settings)
    disease, death = (
        _read(path, ("incidence",), settings),
        _read(mortality, ("mortality",), settings),
    )
    strata = {}
    for key in dict.fromkeys([*disease.strata, *death.strata]):
        if (one := disease.nearest(*key)) and (other := death.nearest(*key)):
            both = average(
                [disease.strata[one], death.strata[other]]
            )  # each has zeros for the other
            if len(both.disease):
                strata[key] = Hazards(both.edges, 2 * both.disease, 2 * both.mortality)
    if not strata:
        raise InputError(f"{path.name} and {mortality.name} have no sex and ages in common.")
    return Rates(strata, disease.ancestry or death.ancestry)


def _read(path: Path, wanted: tuple[str, ...], settings: RiskSettings) -> Rates:
    layouts = Layouts(Path(__file__).with_name("rates.toml"), OPTION)
    mapped = layouts.parse_map(settings.rates_columns or "", OPTION)
    if len(wanted) == 1:  # the map serves two files
        header = find_header(path, mapped.values())
        mapped = {role: name for role, name in mapped.items() if not name or header.find(name)}
    reading = layouts.read(path, mapped)
    table = read_table(renamed(reading.header, reading.columns, OPTION))
    roles = reading.columns.keys()
    table, bands = _age_bands(table, roles)
    per = dict.fromkeys(HIGHEST, 1.0)
    for column in HIGHEST:
        bands[column] = 0.0
    for column in wanted:
        bands[column], per[column] = _rate(
            table, column, roles, len(wanted) == 1, settings.rate_per
        )

    ancestry = settings.ancestry if settings.ancestry and table.find(settings.ancestry) else None
    bands["sex"], bands["ancestry"], bands["line"] = _sexes(table), ALL, table.lines
    if ancestry:
        bands["ancestry"] = table.labels(ancestry).str.lower()
        table.refuse(ancestry, bands["ancestry"].isna().to_numpy(), "is missing. Write 'all'.")
    # A table may list ages past those that it has rates for.
    known = bands[list(wanted)].notna().all(axis=1)
    strata = [bands["sex"], bands["ancestry"]]
    beyond = bands["age_from"] > bands["age_from"].where(known).groupby(strata).transform("max")
    beyond &= bands[list(wanted)].isna().all(axis=1)
    for column in wanted:
        source = _source(table, column)
        table.refuse(source, (bands[column] < 0).to_numpy(), "is negative.")
        gap = (bands[column].isna() & ~beyond).to_numpy()
        table.refuse(source, gap, "is missing. Fill or drop the row.")
    _check_units(table, bands, wanted, max(per.values()))
    grouped = bands[~beyond].sort_values("age_from", kind="stable").groupby(["sex", "ancestry"])
    return Rates({key: _hazards(table.name, rows) for key, rows in grouped}, ancestry)


def _age_bands(table: Table, roles: Collection[str]) -> tuple[Table, pd.DataFrame]:
    """The rows that are for a band of ages, and each one's first and last whole year."""
    if "age_from" in roles:
        first, last = table.numbers("age_from"), table.numbers("age_to")
        table.refuse("age_from", np.isnan(first), "is missing. Fill or drop the row.")
        for column, ages in (("age_from", first), ("age_to", last)):
            table.refuse(column, ages < 0, "is negative.")
            table.refuse(column, ages % 1 > 0, "is not a whole year of age.")
        table.refuse("age_to", last < first, "is below age_from.")
    elif "age_number" in roles:
        number = table.numbers("age_number")
        wrong = ~np.isin(number, np.arange(1, LAST_NUMBERED + 2))
        table.refuse("age_number", wrong, f"is not a band's number, from 1 to {LAST_NUMBERED}.")
        table, number = table.take(number <= LAST_NUMBERED), number[number <= LAST_NUMBERED]
        first = (number - 1) * BAND_YEARS
        last = np.where(number < LAST_NUMBERED, first + BAND_YEARS - 1, np.nan)
    elif "age" in roles:
        table = table.take(~table.raw("age").str.lower().isin(NO_BAND).to_numpy())
        parts = table.raw("age").str.lower().astype(object).str.extract(BAND)
        first, last = (parts[k].to_numpy(float) for k in (1, 2))
        table.refuse(
            "age", np.isnan(first) | (last < first), "is no age or band, as 40-44 and 85+ are."
        )
        last = np.where(parts[3].notna(), np.nan, np.where(np.isnan(last), first, last))
        first, last = np.where(parts[0].notna(), [0 * first, first - 1], [first, last])
    else:
        raise InputError(
            f"{table.name}: it has no column age, nor age_from and age_to. Its columns are "
            f"{listing(table.columns)}. Name it, as in {OPTION} age=agegroup."
        )
    return table, pd.DataFrame({"age_from": first, "age_to": last})


def _rate(
    table: Table, column: str, roles: Collection[str], alone: bool, per: float
) -> tuple[np.ndarray, float]:
    """Per person-year, and its unit as written. Counts need none, so they go before `rate`."""
    if column in roles:
        return table.numbers(column) / per, per
    if alone or column == "incidence":
        if "cases" in roles and "person_years" in roles:
            years = table.numbers("person_years")
            return table.numbers("cases") / np.where(years > 0, years, np.nan), 1.0
        if "rate" in roles:
            return table.numbers("rate") / per, per
    remedy = "" if alone or column == "incidence" else ", or give a table of it with --mortality"
    raise InputError(
        f'{table.name}: it has no column "{column}". Its columns are {listing(table.columns)}. '
        f"Name it, as in {OPTION} {column}=<that column>{remedy}."
    )


def _source(table: Table, column: str) -> str:
    return table.require(column, "rate", "cases")


def check_use(
    models: Mapping[str, Specification], rates: Rates, recalibrates: bool, notes: Notes
) -> None:
    """No model may seem to use the rates and ignore them, or count again what splits them."""
    users = {name: model for name, model in models.items() if isinstance(model, ToFit | Given)}
    for name, model in users.items():
        if isinstance(model, ToFit) and model.time_scale == ENTRY:
            raise InputError(f"Model '{name}' runs by time since entry, so it takes no --rates.")
    saved = {name: model for name, model in models.items() if isinstance(model, RiskModel)}
    if saved and not recalibrates:
        problem = f"A saved model ({listing(saved)}) brings its own hazards, and takes no --rates."
        if not users:
            raise InputError(
                f"{problem} Leave out --rates or, to move it to them, add --recalibrate level."
            )
        notes.warn(f"{problem} They serve only {listing(users)}.")
    for name, user in (users | (saved if recalibrates else {})).items():
        remedies = {}
        if rates.by_sex and not isinstance(user, RiskModel) and user.rates_by_sex:
            remedies = dict.fromkeys(map(column_key, SEX_NAMES), "set rates_by_sex: false")
        if rates.ancestry and rates.ancestries:
            remedies[column_key(rates.ancestry)] = "give rates that are not split by it"
        for term in user.terms:
            if remedy := remedies.get(column_key(term)):
                raise InputError(
                    f"Model '{name}': {term} acts through the rates, and as a term it would count "
                    f"twice. Remove it (a fitted model takes it under adjust), or {remedy}."
                )


def _sexes(table: Table) -> np.ndarray:
    sex = np.full(len(table), ALL, object)
    if column := table.find(*SEX_NAMES):
        single = ~table.raw(column).str.lower().isin(EVERYBODY).to_numpy()
        sex[single] = sexes(table.take(single))
        table.refuse(column, pd.isna(sex), "is not a sex. Write female, male or all.")
    return sex


def _check_units(table: Table, bands: pd.DataFrame, wanted: tuple[str, ...], per: float) -> None:
    unit = "person-year" if per == 1 else f"{per:,g} person-years"
    for column in wanted:
        table.refuse(
            _source(table, column),
            (bands[column] > HIGHEST[column]).to_numpy(),
            f"is too high for a rate per {unit}. If the rates are per 100,000, say so with "
            "--rate_per 100000; incidence and mortality must share the unit.",
        )
    peaks = bands[list(HIGHEST)].max()
    if "incidence" in wanted and not peaks["incidence"]:
        raise InputError(f"{table.name}: the incidence is 0 at every age.")
    if per > 1 and (0 < peaks.max() < LOWEST_PEAK or 0 < peaks["incidence"] < LOWEST_PEAK / 100):
        raise InputError(
            f"{table.name}: the rates are too low to be per {unit}. If they are per person-year, "
            "leave out --rate_per; incidence and mortality must share the unit."
        )
    # A tenth or less of what the longest-lived populations have, at any age.
    least = 1e-4 * np.exp(0.08 * (bands["age_from"].max() - 40))
    if per > 1 and 0 < peaks["mortality"] < least:
        raise InputError(
            f"{table.name}: the mortality is too low to be per {unit}: its highest value is "
            f"{peaks['mortality'] * per:.3g}. Give incidence and mortality in the same unit."
        )


def _hazards(name: str, bands: pd.DataFrame) -> Hazards:
    """`age_to` is a band's last whole year; the oldest band may leave it empty."""
    starts, lines = bands["age_from"].to_numpy(), bands["line"].to_numpy()
    ends = bands["age_to"].fillna(max(OLDEST, starts[-1])).to_numpy() + 1
    for k in np.flatnonzero(ends[:-1] != starts[1:]):
        place = f"{name}, lines {lines[k]} and {lines[k + 1]}: the age bands"
        if ends[k] < starts[k + 1]:
            raise InputError(
                f"{place} leave a gap: ages {ends[k]:g} to {starts[k + 1] - 1:g} have no rates."
            )
        raise InputError(
            f"{place} overlap at age {starts[k + 1]:g}. "
            + (
                "Give one row for each sex and band, or name with --ancestry the column that "
                "tells the rows apart."
                if starts[k] == starts[k + 1]
                else "age_to is the last whole year of a band: 45 to 49, then 50 to 54."
            )
        )
    edges = np.append(starts, ends[-1])
    return Hazards(edges, bands["incidence"].to_numpy(), bands["mortality"].to_numpy())
