"""Tests whether an external GWAS contains the cohort, from the noise that the two share.

Along each of `ld_directions`, the product of the studies' statistics is a slope times the
expected signal, plus an intercept: shared people / sqrt(N1 N2). Two things also put true signal
into the intercept, and each is measured:

- The expected signal is imperfect (untyped causal variants, population structure). The cohort's
  own squared statistics suffer alike, and their true intercept is known to be 1.
- The study has other LD (another ancestry). Its statistics then vary too much along the
  directions in which the cohort's genotypes hardly do.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from crosspgs.prediction.ld_directions import Directions

MARGIN = 0.02  # of the intercept: relatives and shared stratification give as much
CONFIDENCE = 0.95
POWER = 0.9
LEAST_WINDOWS = 10
LEAST_DIRECTIONS = 500
# Signal in the intercept, as a share of the slope: what is usual, and how far it strays.
USUAL_SPILL, SPILL_SD = 0.02, 0.08
INFLATION_SD = 0.02  # of the cohort's own intercept, from relatives and stratification


@dataclass(frozen=True)
class Overlap:
    """On the scale of the intercept. All is NaN where there is too little to test."""

    estimate: float
    se: float
    limit: float  # an estimate above this is an overlap
    other_ld: float  # 0 if the study has the cohort's LD; at 1 no overlap could show

    @property
    def found(self) -> bool:
        return self.estimate > self.limit

    @property
    def smallest_seen(self) -> float:
        """The smallest intercept that would be found nine times in ten."""
        return (self.limit + ndtri(POWER) * self.se) / max(1 - self.other_ld, 1e-9)


UNTESTED = Overlap(np.nan, np.nan, np.nan, np.nan)


def estimate_overlap(
    own: np.ndarray, other: np.ndarray, directions: Directions, window: np.ndarray
) -> Overlap:
    """`own` and `other` are the cohort's and the study's z along each direction."""
    window = np.unique(window, return_inverse=True)[1]
    windows = window.max(initial=-1) + 1
    if windows < LEAST_WINDOWS or len(own) < LEAST_DIRECTIONS:
        return UNTESTED
    one, signal = np.ones(len(own)), np.maximum(directions.cross_signal, 0)
    # Weights use genome-wide slopes: a window's own would let the outcome choose its weight.
    own_part, other_part = (
        signal * max(np.mean(z**2 - 1), 0) / signal.mean() for z in (own, other)
    )
    weights = 1 / ((1 + own_part) * (1 + other_part) + own_part * other_part)

    cross = np.array([one, directions.cross_signal])
    intercept, slope = _fit(own * other, cross, cross * weights, window)
    own_terms = np.array([one, directions.own_signal])
    own_excess, own_slope = _fit(own**2 - 1, own_terms, cross * weights, window)
    terms = np.array([directions.other_noise, directions.other_signal, directions.unlinked_noise])
    other_ld = _fit(other**2, terms, terms / (directions.other_noise + other_part) ** 2, window)[2]

    # The cohort's measure of the spill counts for as much as its precision deserves.
    told = (SPILL_SD * max(own_slope[0], 0)) ** 2
    trust = told / (told + _jackknife_se(own_excess) ** 2 + INFLATION_SD**2)
    measured = own_excess / max(own_slope[0], 1e-9)
    spill = USUAL_SPILL + trust * (measured - USUAL_SPILL)
    spill += np.clip(spill[0], -3 * SPILL_SD, 3 * SPILL_SD) - spill[0]
    other_ld = np.clip(other_ld, 0, 1)
    estimates = intercept - slope * spill
    allowance = other_ld * np.maximum(intercept + slope, 0)

    se = np.hypot(_jackknife_se(estimates - allowance), slope[0] * (1 - trust) * SPILL_SD)
    limit = MARGIN + allowance[0] + stdtrit(windows - 1, CONFIDENCE) * se
    return Overlap(float(estimates[0]), float(se), float(limit), float(other_ld[0]))


def _fit(y: np.ndarray, terms: np.ndarray, weighted: np.ndarray, window: np.ndarray) -> np.ndarray:
    """Regress `y` on `terms`. Each coefficient is given for all windows, then without each."""
    columns = [*terms, y]
    sums = np.array([[np.bincount(window, row * column) for column in columns] for row in weighted])
    total = sums.sum(axis=2, keepdims=True)
    equations = np.concatenate([total, total - sums], axis=2).transpose(2, 0, 1)
    return (np.linalg.pinv(equations[:, :, :-1]) @ equations[:, :, -1:])[:, :, 0].T


def _jackknife_se(estimates: np.ndarray) -> float:
    return float(np.sqrt((len(estimates) - 2) * estimates[1:].var()))
