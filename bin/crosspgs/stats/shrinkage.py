"""Bayesian regressions on many predictors, most of which may be useless.

They take the predictors' correlations with each other and their z-scores against the outcome,
and give effects in the same standard errors.
"""

import numpy as np

USUAL = 0.15  # a useful predictor's correlation with the outcome, where nothing more is known
SPREADS = np.array([0.25, 0.5, 1, 2])  # of an effect's prior SD, over its expected size
SURPRISE = 0.05  # the chance that the effect is of the usual size, whatever was expected
MOST_EFFECTS, MOST_ROUNDS, SETTLED = 12, 50, 1e-2
LEAST_CHANCE = 0.02  # of a predictor's being one of the effects, for it to get a weight
LEAST_ODDS = 3.0
RIDGES = 4.0 ** np.arange(-5, 3)


def log_bayes_factors(z: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Each predictor's evidence of an effect, on its own."""
    at_zero, kept = _by_prior(np.full(len(z), USUAL), people)
    return np.logaddexp.reduce(at_zero + kept * z**2 / 2)


def _by_prior(sizes: np.ndarray, people: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Priors x predictors: weighted log Bayes factors at a z of 0, and the share of z to keep."""
    variances = np.vstack([np.outer(SPREADS, sizes), np.full(len(sizes), USUAL)]) ** 2 * people
    weights = np.append(np.full(len(SPREADS), (1 - SURPRISE) / len(SPREADS)), SURPRISE)
    return np.log(weights)[:, None] - np.log1p(variances) / 2, variances / (1 + variances)


def ridge_effects(
    correlations: np.ndarray, z: np.ndarray, people: float, relevance: np.ndarray
) -> np.ndarray:
    """Posterior means for normal effects with variances in proportion to `relevance`.

    Their size is unknown, so several are averaged by their evidence.
    """
    sd = np.sqrt(relevance)
    sizes, directions = np.linalg.eigh(correlations * np.outer(sd, sd))
    along = directions.T @ (sd * z)
    variance = (RIDGES * people * USUAL**2)[:, None]
    widened = 1 + variance * sizes.clip(0)
    evidence = (variance * along**2 / widened - np.log(widened)).sum(axis=1) / 2
    chances = np.exp(evidence - np.logaddexp.reduce(evidence))
    return sd * (directions @ (chances @ (variance * along / widened)))


def sparse_effects(
    correlations: np.ndarray, z: np.ndarray, people: float, odds: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Posterior means for a sum of single effects (SuSiE; Wang et al. 2020).

    `odds` are each predictor's prior odds of being the next effect, against there being none.
    `sizes` are the effects to expect, as correlations. Effects are added while the odds on another
    reach LEAST_ODDS, so without good evidence all are exactly 0.
    """
    (at_zero, kept), priors = _by_prior(sizes, people), [np.log(odds)]

    def single(left: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """One effect's posterior mean, each predictor's chance of being it, and its log odds."""
        evidence = at_zero + prior + kept * (left**2 / 2)
        chances = np.exp(evidence - (largest := evidence.max()))
        total = largest + np.log(chances.sum())
        chances *= np.exp(largest - np.logaddexp(total, 0))
        each = chances.sum(axis=0)
        likely = each >= min(LEAST_CHANCE, each.max() / 4)
        return (chances * kept).sum(axis=0) * left * likely, each, total

    effects = np.zeros((0, len(z)))
    while len(effects) < min(MOST_EFFECTS, len(z)):
        new, taken, log_odds = single(z - correlations @ effects.sum(axis=0), priors[-1])
        if log_odds < np.log(LEAST_ODDS):
            break
        effects = np.vstack([effects, new])
        priors.append(priors[-1] + np.log((1 - taken).clip(1e-3)))  # good odds are spent once
        for _ in range(MOST_ROUNDS):
            before = effects.sum(axis=0)
            for own, prior in zip(effects, priors, strict=False):
                own[:] = single(z - correlations @ (effects.sum(axis=0) - own), prior)[0]
            if np.abs(effects.sum(axis=0) - before).max() < SETTLED:
                break
    return effects.sum(axis=0)
