"""Each person's sex, from whichever input knows it. X cannot be tested without it."""

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.sex import recorded_sex


def known_sex(roster: Cohort, elsewhere: np.ndarray | None = None) -> np.ndarray:
    """Return 1 for male, 0 for female or NaN, by the genotypes' own list or else by --covar.

    A covariate may call either sex 1. If the genotypes could not settle which, the sexes
    `elsewhere` do.
    """
    recorded, stated = recorded_sex(roster.people), roster.part("stated_sex", np.ndarray)
    may_be_reversed = elsewhere is not None and np.isnan(recorded).all()
    if may_be_reversed and (1 - stated == elsewhere).sum() > (stated == elsewhere).sum():
        stated = 1 - stated
    return np.where(np.isnan(recorded), stated, recorded)


def as_columns(sex: np.ndarray) -> pd.DataFrame:
    """`male` and `female`, as a cohort's people have them."""
    return pd.DataFrame({"male": sex == 1, "female": sex == 0})


def has_sex_chromosome(chromosomes: set[str]) -> bool:
    """Where they have Roman numerals, as in yeast, X is only the tenth."""
    return "X" in chromosomes and "IX" not in chromosomes
