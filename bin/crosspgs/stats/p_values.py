"""Writes p-values as text, however small."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import log_ndtr, ndtr, ndtri_exp

LARGEST_PLAIN_Z = 12  # beyond it, p soon leaves float32's range


def log10_p(z: np.ndarray) -> np.ndarray:
    """Return log10 of the two-sided p-value of each normal deviate, without underflow."""
    return (log_ndtr(-np.abs(z, dtype=np.float64)) + np.log(2)) / np.log(10)


def fdr_as_z(z: np.ndarray) -> np.ndarray:
    """Return deviates whose p-values are the Benjamini-Hochberg false discovery rates of `z`.

    As deviates, tiny rates do not underflow. A NaN stays NaN, and does not count as a test.
    """
    tested = np.flatnonzero(~np.isnan(z))
    weakest_first = tested[np.argsort(np.abs(z[tested]))]
    ranks = np.arange(len(tested), 0, -1)
    log_tails = log_ndtr(-np.abs(z[weakest_first])) + np.log(len(tested) / ranks)
    adjusted = np.full(len(z), np.nan)
    adjusted[weakest_first] = -ndtri_exp(np.minimum.accumulate(log_tails))
    return adjusted


def fdr_by_group(z: pd.Series, groups: pd.DataFrame) -> pd.Series:
    """As `fdr_as_z`, among the tests that agree in every column of `groups`."""
    keys = [column for _, column in groups.items()]
    return z.groupby(keys).transform(lambda alike: fdr_as_z(alike.to_numpy(float)))


def p_text(z: np.ndarray) -> pa.Array:
    """Return the two-sided p-value of each normal deviate as text, or null where it is NaN."""
    p = 2 * ndtr(-np.abs(z, dtype=np.float64))
    plain = pa.array(p.astype(np.float32), from_pandas=True)
    tiny = np.abs(z) > LARGEST_PLAIN_Z
    exponents, fractions = np.divmod(log10_p(z[tiny]), 1)
    spelt = [f"{10**f:.6g}e{e:.0f}" for e, f in zip(exponents, fractions, strict=True)]
    return pc.replace_with_mask(plain.cast(pa.string()), tiny, pa.array(spelt, pa.string()))
