"""Bayesian regressions on many predictors, most of which may be useless.

They take the predictors' correlations with each other (predictors x predictors) and their z-scores
against the outcome. They return effects on the scale of those z-scores.
"""

from collections.abc import Callable

import numpy as np

USUAL = 0.15  # a useful predictor's correlation with the outcome, where nothing more is known
# An effect's prior is a mixture of normals, whose SDs are these multiples of its expected size.
SPREADS = np.array([0.25, 0.5, 1, 2])
SURPRISE = 0.05  # the prior chance that an effect is of the usual size, whatever was expected
RIDGES = 4.0 ** np.arange(-5, 3)  # the ridge's prior variances, as multiples of USUAL squared

MOST_EFFECTS = 12  # in a sum of single effects; this limits its time
MOST_REFITS = 50  # rounds of refitting after each new effect
SETTLED_Z = 1e-2  # refitting ends once no predictor's effect moves by this much
LEAST_INCLUSION = 0.02  # a predictor gets no weight if it is less likely to be the single effect
LEAST_ODDS = 3.0  # the posterior odds that a further effect needs


def log_bayes_factors(z: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Return each predictor's log Bayes factor for an effect of the usual size, taken alone.

    `z` and the sample size `people` have one value for each predictor.
    """
    at_zero, shrinkage = _prior_components(np.full(len(z), USUAL), people)
    return np.logaddexp.reduce(at_zero + shrinkage * z**2 / 2)


def _prior_components(
    sizes: np.ndarray, people: float | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Describe the normal components of each predictor's prior, as components x predictors.

    Returns the log of each one's weight times its Bayes factor at a z of 0, and the factor by which
    its posterior mean shrinks z.
    """
    sds = np.vstack([np.outer(SPREADS, sizes), np.full(len(sizes), USUAL)])
    variances = sds**2 * people
    weights = np.append(np.full(len(SPREADS), (1 - SURPRISE) / len(SPREADS)), SURPRISE)
    at_zero = np.log(weights)[:, None] - np.log1p(variances) / 2
    return at_zero, variances / (1 + variances)


def ridge_effects(
    correlations: np.ndarray, z: np.ndarray, people: float, relevance: np.ndarray
) -> np.ndarray:
    """Return posterior means for normal effects with variances in proportion to `relevance`.

    The constant of proportion is unknown, so the fits at several are averaged by their evidence.
    """
    sd = np.sqrt(relevance)
    eigenvalues, eigenvectors = np.linalg.eigh(correlations * np.outer(sd, sd))
    rotated_z = eigenvectors.T @ (sd * z)
    variance = (RIDGES * people * USUAL**2)[:, None]
    inflation = 1 + variance * eigenvalues.clip(0)
    log_evidence = (variance * rotated_z**2 / inflation - np.log(inflation)).sum(axis=1) / 2
    chances = np.exp(log_evidence - np.logaddexp.reduce(log_evidence))
    rotated_effects = chances @ (variance * rotated_z / inflation)
    return sd * (eigenvectors @ rotated_effects)


def fit_single_effects(
    effects: np.ndarray,
    evidence: np.ndarray,
    curvature: np.ndarray,
    posterior_mean: Callable[[np.ndarray, int], np.ndarray],
    rounds: int,
    tolerance: float = 0.0,
) -> None:
    """Fit a sum of single effects (SuSiE; Wang et al. 2020), each in turn given the others.

    Parameters
    ----------
    effects
        Single effects x predictors: the starting values, which are updated in place.
    evidence, curvature
        The log likelihood of the summed effects b is evidence'b - b'(curvature)b / 2.
    posterior_mean
        Takes the evidence that the other effects leave, and a single effect's number. Returns
        that effect's posterior mean for each predictor.
    rounds, tolerance
        Fitting stops after this many rounds, or once no summed effect moves by `tolerance`.
    """
    for _ in range(rounds):
        before = effects.sum(axis=0)
        for number, effect in enumerate(effects):
            others = effects.sum(axis=0) - effect
            effect[:] = posterior_mean(evidence - curvature @ others, number)
        if np.abs(effects.sum(axis=0) - before).max() < tolerance:
            break


def sparse_effects(
    correlations: np.ndarray, z: np.ndarray, people: float, odds: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Return each predictor's posterior mean under a sum of single effects.

    `odds` are each predictor's prior odds of being the next effect, against there being none.
    `sizes` are the effects to expect, as correlations. Effects are added while the odds on another
    reach LEAST_ODDS, so without good evidence all are exactly 0.
    """
    at_zero, shrinkage = _prior_components(sizes, people)
    log_priors = [np.log(odds)]  # for each single effect

    def posterior(residual_z: np.ndarray, number: int) -> tuple[np.ndarray, np.ndarray, float]:
        """One effect's posterior mean, each predictor's chance of being it, and its log odds."""
        evidence = at_zero + log_priors[number] + shrinkage * (residual_z**2 / 2)
        largest = evidence.max()
        chances = np.exp(evidence - largest)
        log_odds = largest + np.log(chances.sum())
        chances *= np.exp(largest - np.logaddexp(log_odds, 0))
        inclusion = chances.sum(axis=0)
        likely = inclusion >= min(LEAST_INCLUSION, inclusion.max() / 4)
        mean = (chances * shrinkage).sum(axis=0) * residual_z * likely
        return mean, inclusion, log_odds

    def posterior_mean(residual_z: np.ndarray, number: int) -> np.ndarray:
        return posterior(residual_z, number)[0]

    effects = np.zeros((0, len(z)))
    while len(effects) < min(MOST_EFFECTS, len(z)):
        unexplained = z - correlations @ effects.sum(axis=0)
        new_effect, inclusion, log_odds = posterior(unexplained, len(effects))
        if log_odds < np.log(LEAST_ODDS):
            break
        effects = np.vstack([effects, new_effect])
        # A predictor that has become an effect loses its prior odds of being the next one too.
        log_priors.append(log_priors[-1] + np.log((1 - inclusion).clip(1e-3)))
        fit_single_effects(effects, z, correlations, posterior_mean, MOST_REFITS, SETTLED_Z)
    return effects.sum(axis=0)
