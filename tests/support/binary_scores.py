"""The measures of one score against a case status."""

import numpy as np

from crosspgs.kernels.saddlepoint import case_residuals, tail_z
from crosspgs.stats.adjust import orthonormal_basis, standardise
from crosspgs.traits.binary_metrics import binary_metrics


def one_scores_metrics(score, case, covariates, prevalence, factor):
    basis = orthonormal_basis(covariates)
    adjusted = standardise(score[None].astype(float), basis)[0]
    table = binary_metrics(adjusted, case.astype(float), basis, prevalence, np.array([factor]))
    return table.iloc[0].to_dict()


def binary_score_z(score, weights, risks):
    """The saddlepoint's deviate of `score` = sum weights (y - risks), with a cell a person."""
    cells = weights[None], np.ones((1, len(risks))), np.arange(len(risks))
    return float(tail_z(np.array([score]), *cells, *case_residuals(risks))[0])
