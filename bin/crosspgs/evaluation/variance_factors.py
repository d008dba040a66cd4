"""By how much cross-prediction and relatives widen the test of a score against an outcome."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.kin.pairs import POSSIBLE, relationships
from crosspgs.evaluation.scores import INSTRUMENT, Score
from crosspgs.methods import BORROWED
from crosspgs.methods.candidates import ScoreName
from crosspgs.stats.adjust import residuals
from crosspgs.stats.inference import threshold_variance_factor, variance_factor
from crosspgs.stats.tuning import Tuning

if TYPE_CHECKING:
    from scipy import sparse


class VarianceFactors:
    """The factors by which the variance of a score's association with an outcome is multiplied.

    `scores` are all that the run tests, and those that are cross-predicted had so many `folds`.
    """

    def __init__(self, cohort: Cohort, scores: Sequence[Score], folds: int) -> None:
        self.cohort = cohort
        self.folds = folds
        traits = dict.fromkeys(score.trait for score in scores if score.trait)
        self.unknown = [trait for trait in traits if trait not in cohort.layout.kinds]
        # A disease with a --family_history has two rows: its status, and the liability.
        self.rows = [(trait, cohort.phenotypes) for trait in traits if trait not in self.unknown]
        self.rows += [(trait, cohort.training_values) for trait in cohort.liabilities]
        self._by_group: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}

    def of(self, scores: Sequence[Score], members: np.ndarray, outcome: Tuning) -> np.ndarray:
        """Return a factor for each of the `scores`, in the group that `members` masks."""
        return self.of_training(scores, members, outcome) * self.of_relatives(outcome)

    def of_training(
        self, scores: Sequence[Score], members: np.ndarray, outcome: Tuning
    ) -> np.ndarray:
        """These follow the share of the outcome's noise that reached a score through its training.

        For a score that borrows, that is at most the outcome's multiple R2 on all the traits.
        """
        factors = np.ones(len(scores))
        if not len(outcome.people) or not any(score.trained for score in scores):
            return factors
        traits, inverse = self._traits(members)
        correlations = traits @ _unit_residuals(outcome, len(members))[members]
        # Of a trait that the run was not given, the worst must be assumed.
        shared_with = dict.fromkeys(self.unknown, 1.0)
        for (trait, _), r in zip(self.rows, correlations, strict=True):
            shared_with[trait] = np.clip(r**2, shared_with.get(trait, 0), 1)
        with_all = 1 if self.unknown else min(correlations @ inverse @ correlations, 1)
        for place, name in enumerate(score.trained for score in scores):
            if name is None:
                continue
            shared = shared_with[name.trait]
            if name.method == BORROWED:
                shared = max(shared, with_all)
            factors[place] = 1 + (self.against_own_trait(name) - 1) * shared
        return factors

    def against_own_trait(self, name: ScoreName) -> float:
        """Return a score's factor for an outcome whose noise has all reached it."""
        if name.method == INSTRUMENT:
            return threshold_variance_factor(self.folds)
        return variance_factor(1, external=name.kind in ("external", "related"))

    def of_relatives(self, outcome: Tuning) -> float:
        """Return r'Kr / r'r, for the outcome's residuals r and the relationship matrix K.

        Relatives' scores correlate by twice their kinship. If their outcomes are alike too, they
        tell less than so many strangers would.
        """
        if self.cohort.relatives.empty or not len(outcome.people):
            return 1.0
        residual = _unit_residuals(outcome, len(self.cohort.people))
        return 1 + max(0.0, residual @ (self._relationships @ residual))

    @cached_property
    def _relationships(self) -> "sparse.csr_array":
        pairs = self.cohort.relatives
        pairs = pairs[pairs["source"] != POSSIBLE].drop_duplicates(["one", "other"])
        return relationships(pairs, len(self.cohort.people))

    def _traits(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the adjusted traits x `members`, and the inverse of their correlations.

        Only those who trained a score have a value.
        """
        key = members.tobytes()
        if key not in self._by_group:
            traits = np.zeros((len(self.rows), members.sum()), np.float32)
            for row, (trait, values_of) in zip(traits, self.rows, strict=True):
                values = values_of([trait])[:, 0]
                if np.isfinite(values[members]).any():
                    trainers = Tuning.on(members, values, self.cohort.covariates)
                    row[:] = _unit_residuals(trainers, len(members))[members]
            self._by_group[key] = traits, np.linalg.pinv(traits @ traits.T, 1e-5, hermitian=True)
        return self._by_group[key]


def _unit_residuals(group: Tuning, people: int) -> np.ndarray:
    """The adjusted values, scaled to length 1, with 0 for those of the `people` who have none."""
    values = np.zeros(people, np.float32)
    residual = residuals(group.trait - group.trait.mean(), group.basis)
    values[group.people] = residual / (np.linalg.norm(residual) or 1)
    return values
