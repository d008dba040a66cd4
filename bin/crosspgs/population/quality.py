"""Quality control from the genotypes alone: people's call rates, and Hardy-Weinberg."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from crosspgs.kernels.layout import WORD
from crosspgs.parallel import chunks

BYTE_BITS = np.uint64(0x0101_0101_0101_0101)  # the lowest bit of each byte
# To count as an excess or a deficit of heterozygotes, a variant's inbreeding coefficient must be
# at least this far from 0, and this many times as far as the cohort's 5th or 95th percentile.
# Deficits need more, since mixed ancestry gives a long tail of them.
LEAST_EXCESS = 0.1
EXCESS_FACTOR = 3
LEAST_DEFICIT = 0.5
DEFICIT_FACTOR = 10

FILTERS = {  # the survey's columns, and why a variant that has one set is left out
    "often_missing": "missing in more than --max_missing {max_missing:g} of people",
    "rare": "minor allele frequency under --maf {maf:g}",
    "poorly_imputed": "imputation quality under --min_info {min_info:g}",
}


def missing_calls(rows: np.ndarray) -> np.ndarray:
    """Count the missing calls at each person's place in packed `rows` (variants x words)."""
    counts = np.zeros((rows.shape[1] * WORD // 4, 4), np.int32)
    for part in chunks(len(rows), 32):
        missing = rows[part] & ~(rows[part] >> 1)
        for call in range(4):  # each byte of a sum counts for one person
            counts[:, call] += ((missing >> 2 * call) & BYTE_BITS).sum(axis=0).view(np.uint8)
    return counts.ravel()


def inbreeding(variants: pd.DataFrame) -> np.ndarray:
    """Return the share of expected heterozygotes that each variant lacks, or NaN if it is constant.

    `variants` has the columns frequency and heterozygosity.
    """
    frequency = variants["frequency"]
    return (1 - variants["heterozygosity"] / (2 * frequency * (1 - frequency))).to_numpy()


def off_hardy_weinberg(variants: pd.DataFrame, p_value: float) -> np.ndarray:
    """Mask the variants that depart significantly, and by far more than the cohort's others.

    Mixed ancestry, inbreeding and crosses shift the whole genome, but a faulty assay shifts only
    its variant. `variants` has the columns frequency, heterozygosity and called.
    """
    f = inbreeding(variants)
    if p_value == 0 or np.isnan(f).all():
        return np.zeros(len(f), bool)
    low, high = np.nanquantile(f, [0.05, 0.95])
    excess = f < min(-LEAST_EXCESS, EXCESS_FACTOR * low)
    deficit = f > max(LEAST_DEFICIT, DEFICIT_FACTOR * high)
    p = variants["frequency"].to_numpy()
    heterozygous = variants["heterozygosity"].to_numpy()
    observed = np.array([p - heterozygous / 2, heterozygous, 1 - p - heterozygous / 2])
    expected = np.array([p**2, 2 * p * (1 - p), (1 - p) ** 2])
    ratio = np.divide(observed, expected, out=np.ones_like(observed), where=observed > 1e-12)
    likelihood_ratio = 2 * variants["called"].to_numpy() * (observed * np.log(ratio)).sum(axis=0)
    return (excess | deficit) & (likelihood_ratio > NormalDist().inv_cdf(p_value / 2) ** 2)
