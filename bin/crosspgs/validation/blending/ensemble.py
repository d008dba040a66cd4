"""The one rule by which scores are blended: Bayesian model averaging in the tuning half.

Dozens of blends are on trial: each score alone, each pair in three proportions, and the
least-squares blend of all. They are averaged, each by its prior probability times its likelihood
in the tuning people. A few people therefore leave the expected best score nearly alone, and many
choose freely. Several ancestries are blended together, so that a small one learns from the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax

from crosspgs.stats.adjust import (
    orthonormal_directions,
    partial_correlations,
    residuals,
    sums_of_squares,
)
from crosspgs.stats.logistic import fit_logistic, risk_and_weight
from crosspgs.stats.tuning import Tuning

# benchmarks/blending.py has the cohorts on which the priors were chosen, and others to judge them.
PRIOR_OF_LEAST_SQUARES = 1e-4  # low, since that blend was fitted to the tuning people
PRIOR_OF_SAME_BLEND = 0.8  # that the blend which is best for one ancestry is best for another
PROPORTIONS = (0.25, 0.5, 0.75)  # in which a pair of scores is tried
LEAST_WEIGHT = 0.01  # a score with less is left out, and its variants with it


@dataclass(frozen=True)
class TuningEvidence:
    """What one group of tuning people says of some scores, once the covariates are taken out."""

    products: np.ndarray  # scores x scores
    with_trait: np.ndarray  # each score's product with the trait, whose sum of squares is 1
    freedom: int  # the people, less the covariates

    @classmethod
    def measure(cls, scores: Sequence[np.ndarray], tuning: Tuning) -> Self:
        """Measure the `scores`, each of which covers the whole fold, in the `tuning` people."""
        freedom = len(tuning.people) - tuning.basis.shape[1]
        if freedom <= 0:
            return cls(np.zeros((len(scores), len(scores))), np.zeros(len(scores)), 0)
        values = np.array([score[tuning.people] for score in scores], float)
        if set(np.unique(tuning.trait)) == {0, 1}:
            return cls._of_disease(values, tuning, freedom)
        adjusted = residuals(values, tuning.basis)
        correlations = np.nan_to_num(partial_correlations(values, tuning.trait, tuning.basis))
        with_trait = correlations * np.sqrt(sums_of_squares(adjusted))
        return cls(adjusted @ adjusted.T, with_trait, freedom)

    @classmethod
    def _of_disease(cls, values: np.ndarray, tuning: Tuning, freedom: int) -> Self:
        """The weighted least squares of logistic regression, around the fit of the first score.

        A plain fit to 0 and 1 would favour whichever score varies most where cases are common.
        """
        people = len(tuning.people)
        design = np.column_stack([np.ones(people), tuning.basis * np.sqrt(people), values[0]])
        fit = fit_logistic(design, tuning.trait)
        slope = fit.coefficients[-1]
        risk, weight = risk_and_weight(fit.log_odds)
        covariates = tuning.basis * np.sqrt(weight)[:, None]
        basis = covariates @ orthonormal_directions(covariates)
        adjusted = residuals(values * np.sqrt(weight), basis)
        products = adjusted @ adjusted.T
        # The working response is the fitted log odds, plus noise whose weighted variance is 1.
        with_response = slope * products[0] + values @ (tuning.trait - risk)
        sum_of_squares = slope**2 * products[0, 0] + freedom
        return cls(products, with_response / np.sqrt(sum_of_squares), freedom)

    def log_likelihoods(self, blends: np.ndarray) -> np.ndarray:
        """Return the log likelihood of each of the `blends` (blends x scores).

        The trait's slope on a blend has Zellner's g-prior, with g = n.
        """
        squares = ((blends @ self.products) * blends).sum(axis=1)
        r2 = (blends @ self.with_trait).clip(0) ** 2 / np.where(squares > 0, squares, np.inf)
        return -self.freedom / 2 * np.log1p(self.freedom * (1 - r2).clip(0))

    def least_squares(self) -> np.ndarray:
        """The best non-negative weights. They sum to 1, or are all 0 if no score predicts."""
        from scipy.optimize import nnls  # slow to import

        # Two scores may be identical, and the factor needs a matrix of full rank.
        ridge = 1e-9 * (self.products.trace() + 1) * np.eye(len(self.products))
        factor = np.linalg.cholesky(self.products + ridge)
        weights = nnls(factor.T, np.linalg.solve(factor, self.with_trait))[0]
        return weights / (weights.sum() or 1)


def blend(
    scores: Sequence[Sequence[np.ndarray]], tunings: Sequence[Tuning], candidates: Sequence[int]
) -> np.ndarray:
    """Return non-negative weights (groups x scores), at which each group's blend has variance 1.

    `scores` is groups x scores x the fold's people, standardised, and `tunings` has each group's
    tuning people. A group is an ancestry, or the whole cohort. The groups' scores correspond to
    each other, and come in the order in which they are expected to predict. `candidates` says from
    how many each was chosen in the same tuning people, which makes it look better than it is.
    """
    weights = np.zeros((len(scores), len(candidates)))
    used = [k for k in range(len(candidates)) if all(group[k].any() for group in scores)]
    if not used:
        return weights
    evidence = [
        TuningEvidence.measure([group[k] for k in used], tuning)
        for group, tuning in zip(scores, tunings, strict=True)
    ]
    blends, priors = _blends_on_trial(np.asarray(candidates)[used], evidence)
    likelihoods = np.array([group.log_likelihoods(blends) for group in evidence])
    weights[:, used] = _posteriors(np.log(priors), likelihoods) @ blends
    weights[weights < LEAST_WEIGHT] = 0
    for row, group in zip(weights, scores, strict=True):
        row /= np.std(sum(row[k] * group[k] for k in used if row[k])) or 1
    return weights


def _blends_on_trial(
    candidates: np.ndarray, evidence: Sequence[TuningEvidence]
) -> tuple[np.ndarray, np.ndarray]:
    """Return blends x scores, and each blend's prior probability.

    The prior draws two scores, which may be the same, and mixes them in one of the PROPORTIONS. A
    score's chance of being drawn falls with the square of its rank, and with its candidates.
    """
    ranks = np.arange(1, len(candidates) + 1)
    chances = 1 / (ranks**2 * candidates)
    chances /= chances.sum()
    alone = np.eye(len(chances))
    blends = [alone]
    priors = [chances**2]
    first, second = np.triu_indices(len(chances), 1)
    for proportion in PROPORTIONS:
        blends.append(proportion * alone[first] + (1 - proportion) * alone[second])
        priors.append(2 * chances[first] * chances[second] / len(PROPORTIONS))
    blends.append(np.array([group.least_squares() for group in evidence]))
    priors.append(np.full(len(evidence), PRIOR_OF_LEAST_SQUARES))
    return np.vstack(blends), np.hstack(priors)


def _posteriors(log_priors: np.ndarray, log_likelihoods: np.ndarray) -> np.ndarray:
    """Return the probability that each blend is the best for each group: groups x blends.

    Another group either has the same best blend, and then its people count in full, or it has one
    of its own. So a GWAS that fails in the majority is dropped in a minority too small to show it,
    while a minority with clear evidence is not outvoted.
    """
    if_same = np.log(PRIOR_OF_SAME_BLEND) + log_likelihoods
    marginal = logsumexp(log_priors + log_likelihoods, axis=1, keepdims=True)
    if_different = np.log(1 - PRIOR_OF_SAME_BLEND) + marginal
    for_others = np.logaddexp(if_same, if_different)
    from_others = for_others.sum(axis=0) - for_others
    return softmax(log_priors + log_likelihoods + from_others, axis=1)
