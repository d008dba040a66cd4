"""Adds other scores to a trait's own, as far as the tuning half shows them to help.

A tuning half is small beside the number of offers. So the training folds, which are eight times
as large by default, first say which offers are plausible and how they might combine.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit, logit

from crosspgs.stats.adjust import residuals, standardise, sums_of_squares
from crosspgs.stats.shrinkage import USUAL, log_bayes_factors, ridge_effects, sparse_effects
from crosspgs.stats.tuning import Tuning

LEAST_NEW = 0.02  # of an offer's variance, that the own score and the covariates must leave
LEAST_FREEDOM = 20
LEAST_CHANCE = 0.01  # the training folds may speak against an offer, but not rule it out
PROOF = 20.0  # the Bayes factor for some offer's being relevant
MOST_KNOWN = 0.9
OPTIMISM = 3.0  # by which being tuned in the same people raises the own score's squared z
LEAST_OWN_Z = 0.5
DOUBT = 0.3  # the relative error of the accuracy that a Bayesian fit expects of itself
MORE_ALIKE, KIN_ODDS = 0.1, 10.0
GENETIC_EXCESS = 1.5  # of a trait's slope on another's genetic part, over that on the whole


@dataclass(frozen=True)
class Hints:
    """What is known of some offers before the tuning half is asked."""

    odds: np.ndarray  # that each is of use
    sizes: np.ndarray  # their expected correlations with the trait, with its sign if that is known
    combination: np.ndarray  # of the likely ones, which predicts the standardised trait
    proven: bool = False  # that was measured on the offers themselves, and needs no more evidence

    @classmethod
    def vague(cls, count: int, odds: float) -> Self:
        return cls(np.full(count, odds / count), np.full(count, USUAL), np.zeros(count))

    def through(self, accuracies: np.ndarray, likeness: np.ndarray, bar: float) -> "Hints":
        """From hints on traits to hints on their scores.

        Those have these `accuracies`, and correlate with ours at `likeness`. Shared noise alone
        would leave two scores less alike than their traits are. So one that is more alike, and
        above the `bar` of being clearly better than ours, needs little more evidence.
        """
        alike = likeness * np.sign(self.sizes) > np.abs(self.sizes) + MORE_ALIKE
        kin = alike & (self.combination != 0) & (accuracies > bar)
        odds = self.odds * np.where(kin, KIN_ODDS, 1)
        sizes = GENETIC_EXCESS * self.sizes * accuracies * (1 - likeness**2)  # beyond our score
        return Hints(odds, sizes, self.combination * accuracies)

    @classmethod
    def learn(
        cls, predictors: np.ndarray, trait: np.ndarray, fitted: np.ndarray | None = None
    ) -> Self:
        """From rows of adjusted values in the training folds, with 0 for what is missing.

        `fitted` are the correlations with the trait that its own score implies for them.
        """
        present, lengths = predictors != 0, np.sqrt(sums_of_squares(predictors), dtype=float)
        people = present.sum(axis=1)
        spread = np.sqrt(present @ trait**2 / people.clip(1))
        z = predictors @ trait / np.where(people > LEAST_FREEDOM, lengths * spread, np.inf)
        # Any sum of variants meets some of the trait's effects by chance, the more so the better
        # the cohort shows them. The own score has that part already, so it is no evidence.
        known = 0 if fitted is None else z @ (fitted * np.sqrt(people)) / (z @ z or 1)
        new = 1 - np.clip(known, 0, MOST_KNOWN)
        evidence, share = log_bayes_factors(z * np.sqrt(new), people * new), 1 / (len(z) + 1)
        for _ in range(10):  # how many of the offers are relevant, by EM
            chances = expit(logit(share) + evidence)
            share = (chances.sum() + 0.5) / (len(z) + 2)
        combination, likely = np.zeros(len(z)), (chances > 0.5) & (people > LEAST_FREEDOM)
        if likely.any():
            unit = predictors[likely] / lengths[likely, None].astype(predictors.dtype)
            along = unit @ trait / trait.std()
            effects = ridge_effects(unit @ unit.T, along, len(trait), chances[likely])
            combination[likely] = effects * trait.std() / lengths[likely]
        sizes = np.copysign(np.sqrt((z**2 + 1) / (people + z**2 + USUAL**-2)), z)
        proven = likely.any() and np.logaddexp.reduce(evidence) > np.log(PROOF * len(z))
        chances += LEAST_CHANCE / len(z)
        return cls(chances / max(1, chances.sum()), sizes, combination, bool(proven))


def borrow(
    members: np.ndarray, hints: list[Hints], expected: float | None, choosers: Tuning
) -> np.ndarray:
    """Weights for standardised `members`, whose blend has unit variance too.

    The first is the trait's own score, whose accuracy may be `expected` from its training. It gets
    exactly 1 unless there is evidence for one of the others, which the `hints` cover in turn.
    """
    weights = np.r_[1.0, np.zeros(len(members) - 1)]
    freedom = len(choosers.people) - choosers.basis.shape[1]
    if freedom < LEAST_FREEDOM or not hints:
        return weights
    adjusted = residuals(members.take(choosers.people, axis=1), choosers.basis)
    trait = standardise(choosers.trait - choosers.trait.mean(), choosers.basis)[0]
    if not trait.any():
        return weights
    gram = adjusted @ adjusted.T / freedom
    covariances = adjusted @ trait / np.sqrt(freedom * len(trait))

    def beyond(recipes: np.ndarray, settled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sums of members, less their parts along the `settled` ones, at unit variance.

        Those with too little left are dropped; the mask of the others comes second.
        """
        before = np.maximum(sums_of_squares(recipes), ((recipes @ gram) * recipes).sum(axis=1))
        recipes = recipes - recipes @ gram @ settled.T @ settled
        variance = ((recipes @ gram) * recipes).sum(axis=1)
        new = variance > LEAST_NEW * before
        return recipes[new] / np.sqrt(variance[new, None]), new

    # The blend starts from what the training folds proved, and the own score beyond that.
    start = np.hstack([0, *(own.combination * own.proven for own in hints)])
    proven = beyond(start[None], np.empty((0, len(start))))[0]
    own = beyond(weights[None], proven)[0]
    settled = np.vstack([proven, own])
    unit = np.sqrt(max(1 - sums_of_squares(settled @ covariances), LEAST_NEW) / freedom)
    z = covariances / unit

    recipes, odds, sizes = _candidates(hints)
    recipes, new = beyond(np.pad(recipes, [(0, 0), (1, 0)]), settled)
    effects = sparse_effects(
        recipes @ gram @ recipes.T, recipes @ z, freedom, odds[new], sizes[new]
    )
    if not (effects.any() or start.any()):
        return weights
    own_z = (own @ z).clip(LEAST_OWN_Z)
    own_z -= np.minimum(OPTIMISM / own_z, own_z)
    if expected is not None:
        prior = own[:, 0] * (expected * np.sqrt(gram[0, 0]) - gram[0] @ start) / unit
        variance = (own[:, 0] * DOUBT * expected / unit) ** 2 + LEAST_OWN_Z**2
        own_z = (prior + variance * own_z) / (1 + variance)
    blend = start + unit * (own_z.clip(LEAST_OWN_Z) @ own + effects @ recipes)
    return blend / spread if (spread := (blend @ members).std()) else weights


def _candidates(hints: list[Hints]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each offer and each combination as a row over the offers, with its odds and its size."""
    recipes, odds, sizes = [], [], []
    for own in hints:
        combined = [own.combination] * int(np.count_nonzero(own.combination) > 1 and not own.proven)
        recipes.append(np.vstack([np.eye(len(own.odds)), *combined]))
        odds += [*own.odds, *[1.0] * len(combined)]
        sizes += [*own.sizes, *(np.abs(row * own.sizes).sum() ** 0.5 for row in combined)]
    return block_diag(*recipes), np.array(odds), np.array(sizes)
