"""Tells the numbers that stand for "missing" from measurements."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from crosspgs.notes import Notes
from crosspgs.tables.heaps import HIGH_CODES, suspected_codes
from crosspgs.tables.spellings import ANY_NUMBER, is_none, is_number, matches
from crosspgs.tables.table import SAMPLE, Table

PLINK_CODE = -9
UK_BIOBANK_CODES = (-1, -3)  # "do not know" and "prefer not to answer"
NINES = (PLINK_CODE, -99, -999, -9999, -99999)  # used even where measurements can be negative
COMMON_CODES = (*UK_BIOBANK_CODES, *NINES, -2, -7, -8, -10, -121, -818)
LOWEST_CODE = -999  # but for the NINES
MOST_CODES = 4  # a column with more distinct negative values than this measures something signed


def read_measurements(
    table: Table, column: str, codes: list[str], notes: Notes, categorical: bool = False
) -> np.ndarray:
    """A numeric column with NaN for its missing codes. `codes` is what --missing_codes lists."""
    values = table.numbers(column)

    def drop(code: float) -> None:
        notes.count(column, "values", f"taken as missing: {code:g}", (values == code).sum())
        values[values == code] = np.nan

    for code in [float(code) for code in codes if is_number(code)]:
        if code in UK_BIOBANK_CODES and _signed(values) and _blends_in(values, code):
            notes.warn(f"{column}: {code:g} was kept, as one of many negative values.")
        elif code in HIGH_CODES and not categorical and _on_the_scale(values, code):
            notes.warn(f"{column}: {code:g} is as common as the values around it, and was kept.")
        else:
            drop(code)

    negative = values[values < 0]
    if np.all(negative == PLINK_CODE):
        status = np.isin(values[values >= 0], [0, 1, 2]).all()
        if status or not is_none(codes):
            drop(PLINK_CODE)
    elif categorical or is_none(codes):
        pass
    elif not _signed(values):
        question = _question("the only negative values are", np.unique(negative)[::-1], codes)
        table.refuse(column, values < 0, question)
    else:
        for code in np.intersect1d(negative, NINES):
            others = values[np.isfinite(values) & ~np.isin(values, NINES)]
            if others.size and others.min() - code > 2 * others.std():
                notes.warn(
                    f"{column}: {code:g} lies far below its other values, and was taken as missing."
                )
                drop(code)
            elif _blends_in(values, code):
                notes.warn(
                    f"{column}: {code:g} is as common as the values around it, and was kept."
                )
            else:
                evidence = "other values are negative too, but a usual code is"
                table.refuse(column, values == code, _question(evidence, [code], codes))
    if not categorical and not is_none(codes) and (found := suspected_codes(values)):
        question = _question("the other values do not fit with", found, codes)
        table.refuse(column, np.isin(values, found), question)
    return values


def without_codes_among_words(table: Table, column: str, codes: list[str], notes: Notes) -> Table:
    """Blank a column's numbers if it holds words, and its only numbers mean missing."""
    cells = table.cells[column]
    if is_none(codes) or pc.all(matches(cells[:SAMPLE], f"{ANY_NUMBER}|^$|^NA$")).as_py():
        return table
    text = table.text(column)
    numeric = matches(cells, ANY_NUMBER).to_numpy()
    missing = {PLINK_CODE, *(float(code) for code in codes if is_number(code))}
    found = text[numeric].value_counts()
    if found.sum() == text.count() or not all(
        is_number(n) and float(n) in missing for n in found.index
    ):
        return table
    for code, count in found.items():
        notes.count(column, "values", f"taken as missing: {float(code):g}", count)
    return replace(table, cells=table.cells | {column: pc.if_else(numeric, "", cells)})


def _signed(values: np.ndarray) -> bool:
    negative = values[values < 0]
    distinct = np.unique(negative)
    unusual = distinct[~np.isin(distinct, COMMON_CODES)]
    if np.any((unusual % 1 != 0) | (unusual < LOWEST_CODE)):
        return True
    return len(distinct) > MOST_CODES and len(unusual) > 0


def _blends_in(values: np.ndarray, code: float) -> bool:
    """Whether `code` occurs, and about as often as the values next to it."""
    near, counts = np.unique(values[np.abs(values - code) <= 1], return_counts=True)
    if code not in near or near[0] == code:
        return False
    return bool(counts[near == code][0] <= 2 * counts[near != code].max())


def _on_the_scale(values: np.ndarray, code: float) -> bool:
    """Whether a code of some other column is a plain measurement in this one."""
    above = values[values > code]
    return _blends_in(values, code) and not np.isin(above, HIGH_CODES).all()


def _question(evidence: str, found: Iterable[float], listed: list[str]) -> str:
    codes = [f"{code:.15g}" for code in found]
    return (
        f"may be a measurement or mean missing: {evidence} {', '.join(codes)}. Say which, with "
        f"--missing_codes={','.join([*listed, *codes])} or --missing_codes none. If columns differ "
        "in this, write NA for what is missing."
    )
