"""The measures of one score against a case status."""

import numpy as np

from crosspgs.stats.adjust import orthonormal_basis, standardise
from crosspgs.traits.binary_metrics import binary_metrics


def one_scores_metrics(score, case, covariates, prevalence, factor):
    basis = orthonormal_basis(covariates)
    adjusted = standardise(score[None].astype(float), basis)[0]
    table = binary_metrics(adjusted, case.astype(float), basis, prevalence, np.array([factor]))
    return table.iloc[0].to_dict()
