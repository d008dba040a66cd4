"""An approximate logistic fit of every variant, from sums under the null model.

One weighted least-squares step from the null model gives a variant's score and information,
adjusted for the covariates. What that step misses is the curve of the logistic function, and a
2 x 3 table with the same score and the same weight in each genotype restores nearly all of it.
"""

from dataclasses import dataclass

import numpy as np

from crosspgs.gwas.logistic.null_models import LogisticNullModel, NullFit
from crosspgs.gwas.logistic.refit import SMALL_P_Z, Start
from crosspgs.gwas.logistic.sums import Sums
from crosspgs.stats.logistic import risk_and_weight

TABLE_STEPS = 4  # of Newton's method; a table that has not settled by then leads to a refit
COPIES = np.array([[0], [1], [2], [0.5]])  # the table's dosages; the last is only for imputed ones
# Weights at COPIES that leave the first two moments as they are, and add one to the third.
THIRD_MOMENT = np.array([[-1], [-2], [1 / 3], [8 / 3]])

# A variant is refitted if it passes any of the next four limits.
LEAST_INFORMATION = 1.0  # this is about the number of minor alleles expected in cases
LARGEST_EFFECT = 1.25  # a log odds ratio, as is the next
LARGEST_EFFECT_AT_SMALL_P = 0.05
MOST_Z_ERROR = 0.04  # for a rough bound on what the covariates' changing information does to z
FOURTH_MOMENT_ERROR = 0.15  # scales what that bound adds for the table's misfit to imputed dosages


@dataclass(frozen=True)
class Screened:
    """Approximate estimates for each variant of a block, and starting values for a refit."""

    beta: np.ndarray
    se: np.ndarray
    information: np.ndarray  # under the null model
    poor: np.ndarray  # where only a refit will do
    start: Start


@np.errstate(all="ignore")
def screen(model: LogisticNullModel, sums: Sums) -> Screened:
    """Estimate each variant's log odds ratio from its `sums` under the null `model`."""
    null = model.plain
    called = null.weighted_sums - sums.missing_weight_x
    weight = called[:, 0]
    copies = sums.dosage_weight_x[:, 0]
    mean = copies / weight
    # The covariates' information among the called is taken to be their share of everybody's.
    called_share = weight / null.weighted_sums[0]

    # Regress the dosage on the covariates, with the null model's weights.
    coupling = sums.dosage_weight_x - mean[:, None] * called
    projection = coupling @ null.inverse / called_share[:, None]
    centred_squares = sums.squared_dosage_weight - mean * copies
    information = centred_squares - (projection * coupling).sum(axis=1)
    unexplained = information / centred_squares
    projection[:, 0] += mean
    score = sums.dosage_residual + (projection * sums.missing_residual_x).sum(axis=1)

    surplus_cases = -sums.missing_residual_x[:, 0]  # among the people with a call
    surplus_copies = score / unexplained + mean * surplus_cases
    weights = _weights_by_genotype(sums, weight, copies)
    beta, curvature = _fit_table(weights, surplus_cases, surplus_copies, null)
    se = 1 / np.sqrt(curvature * unexplained)

    # Losing people moves the null model, and far if they are mostly cases.
    shift = -sums.missing_residual_x @ null.inverse / called_share[:, None]
    moved = -(shift * sums.missing_residual_x).sum(axis=1) / weight
    abs_z = abs(beta) / se
    relative_error = (1 - unexplained) * (abs(beta) + 1 - called_share) + moved
    z_error = relative_error * np.maximum(abs_z, 0.5)
    z_error += FOURTH_MOMENT_ERROR * beta**2 * abs(sums.fractional_weight) / centred_squares * abs_z
    largest = np.where(abs_z > SMALL_P_Z, LARGEST_EFFECT_AT_SMALL_P, LARGEST_EFFECT)
    good = (information > LEAST_INFORMATION) & (abs(beta) < largest) & (z_error < MOST_Z_ERROR)

    usable = (abs(beta) < 2 * LARGEST_EFFECT) & (unexplained > 0)
    start = Start(
        beta=np.where(usable, beta, 0),
        shift=np.where(usable[:, None], shift - beta[:, None] * projection, 0),
        projection=np.where(usable[:, None], projection, 0),
    )
    return Screened(beta, se, information, ~good, start)


def _weights_by_genotype(sums: Sums, weight: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """The weights at COPIES (as rows) that give each variant's weighted moments of the dosage."""
    two_copies = (sums.squared_dosage_weight - copies) / 2
    weights = np.stack([weight - copies + two_copies, copies - 2 * two_copies, two_copies])
    if sums.fractional_weight.any():
        return np.pad(weights, [(0, 1), (0, 0)]) + THIRD_MOMENT * sums.fractional_weight
    return weights


def _fit_table(
    weights: np.ndarray, cases: np.ndarray, copies: np.ndarray, null: NullFit
) -> tuple[np.ndarray, np.ndarray]:
    """The log odds ratio and its information, had everybody the same risk under the null.

    `weights` is by genotype. `cases`, and the `copies` in them, are observed less expected.
    """
    risk = null.typical_risk
    dosage = COPIES[: len(weights)]
    people = weights / (risk * (1 - risk))
    intercept = np.full_like(cases, np.log(risk / (1 - risk)), float)
    beta = np.zeros_like(copies)
    for _ in range(TABLE_STEPS):
        fitted, variance = risk_and_weight(intercept + dosage * beta)
        weight = people * variance
        total = weight.sum(axis=0)
        gained = people * (fitted - risk)  # the cases that the fit adds to the null model's
        unfitted = cases - gained.sum(axis=0)
        mean = (dosage * weight).sum(axis=0) / total
        information = ((dosage - mean) ** 2 * weight).sum(axis=0)
        score = copies - (dosage * gained).sum(axis=0) - mean * unfitted
        step = (score / information).clip(-1, 1)
        intercept = intercept + unfitted / total - mean * step
        beta = beta + step
    return np.where(abs(step) < 0.01, beta, np.nan), information
