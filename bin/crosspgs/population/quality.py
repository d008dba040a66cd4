"""Quality control from the genotypes alone: people's call rates, and Hardy-Weinberg."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from crosspgs.kernels.layout import WORD
from crosspgs.parallel import chunks

BYTE_BITS = np.uint64(0x0101_0101_0101_0101)
# How far a variant's inbreeding coefficient must lie from 0: at least this far, and this many
# times as far as the cohort's 5th or 95th percentile. Ancestry gives a long tail of deficits.
LEAST_EXCESS, EXCESS_FACTOR = 0.1, 3
LEAST_DEFICIT, DEFICIT_FACTOR = 0.5, 10

FILTERS = {  # the survey's columns, and why a variant that has one set is left out
    "often_missing": "missing in more than --max_missing {max_missing:g} of people",
    "rare": "minor allele frequency under --maf {maf:g}",
    "poorly_imputed": "imputation quality under --min_info {min_info:g}",
}


def missing_calls(rows: np.ndarray) -> np.ndarray:
    """Count the missing calls of each place in packed rows."""
    counts = np.zeros((rows.shape[1] * WORD // 4, 4), np.int32)
    for part in chunks(len(rows), 32):
        missing = rows[part] & ~(rows[part] >> 1)
        for call in range(4):  # each byte of a sum counts for one person
            counts[:, call] += ((missing >> 2 * call) & BYTE_BITS).sum(axis=0).view(np.uint8)
    return counts.ravel()


def inbreeding(variants: pd.DataFrame) -> np.ndarray:
    """The share of expected heterozygotes that each variant lacks; NaN if it does not vary."""
    frequency = variants["frequency"]
    return (1 - variants["heterozygosity"] / (2 * frequency * (1 - frequency))).to_numpy()


def off_hardy_weinberg(variants: pd.DataFrame, p_value: float) -> np.ndarray:
    """Mask the variants that depart significantly, and by far more than the cohort's others.

    Mixed ancestry, inbreeding and crosses shift the whole genome; a faulty assay only itself.
    """
    f = inbreeding(variants)
    if p_value == 0 or np.isnan(f).all():
        return np.zeros(len(f), bool)
    low, high = np.nanquantile(f, [0.05, 0.95])
    excess = f < min(-LEAST_EXCESS, EXCESS_FACTOR * low)
    deficit = f > max(LEAST_DEFICIT, DEFICIT_FACTOR * high)
    p, both = variants["frequency"].to_numpy(), variants["heterozygosity"].to_numpy()
    observed = np.array([p - both / 2, both, 1 - p - both / 2])
    expected = np.array([p**2, 2 * p * (1 - p), (1 - p) ** 2])
    ratio = np.divide(observed, expected, out=np.ones_like(observed), where=observed > 1e-12)
    likelihood_ratio = 2 * variants["called"].to_numpy() * (observed * np.log(ratio)).sum(axis=0)
    return (excess | deficit) & (likelihood_ratio > NormalDist().inv_cdf(p_value / 2) ** 2)
