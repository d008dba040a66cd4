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

MARGIN = 0.02  # relatives and shared stratification can give an intercept of this size
# An overlap needs this much confidence that the intercept is beyond MARGIN, and beyond zero.
BEYOND_MARGIN = 0.95
BEYOND_ZERO = 0.985
POWER = 0.9  # the chance of finding the smallest overlap that is reported as detectable
# With fewer blocks for the jackknife, or fewer directions, nothing is tested.
FEWEST_JACKKNIFE_BLOCKS = 10
LEAST_DIRECTIONS = 750
# True signal biases the intercept by a share of the slope. These are that share's prior mean and
# SD. Both grow with the median signal once that passes USUAL_SIGNAL, as it does in small cohorts,
# since the line is then extrapolated further.
USUAL_BIAS = 0.02
BIAS_SD = 0.08
USUAL_SIGNAL = 0.6
MAJOR_LOCUS = 4  # a block is left out if its mean squared z is this many times the median block's
INFLATION_SD = 0.02  # how far relatives and stratification move the cohort's own intercept


@dataclass(frozen=True)
class Overlap:
    """The test's result, on the scale of the intercept. All is NaN if there is too little data."""

    estimate: float
    se: float
    limit: float  # an estimate above this is an overlap
    other_ld: float  # 0 if the study has the cohort's LD; at 1 no overlap could show

    @property
    def found(self) -> bool:
        """Whether the two GWAS seem to share people."""
        return self.estimate > self.limit

    @property
    def smallest_seen(self) -> float:
        """The smallest intercept that would be found nine times in ten."""
        return (self.limit + ndtri(POWER) * self.se) / max(1 - self.other_ld, 1e-9)


UNTESTED = Overlap(np.nan, np.nan, np.nan, np.nan)


def estimate_overlap(
    cohort_z: np.ndarray, study_z: np.ndarray, directions: Directions, block: np.ndarray
) -> Overlap:
    """Test for people who are in both the cohort's GWAS and a study.

    `cohort_z` and `study_z` are their statistics along each of the `directions`. `block` labels
    each direction's block of variants, for the jackknife.
    """
    kept = ~(_at_major_locus(cohort_z, block) | _at_major_locus(study_z, block))
    cohort_z = cohort_z[kept]
    study_z = study_z[kept]
    directions = Directions(*(values[kept] for values in vars(directions).values()))
    block = np.unique(block[kept], return_inverse=True)[1]
    if len(cohort_z) < LEAST_DIRECTIONS or block.max() + 1 < FEWEST_JACKKNIFE_BLOCKS:
        return UNTESTED
    fits = _regressions(cohort_z, study_z, directions, block)

    typical_signal = float(np.median(directions.cross_signal))
    bias, bias_se = _bias_per_slope(fits.cohort_excess, fits.cohort_slope[0], typical_signal)
    estimates = fits.intercept - fits.slope * bias
    other_ld = np.clip(fits.other_ld, 0, 1)
    for_other_ld = other_ld * np.maximum(fits.intercept + fits.slope, 0)
    se = np.hypot(_jackknife_se(estimates - for_other_ld), fits.slope[0] * bias_se)

    # What confounding puts into both studies is at most the geometric mean of what each shows.
    unexplained_excess = fits.cohort_excess[0] - fits.cohort_slope[0] * bias[0]
    in_cohort = max(unexplained_excess - 2 * _jackknife_se(fits.cohort_excess), 0)
    in_study = max(fits.study_noise[0] + other_ld[0] - 1, 0)
    for_confounding = np.sqrt(in_cohort * in_study)

    above_margin, above_zero = stdtrit(block.max(), [BEYOND_MARGIN, BEYOND_ZERO]) * se
    for_chance = max(MARGIN + above_margin, above_zero)
    limit = for_other_ld[0] + for_confounding + for_chance
    return Overlap(float(estimates[0]), float(se), float(limit), float(other_ld[0]))


@dataclass(frozen=True)
class _Regressions:
    """Each coefficient is estimated first from all blocks, and then without each block in turn."""

    # Of the product of the two studies' z, on the expected signal:
    intercept: np.ndarray
    slope: np.ndarray
    # Of the cohort's squared z less 1:
    cohort_excess: np.ndarray
    cohort_slope: np.ndarray
    # Of the study's squared z, on the noise that the cohort's LD and that no LD would give:
    study_noise: np.ndarray
    other_ld: np.ndarray


def _regressions(
    cohort_z: np.ndarray, study_z: np.ndarray, directions: Directions, block: np.ndarray
) -> _Regressions:
    ones = np.ones(len(cohort_z))
    signal = directions.first_guess

    def variance_from_signal(z: np.ndarray) -> np.ndarray:
        # This uses a genome-wide slope: a block's own would let the outcome choose its weight.
        return signal * max(np.mean(z**2 - 1), 0) / signal.mean()

    in_cohort = variance_from_signal(cohort_z)
    in_study = variance_from_signal(study_z)
    weights = 1 / ((1 + in_cohort) * (1 + in_study) + in_cohort * in_study)
    # The held-out signal is noisy, which would flatten the line, so `signal` instruments it.
    instruments = np.array([ones, signal]) * weights

    terms = np.array([ones, directions.cross_signal])
    intercept, slope = _fit(cohort_z * study_z, terms, instruments, block)

    terms = np.array([ones, directions.cohort_signal])
    cohort_excess, cohort_slope = _fit(cohort_z**2 - 1, terms, instruments, block)

    terms = np.array([directions.study_noise, directions.study_signal, directions.unlinked_noise])
    weighted_terms = terms / (directions.study_noise + in_study) ** 2
    study_noise, _, other_ld = _fit(study_z**2, terms, weighted_terms, block)
    return _Regressions(intercept, slope, cohort_excess, cohort_slope, study_noise, other_ld)


def _at_major_locus(z: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Mask the directions of blocks whose signal dwarfs the others', as that of the MHC can.

    Shared people raise every block alike, so such blocks add only noise to the intercept.
    """
    strength = pd.Series(z**2).groupby(block).transform("mean")
    return (strength > MAJOR_LOCUS * strength.median()).to_numpy()


def _bias_per_slope(
    cohort_excess: np.ndarray, cohort_slope: float, typical_signal: float
) -> tuple[np.ndarray, float]:
    """Estimate the share of the slope that true signal adds to an intercept, and its SE.

    The cohort's own regression measures it, and that measure is shrunk towards the prior.
    """
    extrapolation = max(1, typical_signal / USUAL_SIGNAL)
    prior_mean = USUAL_BIAS * extrapolation
    prior_sd = BIAS_SD * extrapolation
    from_bias = (prior_sd * max(cohort_slope, 0)) ** 2  # the variance that it gives the excess
    reliability = from_bias / (from_bias + _jackknife_se(cohort_excess) ** 2 + INFLATION_SD**2)
    measured = cohort_excess / max(cohort_slope, 1e-9)
    bias = prior_mean + reliability * (measured - prior_mean)
    # The jackknife's estimates move with the clipped one, and so keep their spread.
    clipped = bias + np.clip(bias[0], -3 * prior_sd, 3 * prior_sd) - bias[0]
    return clipped, (1 - reliability) * prior_sd


def _fit(y: np.ndarray, terms: np.ndarray, weighted: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Regress `y` on `terms` (terms x directions), with `weighted` as the instruments.

    Returns terms x (1 + blocks): the coefficients from all blocks, and then without each.
    """
    columns = [*terms, y]
    sums = np.array([[np.bincount(block, row * column) for column in columns] for row in weighted])
    total = sums.sum(axis=2, keepdims=True)
    equations = np.concatenate([total, total - sums], axis=2).transpose(2, 0, 1)
    return (np.linalg.pinv(equations[:, :, :-1]) @ equations[:, :, -1:])[:, :, 0].T


def _jackknife_se(estimates: np.ndarray) -> float:
    return float(np.sqrt((len(estimates) - 2) * estimates[1:].var()))
