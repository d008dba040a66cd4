"""Reads a population's incidence and mortality by age band."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import ALL
from crosspgs.risk.inputs.columns import OLDEST, SEX_NAMES, sexes
from crosspgs.risk.models.hazards import Hazards, Rates
from crosspgs.risk.models.model import Given, RiskModel, Specification, ToFit
from crosspgs.tables.header import column_key, listing
from crosspgs.tables.table import Table, read_table

COLUMNS = ("age_from", "age_to", "incidence", "mortality")
EVERYBODY = ("all", "both", "both sexes", "total", "persons")
# Per person-year. No disease strikes half of the people a year, and even centenarians live a year.
HIGHEST = {"incidence": 0.5, "mortality": 1.5}
LOWEST_PEAK = 1e-5


def read_rates(path: Path, per: float, ancestry: str | None) -> Rates:
    table = read_table(path, expected=COLUMNS)
    bands = pd.DataFrame({column: table.numbers(column) for column in COLUMNS})
    for column in COLUMNS:
        table.refuse(column, (bands[column] < 0).to_numpy(), "is negative.")
        if column != "age_to":
            table.refuse(
                column, bands[column].isna().to_numpy(), "is missing. Fill or drop the row."
            )
    for column in ("age_from", "age_to"):
        table.refuse(column, (bands[column] % 1 > 0).to_numpy(), "is not a whole year of age.")
    table.refuse("age_to", (bands["age_to"] < bands["age_from"]).to_numpy(), "is below age_from.")
    bands[list(HIGHEST)] /= per
    _check_units(table, bands, per)

    ancestry = ancestry if ancestry and table.find(ancestry) else None
    bands["sex"], bands["ancestry"], bands["line"] = _sexes(table), ALL, table.lines
    if ancestry:
        bands["ancestry"] = table.labels(ancestry).str.lower()
        table.refuse(ancestry, bands["ancestry"].isna().to_numpy(), "is missing. Write 'all'.")
    strata = bands.sort_values("age_from", kind="stable").groupby(["sex", "ancestry"])
    return Rates({key: _hazards(table.name, rows) for key, rows in strata}, ancestry)


def check_use(models: Mapping[str, Specification], rates: Rates, notes: Notes) -> None:
    """No model may seem to use the rates and ignore them, or count again what splits them."""
    users = {name: model for name, model in models.items() if isinstance(model, ToFit | Given)}
    if saved := [name for name, model in models.items() if isinstance(model, RiskModel)]:
        problem = f"A saved model ({listing(saved)}) brings its own hazards, and takes no --rates."
        if not users:
            raise InputError(
                f"{problem} Leave out --rates or, to use them, give the model's coefficients as "
                "log_rr in --risk_models."
            )
        notes.warn(f"{problem} They serve only {listing(users)}.")
    for name, model in users.items():
        remedies = {}
        if rates.by_sex and model.rates_by_sex:
            remedies = dict.fromkeys(map(column_key, SEX_NAMES), "set rates_by_sex: false")
        if rates.ancestry and rates.ancestries:
            remedies[column_key(rates.ancestry)] = "give rates that are not split by it"
        for term in model.terms:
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


def _check_units(table: Table, bands: pd.DataFrame, per: float) -> None:
    unit = "person-year" if per == 1 else f"{per:,g} person-years"
    for column, highest in HIGHEST.items():
        table.refuse(
            column,
            (bands[column] > highest).to_numpy(),
            f"is too high for a rate per {unit}. If the rates are per 100,000, say so with "
            "--rate_per 100000; incidence and mortality must share the unit.",
        )
    peaks = bands[list(HIGHEST)].max()
    if not peaks["incidence"]:
        raise InputError(f"{table.name}: the incidence is 0 at every age.")
    if per > 1 and (peaks.max() < LOWEST_PEAK or peaks["incidence"] < LOWEST_PEAK / 100):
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
