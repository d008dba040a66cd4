"""Reads a cohort's follow-up, given in years or as dates."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import CENSORED, DEATH, DISEASE, SCORE, WEIGHT
from crosspgs.risk.followup import DAYS_A_YEAR
from crosspgs.risk.inputs.coding import DEATHS, STATUS, Coding
from crosspgs.risk.inputs.columns import (
    OLDEST,
    SEX_NAMES,
    FactorReader,
    ages,
    identities,
)
from crosspgs.risk.measures.groups import labels_of
from crosspgs.risk.models.model import Outside, Specification
from crosspgs.risk.settings import Plan
from crosspgs.tables.table import Table

IN_YEARS = ("age", "time", "status", "screen_time")
AS_DATES = ("birth_date", "entry_date", "last_date", "diagnosis_date", "death_date", "screen_date")
USUAL_SUBGROUPS = ("endoscopy", "family_history")
FOLLOWUP_COLUMNS = (*IN_YEARS, *AS_DATES, *SEX_NAMES, *USUAL_SUBGROUPS, "prevalent", "fold", "half")
MAX_GROUP_LEVELS = 50
NEVER = "For an event that never came, leave its date empty."


def parse_followup(
    table: Table,
    models: Mapping[str, Specification],
    needed: list[str],
    plan: Plan,
    factors: FactorReader,
    coding: Coding,
) -> tuple[pd.DataFrame, Plan]:
    """One row a person, with the `needed` columns; and the plan as this table completes it."""
    require_score(table, needed)
    people = outcomes(table, needed, factors, coding)
    if coding.weights and table.find(coding.weights):
        people[WEIGHT] = sampling_weights(table, coding.weights)
    risks = [c for model in models.values() if isinstance(model, Outside) for c in model.terms]
    others = [column for column in needed if column not in ("age", "sex", *risks)]
    people = people.assign(**factors.read(table, others))
    for column in risks:
        people[column] = risk = table.numbers(table.require(column, option="risk_column"))
        table.refuse(column, (risk < 0) | (risk > 1), "is not a risk. Write 0.05 for 5%.")

    named = {table.find(column) or column: column for column in plan.subgroups}
    usual = {found: column for column in USUAL_SUBGROUPS if (found := table.find(column))}
    plan = replace(plan, subgroups=tuple((usual | named).values()))
    for column in dict.fromkeys([*plan.subgroups, *filter(None, [plan.ancestry])]):
        people[labels_of(column)] = group_labels(factors.without_codes(table), column)
    if SCORE in needed and table.find("fold") and table.find("half"):  # from an earlier scores.tsv
        people["fold"], plan = table.numbers("fold"), replace(plan, cross_predicted=True)
    return people, plan


def require_score(table: Table, needed: list[str]) -> None:
    if SCORE in needed and not table.find(SCORE):
        raise InputError(
            f"{table.name}: it has no column 'score', which a model needs. Add it, name a column "
            "of this run's scores.tsv with --risk_score, or give other models with --risk_models."
        )


def sampling_weights(table: Table, column: str) -> np.ndarray:
    weights = table.numbers(column)
    table.refuse(
        column,
        ~(weights > 0.999),
        "is not a sampling weight. Give everybody one over their chance of being sampled, which "
        "is 1 or more, and drop the rows of those who were not sampled.",
    )
    return weights


def outcomes(
    table: Table, needed: list[str], factors: FactorReader, coding: Coding
) -> pd.DataFrame:
    """Each person's ID, age, sex, and how and when their follow-up ended."""
    people = identities(table)
    in_years = (table.find("time") and table.find("status")) or not table.find("entry_date")
    ends = _from_years(table, coding) if in_years else _from_dates(table, factors.notes, coding)
    people = people.assign(**ends)
    if "age" not in people and ("age" in needed or table.find("age")):
        people["age"] = ages(table, coding)
    if "sex" in needed or table.find(*SEX_NAMES):
        people["sex"] = factors.sexes(table, coding)
    people["prevalent"] = table.flags("prevalent") == 1 if table.find("prevalent") else False
    table.refuse(
        "time" if in_years else "entry_date",
        (people["time"] + people.get("age", 0) > OLDEST).to_numpy(),
        f"leads past age {OLDEST}. Times are in years, not months or days, unless --time_unit says "
        "so, and from entry, not birth; a date that never came is left empty.",
    )
    if "age" in people:
        table.refuse(
            "time" if in_years else "diagnosis_date",
            ((people["status"] == DISEASE) & (people["age"] + people["time"] < -1)).to_numpy(),
            f"puts a diagnosis before birth. {NEVER}",
        )
    return people


def _from_years(table: Table, coding: Coding) -> dict[str, np.ndarray]:
    time = table.numbers(coding.require(table, "time")) / coding.time_unit
    remedy = "Say what its codes mean, as in --status_codes censored=Alive,disease=Ill,death=Dead."
    what = "a status (0 censored, 1 disease, 2 other death)"
    if coding.status is not STATUS:
        what, remedy = "among the --status_codes", ""
    status = table.coded(coding.require(table, "status"), coding.status, what, remedy)
    usual = coding.status is STATUS and (status == DISEASE).sum() > (status == DEATH).sum()
    if usual and not (status == CENSORED).any():
        raise InputError(
            f"{table.name}: nobody has status 0 and most have status 1, which looks like 1 for "
            "censored and 2 for the disease. Use 0 censored, 1 disease, 2 other death, or say "
            "--status_codes censored=1,disease=2."
        )
    if table.find(DEATHS["death"]):
        died = table.flags(DEATHS["death"]) == 1
        if table.find(DEATHS["death_time"]):  # a later death finds the person censored already
            death = table.numbers(DEATHS["death_time"]) / coding.time_unit
            died &= death <= time
            time = np.where(died & (status == CENSORED), death, time)
        status = np.where(died & (status == CENSORED), DEATH, status)
    if table.find("screen_date") and not table.find("screen_time"):
        screening = _years(table.dates("entry_date"), table.dates("screen_date"))
    else:
        screening = _screen_time(table, coding)
    return {"time": time, "status": status, "screen_time": screening}


def _screen_time(table: Table, coding: Coding) -> np.ndarray:
    if table.find("screen_time"):
        return table.numbers("screen_time") / coding.time_unit
    return np.full(len(table), np.nan)


def _from_dates(table: Table, notes: Notes, coding: Coding) -> dict[str, np.ndarray]:
    entry = table.dates("entry_date")

    def since_entry(column: str) -> np.ndarray:
        dates = table.dates(coding.require(table, column))
        if column != "screen_date":
            _refuse_placeholder(table, column, dates, entry)
        return _years(entry, dates)

    last, diagnosis = since_entry("last_date"), since_entry("diagnosis_date")
    never = np.full(len(table), np.nan)
    death = since_entry("death_date") if table.find("death_date") else never
    screening = _screen_time(table, coding)
    time = np.fmin(np.fmin(diagnosis, death), last)
    status = np.select([diagnosis == time, death == time], [DISEASE, DEATH], CENSORED)
    for what, rows in {
        "diagnosed after death or last contact: not a case": diagnosis > time,
        "died after last contact: censored then": (death > time) & (status == CENSORED),
    }.items():
        notes.count("the follow-up table", "people", what, rows.sum())
    # Diagnoses after the study's end are often on record too. These fall within it.
    ends = pd.Series(table.dates("last_date")).quantile(0.9).to_datetime64()
    within = (diagnosis < pd.Series(last).quantile(0.9)) & (table.dates("diagnosis_date") < ends)
    if (within & (diagnosis > last)).sum() > max(10, (within & (diagnosis >= 0)).sum() / 2):
        raise InputError(
            f"{table.name}: most diagnoses come after that person's last_date, so would not count. "
            "If a registry found every case, last_date is the end of its cover, not the last "
            "visit. If they should not count, leave their diagnosis_date empty."
        )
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


def _refuse_placeholder(table: Table, column: str, dates: np.ndarray, entry: np.ndarray) -> None:
    """Databases write 1900-01-01 or 1970-01-01 for a date that never came."""
    days, counts = np.unique(dates[dates < entry], return_counts=True)
    if counts.max(initial=0) > max(10, len(table) / 4):
        shared = dates == days[counts.argmax()]
        problem = "precedes entry or birth, and is shared by too many to be a date."
        table.refuse(column, shared, f"{problem} {NEVER}")


def _years(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return (end - start) / np.timedelta64(1, "D") / DAYS_A_YEAR


def _age(birth: np.ndarray, entry: np.ndarray) -> np.ndarray:
    """Whoever enters on their 50th birthday is 50, however the leap days fall."""
    age = _years(birth, entry)
    born, entered = pd.DatetimeIndex(birth), pd.DatetimeIndex(entry)
    return np.where((born.month == entered.month) & (born.day == entered.day), age.round(), age)


def group_labels(table: Table, column: str) -> pd.Series:
    values = table.labels(table.require(column, option="--subgroups or --ancestry"))
    if values.nunique() > MAX_GROUP_LEVELS:
        raise InputError(
            f"{table.name}: the column {column} has {values.nunique():,} different values, but a "
            f"subgroup column may have {MAX_GROUP_LEVELS}. Cut it into categories."
        )
    return values
