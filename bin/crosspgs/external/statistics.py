"""Turns whatever a GWAS file gives (beta, OR, interval, z, p) into one signed z a row."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy.special import ndtri_exp

from crosspgs.errors import InputError
from crosspgs.external.formats import MAP_ADVICE
from crosspgs.external.size import SIZES
from crosspgs.genotypes.matching import LEAST_EVIDENCE
from crosspgs.stats.inference import Z_95
from crosspgs.tables.spellings import fit_pattern
from crosspgs.tables.table import Table

SMALLEST_EXACT_P = (
    1e-300  # a smaller p-value is near the limit of floats, and is read from its text
)
ROUNDED_TO_ZERO = 1e-4  # a p-value written as 0 is taken to be below this at least
NEGLIGIBLE_Z = 0.05  # rounding that moves z by less than this is not corrected
MOST_UNREADABLE = 0.01  # a column is refused if a larger share of its cells cannot be read


def read_statistics(table: Table, columns: dict[str, str]) -> tuple[pd.DataFrame, bool]:
    """Return each row's statistics, and whether the file gives its effects as ratios.

    `columns` names the column of `table` that holds each field. The result has the columns z, se,
    frequency, n, n_cases, n_controls and n_effective, with NaN for what is unknown. `se` is only
    ever the file's own: one derived from rounded figures would mislead.
    """

    def numbers(field: str) -> np.ndarray:
        return _numbers(table, columns, field)

    ratio = _ratios(table, columns)
    written_beta = numbers("beta")
    beta = _first(written_beta, np.log(ratio))
    se = _positive(numbers("standard_error"))
    wald = beta / se
    from_interval = _z_from_interval(beta, ratio, numbers("ci_lower"), numbers("ci_upper"))
    from_p, from_zero_p = _z_from_p(table, columns, beta)

    # An effect printed with few digits only brackets z, and then p says where it lies.
    beta_error = np.where(np.isnan(written_beta), _rounding(ratio) / ratio, _rounding(written_beta))
    z_error = beta_error / se
    p_is_finer = (z_error > NEGLIGIBLE_Z) & (abs(from_p - wald) <= z_error)
    refined = np.where(p_is_finer, from_p, np.nan)
    z = _first(refined, wald, numbers("z"), from_p, from_interval, from_zero_p)
    _require_sense(table.name, beta, wald, from_p)

    frequency = numbers("effect_allele_frequency")
    frequency = np.where((frequency >= 0) & (frequency <= 1), frequency, np.nan)
    sizes = {size: _positive(numbers(size)) for size in SIZES}
    sizes["n_effective"] = _first(_positive(2 * numbers("n_effective_half")), sizes["n_effective"])
    statistics = pd.DataFrame({"z": z, "se": se, "frequency": frequency} | sizes, dtype=np.float32)
    return statistics, bool(np.isfinite(ratio).any())


def _ratios(table: Table, columns: dict[str, str]) -> np.ndarray:
    """Each row's odds ratio, or else its hazard ratio."""
    ratios = {field: _numbers(table, columns, field) for field in ("odds_ratio", "hazard_ratio")}
    for field in ratios.keys() & columns.keys():
        negative = (ratios[field] < 0) & (ratios[field] != -9)  # -9 is a code for missing
        advice = f"is negative. If the column holds logarithms, put beta={columns[field]} "
        table.refuse(columns[field], negative, advice + "in the sheet's `columns`.")
    return _positive(_first(*ratios.values()))


def _z_from_interval(
    beta: np.ndarray, ratio: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> np.ndarray:
    """The z that a 95% interval implies. It is on the ratio's scale if it contains the ratio."""
    is_of_ratio = (lower <= ratio) & (ratio <= upper)
    width = np.where(is_of_ratio, np.log(_positive(upper) / _positive(lower)), upper - lower)
    return beta * (2 * Z_95) / _positive(width)


def _z_from_p(
    table: Table, columns: dict[str, str], beta: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The z that each p-value implies, and a stand-in for the rows whose p-value is written as 0.

    The stand-in lies just beyond the file's most significant other row.
    """
    p = _numbers(table, columns, "p_value")
    if "p_value" in columns:
        advice = f"is above 1. If it is -log10 p, put neg_log_10_p_value={columns['p_value']} "
        table.refuse(columns["p_value"], p > 1, advice + "in the sheet's `columns`.")
    log_p = np.log(_positive(p))
    tiny = (p >= 0) & (p < SMALLEST_EXACT_P)
    if tiny.any():
        log_p[tiny] = _log_of_text(table.take(tiny).raw(columns["p_value"]))
    neg_log10_p = np.abs(_numbers(table, columns, "neg_log_10_p_value"))
    log_p = _first(-np.log(10) * neg_log10_p, log_p)
    beyond_all = np.nanmin(log_p, initial=np.log(ROUNDED_TO_ZERO)) - np.log(2)
    return _deviate(beta, log_p), np.where(p == 0, _deviate(beta, beyond_all), np.nan)


def _numbers(table: Table, columns: dict[str, str], field: str) -> np.ndarray:
    """A field's values, or NaN if the file lacks it. A p-value of <0.01 is read as 0.01.

    A stray bad cell is taken as missing, since published files have a few.
    """
    if field not in columns:
        return np.full(len(table), np.nan)
    column = columns[field]
    if field == "p_value":
        table = replace(table, cells={column: pc.utf8_ltrim(table.cells[column], "< ")})
    values = table.numbers(column, lenient=True)
    unread = np.isnan(values)
    if unread.any():
        # Many unread cells with a digit, such as (0.02) for -0.02, are a notation. Taking them as
        # missing would drop one kind of effect.
        cells = table.take(unread).cells[column]
        unread[unread] = fit_pattern(cells, r"^[^#]*\pN[^#]*$").to_numpy()
        if unread.mean() > MOST_UNREADABLE:
            table.refuse(column, unread, "is not a number. Write numbers as -0.02 or 1e-8.")
    return values


def _rounding(values: np.ndarray) -> np.ndarray:
    """Half of the last decimal place, for values with at most four; otherwise NaN."""
    places = (2, 3, 4)
    exact = [values == values.round(place) for place in places]
    return np.select(exact, [0.5 * 10.0**-place for place in places], np.nan)


def _first(*candidates: np.ndarray) -> np.ndarray:
    """For each row, the first value that is not missing."""
    return np.select([np.isfinite(values) for values in candidates], candidates, np.nan)


def _positive(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0, values, np.nan)


def _deviate(beta: np.ndarray, log_p: np.ndarray) -> np.ndarray:
    return -np.sign(beta) * ndtri_exp(log_p - np.log(2))


def _log_of_text(cells: pd.Series) -> np.ndarray:
    """The logarithm of numbers such as 1e-500, which no float can hold."""
    parts = cells.str.replace(",", ".").str.extract(r"([\d.]+)[eE](-\d+)")
    mantissa, exponent = parts.astype(float).to_numpy().T
    return np.log(_positive(mantissa)) + np.log(10) * exponent


def _require_sense(name: str, beta: np.ndarray, wald: np.ndarray, from_p: np.ndarray) -> None:
    """Refuse a file whose columns cannot all be what their names say."""
    clear = (np.abs(from_p) > 1) & np.isfinite(wald)  # nearer to zero, rounding upsets the ratio
    ratio = np.abs(wald[clear] / from_p[clear])
    beta = beta[np.isfinite(beta)]
    if len(ratio) >= LEAST_EVIDENCE:
        if np.mean((ratio > 0.5) & (ratio < 2)) < 0.25:
            raise InputError(
                f"{name}: its effects and standard errors do not give its p-values (|z| is "
                f"typically {np.median(ratio):.3g} times what p implies). Are odds ratios called "
                f"beta, or was only one column rescaled? {MAP_ADVICE}"
            )
    elif len(beta) >= LEAST_EVIDENCE and beta.min() > 0 and abs(np.median(beta) - 1) < 0.1:
        raise InputError(
            f"{name}: every effect is positive, and they centre on 1. Are odds ratios called "
            f"beta? {MAP_ADVICE}"
        )
