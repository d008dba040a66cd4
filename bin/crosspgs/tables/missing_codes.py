"""Tells the numbers that stand for "missing" from measurements."""

import numpy as np

from crosspgs.notes import Notes
from crosspgs.tables.header import listing
from crosspgs.tables.spellings import is_none, is_number
from crosspgs.tables.table import Table

PLINK_CODE = -9
UK_BIOBANK_CODES = (-1, -3)  # "do not know" and "prefer not to answer"
NINES = (PLINK_CODE, -99, -999, -9999, -99999)  # used even where measurements can be negative
COMMON_CODES = (*UK_BIOBANK_CODES, *NINES, -7, -121, -818)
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
        else:
            drop(code)

    negative = values[values < 0]
    if np.all(negative == PLINK_CODE):
        status = np.isin(values[values >= 0], [0, 1, 2]).all()
        if status or not is_none(codes):
            drop(PLINK_CODE)
    elif categorical or is_none(codes):
        pass
    elif not _signed(values) and (suspect := np.isin(values, COMMON_CODES)).any():
        found = [f"{code:g}" for code in np.unique(negative)[::-1]]
        if codes:
            notes.warn(f"{column}: {listing(found)} were taken as measurements, not as missing.")
        else:
            table.refuse(column, suspect, _question("the only negative values are", found))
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
                table.refuse(column, values == code, _question(evidence, [f"{code:g}"]))
    return values


def _signed(values: np.ndarray) -> bool:
    negative = values[values < 0]
    return bool(np.any(negative % 1 != 0)) or len(np.unique(negative)) > MOST_CODES


def _blends_in(values: np.ndarray, code: float) -> bool:
    """Whether `code` occurs, and about as often as the values next to it."""
    near, counts = np.unique(values[np.abs(values - code) <= 1], return_counts=True)
    if code not in near or near[0] == code:
        return False
    return bool(counts[near == code][0] <= 2 * counts[near != code].max())


def _question(evidence: str, codes: list[str]) -> str:
    return (
        f"may be a measurement or mean missing: {evidence} {', '.join(codes)}. Say which, with "
        f"--missing_codes={','.join(codes)} or --missing_codes none."
    )
