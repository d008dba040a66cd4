"""The columns that follow-up and development tables share: IDs, age, sex and risk factors."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import SCORE
from crosspgs.risk.followup import DAYS_A_YEAR
from crosspgs.risk.inputs.coding import Coding
from crosspgs.risk.models.distribution import FEWEST_FOR_DISTRIBUTION
from crosspgs.tables import spellings
from crosspgs.tables.heaps import LONG_CODES
from crosspgs.tables.ids import Ids
from crosspgs.tables.missing_codes import (
    COMMON_CODES,
    NINES,
    PLINK_CODE,
    UK_BIOBANK_CODES,
    MissingCodes,
    read_measurements,
    without_listed,
)
from crosspgs.tables.table import Table

OLDEST = 125  # years; nobody has lived so long
MOST_STRAYS = 10  # distinct values beyond a gap are mistakes; more are a second population
WIDEST_GAP = 5  # interquartile ranges between neighbouring values, or about 7 SDs
# UK Biobank's field 31, in which 1 is male.
UK_BIOBANK_SEX = ("31-0.0", "f.31.0.0", "p31", "participant.p31", "sex_f31_0_0")
SEX_NAMES = ("sex", "gender", "male", "female", *UK_BIOBANK_SEX)
BIRTH_NAMES = ("birth_date", "birth_year", "year_of_birth")
AGE_COLUMNS = ("age", *BIRTH_NAMES, "entry_date")
# A year or a month of birth stands for its middle.
PARTIAL_DATES = {
    r"^(\d{4})(?:\.0)?$": r"\1-07-02",
    r"^(\d{4})[-/](\d\d?)$": r"\1-\2-15",
    r"^(\d\d?)[-/.](\d{4})$": r"\2-\1-15",
}


def identities(table: Table) -> pd.DataFrame:
    """Return a table of each row's IID, and FID too where it takes both to tell people apart."""
    ids = Ids.of(table)
    people = pd.DataFrame({"IID": ids.short})
    if not ids.short.is_unique:
        people.insert(0, "FID", ids.fid)
    return people


def has_ages(table: Table) -> bool:
    """Whether a table gives the age at entry, itself or by dates."""
    return bool(table.find("age") or (table.find(*BIRTH_NAMES) and table.find("entry_date")))


def ages(table: Table, coding: Coding, today: date | None = None) -> np.ndarray:
    """Each row's age in years at `entry_date`, or `today` if only the birth is given.

    A year of birth stands for its middle. A column `age` beside the dates must agree with them.
    """
    birth_column = table.find(*BIRTH_NAMES)
    if birth_column and table.find("entry_date"):
        entry = table.dates("entry_date")
    elif birth_column and today and not table.find("age"):
        entry = np.full(len(table), today, "datetime64[D]")
    else:
        return _stated_ages(table, coding)
    birth, is_exact = _births(table, birth_column)
    age = years_between(birth, entry)
    # Whoever enters on their 50th birthday is 50, however the leap days fall.
    born = pd.DatetimeIndex(birth)
    entered = pd.DatetimeIndex(entry)
    age = np.where((born.month == entered.month) & (born.day == entered.day), age.round(), age)
    age = np.where(~is_exact & (born.year == entered.year), age.clip(0), age)
    table.refuse(birth_column, (age < 0) | (age > OLDEST), "gives no possible age at entry.")
    if not table.find("age"):
        return age
    stated = _stated_ages(table, coding)
    table.refuse(
        "age",
        np.abs(stated - age) > 2,  # either may be rounded by a year
        f"is not the age from {birth_column} to entry_date. Correct it or, if it is the age at "
        f"another time, set the column aside with {coding.option} age=",
    )
    return np.where(np.isnan(stated) | (is_exact & np.isfinite(age)), age, stated)


def earliest_births(table: Table, coding: Coding) -> np.ndarray:
    """The first day on which each row's person can have been born; NaT if it is not known."""
    if column := table.find(*BIRTH_NAMES):
        birth, is_exact = _births(table, column)
        return np.where(is_exact, birth, birth.astype("datetime64[Y]"))
    if not (table.find("age") and table.find("entry_date")):
        return np.full(len(table), np.datetime64("NaT"), "datetime64[D]")
    most_days = np.ceil((_stated_ages(table, coding) + 1) * DAYS_A_YEAR)  # ages are rounded down
    return table.dates("entry_date") - most_days.astype("timedelta64[D]")


def _stated_ages(table: Table, coding: Coding) -> np.ndarray:
    age = table.numbers(coding.require(table, "age"))
    age[age == PLINK_CODE] = np.nan
    age /= coding.age_unit
    problem = "is not an age in years. If it is in months or days, say so with --age_unit."
    table.refuse("age", (age < 0) | (age > OLDEST), problem)
    return age


def _births(table: Table, column: str) -> tuple[np.ndarray, np.ndarray]:
    """The days of birth, and which of them were given to the day, not as a year or a month."""
    written = table.cells[column]
    days = written
    for pattern, middle in PARTIAL_DATES.items():
        days = pc.replace_substring_regex(days, pattern, middle)
    completed = replace(table, cells=table.cells | {column: days})
    return completed.dates(column), pc.equal(days, written).to_numpy()


def years_between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """From one array of days to another; NaN where either is missing."""
    return (end - start) / np.timedelta64(1, "D") / DAYS_A_YEAR


def sexes(table: Table) -> pd.Series:
    """From words, PLINK's 1 and 2, or 1 and 0 where the column's name says what 1 means."""
    column = table.require(*SEX_NAMES)
    if column == table.find("female"):
        male = 1 - table.flags(column)
    elif column == table.find("male"):
        male = table.flags(column)
    elif column == table.find(*UK_BIOBANK_SEX):
        male = table.coded(column, spellings.MALE | {"1": 1.0, "0": 0.0}, "a sex")
    else:
        male = table.male(column)
    return pd.Series(male).map({1: "male", 0: "female"}).astype(str)


@dataclass(frozen=True)
class FactorReader:
    """Reads risk factors as numbers, yes and no as 1 and 0, or categories in lower case."""

    categorical: Collection[str]  # even if they hold numbers
    missing_codes: list[str]
    notes: Notes

    def sexes(self, table: Table, coding: Coding) -> pd.Series:
        """Each row's sex: female, male or NaN."""
        coding.require(table, *SEX_NAMES)
        try:
            return sexes(self.without_codes(table, numbers=False))
        except InputError as error:
            raise InputError(f"{error} Name any word for unknown in --missing_codes.") from None

    def read(self, table: Table, columns: Iterable[str]) -> dict[str, np.ndarray | pd.Series]:
        """Read columns of a cohort, each of which shows by its values what kind it is."""
        return {column: self._column(table, column) for column in columns}

    def read_alone(self, table: Table, column: str, seen: np.ndarray) -> np.ndarray | pd.Series:
        """Read a column of --people, in which no cell's meaning depends on the other rows.

        `seen` has numbers that the models met in that column, and may be empty.
        """
        title = table.require(column, option="a risk model")
        if column in self.categorical:
            values = self.without_codes(table).labels(title).str.lower()
        else:
            known = self.without_codes(table, numbers=False)
            answers = known.text(title).str.lower().map(spellings.ANSWERS).to_numpy(float)
            values = np.fmax(answers, known.blank(spellings.ANSWERS, [title]).numbers(title))
            values[self._is_code(table, title, values, seen, column == SCORE)] = np.nan
        blanked = table.text(title).count() - pd.notna(values).sum()
        self.notes.count(title, "values", "taken as missing: a code for it", blanked)
        return values

    def _is_code(
        self, table: Table, title: str, values: np.ndarray, seen: np.ndarray, is_score: bool
    ) -> np.ndarray:
        """Mark the listed codes and PLINK's. Refuse other usual codes that no model has met."""
        listed = MissingCodes.of(self.missing_codes, title)
        lowest = min(seen.min(initial=0), PLINK_CODE + 1 if is_score else 0)
        # In a signed column, -1 is a measurement unless it is listed for that very column.
        measured = [str(code) for code in UK_BIOBANK_CODES if code >= lowest]
        general = [code for code in listed.general if code not in measured]
        is_code = np.isin(values, replace(listed, general=general).numbers)
        if not listed.guessing:
            return is_code
        is_code |= (values == PLINK_CODE) & (lowest > PLINK_CODE)
        too_low = np.isin(values, NINES if lowest < 0 else COMMON_CODES) & (values < lowest)
        too_high = np.isin(values, LONG_CODES) & (values > seen.max(initial=0))
        table.refuse(
            title,
            (too_low | too_high) & ~is_code,
            f"may be a measurement or mean missing. Name it in --missing_codes as {title}=<the "
            f"code> or, if it is a measurement, add {title}=none.",
        )
        return is_code

    def without_codes(self, table: Table, numbers: bool = True) -> Table:
        """The table with the words of --missing_codes, and perhaps its numbers, made missing."""
        return without_listed(table, self.missing_codes, numbers)

    def _column(self, table: Table, column: str) -> np.ndarray | pd.Series:
        title = table.require(column, option="a risk model")
        known = self.without_codes(table)
        text = known.text(title).dropna()
        if text.empty:
            raise InputError(f"{table.name}: the column {title} is empty, but a model needs it.")
        is_listed = title in map(table.find, self.categorical)
        is_yes_or_no = not is_listed and text.str.lower().isin([*spellings.ANSWERS, "0", "1"]).all()
        is_category = is_listed
        if not is_listed:  # a column of mostly words is one too
            is_category = 2 * np.isfinite(known.numbers(title, lenient=True)).sum() < len(text)
        is_measurement = column == SCORE or not (is_yes_or_no or is_category)
        if is_measurement:  # a listed number may be a true value, which `read_measurements` judges
            known = self.without_codes(table, numbers=False)
        blanked = table.text(title).count() - known.text(title).count()
        self.notes.count(title, "values", "taken as missing: in --missing_codes", blanked)
        if not is_measurement:
            return known.flags(title) if is_yes_or_no else known.labels(title).str.lower()
        values = read_measurements(known, title, self.missing_codes, self.notes)
        table.refuse(
            title,
            _stray(values, skewed=column != SCORE),
            "lies far from all other values, and would decide the results. Correct it or, if "
            "it means missing, name it in --missing_codes.",
        )
        return values


def _stray(values: np.ndarray, skewed: bool) -> np.ndarray:
    """Mark the few values that a wide gap parts from the rest. A long tail has no such gap.

    What may be `skewed` and is never negative needs the gap on the log scale too.
    """
    stray = np.zeros(len(values), bool)
    known = values[np.isfinite(values)]
    distinct = np.unique(known)
    if len(distinct) < 3 or len(known) < FEWEST_FOR_DISTRIBUTION:
        return stray

    def spread(numbers: np.ndarray) -> float:
        return np.ptp(np.quantile(numbers, [0.25, 0.75], method="lower"))

    wide = np.diff(distinct) > WIDEST_GAP * spread(distinct)
    if skewed and distinct[0] >= 0:
        logs = np.log(distinct[distinct > 0])
        wide[: len(distinct) - len(logs)] = False  # zero stands for none
        wide[len(distinct) - len(logs) :] &= np.diff(logs) > max(np.log(4), 3 * spread(logs))
    for gap in np.flatnonzero(wide):
        above = values > distinct[gap]
        fewer_above = 2 * above.sum() < len(known)
        distinct_beyond = len(distinct) - gap - 1 if fewer_above else gap + 1
        if distinct_beyond <= MOST_STRAYS:
            stray |= above if fewer_above else values <= distinct[gap]
    return stray
