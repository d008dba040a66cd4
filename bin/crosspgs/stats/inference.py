"""Tests and intervals for a score, allowing for how cross-prediction ties people together."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from crosspgs.stats.adjust import partial_correlations

# Folds and halves train on each other, so under the null a stacked score's z has a variance of
# 1.5 (2 folds) to 2.5 (50 folds), not 1.
VARIANCE_FACTOR = 2.5
Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Accuracy:
    """Covariate-adjusted correlations with a trait, one per score, with 95% intervals."""

    r: np.ndarray
    low: np.ndarray
    high: np.ndarray
    z: np.ndarray


def accuracy(
    scores: np.ndarray,
    trait: np.ndarray,
    basis: np.ndarray,
    variance_factor: float = VARIANCE_FACTOR,
) -> Accuracy:
    """Fisher's test and interval for `scores` (scores x people), by default cross-predicted."""
    r = partial_correlations(scores, trait, basis)
    freedom = len(trait) - basis.shape[1] - 2
    error = np.sqrt(variance_factor / freedom) if freedom > 0 else np.nan
    fisher = np.arctanh(r.clip(-1 + 1e-12, 1 - 1e-12))
    return Accuracy(
        r, np.tanh(fisher - Z_95 * error), np.tanh(fisher + Z_95 * error), fisher / error
    )
