"""Writes p-values as text, however small."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import log_ndtr, ndtr

LARGEST_PLAIN_Z = 12  # beyond it, p soon leaves float32's range


def log10_p(z: np.ndarray) -> np.ndarray:
    return (log_ndtr(-np.abs(z, dtype=np.float64)) + np.log(2)) / np.log(10)


def p_text(z: np.ndarray) -> pa.Array:
    """Two-sided p-values for normal deviates; null where z is NaN."""
    plain = pa.array((2 * ndtr(-np.abs(z, dtype=np.float64))).astype(np.float32), from_pandas=True)
    tiny = np.abs(z) > LARGEST_PLAIN_Z
    exponents, fractions = np.divmod(log10_p(z[tiny]), 1)
    spelt = [f"{10**f:.6g}e{e:.0f}" for e, f in zip(exponents, fractions, strict=True)]
    return pc.replace_with_mask(plain.cast(pa.string()), tiny, pa.array(spelt, pa.string()))
