"""Turns whatever a GWAS file gives (beta, OR, interval, z, p) into one signed z a row."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy.special import ndtri, ndtri_exp

from crosspgs.errors import InputError
from crosspgs.external.formats import MAP_ADVICE
from crosspgs.external.size import SIZES
from crosspgs.genotypes.matching import LEAST_EVIDENCE
from crosspgs.tables.spellings import matches
from crosspgs.tables.table import Table

INTERVAL_WIDTH = 2 * ndtri(0.975)  # of a 95% interval, in standard errors
SMALLEST_EXACT_P = 1e-300
ROUNDED_TO_ZERO = 1e-4  # a p-value written as 0 is taken to be below this at least
NEGLIGIBLE_Z = 0.05
MOST_UNREADABLE = 0.01  # of a column's cells


def read_statistics(table: Table, columns: dict[str, str]) -> tuple[pd.DataFrame, bool]:
    """Return `z se frequency n n_cases n_controls n_effective`, and whether effects are ratios.

    `se` is only ever the file's own: one derived from rounded figures would mislead.
    """

    def numbers(field: str) -> np.ndarray:
        if field in columns:
            return _numbers(table, columns[field], bounds=field == "p_value")
        return np.full(len(table), np.nan)

    ratios = {field: numbers(field) for field in ("odds_ratio", "hazard_ratio")}
    for field in ratios.keys() & columns.keys():
        negative = (ratios[field] < 0) & (ratios[field] != -9)
        advice = f"is negative. If the column holds logarithms, put beta={columns[field]} "
        table.refuse(columns[field], negative, advice + "in the sheet's `columns`.")
    ratio = _positive(_first(*ratios.values()))
    given = numbers("beta")
    beta, se = _first(given, np.log(ratio)), _positive(numbers("standard_error"))

    lower, upper = numbers("ci_lower"), numbers("ci_upper")
    of_ratio = (lower <= ratio) & (ratio <= upper)
    width = np.where(of_ratio, np.log(_positive(upper) / _positive(lower)), upper - lower)
    from_interval = beta * INTERVAL_WIDTH / _positive(width)

    p = numbers("p_value")
    if "p_value" in columns:
        advice = f"is above 1. If it is -log10 p, put neg_log_10_p_value={columns['p_value']} "
        table.refuse(columns["p_value"], p > 1, advice + "in the sheet's `columns`.")
    log_p = np.log(_positive(p))
    if (tiny := (p >= 0) & (p < SMALLEST_EXACT_P)).any():
        log_p[tiny] = _log_of_text(table.take(tiny).raw(columns["p_value"]))
    log_p = _first(-np.log(10) * np.abs(numbers("neg_log_10_p_value")), log_p)
    from_p = _deviate(beta, log_p)
    beyond_all = np.nanmin(log_p, initial=np.log(ROUNDED_TO_ZERO)) - np.log(2)
    from_zero = np.where(p == 0, _deviate(beta, beyond_all), np.nan)

    # An effect printed with few digits only brackets z, and then p says where it lies.
    doubt = np.where(np.isnan(given), _rounding(ratio) / ratio, _rounding(given)) / se
    refined = np.where((doubt > NEGLIGIBLE_Z) & (abs(from_p - beta / se) <= doubt), from_p, np.nan)
    z = _first(refined, beta / se, numbers("z"), from_p, from_interval, from_zero)
    _require_sense(table.name, beta, beta / se, from_p)
    frequency = numbers("effect_allele_frequency")
    statistics = {
        "z": z,
        "se": se,
        "frequency": np.where((frequency >= 0) & (frequency <= 1), frequency, np.nan),
    } | {size: _positive(numbers(size)) for size in SIZES}
    statistics["n_effective"] = _first(
        _positive(2 * numbers("n_effective_half")), statistics["n_effective"]
    )
    return pd.DataFrame(statistics, dtype=np.float32), bool(np.isfinite(ratio).any())


def _numbers(table: Table, column: str, bounds: bool) -> np.ndarray:
    """A stray bad cell is missing, as published files have a few. With `bounds`, <0.01 is 0.01."""
    if bounds:
        table = replace(table, cells={column: pc.utf8_ltrim(table.cells[column], "< ")})
    values = table.numbers(column, lenient=True)
    if (unread := np.isnan(values)).any():
        # Many cells such as (0.02) are a way of writing, and would drop one kind of effect.
        unread[unread] = matches(table.take(unread).cells[column], r"^[^#]*\pN[^#]*$").to_numpy()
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
    parts = cells.str.replace(",", ".").str.extract(r"([\d.]+)[eE](-\d+)").astype(float).to_numpy()
    return np.log(_positive(parts[:, 0])) + np.log(10) * parts[:, 1]


def _require_sense(name: str, beta: np.ndarray, wald: np.ndarray, from_p: np.ndarray) -> None:
    """Refuse a file whose columns cannot all be what their names say."""
    clear = (np.abs(from_p) > 1) & np.isfinite(wald)  # nearer to zero, rounding upsets the ratio
    ratio, given = np.abs(wald[clear] / from_p[clear]), beta[np.isfinite(beta)]
    if len(ratio) >= LEAST_EVIDENCE:
        if np.mean((ratio > 0.5) & (ratio < 2)) < 0.25:
            raise InputError(
                f"{name}: its effects and standard errors do not give its p-values (|z| is "
                f"typically {np.median(ratio):.3g} times what p implies). Are odds ratios called "
                f"beta, or was only one column rescaled? {MAP_ADVICE}"
            )
    elif len(given) >= LEAST_EVIDENCE and given.min() > 0 and abs(np.median(given) - 1) < 0.1:
        raise InputError(
            f"{name}: every effect is positive, and they centre on 1. Are odds ratios called "
            f"beta? {MAP_ADVICE}"
        )
