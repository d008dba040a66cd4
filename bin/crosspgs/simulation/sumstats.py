"""The summary statistics of a simulated study."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stdtr

from crosspgs.parallel import chunks
from crosspgs.simulation.bed import MISSING_DOSAGE
from crosspgs.tables.write import write_tsv

VARIANTS_REGRESSED_AT_ONCE = 256


def summary_statistics(
    variants: pd.DataFrame, dosages: np.ndarray, trait: np.ndarray
) -> pd.DataFrame:
    """Regress `trait` on each variant of `simulate_cohort`, and return GWAS-SSF's columns.

    `dosages` is variants x people. Each regression has the people with a call and a value.
    """
    measured = np.isfinite(trait)
    y = np.where(measured, trait - np.nanmean(trait), 0)
    powers = np.column_stack([measured, y, y**2]).astype(np.float32)
    sums = np.empty((6, len(dosages)))
    for part in chunks(len(dosages), VARIANTS_REGRESSED_AT_ONCE):
        called = dosages[part] != MISSING_DOSAGE
        x = np.maximum(dosages[part], 0).astype(np.float32)
        sums[:, part] = np.column_stack([called @ powers, x @ powers[:, :2], x**2 @ powers[:, 0]]).T
    n, sum_y, sum_yy, sum_x, sum_xy, sum_xx = sums

    centred_xx = sum_xx - sum_x**2 / n
    centred_xx[~(centred_xx > 0)] = np.nan
    beta = (sum_xy - sum_x * sum_y / n) / centred_xx
    se = np.sqrt(((sum_yy - sum_y**2 / n) / centred_xx - beta**2) / (n - 2))
    return pd.DataFrame(
        {
            "chromosome": variants["chrom"],
            "base_pair_location": variants["pos"],
            "effect_allele": variants["a1"],
            "other_allele": variants["a2"],
            "beta": beta.astype(np.float32),
            "standard_error": se.astype(np.float32),
            "effect_allele_frequency": (sum_x / n / 2).astype(np.float32),
            "p_value": 2 * stdtr(n - 2, -np.abs(beta / se)),
            "rsid": variants["id"],
            "n": n.astype(int),
        }
    )


def write_gwas(path: Path, variants: pd.DataFrame, dosages: np.ndarray, trait: np.ndarray) -> None:
    """Write the `summary_statistics` of a trait as a table."""
    write_tsv(summary_statistics(variants, dosages, np.asarray(trait, float)), path)
