"""The columns that follow-up and development tables share: IDs, age, sex and risk factors."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.io import spellings
from crosspgs.io.ids import Ids
from crosspgs.io.tables import Table
from crosspgs.notes import Notes
from crosspgs.preparation.missing_codes import PLINK_CODE, read_measurements
from crosspgs.risk import SCORE

OLDEST = 125
SEX_NAMES = ("sex", "gender")


def identities(table: Table) -> pd.DataFrame:
    """IID and `withdrawn`; also FID where it takes both to tell people apart."""
    ids = Ids.of(table)
    ids.take(~ids.withdrawn).refuse_repeats()
    people = pd.DataFrame({"IID": ids.own, "withdrawn": ids.withdrawn})
    if not ids.own[~ids.withdrawn].is_unique:
        people.insert(0, "FID", ids.fid)
    return people


def ages(table: Table, column: str) -> np.ndarray:
    age = table.numbers(column)
    age[age == PLINK_CODE] = np.nan
    table.refuse(column, (age < 0) | (age > OLDEST), "is not an age in years.")
    return age


def sexes(table: Table) -> pd.Series:
    return (
        pd.Series(table.male(table.require(*SEX_NAMES))).map({1: "male", 0: "female"}).astype(str)
    )


def labels(table: Table, column: str) -> pd.Series:
    """Text in which `Asian` and `asian` are one label, as are `1` and `1.0`."""
    text = table.text(column)
    counts = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    written = counts.index.str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
    commonest = pd.Series(written).groupby(written.str.lower()).transform("first")
    commonest[commonest == str(PLINK_CODE)] = np.nan
    return text.map(dict(zip(counts.index, commonest, strict=True))).astype(str)


@dataclass(frozen=True)
class FactorReader:
    categorical: Collection[str]  # even if they hold numbers
    missing_codes: list[str]
    notes: Notes

    def read(self, table: Table, columns: Iterable[str]) -> dict[str, np.ndarray | pd.Series]:
        return {column: self._column(table, column) for column in columns}

    def _column(self, table: Table, column: str) -> np.ndarray | pd.Series:
        """Numbers, yes and no as 1 and 0, or lower-case categories."""
        found = table.require(column, option="a risk model")
        text = table.text(found).dropna()
        if text.empty:
            raise InputError(f"{table.name}: the column {found} is empty, but a model needs it.")
        if column != SCORE:
            if found in map(table.find, self.categorical):
                return labels(table, found).str.lower()
            if text.str.lower().isin([*spellings.ANSWERS, "0", "1"]).all():
                return table.flags(found)
            if 2 * np.isfinite(table.numbers(found, lenient=True)).sum() < len(text):
                return labels(table, found).str.lower()
        return read_measurements(table, found, self.missing_codes, self.notes)
