"""What the training folds say of the scores that a trait may borrow.

A tuning half is small beside the number of those scores. So the training folds, which are eight
times as large by default, first say which of them are plausible and how they might combine.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from crosspgs.stats.adjust import sums_of_squares
from crosspgs.stats.shrinkage import USUAL, log_bayes_factors, ridge_effects

FEWEST_PEOPLE = 20  # in whom a correlation is believed at all
LEAST_CHANCE = 0.01  # the training folds may speak against a score, but not rule it out
PROOF = 20.0  # the Bayes factor for some score's being relevant
MOST_EXPLAINED = 0.9  # of the scores' associations, by what the trait's own score has fitted
EXCESS_CORRELATION = 0.1  # of two scores over that of their traits, which shows shared genes
ODDS_OF_SHARED_GENES = 10.0


@dataclass(frozen=True)
class Priors:
    """What is known of some predictors before the tuning half is asked. Arrays have one each."""

    odds: np.ndarray  # that it is of use
    sizes: np.ndarray  # its expected correlation with the trait, with the sign if that is known
    combination: np.ndarray  # weights of the likely ones, which predict the standardised trait
    proven: bool = False  # the combination was measured on these very scores, and clearly predicts

    @classmethod
    def vague(cls, count: int, odds: float) -> Self:
        """For `count` predictors of which nothing is known, but the `odds` that one is of use."""
        return cls(np.full(count, odds / count), np.full(count, USUAL), np.zeros(count))

    @classmethod
    def learn(
        cls, predictors: np.ndarray, trait: np.ndarray, implied: np.ndarray | None = None
    ) -> Self:
        """Learn from `predictors` x training people, adjusted, and with 0 for what is missing.

        `implied` are the correlations with the trait that its own score already accounts for.
        """
        present = predictors != 0
        people = present.sum(axis=1)
        enough = people > FEWEST_PEOPLE
        lengths = np.sqrt(sums_of_squares(predictors), dtype=float)
        trait_sd = np.sqrt(present @ trait**2 / people.clip(1))
        z = predictors @ trait / np.where(enough, lengths * trait_sd, np.inf)

        # Any sum of variants meets some of the trait's effects by chance, the more so the better
        # the cohort shows them. The trait's own score has that part already, so it is no evidence.
        explained = 0 if implied is None else z @ (implied * np.sqrt(people)) / (z @ z or 1)
        unexplained = 1 - np.clip(explained, 0, MOST_EXPLAINED)
        evidence = log_bayes_factors(z * np.sqrt(unexplained), people * unexplained)
        chances = _chances_of_relevance(evidence)

        combination = np.zeros(len(z))
        likely = (chances > 0.5) & enough
        if likely.any():
            unit = predictors[likely] / lengths[likely, None].astype(predictors.dtype)
            with_trait = unit @ trait / trait.std()
            effects = ridge_effects(unit @ unit.T, with_trait, len(trait), chances[likely])
            combination[likely] = effects * trait.std() / lengths[likely]
        sizes = np.copysign(np.sqrt((z**2 + 1) / (people + z**2 + USUAL**-2)), z)
        proven = likely.any() and np.logaddexp.reduce(evidence) > np.log(PROOF * len(z))
        chances += LEAST_CHANCE / len(z)
        return cls(chances / max(1, chances.sum()), sizes, combination, bool(proven))

    def for_scores(
        self, accuracies: np.ndarray, correlations: np.ndarray, is_better: np.ndarray
    ) -> "Priors":
        """Turn priors on other traits into priors on their scores.

        Each score has an accuracy for its own trait, and a correlation with this trait's score.
        `is_better` marks those that are clearly more accurate than this trait's.
        """
        # A shared environment alone leaves two scores less alike than their traits. So scores that
        # are more alike point to shared genes, and the better one needs little more evidence.
        more_alike = correlations * np.sign(self.sizes) > np.abs(self.sizes) + EXCESS_CORRELATION
        shares_genes = more_alike & is_better & (self.combination != 0)
        odds = self.odds * np.where(shares_genes, ODDS_OF_SHARED_GENES, 1)
        sizes_beyond_our_score = self.sizes * accuracies * (1 - correlations**2)
        return Priors(odds, sizes_beyond_our_score, self.combination * accuracies)


def _chances_of_relevance(evidence: np.ndarray) -> np.ndarray:
    """From log Bayes factors. The share of the predictors that are relevant is learnt by EM."""
    share = 1 / (len(evidence) + 1)
    for _ in range(10):
        chances = expit(logit(share) + evidence)
        share = (chances.sum() + 0.5) / (len(evidence) + 2)
    return chances
