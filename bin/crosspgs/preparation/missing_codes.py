"""Tells the numbers that stand for "missing" from measurements."""

import numpy as np

from crosspgs.io.header import listing
from crosspgs.io.spellings import is_number
from crosspgs.io.tables import Table
from crosspgs.notes import Notes
from crosspgs.preparation.options import is_none

PLINK_CODE = -9
UK_BIOBANK_CODES = (-1, -3)  # "do not know" and "prefer not to answer"
COMMON_CODES = (*UK_BIOBANK_CODES, -7, -9, -99, -999, -9999, -121, -818)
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
    elif PLINK_CODE in negative:
        others = values[np.isfinite(values) & (values != PLINK_CODE)]
        if others.min() - PLINK_CODE > 2 * others.std():
            notes.warn(f"{column}: -9 lies far below its other values, and was taken as missing.")
            drop(PLINK_CODE)
        elif _blends_in(values, PLINK_CODE):
            notes.warn(f"{column}: -9 is as common as the values around it, and was kept.")
        else:
            problem = _question("other values are negative too, but PLINK's code is", ["-9"])
            table.refuse(column, values == PLINK_CODE, problem)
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
