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

FEWEST_TO_CORRELATE = 20  # a correlation in fewer people is ignored
LEAST_CHANCE = 0.01  # the training folds may speak against a score, but not rule it out
DECISIVE_BAYES_FACTOR = 20.0  # for any score's being relevant; conventionally strong evidence
# The trait's own score is never taken to explain more than this of the others' associations.
MOST_EXPLAINED = 0.9
# Two scores that correlate this much more than their traits do point to shared genes, and the odds
# of borrowing the better one are then multiplied by the next.
EXCESS_CORRELATION = 0.1
ODDS_OF_SHARED_GENES = 10.0


@dataclass(frozen=True)
class Priors:
    """What is known of some predictors before the tuning half. Each array has a value for each."""

    odds: np.ndarray  # that it is of use
    effect_sizes: np.ndarray  # its expected correlation with the trait, signed if that is known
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
        enough = people > FEWEST_TO_CORRELATE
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
        effect_sizes = np.copysign(np.sqrt((z**2 + 1) / (people + z**2 + USUAL**-2)), z)
        decisive = np.logaddexp.reduce(evidence) > np.log(DECISIVE_BAYES_FACTOR * len(z))
        proven = likely.any() and decisive
        chances += LEAST_CHANCE / len(z)
        return cls(chances / max(1, chances.sum()), effect_sizes, combination, bool(proven))

    def for_scores(
        self, accuracies: np.ndarray, correlations: np.ndarray, is_better: np.ndarray
    ) -> "Priors":
        """Turn priors on other traits into priors on their scores.

        Each score has an accuracy for its own trait, and a correlation with this trait's score.
        `is_better` marks those that are clearly more accurate than this trait's.
        """
        # A shared environment alone leaves two scores less alike than their traits. So scores that
        # are more alike point to shared genes, and the better one needs little more evidence.
        signed = correlations * np.sign(self.effect_sizes)
        more_alike = signed > np.abs(self.effect_sizes) + EXCESS_CORRELATION
        shares_genes = more_alike & is_better & (self.combination != 0)
        odds = self.odds * np.where(shares_genes, ODDS_OF_SHARED_GENES, 1)
        beyond_this_score = self.effect_sizes * accuracies * (1 - correlations**2)
        return Priors(odds, beyond_this_score, self.combination * accuracies)


def _chances_of_relevance(evidence: np.ndarray) -> np.ndarray:
    """From log Bayes factors. The share of the predictors that are relevant is learnt by EM."""
    share = 1 / (len(evidence) + 1)
    for _ in range(10):
        chances = expit(logit(share) + evidence)
        share = (chances.sum() + 0.5) / (len(evidence) + 2)
    return chances
