"""Reads a population's incidence and mortality by age band."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import ALL
from crosspgs.risk.inputs.columns import OLDEST, SEX_NAMES
from crosspgs.risk.inputs.rate_tables import RateTable, read_rate_table
from crosspgs.risk.models.hazards import Hazards, Rates, average
from crosspgs.risk.models.model import ENTRY, Given, RiskModel, Specification, ToFit
from crosspgs.risk.settings import RiskSettings
from crosspgs.tables.header import column_key, listing
from crosspgs.tables.table import Table

# Per person-year. No disease strikes half of the people a year, and even centenarians live a year.
HIGHEST = {"incidence": 0.5, "mortality": 1.5}
LOWEST_PEAK = 1e-5
KEYS = ("age", "age_from", "age_to", "age_number", "measure", "metric", "year", *SEX_NAMES)


def read_rates(path: Path, mortality: Path | None, settings: RiskSettings, notes: Notes) -> Rates:
    """From one table, or from one of incidence and one of `mortality`."""
    if mortality is None:
        return _read(path, ("incidence", "mortality"), settings, notes)
    disease = _read(path, ("incidence",), settings, notes)
    death = _read(mortality, ("mortality",), settings, notes)
    strata = {}
    for key in dict.fromkeys([*disease.strata, *death.strata]):
        if (one := disease.nearest(*key)) and (other := death.nearest(*key)):
            halves = average([disease.strata[one], death.strata[other]])  # zeros fill each one
            if len(halves.disease):
                strata[key] = Hazards(halves.edges, 2 * halves.disease, 2 * halves.mortality)
    if not strata:
        raise InputError(f"{path.name} and {mortality.name} have no sex and ages in common.")
    return Rates(strata, disease.ancestry or death.ancestry, disease.states_sex)


def _read(path: Path, kinds: tuple[str, ...], settings: RiskSettings, notes: Notes) -> Rates:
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
    used = [*KEYS, *filter(None, [ancestry]), *(name for kind in kinds for name in columns[kind])]
    unused = [column for column in table.columns if column not in map(table.find, used)]
    for column in unused:
        notes.count(table.name, "columns", f"not used: {column}", 1)

    # A table may list ages past those that it has rates for.
    is_known = bands[list(kinds)].notna()
    known_ages = bands["age_from"].where(is_known.all(axis=1))
    oldest_known = known_ages.groupby([bands["sex"], bands["ancestry"]]).transform("max")
    beyond = (bands["age_from"] > oldest_known) & ~is_known.any(axis=1)
    for kind in kinds:
        table.refuse(columns[kind][0], (bands[kind] < 0).to_numpy(), "is negative.")
        gap = (bands[kind].isna() & ~beyond).to_numpy()
        table.refuse(columns[kind][0], gap, "is missing. Fill or drop the row.")
    _check_units(source, bands, columns)
    grouped = bands[~beyond].sort_values("age_from", kind="stable").groupby(["sex", "ancestry"])
    strata = {key: _hazards(table, rows, unused) for key, rows in grouped}
    return Rates(strata, ancestry, states_sex=source.sex is not None)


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


def _check_units(source: RateTable, bands: pd.DataFrame, columns: dict[str, list[str]]) -> None:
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
    # A tenth or less of what the longest-lived populations have, at any age.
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
