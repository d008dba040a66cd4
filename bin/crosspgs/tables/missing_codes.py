"""Reads --missing_codes, and tells the numbers that stand for "missing" from measurements."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NoReturn, Self

import numpy as np
import pyarrow.compute as pc

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.stats.outliers import FEWEST_SHARING
from crosspgs.tables.header import bare_key, listing
from crosspgs.tables.heaps import HIGH_CODES, suspected_codes
from crosspgs.tables.spellings import ANY_NUMBER, fit_pattern, is_none, is_number
from crosspgs.tables.table import SAMPLE_ROWS, Table

PLINK_CODE = -9
UK_BIOBANK_CODES = (-1, -3)  # "do not know" and "prefer not to answer"
NINES = (PLINK_CODE, -99, -999, -9999, -99999)  # used even where measurements can be negative
COMMON_CODES = (*UK_BIOBANK_CODES, *NINES, -2, -7, -8, -10, -121, -818)
LOWEST_CODE = -999  # a value below this is a measurement, unless it is one of the NINES
MOST_NEGATIVE_CODES = 4  # a column with more distinct negative values measures something signed


@dataclass(frozen=True)
class MissingCodes:
    """What --missing_codes says of one column.

    An item such as `-1` is for every column, and one such as `bmi=0` adds to those for one.
    `teeth=none` says that only the column's own items mean missing in it.
    """

    general: list[str]
    specific: list[str]
    guessing: bool  # whether a number that is not listed may still be a code

    @classmethod
    def of(cls, items: list[str], column: str) -> Self:
        """Return the codes of `column`. `items` is --missing_codes, cut at its commas."""
        general = [item for item in items if "=" not in item]
        named = [code for name, code in _by_column(items) if _key(name) == _key(column)]
        specific = [code for code in named if not is_none([code])]
        if is_none(general) or specific != named:
            return cls([], specific, guessing=False)
        return cls(general, specific, guessing=True)

    @property
    def numbers(self) -> list[float]:
        """The codes that are numbers."""
        return _numbers([*self.general, *self.specific])

    @property
    def words(self) -> list[str]:
        """The other codes, such as `refused`."""
        return [code for code in (*self.general, *self.specific) if not is_number(code)]


def _by_column(items: list[str]) -> list[tuple[str, str]]:
    """The column and the code of each item such as `bmi=0`."""
    parts = (item.rpartition("=") for item in items if "=" in item)
    return [(name.strip(), code.strip()) for name, _, code in parts]


def _key(column: str) -> str:
    return bare_key(column.replace(",", ""))  # a comma would end the item


def _numbers(codes: list[str]) -> list[float]:
    return [float(code) for code in codes if is_number(code)]


def check_columns(items: list[str], columns: Iterable[str]) -> None:
    """Refuse an item of --missing_codes for a column that is none of the run's `columns`."""
    columns = list(dict.fromkeys(columns))
    keys = set(map(_key, columns))
    for name, code in _by_column(items):
        if _key(name) not in keys or not code:
            raise InputError(
                f'--missing_codes: "{name}={code}" is not a column and its code, as bmi=0 is. '
                f"The columns are {listing(columns, 30)}."
            )


def without_listed(table: Table, items: list[str], numbers: bool = True) -> Table:
    """The table without each column's listed words, and perhaps its numbers. Nothing is guessed."""
    for column in table.columns:
        codes = MissingCodes.of(items, column)
        unwanted = codes.words
        if numbers:
            endings = ("", ".0", ",0", ".00")
            unwanted += [f"{number:.15g}{ending}" for number in codes.numbers for ending in endings]
            unwanted += [*codes.general, *codes.specific]
        if unwanted:
            table = table.blank(unwanted, [column])
    return table


def without_codes_among_words(table: Table, column: str, items: list[str], notes: Notes) -> Table:
    """Blank a column's numbers if it holds words, and its only numbers mean missing."""
    cells = table.cells[column]
    if pc.all(fit_pattern(cells[:SAMPLE_ROWS], f"{ANY_NUMBER}|^$|^NA$")).as_py():
        return table
    codes = MissingCodes.of(items, column)
    missing = [*codes.numbers, PLINK_CODE] if codes.guessing else codes.numbers
    text = table.text(column)
    numeric = fit_pattern(cells, ANY_NUMBER).to_numpy()
    counts = text[numeric].value_counts()
    has_words = counts.sum() < text.count()
    if not has_words or not all(
        is_number(cell) and float(cell) in missing for cell in counts.index
    ):
        return table
    for code, count in counts.items():
        notes.count(column, "values", f"taken as missing: {float(code):g}", count)
    return replace(table, cells=table.cells | {column: pc.if_else(numeric, "", cells)})


def read_measurements(
    table: Table, column: str, items: list[str], notes: Notes, categorical: bool = False
) -> np.ndarray:
    """Return a numeric column, with NaN for its missing codes.

    `items` is --missing_codes, cut at its commas. A number that may be a code and is not listed
    stops the run, unless the column is `categorical`, where it only makes one more category.
    """
    measurements = _Measurements(table, column, items, notes)
    measurements.drop_listed_codes(categorical)
    if measurements.codes.guessing and not categorical:
        measurements.settle_unlisted_codes()
    return measurements.values


class _Measurements:
    """A column's `values`, while each possible code is dropped, kept or asked about."""

    def __init__(self, table: Table, column: str, items: list[str], notes: Notes) -> None:
        self.table = table
        self.column = column
        self.items = items
        self.notes = notes
        self.values = table.numbers(column)
        self.codes = MissingCodes.of(items, column)

    def drop_listed_codes(self, categorical: bool) -> None:
        """Drop the user's codes and PLINK's, but for those that are plainly measurements here."""
        values = self.values
        for code in _numbers(self.codes.specific):
            self._drop(code)
        for code in _numbers(self.codes.general):
            if code < 0 and code not in NINES and code in values and _is_centred_scale(values):
                self._keep(code, "it is a point of a scale around zero")
            elif code in UK_BIOBANK_CODES and _is_signed(values) and _blends_in(values, code):
                self._keep(code, "it is one of many negative values")
            elif code in HIGH_CODES and not categorical and _is_on_the_scale(values, code):
                self._keep(code, "it is as common as the values around it")
            else:
                self._drop(code)

        if np.all(values[values < 0] == PLINK_CODE):
            is_case_status = np.isin(values[values >= 0], [0, 1, 2]).all()
            if self.codes.guessing or is_case_status:
                self._drop(PLINK_CODE)
        if not self.codes.guessing:
            for code in np.intersect1d(values, _numbers(self.items)):
                self._keep(code, f"--missing_codes has {self.column}=none")

    def settle_unlisted_codes(self) -> None:
        """Decide on the numbers that look like codes, or stop and ask."""
        values = self.values
        if np.any(values < 0) and not _is_signed(values):
            self._ask("the only negative values are", np.unique(values[values < 0])[::-1])
        for code in np.intersect1d(values[values < 0], NINES):
            self._settle_nines(code)
        if suspects := suspected_codes(values):
            self._ask("the other values do not fit with", suspects)

    def _settle_nines(self, code: float) -> None:
        """Decide on a code such as -99 among measurements that can be negative."""
        values = self.values
        others = values[np.isfinite(values) & ~np.isin(values, NINES)]
        gap = others.min() - code if others.size else 0
        if others.size and gap > 2 * others.std():
            self.notes.warn(
                f"{self.column}: {code:g} lies far below its other values, and was taken as "
                "missing."
            )
            self._drop(code)
        elif _blends_in(values, code):
            self._keep(code, "it is as common as the values around it")
        elif others.size and gap < others.std() and (values == code).sum() < FEWEST_SHARING:
            self._keep(code, "it is rare, and near the other values")
        else:
            self._ask("other values are negative too, but a usual code is", [code])

    def _drop(self, code: float) -> None:
        is_code = self.values == code
        self.notes.count(self.column, "values", f"taken as missing: {code:g}", is_code.sum())
        self.values[is_code] = np.nan

    def _keep(self, code: float, reason: str) -> None:
        self.notes.warn(
            f"{self.column}: {code:g} was kept, since {reason}. If it means missing here, add "
            f"{self.column}={code:g} to --missing_codes."
        )

    def _ask(self, evidence: str, suspects: Iterable[float]) -> NoReturn:
        suspects = list(suspects)
        question = _question(self.column, evidence, suspects, self.items)
        raise self.table.error(self.column, np.isin(self.values, suspects), question)


def _is_signed(values: np.ndarray) -> bool:
    """Whether a column measures something that can be negative."""
    negative = np.unique(values[values < 0])
    unusual = negative[~np.isin(negative, COMMON_CODES)]
    if np.any((unusual % 1 != 0) | (unusual < LOWEST_CODE)):
        return True
    return (len(negative) > MOST_NEGATIVE_CODES and len(unusual) > 0) or _is_centred_scale(values)


def _is_centred_scale(values: np.ndarray) -> bool:
    """Whether whole numbers run about as far below zero as above, as from -2 to 2.

    -1, 0 and 1 do not count, since UK Biobank writes "do not know", "no" and "yes" in that way.
    """
    points = np.unique(values[np.isfinite(values) & ~np.isin(values, NINES)])
    below = points[points < 0]
    above = points[points > 0]
    shorter, longer = sorted([len(below), len(above)])
    is_unbroken = np.array_equal(np.r_[below, 0, above], np.arange(-len(below), len(above) + 1))
    return is_unbroken and longer <= 2 * (shorter - 1)


def _blends_in(values: np.ndarray, code: float) -> bool:
    """Whether `code` occurs, and about as often as the values next to it."""
    near, counts = np.unique(values[np.abs(values - code) <= 1], return_counts=True)
    if code not in near or near[0] == code:
        return False
    return bool(counts[near == code][0] <= 2 * counts[near != code].max())


def _is_on_the_scale(values: np.ndarray, code: float) -> bool:
    """Whether a code of some other column is a plain measurement in this one."""
    above = values[values > code]
    return _blends_in(values, code) and not np.isin(above, HIGH_CODES).all()


def _question(column: str, evidence: str, suspects: list[float], items: list[str]) -> str:
    """Ask whether `suspects` are codes, with the whole option for either answer."""
    name = column.replace(",", "")
    spelt = [f"{code:.15g}" for code in suspects]
    # A biobank has the same negative codes throughout, but 0 or 9 is a measurement elsewhere.
    as_codes = [*items, *(code if code[0] == "-" else f"{name}={code}" for code in spelt)]
    # `none` sets the general codes aside, so the column is given them again.
    general = MissingCodes.of(items, column).general
    as_measurements = [*items, f"{name}=none", *(f"{name}={code}" for code in general)]
    return (
        f"may be a measurement or mean missing: {evidence} {', '.join(spelt)}. If it means "
        f"missing, give --missing_codes={shlex.quote(','.join(as_codes))} and if it is a "
        f"measurement, --missing_codes={shlex.quote(','.join(as_measurements))} instead."
    )
