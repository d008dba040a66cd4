"""Tests and intervals for a score, allowing for how cross-prediction ties people together."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from crosspgs.stats.adjust import partial_correlations, residuals, sums_of_squares
from crosspgs.stats.tuning import Tuning

# Folds and halves train on each other, so under the null a stacked score's z has a variance of
# 1.5 (2 folds) to 2.5 (50 folds), not 1.
VARIANCE_FACTOR = 2.5
# With weights from an external GWAS, the halves only choose each other's candidate, and that
# variance is 1.05 to 1.25.
CHOICE_VARIANCE_FACTOR = 1.25
ALARMING_Z = 3.1  # chance reaches it once in a thousand times
Z_95 = NormalDist().inv_cdf(0.975)  # a 95% interval reaches this many standard errors either way


@dataclass(frozen=True)
class Accuracy:
    """Covariate-adjusted correlations with a trait, one per score, with 95% intervals."""

    r: np.ndarray
    low: np.ndarray
    high: np.ndarray
    z: np.ndarray


def variance_factor(shared: float, external: bool) -> float:
    """Return the null variance of a cross-predicted score's z against an outcome.

    `shared` is the squared correlation of the outcome with the trait that trained the score, after
    the covariates. The rest of the outcome has the usual variance of 1.
    `external` says that the score's weights come only from an external GWAS.
    """
    if_all_shared = CHOICE_VARIANCE_FACTOR if external else VARIANCE_FACTOR
    return 1 + (if_all_shared - 1) * shared


def threshold_variance_factor(folds: int) -> float:
    """Return what takes the place of VARIANCE_FACTOR for a score with a fixed p-value threshold.

    The more folds, the more nearly the same variants pass by chance in each. At the worst
    threshold that adds about a quarter for each fold.
    """
    return max(VARIANCE_FACTOR, (folds + 5) / 4)


def unequal_variances(scores: np.ndarray, group: Tuning) -> np.ndarray:
    """Return a factor for the variance of each score's test: the robust variance over the usual.

    It is above 1 where the trait varies most in those whose scores do, as in a mix of ancestries.
    `scores` x people are adjusted for the covariates, and have SD 1.
    """
    _, errors, unexplained = robust_slopes(scores, group.trait, group.basis)
    usual = unexplained / len(group.people) / (len(group.people) - group.basis.shape[1] - 1)
    return np.fmax(errors**2 / np.where(usual > 0, usual, np.nan), 1)


def robust_slopes(
    scores: np.ndarray, trait: np.ndarray, basis: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each score's slope, its robust (HC1) SE, and the sum of squares that it leaves.

    `scores` x people are adjusted for the `basis`, and have SD 1. An empty one gets NaN.
    """
    people, covariates = basis.shape
    adjusted = residuals(trait - trait.mean(), basis)
    slopes = np.where(scores.any(axis=1), scores @ adjusted / people, np.nan)
    spread = np.array(
        [
            sums_of_squares(score * (adjusted - slope * score))
            for score, slope in zip(scores, slopes, strict=True)
        ]
    )
    errors = np.sqrt(spread / people / (people - covariates - 1))
    return slopes, errors, adjusted @ adjusted - people * slopes**2


def accuracy(
    scores: np.ndarray,
    trait: np.ndarray,
    basis: np.ndarray,
    factor: float | np.ndarray = VARIANCE_FACTOR,
) -> Accuracy:
    """Correlate `scores` (scores x people) with `trait`, with Fisher's test and interval.

    `basis` comes from `orthonormal_basis`. `factor` multiplies the variance, for all scores or for
    each. Its default suits cross-predicted scores.
    """
    r = partial_correlations(scores, trait, basis)
    freedom = len(trait) - basis.shape[1] - 2
    se = np.sqrt(factor / freedom) if freedom > 0 else np.nan
    fisher = np.arctanh(r.clip(-1 + 1e-12, 1 - 1e-12))
    low = np.tanh(fisher - Z_95 * se)
    high = np.tanh(fisher + Z_95 * se)
    return Accuracy(r, low, high, z=fisher / se)
