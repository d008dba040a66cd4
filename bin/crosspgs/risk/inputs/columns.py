"""The columns that follow-up and development tables share: IDs, age, sex and risk factors."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.risk import SCORE
from crosspgs.risk.inputs.coding import Coding
from crosspgs.tables import spellings
from crosspgs.tables.ids import Ids
from crosspgs.tables.missing_codes import PLINK_CODE, read_measurements
from crosspgs.tables.spellings import is_none
from crosspgs.tables.table import Table

OLDEST = 125
MOST_STRAYS, FEWEST_TO_JUDGE = 10, 20  # distinct values; people
WIDEST_GAP = 5  # interquartile ranges, or about 7 SDs
# UK Biobank's field 31, in which 1 is male.
UK_BIOBANK_SEX = ("31-0.0", "f.31.0.0", "p31", "participant.p31", "sex_f31_0_0")
SEX_NAMES = ("sex", "gender", "male", "female", *UK_BIOBANK_SEX)


def identities(table: Table) -> pd.DataFrame:
    """IID; also FID where it takes both to tell people apart."""
    ids = Ids.of(table)
    people = pd.DataFrame({"IID": ids.own})
    if not ids.own.is_unique:
        people.insert(0, "FID", ids.fid)
    return people


def ages(table: Table, coding: Coding) -> np.ndarray:
    age = table.numbers(coding.require(table, "age"))
    age[age == PLINK_CODE] = np.nan
    age /= coding.age_unit
    problem = "is not an age in years. If it is in months or days, say so with --age_unit."
    table.refuse("age", (age < 0) | (age > OLDEST), problem)
    return age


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
    categorical: Collection[str]  # even if they hold numbers
    missing_codes: list[str]
    notes: Notes
    may_be_empty: bool = False  # as a column may be for a few people

    def sexes(self, table: Table, coding: Coding) -> pd.Series:
        coding.require(table, *SEX_NAMES)
        try:
            return sexes(self.without_codes(table, numbers=False))
        except InputError as error:
            raise InputError(f"{error} Name any word for unknown in --missing_codes.") from None

    def read(self, table: Table, columns: Iterable[str]) -> dict[str, np.ndarray | pd.Series]:
        return {column: self._column(table, column) for column in columns}

    def without_codes(self, table: Table, numbers: bool = True) -> Table:
        """The table with the words of --missing_codes, and perhaps its numbers, made missing."""
        codes = [] if is_none(self.missing_codes) else self.missing_codes
        unwanted = [code for code in codes if not spellings.is_number(code)]
        if numbers:
            values = [float(code) for code in codes if spellings.is_number(code)]
            unwanted += codes + [f"{v:g}{end}" for v in values for end in ("", ".0", ",0", ".00")]
        return table.blank(unwanted) if unwanted else table

    def _column(self, table: Table, column: str) -> np.ndarray | pd.Series:
        """Numbers, yes and no as 1 and 0, or lower-case categories."""
        found = table.require(column, option="a risk model")
        known = self.without_codes(table)
        text = known.text(found).dropna()
        if text.empty and self.may_be_empty:
            return pd.Series(
                np.nan, range(len(table)), str if column in self.categorical else float
            )
        if text.empty:
            raise InputError(f"{table.name}: the column {found} is empty, but a model needs it.")
        categorical = found in map(table.find, self.categorical)
        answers = text.str.lower().isin([*spellings.ANSWERS, "0", "1"]).all() and not categorical
        named = categorical or 2 * np.isfinite(known.numbers(found, lenient=True)).sum() < len(text)
        measured = column == SCORE or not (answers or named)
        if measured:  # a number among measurements may be one of them
            known = self.without_codes(table, numbers=False)
        blanked = table.text(found).count() - known.text(found).count()
        self.notes.count(found, "values", "taken as missing: in --missing_codes", blanked)
        if measured:
            codes = self.missing_codes
            if column == SCORE and not (codes or (known.numbers(found) <= PLINK_CODE).any()):
                codes = ["none"] if self.may_be_empty else codes  # a lone -1 is 1 SD below the mean
            values = read_measurements(known, found, codes, self.notes)
            table.refuse(
                found,
                _stray(values, skewed=column != SCORE),
                "lies far from all other values, and would decide the results. Correct it or, if "
                "it means missing, name it in --missing_codes.",
            )
            return values
        return known.flags(found) if answers else known.labels(found).str.lower()


def _stray(values: np.ndarray, skewed: bool) -> np.ndarray:
    """Mark the few values that a wide gap parts from the rest. A long tail has no such gap.

    What may be `skewed` and is never negative needs the gap on the log scale too.
    """
    stray, distinct = np.zeros(len(values), bool), np.unique(values[np.isfinite(values)])
    if len(distinct) < 3 or np.isfinite(values).sum() < FEWEST_TO_JUDGE:
        return stray

    def spread(of: np.ndarray) -> float:
        return np.ptp(np.quantile(of, [0.25, 0.75], method="lower"))

    wide = np.diff(distinct) > WIDEST_GAP * spread(distinct)
    if skewed and distinct[0] >= 0:
        logs = np.log(distinct[distinct > 0])
        wide[: len(distinct) - len(logs)] = False  # zero stands for none
        wide[len(distinct) - len(logs) :] &= np.diff(logs) > max(np.log(4), 3 * spread(logs))
    for gap in np.flatnonzero(wide):
        above = values > distinct[gap]
        upper = 2 * above.sum() < np.isfinite(values).sum()
        if (len(distinct) - gap - 1 if upper else gap + 1) <= MOST_STRAYS:
            stray |= above if upper else values <= distinct[gap]
    return stray
