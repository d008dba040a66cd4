"""Tests and intervals for a score, allowing for how cross-prediction ties people together."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from crosspgs.stats.adjust import partial_correlations, residuals
from crosspgs.stats.tuning import Tuning

# Folds and halves train on each other, so under the null a stacked score's z has a variance of
# 1.5 (2 folds) to 2.5 (50 folds), not 1.
VARIANCE_FACTOR = 2.5
# With weights from outside, the halves only choose each other's candidate: 1.05 to 1.25.
CHOICE_VARIANCE_FACTOR = 1.25
ALARMING_Z = 3.1  # chance reaches it once in a thousand times
Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Accuracy:
    """Covariate-adjusted correlations with a trait, one per score, with 95% intervals."""

    r: np.ndarray
    low: np.ndarray
    high: np.ndarray
    z: np.ndarray


def shared_variance(outcome: Tuning, trained: Tuning) -> float:
    """The share of an outcome's noise that reached the scores through the trait they `trained` on.

    It is their squared correlation after the covariates, with 0 for whoever lacks either.
    """
    one, other = (residuals(own.trait - own.trait.mean(), own.basis) for own in (outcome, trained))
    _, in_one, in_other = np.intersect1d(outcome.people, trained.people, True, True)
    scale = (one @ one) * (other @ other)
    return float((one[in_one] @ other[in_other]) ** 2 / scale) if scale else 0.0


def variance_factor(shared: float, external: bool) -> float:
    """For a cross-predicted score against an outcome. The unshared part adds the usual variance."""
    return 1 + ((CHOICE_VARIANCE_FACTOR if external else VARIANCE_FACTOR) - 1) * shared


def accuracy(
    scores: np.ndarray,
    trait: np.ndarray,
    basis: np.ndarray,
    factor: float | np.ndarray = VARIANCE_FACTOR,
) -> Accuracy:
    """Fisher's test and interval for `scores` (scores x people), by default cross-predicted."""
    r = partial_correlations(scores, trait, basis)
    freedom = len(trait) - basis.shape[1] - 2
    error = np.sqrt(factor / freedom) if freedom > 0 else np.nan
    fisher = np.arctanh(r.clip(-1 + 1e-12, 1 - 1e-12))
    return Accuracy(
        r, np.tanh(fisher - Z_95 * error), np.tanh(fisher + Z_95 * error), fisher / error
    )
