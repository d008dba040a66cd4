"""Adds other scores to a trait's own, as far as the tuning half shows them to help.

A "direction" here is a weighted sum of the scores, held as a row of weights.
"""

import numpy as np
from scipy.linalg import block_diag

from crosspgs.stats.adjust import residuals, standardise, sums_of_squares
from crosspgs.stats.shrinkage import sparse_effects
from crosspgs.stats.tuning import Tuning
from crosspgs.validation.blending.priors import FEWEST_TO_CORRELATE, Priors

# A score adds nothing if the trait's own score and the covariates leave less of its variance.
LEAST_UNSHARED = 0.02
LEAST_Z = 0.5  # the trait's own score keeps at least this effect, in standard errors
ERROR_OF_EXPECTED = 0.3  # the relative error of the accuracy that a Bayesian fit expects of itself


def borrow(
    members: np.ndarray, priors: list[Priors], expected: float | None, tuning: Tuning
) -> np.ndarray:
    """Return weights for standardised `members` (scores x people), whose sum has variance 1.

    The first is the trait's own score, whose accuracy may be `expected` from its training. It gets
    exactly 1 unless there is evidence for one of the others, which the `priors` cover in turn.
    """
    unborrowed = np.eye(1, len(members))[0]
    freedom = len(tuning.people) - tuning.basis.shape[1]
    if freedom < FEWEST_TO_CORRELATE or not priors:
        return unborrowed
    trait = standardise(tuning.trait - tuning.trait.mean(), tuning.basis)[0]
    if not trait.any():
        return unborrowed
    adjusted = residuals(members.take(tuning.people, axis=1), tuning.basis)
    covariances = adjusted @ adjusted.T / freedom
    with_trait = adjusted @ trait / np.sqrt(freedom * len(trait))

    # The blend starts from what the training folds proved, and the trait's own score beyond that.
    start = np.hstack([0, *(prior.combination * prior.proven for prior in priors)])
    proven = _beyond(start[None], np.empty((0, len(start))), covariances)[0]
    trained = _beyond(unborrowed[None], proven, covariances)[0]
    settled = np.vstack([proven, trained])
    unexplained = max(1 - sums_of_squares(settled @ with_trait), LEAST_UNSHARED)
    standard_error = np.sqrt(unexplained / freedom)
    z = with_trait / standard_error

    # Further directions join if the tuning people give evidence for them.
    directions, odds, effect_sizes = _further_directions(priors)
    directions, is_new = _beyond(directions, settled, covariances)
    correlations = directions @ covariances @ directions.T
    effects = sparse_effects(
        correlations, directions @ z, freedom, odds[is_new], effect_sizes[is_new]
    )
    if not (effects.any() or start.any()):
        return unborrowed

    # The effect of the trait's own score is measured here too, and drawn towards the expected one.
    trained_z = trained @ z
    if expected is not None:
        expected_covariance = expected * np.sqrt(covariances[0, 0]) - covariances[0] @ start
        prior_mean = trained[:, 0] * expected_covariance / standard_error
        prior_sd = trained[:, 0] * ERROR_OF_EXPECTED * expected / standard_error
        prior_variance = prior_sd**2 + LEAST_Z**2
        trained_z = (prior_mean + prior_variance * trained_z.clip(LEAST_Z)) / (1 + prior_variance)
    weights = start + standard_error * (trained_z.clip(LEAST_Z) @ trained + effects @ directions)
    sd = (weights @ members).std()
    return weights / sd if sd else unborrowed


def _beyond(
    directions: np.ndarray, settled: np.ndarray, covariances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Take the `settled` directions out of `directions`, and scale what is left to variance 1.

    Those with too little left are dropped. The mask of the others is returned second.
    """

    def variances(rows: np.ndarray) -> np.ndarray:
        return ((rows @ covariances) * rows).sum(axis=1)

    before = np.maximum(sums_of_squares(directions), variances(directions))
    directions = directions - directions @ covariances @ settled.T @ settled
    after = variances(directions)
    is_new = after > LEAST_UNSHARED * before
    return directions[is_new] / np.sqrt(after[is_new, None]), is_new


def _further_directions(priors: list[Priors]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each other score, and each combination not yet proven, with its odds and expected size."""
    blocks = []
    odds: list[float] = []
    effect_sizes: list[float] = []
    for prior in priors:
        block = np.eye(len(prior.odds))
        odds.extend(prior.odds)
        effect_sizes.extend(prior.effect_sizes)
        if np.count_nonzero(prior.combination) > 1 and not prior.proven:
            block = np.vstack([block, prior.combination])
            odds.append(1.0)
            effect_sizes.append(np.sqrt(np.abs(prior.combination * prior.effect_sizes).sum()))
        blocks.append(block)
    directions = np.pad(block_diag(*blocks), [(0, 0), (1, 0)])  # with 0 for the trait's own score
    return directions, np.array(odds), np.array(effect_sizes)
