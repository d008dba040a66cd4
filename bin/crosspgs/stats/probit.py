"""The share of a disease's liability that a score explains, by probit regression."""

from statistics import NormalDist

import numpy as np
from scipy.special import log_ndtr

from crosspgs.stats.logistic import CONVERGED, MOST_LOGISTIC_STEPS, cross_products, pseudo_inverse

CELLS_AN_SD = 512  # of the score; so fine a grid changes the result by under a millionth


def liability_r2(
    score: np.ndarray, case: np.ndarray, prevalence: float, covariates: np.ndarray | None = None
) -> float:
    """The share of the liability's variance, beyond any `covariates`, that `score` explains.

    Cases and controls are weighted to the population's `prevalence`. This is the probit R2 of Lee
    et al. (2012). Their formula for a 0/1 trait's r2 agrees with it for a normal score, but can be
    five times too high where one variant carries much of the risk.
    """
    weights = np.where(case > 0, prevalence / case.mean(), (1 - prevalence) / (1 - case.mean()))
    if covariates is None:
        score, case, weights = _in_cells(score, case, weights)
    columns = [np.ones(len(case)), *([] if covariates is None else [covariates]), score]
    design = np.column_stack(columns)
    sign = 2 * case - 1
    coefficients = np.zeros(design.shape[1])
    coefficients[0] = NormalDist().inv_cdf(prevalence)
    for _ in range(MOST_LOGISTIC_STEPS):  # Newton's method; the log likelihood is concave
        margin = sign * (design @ coefficients)
        mills_ratio = np.exp(-(margin**2) / 2 - log_ndtr(margin)) / np.sqrt(2 * np.pi)
        gradient = (weights * sign * mills_ratio) @ design
        curvature = weights * mills_ratio * (mills_ratio + margin)
        step = pseudo_inverse(cross_products(design, curvature.clip(0))) @ gradient
        coefficients += step
        if step @ gradient < CONVERGED:
            break
    explained = coefficients[-1] ** 2 * np.cov(score, aweights=weights, ddof=0)
    return float(explained / (1 + explained))


def _in_cells(
    score: np.ndarray, case: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Take the cases, or the controls, with nearly the same score together, at their mean."""
    step = ((score - score.min()) * (CELLS_AN_SD / score.std())).astype(np.intp)
    cell = 2 * step + (case > 0)
    totals = np.bincount(cell, weights)
    filled = np.flatnonzero(totals)
    return np.bincount(cell, weights * score)[filled] / totals[filled], filled % 2, totals[filled]


def observed_to_liability(case_share: float, prevalence: float) -> float:
    """What turns the variance that small effects explain of a 0/1 trait into that of liability."""
    density = NormalDist().pdf(NormalDist().inv_cdf(prevalence))
    return (prevalence * (1 - prevalence) / density) ** 2 / (case_share * (1 - case_share))
