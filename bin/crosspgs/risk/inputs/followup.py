"""Reads a cohort's follow-up, given in years or as dates."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import FOLLOWUP, Notes
from crosspgs.records.cover import COVER
from crosspgs.risk import CENSORED, DEATH, DISEASE, SCORE, WEIGHT
from crosspgs.risk.inputs.coding import DEATHS, STATUS, Coding
from crosspgs.risk.inputs.columns import (
    AGE_COLUMNS,
    OLDEST,
    SEX_NAMES,
    FactorReader,
    ages,
    has_ages,
    identities,
    years_between,
)
from crosspgs.risk.inputs.late_events import RECORDED, with_late_deaths
from crosspgs.risk.measures.groups import labels_of
from crosspgs.risk.models.model import ExternalRisk, Specification
from crosspgs.risk.settings import RiskPlan
from crosspgs.tables.missing_codes import MissingCodes
from crosspgs.tables.table import Table

IN_YEARS = ("time", "status", "screen_time")
AS_DATES = ("last_date", "diagnosis_date", "death_date", "screen_date")
OUTCOME_COLUMNS = (*IN_YEARS, *AS_DATES, "prevalent")
USUAL_SUBGROUPS = ("endoscopy", "family_history")  # checked wherever a table has them
FOLLOWUP_COLUMNS = (
    *AGE_COLUMNS,
    *OUTCOME_COLUMNS,
    *SEX_NAMES,
    *USUAL_SUBGROUPS,
    *COVER,
    "fold",
    "half",
)
# A column that the link to health records adds: the entry or, if later, the start of cover.
FOLLOWED_FROM = "first day under cover"
MAX_GROUP_LEVELS = 50  # each level adds a row to most tables
LEAVE_EMPTY = "For an event that never came, leave its date empty."


def parse_followup(
    table: Table,
    models: Mapping[str, Specification],
    needed: list[str],
    plan: RiskPlan,
    factors: FactorReader,
    coding: Coding,
    washout: float = 0,
) -> tuple[pd.DataFrame, RiskPlan]:
    """Return a row for each person with the `needed` columns, and the completed `plan`.

    The table may add subgroups to the plan, and show that its score is cross-predicted.
    """
    require_score(table, needed)
    people = outcomes(table, needed, factors, coding)
    people = followed(people, table.name, washout, factors.notes)
    if coding.weights and table.find(coding.weights):
        people[WEIGHT] = read_sampling_weights(table, coding.weights)
    external = [model for model in models.values() if isinstance(model, ExternalRisk)]
    risks = [column for model in external for column in model.terms]
    others = [column for column in needed if column not in ("age", "sex", *risks)]
    people = people.assign(**factors.read(table, others))
    for column in risks:
        risk = table.numbers(table.require(column, option="risk_column"))
        table.refuse(column, (risk < 0) | (risk > 1), "is not a risk. Write 0.05 for 5%.")
        people[column] = risk

    usual = [column for column in USUAL_SUBGROUPS if table.find(column)]
    by_title = {table.find(column) or column: column for column in (*usual, *plan.subgroups)}
    plan = replace(plan, subgroups=tuple(by_title.values()))
    for column in dict.fromkeys([*plan.subgroups, *filter(None, [plan.ancestry])]):
        people[labels_of(column)] = group_labels(factors.without_codes(table), column)
    if SCORE in needed and table.find("fold") and table.find("half"):  # from an earlier scores.tsv
        people["fold"] = table.numbers("fold")
        plan = replace(plan, cross_predicted=True)
    return people, plan


def followed(people: pd.DataFrame, name: str, washout: float, notes: Notes) -> pd.DataFrame:
    """The `outcomes` of the file `name`, from after the `washout` to each person's last day."""
    people = with_late_deaths(people, name, FOLLOWUP, notes)
    return _after_washout(people, washout, notes) if washout else people


def with_diagnoses(people: pd.DataFrame, years: np.ndarray) -> pd.DataFrame:
    """Give `outcomes` that have no diagnoses these, which come so many `years` after entry."""
    time = np.fmin(years, people["time"])
    status = np.where(years == time, DISEASE, people["status"])
    return people.assign(time=time, status=status, **{RECORDED[DISEASE]: years})


def _after_washout(people: pd.DataFrame, years: float, notes: Notes) -> pd.DataFrame:
    """Move everybody's entry on by some years.

    To drop only the early cases would leave the others years in which they could not fall ill.
    """
    case = people["status"] == DISEASE
    time = people["time"]
    for what, rows in {
        "diagnosed in the washout: prevalent": case & (time > 0) & (time <= years),
        "died or left in the washout": ~case & (time >= 0) & (time < years),
    }.items():
        notes.count(FOLLOWUP, "people", what, (rows & ~people["prevalent"]).sum())
    return _entering_later(people, years)


def _entering_later(people: pd.DataFrame, years: float | np.ndarray) -> pd.DataFrame:
    times = people.columns.intersection(["time", "screen_time", *RECORDED.values()])
    later = people.assign(**{column: people[column] - years for column in times})
    return later.assign(age=people["age"] + years) if "age" in people else later


def require_score(table: Table, needed: list[str]) -> None:
    """Refuse a table without the column `score`, if that is `needed`."""
    if SCORE in needed and not table.find(SCORE):
        raise InputError(
            f"{table.name}: it has no column 'score', which a model needs. Add it, name a column "
            "of this run's scores.tsv with --risk_score, or give other models with --risk_models."
        )


def read_sampling_weights(table: Table, column: str) -> np.ndarray:
    """Each row's weight: one over the chance of being sampled."""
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
    """Each person's ID, age, sex, and how and when their follow-up ended.

    Each row is read by itself. Events after the last contact are in the RECORDED columns.
    """
    in_years = (table.find("time") and table.find("status")) or not table.find("entry_date")
    table = _without_coded_times(table, factors, coding)
    ends = _from_years(table, coding) if in_years else _from_dates(table, coding)
    people = identities(table).assign(**ends, screen_time=_screen_time(table, coding))
    for column in AS_DATES[:-1] if in_years else ("time", "status"):
        if table.find(column):
            form = "time and status" if in_years else "the dates"
            factors.notes.count(table.name, "columns", f"not used beside {form}: {column}", 1)
    if "age" in needed or has_ages(table):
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
    case = people["status"] == DISEASE
    if "age" in people:
        table.refuse(
            "time" if in_years else "diagnosis_date",
            (case & (people["age"] + people["time"] < -1)).to_numpy(),
            f"puts a diagnosis before birth. {LEAVE_EMPTY}",
        )
    if in_years and coding.time_unit == 1 and not (people["time"] % 1 > 0).any():
        table.refuse(
            "time",
            (case & (people["time"] == 0) & ~people["prevalent"]).to_numpy(),
            "is ambiguous among whole years: the diagnosis may be known at entry, or made in the "
            "first year. Write -1 for the former, and 0.5 for the latter.",
        )
    if table.find(FOLLOWED_FROM):
        uncovered = years_between(table.dates("entry_date"), table.dates(FOLLOWED_FROM))
        return _entering_later(people, np.nan_to_num(uncovered))
    return people


def _without_coded_times(table: Table, factors: FactorReader, coding: Coding) -> Table:
    """Return the table with --missing_codes made missing in its columns of times.

    A code for all columns may be a true time, as 9 is, and -1 for a prevalent case. To leave those
    people out would bias the risks, so such a code counts only if it is listed for that column.
    """
    titles = {"time": "time", "screen_time": "screen_time", "death_time": DEATHS["death_time"]}
    for name, title in titles.items():
        column = table.find(title)
        if not column:
            continue
        codes = MissingCodes.of(factors.missing_codes, name)
        times = table.numbers(column, lenient=True)
        is_possible = (times == -1) | ((times >= 0) & (times / coding.time_unit <= OLDEST))
        is_listed = np.isin(times, codes.numbers)
        is_code = np.isin(times, replace(codes, general=[]).numbers) | (is_listed & ~is_possible)
        for code in np.unique(times[is_listed & ~is_code]):
            factors.notes.warn(
                f"{name}: {code:g} was kept, since it can be a true time. If it means missing "
                f"here, add {name}={code:g} to --missing_codes."
            )
        known = table.blank([*codes.words, *table.raw(column)[is_code].unique()], [column])
        blanked = table.text(column).count() - known.text(column).count()
        factors.notes.count(name, "values", "taken as missing: in --missing_codes", blanked)
        table = known
    return table


def _from_years(table: Table, coding: Coding) -> dict[str, np.ndarray]:
    """Return `time`, `status` and the RECORDED columns, from a time and a status."""
    time = table.numbers(coding.require(table, "time")) / coding.time_unit
    what = "a status (0 censored, 1 disease, 2 other death)"
    remedy = "Say what its codes mean, as in --status_codes censored=Alive,disease=Ill,death=Dead."
    if coding.status is not STATUS:
        what = "among the --status_codes"
        remedy = ""
    status = table.coded(coding.require(table, "status"), coding.status, what, remedy)
    mostly_ones = coding.status is STATUS and (status == DISEASE).sum() > (status == DEATH).sum()
    if mostly_ones and not (status == CENSORED).any():
        raise InputError(
            f"{table.name}: nobody has status 0 and most have status 1, which looks like 1 for "
            "censored and 2 for the disease. Use 0 censored, 1 disease, 2 other death, or say "
            "--status_codes censored=1,disease=2."
        )
    never = np.full(len(table), np.nan)
    death = never
    if table.find(DEATHS["death"]):
        death = time
        if table.find(DEATHS["death_time"]):
            death = table.numbers(DEATHS["death_time"]) / coding.time_unit
        death = np.where(table.flags(DEATHS["death"]) == 1, death, np.nan)
        died_first = (death <= time) & (status == CENSORED)
        time = np.where(died_first, death, time)
        status = np.where(died_first, DEATH, status)
    return {"time": time, "status": status, RECORDED[DISEASE]: never, RECORDED[DEATH]: death}


def _from_dates(table: Table, coding: Coding) -> dict[str, np.ndarray]:
    """Return `time`, `status` and the RECORDED columns, from dates. The first one counts."""
    entry = table.dates("entry_date")

    def since_entry(column: str) -> np.ndarray:
        dates = table.dates(coding.require(table, column))
        _refuse_placeholder(table, column, dates, entry)
        return years_between(entry, dates)

    last = since_entry("last_date")
    diagnosis = since_entry("diagnosis_date")
    death = since_entry("death_date") if table.find("death_date") else np.full(len(table), np.nan)
    time = np.fmin(death, last)
    ends = {"time": time, "status": np.where(death == time, DEATH, CENSORED)}
    people = with_diagnoses(pd.DataFrame(ends | {RECORDED[DEATH]: death}), diagnosis)
    return {column: people[column].to_numpy() for column in people}


def _screen_time(table: Table, coding: Coding) -> np.ndarray:
    if table.find("screen_time"):
        return table.numbers("screen_time") / coding.time_unit
    if table.find("screen_date"):
        return years_between(table.dates("entry_date"), table.dates("screen_date"))
    return np.full(len(table), np.nan)


def _refuse_placeholder(table: Table, column: str, dates: np.ndarray, entry: np.ndarray) -> None:
    """Databases write 1900-01-01 or 1970-01-01 for a date that never came."""
    days, counts = np.unique(dates[dates < entry], return_counts=True)
    if counts.max(initial=0) > max(10, len(table) / 4):
        shared = dates == days[counts.argmax()]
        problem = "precedes entry or birth, and is shared by too many to be a date."
        table.refuse(column, shared, f"{problem} {LEAVE_EMPTY}")


def group_labels(table: Table, column: str) -> pd.Series:
    """The labels in a column that names subgroups or ancestries."""
    values = table.labels(table.require(column, option="--subgroups or --ancestry"))
    if values.nunique() > MAX_GROUP_LEVELS:
        raise InputError(
            f"{table.name}: the column {column} has {values.nunique():,} different values, but a "
            f"subgroup column may have {MAX_GROUP_LEVELS}. Cut it into categories."
        )
    return values
