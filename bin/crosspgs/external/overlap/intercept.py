"""Tests whether an external GWAS contains the cohort, from the noise that the two share.

Along each of the `Directions`, the product of the studies' statistics is a slope times the
expected signal, plus an intercept: shared people / sqrt(N1 N2). Three things also put true signal
into the intercept, and each is measured:

- The expected signal is imperfect (untyped causal variants, population structure). The cohort's
  own squared statistics suffer alike, and their true intercept is known to be 1.
- The study has other LD (another ancestry). Its statistics then vary too much along the
  directions in which the cohort's genotypes hardly do.
- Both studies hold the same families or strata. Each then has an intercept of its own above 1.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from crosspgs.external.overlap.directions import Directions

MARGIN = 0.02  # of the intercept: relatives and shared stratification give as much
BEYOND_MARGIN, BEYOND_ZERO = 0.95, 0.985  # the confidence that an overlap needs
POWER = 0.9
LEAST_BLOCKS = 10
LEAST_DIRECTIONS = 750
# Signal in the intercept, as a share of the slope: what is usual, and how far it strays.
USUAL_SPILL, SPILL_SD = 0.02, 0.08
USUAL_SIGNAL = 0.6  # with a larger median, as in small cohorts, the line is extrapolated further
MAJOR_LOCUS = 4  # times the median block's mean squared z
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
    own: np.ndarray, other: np.ndarray, directions: Directions, block: np.ndarray
) -> Overlap:
    """`own` and `other` are the cohort's and the study's z along each direction."""
    kept = ~(_at_major_locus(own, block) | _at_major_locus(other, block))
    own, other = own[kept], other[kept]
    directions = Directions(*(values[kept] for values in vars(directions).values()))
    block = np.unique(block[kept], return_inverse=True)[1]
    if len(own) < LEAST_DIRECTIONS or block.max() + 1 < LEAST_BLOCKS:
        return UNTESTED
    one, signal = np.ones(len(own)), directions.first_guess
    # Weights use genome-wide slopes: a block's own would let the outcome choose its weight.
    own_part, other_part = (
        signal * max(np.mean(z**2 - 1), 0) / signal.mean() for z in (own, other)
    )
    weights = 1 / ((1 + own_part) * (1 + other_part) + own_part * other_part)

    # The held-out signal is noisy, which would flatten the line, so `signal` instruments it.
    instruments, cross = np.array([one, signal]) * weights, np.array([one, directions.cross_signal])
    intercept, slope = _fit(own * other, cross, instruments, block)
    own_terms = np.array([one, directions.own_signal])
    own_excess, own_slope = _fit(own**2 - 1, own_terms, instruments, block)
    terms = np.array([directions.other_noise, directions.other_signal, directions.unlinked_noise])
    other_noise, _, other_ld = _fit(
        other**2, terms, terms / (directions.other_noise + other_part) ** 2, block
    )

    spill, spill_se = _spill(own_excess, own_slope[0], float(np.median(directions.cross_signal)))
    other_ld = np.clip(other_ld, 0, 1)
    estimates = intercept - slope * spill
    allowance = other_ld * np.maximum(intercept + slope, 0)

    se = np.hypot(_jackknife_se(estimates - allowance), slope[0] * spill_se)
    # What confounding puts into both studies is at most the geometric mean of what each shows.
    own_confounding = max(
        own_excess[0] - own_slope[0] * spill[0] - 2 * _jackknife_se(own_excess), 0
    )
    confounding = np.sqrt(own_confounding * max(other_noise[0] + other_ld[0] - 1, 0))
    chance = stdtrit(block.max(), [BEYOND_MARGIN, BEYOND_ZERO]) * se
    limit = allowance[0] + confounding + max(MARGIN + chance[0], chance[1])
    return Overlap(float(estimates[0]), float(se), float(limit), float(other_ld[0]))


def _at_major_locus(z: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Mask the directions of blocks whose signal dwarfs the others', as that of the MHC can.

    Shared people raise every block alike, so such blocks add only noise to the intercept.
    """
    strength = pd.Series(z**2).groupby(block).transform("mean")
    return (strength > MAJOR_LOCUS * strength.median()).to_numpy()


def _spill(own_excess: np.ndarray, own_slope: float, typical: float) -> tuple[np.ndarray, float]:
    """Shrink the cohort's measure of the spill towards the usual one. Returns its SE too."""
    reach = max(1, typical / USUAL_SIGNAL)
    usual, sd = USUAL_SPILL * reach, SPILL_SD * reach
    told = (sd * max(own_slope, 0)) ** 2
    trust = told / (told + _jackknife_se(own_excess) ** 2 + INFLATION_SD**2)
    spill = usual + trust * (own_excess / max(own_slope, 1e-9) - usual)
    return spill + np.clip(spill[0], -3 * sd, 3 * sd) - spill[0], (1 - trust) * sd


def _fit(y: np.ndarray, terms: np.ndarray, weighted: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Regress `y` on `terms`. Each coefficient is given for all blocks, then without each."""
    columns = [*terms, y]
    sums = np.array([[np.bincount(block, row * column) for column in columns] for row in weighted])
    total = sums.sum(axis=2, keepdims=True)
    equations = np.concatenate([total, total - sums], axis=2).transpose(2, 0, 1)
    return (np.linalg.pinv(equations[:, :, :-1]) @ equations[:, :, -1:])[:, :, 0].T


def _jackknife_se(estimates: np.ndarray) -> float:
    return float(np.sqrt((len(estimates) - 2) * estimates[1:].var()))
