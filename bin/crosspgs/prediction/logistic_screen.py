"""An approximate logistic fit of every variant, from sums under the null model.

One weighted least-squares step from the null model gives a variant's score and information,
adjusted for the covariates. What that step misses is the curve of the logistic function, and a
2 x 3 table with the same score and the same weight in each genotype restores nearly all of it.
"""

from dataclasses import dataclass

import numpy as np

from crosspgs.prediction.logistic_fit import risk_and_weight
from crosspgs.prediction.logistic_refit import SMALL_P_Z, Start
from crosspgs.prediction.logistic_sums import Sums
from crosspgs.prediction.null_models import NullModel

TABLE_STEPS = 4
COPIES = np.arange(3.0)[:, None]

# A variant is refitted if any of these is passed.
LEAST_INFORMATION = 2.0  # about the number of minor alleles expected in cases
LARGEST_EFFECT = 1.0
LARGEST_EFFECT_AT_SMALL_P = 0.04
MOST_DOUBT = 0.02


@dataclass(frozen=True)
class Screened:
    beta: np.ndarray
    se: np.ndarray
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
    unexplained = information / spread
    beta, curvature = _fit_table(weights, score / unexplained, null.typical_risk)
    se = 1 / np.sqrt(curvature * unexplained)

    doubt = (1 - unexplained) * (abs(beta) + 1 - called_share)
    largest = np.where(abs(beta) > SMALL_P_Z * se, LARGEST_EFFECT_AT_SMALL_P, LARGEST_EFFECT)
    good = (information > LEAST_INFORMATION) & (abs(beta) < largest) & (doubt < MOST_DOUBT)
    usable = (abs(beta) < 2 * LARGEST_EFFECT) & (unexplained > 0)
    start = Start(np.where(usable, beta, 0), np.nan_to_num(projection))
    return Screened(beta, se, ~good, start)


def _fit_table(weights: np.ndarray, score: np.ndarray, risk: float) -> tuple[np.ndarray, ...]:
    """The log odds ratio and its information, had everybody the same `risk` under the null."""
    people = weights / (risk * (1 - risk))
    intercept, beta = np.full_like(score, np.log(risk / (1 - risk))), np.zeros_like(score)
    for _ in range(TABLE_STEPS):
        fitted, variance = risk_and_weight(intercept + COPIES * beta)
        weight, excess = people * variance, people * (fitted - risk)
        total = weight.sum(axis=0)
        mean = (COPIES * weight).sum(axis=0) / total
        information = ((COPIES - mean) ** 2 * weight).sum(axis=0)
        step = ((score - ((COPIES - mean) * excess).sum(axis=0)) / information).clip(-1, 1)
        intercept, beta = intercept - excess.sum(axis=0) / total - mean * step, beta + step
    return np.where(abs(step) < 0.01, beta, np.nan), information
