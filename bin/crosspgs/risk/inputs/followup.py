"""Reads a cohort's follow-up, given in years or as dates."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import CENSORED, DEATH, DISEASE
from crosspgs.risk.followup import DAYS_A_YEAR
from crosspgs.risk.inputs.columns import (
    OLDEST,
    SEX_NAMES,
    FactorReader,
    ages,
    identities,
    sexes,
)
from crosspgs.risk.measures.groups import labels_of
from crosspgs.tables.table import Table

IN_YEARS = ("age", "time", "status", "screen_time")
AS_DATES = ("birth_date", "entry_date", "last_date", "diagnosis_date", "death_date", "screen_date")
FOLLOWUP_COLUMNS = (*IN_YEARS, *AS_DATES, *SEX_NAMES, "prevalent", "fold", "half")
STATUS = {"0": CENSORED, "1": DISEASE, "2": DEATH}
STATUS |= {"censored": CENSORED, "disease": DISEASE, "death": DEATH}
MAX_GROUP_LEVELS = 50


def parse_followup(
    table: Table,
    needed: Collection[str],
    risk_columns: Collection[str],
    subgroups: Collection[str],
    factors: FactorReader,
) -> pd.DataFrame:
    """One row a person, with the `needed` risk factors and the labels of the `subgroups`."""
    people = identities(table)
    in_years = (table.find("time") and table.find("status")) or not table.find("entry_date")
    people = people.assign(
        **(_from_years(table) if in_years else _from_dates(table, factors.notes))
    )
    if "age" not in people and ("age" in needed or table.find("age")):
        people["age"] = ages(table, "age")
    if "sex" in needed or table.find(*SEX_NAMES):
        people["sex"] = sexes(table)
    people["prevalent"] = table.flags("prevalent") == 1 if table.find("prevalent") else False
    table.refuse(
        "time" if in_years else "entry_date",
        (people["time"] + people.get("age", 0) > OLDEST).to_numpy(),
        f"leads past age {OLDEST}. Times are in years, not months or days, and from entry, not "
        "birth; a date that never came is left empty.",
    )
    others = [c for c in needed if c not in ("age", "sex", *risk_columns)]
    people = people.assign(**factors.read(table, others))
    for column in risk_columns:
        people[column] = risk = table.numbers(table.require(column, option="risk_column"))
        table.refuse(column, (risk < 0) | (risk > 1), "is not a risk. Write 0.05 for 5%.")
    for column in subgroups:
        people[labels_of(column)] = _group_labels(factors.without_codes(table), column)
    return people


def _from_years(table: Table) -> dict[str, np.ndarray]:
    status = table.coded("status", STATUS, "a status (0 censored, 1 disease, 2 other death)")
    if not (status == CENSORED).any() and (status == DISEASE).sum() > (status == DEATH).sum():
        raise InputError(
            f"{table.name}: nobody has status 0 and most have status 1, which looks like 1 for "
            "censored and 2 for the disease. Use 0 censored, 1 disease, 2 other death."
        )
    time = table.numbers("time")
    if table.find("screen_date") and not table.find("screen_time"):
        screening = _years(table.dates("entry_date"), table.dates("screen_date"))
    else:
        screening = table.numbers("screen_time") if table.find("screen_time") else time * np.nan
    return {"time": time, "status": status, "screen_time": screening}


def _from_dates(table: Table, notes: Notes) -> dict[str, np.ndarray]:
    entry = table.dates("entry_date")

    def since_entry(column: str) -> np.ndarray:
        return _years(entry, table.dates(column))

    last, diagnosis = since_entry("last_date"), since_entry("diagnosis_date")
    never = np.full(len(table), np.nan)
    death = since_entry("death_date") if table.find("death_date") else never
    screening = table.numbers("screen_time") if table.find("screen_time") else never
    time = np.fmin(np.fmin(diagnosis, death), last)
    status = np.select([diagnosis == time, death == time], [DISEASE, DEATH], CENSORED)
    for what, rows in {
        "diagnosed after death or last contact: not a case": diagnosis > time,
        "died after last contact: censored then": (death > time) & (status == CENSORED),
    }.items():
        notes.count("the follow-up table", "people", what, rows.sum())
    if (diagnosis > time).sum() > max(10, (diagnosis >= 0).sum() / 10):
        notes.warn(
            "Over a tenth of the diagnoses come after last_date or death, and are not counted. If "
            "a registry would have found every case, last_date should be the end of its cover."
        )
    found = {
        "time": time,
        "status": status,
        "screen_time": since_entry("screen_date") if table.find("screen_date") else screening,
    }
    if table.find("birth_date"):
        found["age"] = age = _age(table.dates("birth_date"), entry)
        table.refuse("birth_date", (age < 0) | (age > OLDEST), "gives no possible age at entry.")
    return found


def _years(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return (end - start) / np.timedelta64(1, "D") / DAYS_A_YEAR


def _age(birth: np.ndarray, entry: np.ndarray) -> np.ndarray:
    """Whoever enters on their 50th birthday is 50, however the leap days fall."""
    age = _years(birth, entry)
    born, entered = pd.DatetimeIndex(birth), pd.DatetimeIndex(entry)
    return np.where((born.month == entered.month) & (born.day == entered.day), age.round(), age)


def _group_labels(table: Table, column: str) -> pd.Series:
    values = table.labels(table.require(column, option="--subgroups or --ancestry"))
    if values.nunique() > MAX_GROUP_LEVELS:
        raise InputError(
            f"{table.name}: the column {column} has {values.nunique():,} different values, but a "
            f"subgroup column may have {MAX_GROUP_LEVELS}. Cut it into categories."
        )
    return values
