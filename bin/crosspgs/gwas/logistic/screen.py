"""An approximate logistic fit of every variant, from sums under the null model.

One weighted least-squares step from the null model gives a variant's score and information,
adjusted for the covariates. What that step misses is the curve of the logistic function, and a
2 x 3 table with the same score and the same weight in each genotype restores nearly all of it.
"""

from dataclasses import dataclass

import numpy as np

from crosspgs.gwas.logistic.null_models import NullFit, NullModel
from crosspgs.gwas.logistic.refit import SMALL_P_Z, Start
from crosspgs.gwas.logistic.sums import Sums
from crosspgs.stats.logistic import risk_and_weight

TABLE_STEPS = 4
COPIES = np.array([[0], [1], [2], [0.5]])  # the last for imputed dosages alone
# Weights at COPIES that leave the first two moments as they are, and add one to the third.
THIRD_MOMENT = np.array([[-1], [-2], [1 / 3], [8 / 3]])

# A variant is refitted if any of these is passed.
LEAST_INFORMATION = 1.0  # about the number of minor alleles expected in cases
LARGEST_EFFECT = 1.25
LARGEST_EFFECT_AT_SMALL_P = 0.05
MOST_DOUBT = 0.04  # a rough bound on what the covariates' changing information does to z
FOURTH_MOMENT_DOUBT = 0.15  # and this adds to it, for what the table misses of imputed dosages


@dataclass(frozen=True)
class Screened:
    beta: np.ndarray
    se: np.ndarray
    information: np.ndarray  # under the null model
    poor: np.ndarray  # where only a refit will do
    start: Start


@np.errstate(all="ignore")
def screen(model: NullModel, sums: Sums) -> Screened:
    null = model.plain
    called = null.weighted_sums - sums.missing_weight_x
    weight, copies = called[:, 0], sums.dosage_weight_x[:, 0]
    mean = copies / weight
    coupling = sums.dosage_weight_x - mean[:, None] * called
    # The covariates' information among the called is taken to be their share of everybody's.
    called_share = weight / null.weighted_sums[0]
    projection = coupling @ null.inverse / called_share[:, None]
    spread = sums.squared_dosage_weight - mean * copies
    information = spread - (projection * coupling).sum(axis=1)
    projection[:, 0] += mean
    score = sums.dosage_residual + (projection * sums.missing_residual_x).sum(axis=1)

    two = (sums.squared_dosage_weight - copies) / 2
    weights = np.stack([weight - copies + two, copies - 2 * two, two])
    if sums.fractional_weight.any():
        weights = np.pad(weights, [(0, 1), (0, 0)]) + THIRD_MOMENT * sums.fractional_weight
    unexplained, surplus = information / spread, -sums.missing_residual_x[:, 0]
    beta, curvature = _fit_table(weights, surplus, score / unexplained + mean * surplus, null)
    se = 1 / np.sqrt(curvature * unexplained)

    # Losing people moves the null model, and far if they are mostly cases.
    shift = -sums.missing_residual_x @ null.inverse / called_share[:, None]
    moved = -(shift * sums.missing_residual_x).sum(axis=1) / weight
    size = abs(beta) / se
    doubt = ((1 - unexplained) * (abs(beta) + 1 - called_share) + moved) * np.maximum(size, 0.5)
    doubt += FOURTH_MOMENT_DOUBT * beta**2 * abs(sums.fractional_weight) / spread * size
    largest = np.where(size > SMALL_P_Z, LARGEST_EFFECT_AT_SMALL_P, LARGEST_EFFECT)
    good = (information > LEAST_INFORMATION) & (abs(beta) < largest) & (doubt < MOST_DOUBT)
    usable = (abs(beta) < 2 * LARGEST_EFFECT) & (unexplained > 0)
    guesses = beta, shift - beta[:, None] * projection, projection
    start = Start(*(np.where(usable, guess.T, 0).T for guess in guesses))
    return Screened(beta, se, information, ~good, start)


def _fit_table(
    weights: np.ndarray, cases: np.ndarray, copies: np.ndarray, null: NullFit
) -> tuple[np.ndarray, np.ndarray]:
    """The log odds ratio and its information, had everybody the same risk under the null.

    `weights` is by genotype. `cases`, and the `copies` in them, are observed less expected.
    """
    risk, dosage = null.typical_risk, COPIES[: len(weights)]
    people = weights / (risk * (1 - risk))
    intercept, beta = np.full_like(cases, np.log(risk / (1 - risk)), float), np.zeros_like(copies)
    for _ in range(TABLE_STEPS):
        fitted, variance = risk_and_weight(intercept + dosage * beta)
        weight, gained = people * variance, people * (fitted - risk)
        total, unfitted = weight.sum(axis=0), cases - gained.sum(axis=0)
        mean = (dosage * weight).sum(axis=0) / total
        information = ((dosage - mean) ** 2 * weight).sum(axis=0)
        score = copies - (dosage * gained).sum(axis=0) - mean * unfitted
        step = (score / information).clip(-1, 1)
        intercept, beta = intercept + unfitted / total - mean * step, beta + step
    return np.where(abs(step) < 0.01, beta, np.nan), information
