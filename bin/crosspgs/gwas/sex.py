"""The covariates of a GWAS on chromosome X, chosen as plink2 does."""

import numpy as np

from crosspgs.kernels.solve import MAX_VIF
from crosspgs.stats.adjust import orthonormal_basis, residuals


def adjust_for_sex(
    covariates: np.ndarray, male: np.ndarray, female: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Add sex to `covariates` (people x covariates), unless they explain it already.

    `male` and `female` are masks of the people. Returns the covariates, and a mask of the people
    who have them all.
    """
    known = male | female
    if male.any() and female.any():
        sex = male[known].astype(np.float64)
        if residuals(sex, orthonormal_basis(covariates[known])).var() * MAX_VIF > sex.var():
            return np.column_stack([covariates, male]), known
    return covariates, np.ones(len(male), bool)
