"""Writes p-values as text, however small."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import log_ndtr, ndtr, ndtri_exp

LARGEST_PLAIN_Z = 12  # beyond it, p soon leaves float32's range


def log10_p(z: np.ndarray) -> np.ndarray:
    return (log_ndtr(-np.abs(z, dtype=np.float64)) + np.log(2)) / np.log(10)


def fdr_as_z(z: np.ndarray) -> np.ndarray:
    """The deviates whose p-values are Benjamini and Hochberg's false discovery rates."""
    found, tested = np.full(len(z), np.nan), np.flatnonzero(~np.isnan(z))
    order = tested[np.argsort(np.abs(z[tested]))]
    tails = log_ndtr(-np.abs(z[order])) + np.log(len(order) / np.arange(len(order), 0, -1))
    found[order] = -ndtri_exp(np.minimum.accumulate(tails))
    return found


def p_text(z: np.ndarray) -> pa.Array:
    """Two-sided p-values for normal deviates; null where z is NaN."""
    plain = pa.array((2 * ndtr(-np.abs(z, dtype=np.float64))).astype(np.float32), from_pandas=True)
    tiny = np.abs(z) > LARGEST_PLAIN_Z
    exponents, fractions = np.divmod(log10_p(z[tiny]), 1)
    spelt = [f"{10**f:.6g}e{e:.0f}" for e, f in zip(exponents, fractions, strict=True)]
    return pc.replace_with_mask(plain.cast(pa.string()), tiny, pa.array(spelt, pa.string()))
