"""The scores that a trait may borrow in one fold, with what the training folds say of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crosspgs.cohort.cohort import Cohort
from crosspgs.methods import preference
from crosspgs.stats.adjust import orthonormal_basis, residuals, standardise
from crosspgs.stats.tuning import Tuning, other_halves
from crosspgs.validation.blending.priors import Priors
from crosspgs.validation.validated import Halves, Recommended, Validated
from crosspgs.weights.terms import Supplied

CLEARLY_BETTER = 3.0  # one score is clearly more accurate than another by so many standard errors
RELATED_ODDS = 2.0  # that a GWAS which the user calls related is of use


@dataclass(frozen=True)
class OtherScores:
    """The scores of one kind that a trait may borrow."""

    kind: str  # trait, related or weights
    models: dict[str, Recommended]
    priors: list[Priors]  # for each half


@dataclass(frozen=True)
class _SuppliedHalves(Halves):
    """A supplied score, whose one row of raw `weights`, at its `variants`, serves both halves."""

    variants: np.ndarray
    scale: float

    def add_weights(self, half: int, factor: float, weights: np.ndarray) -> None:
        weights[self.variants] += factor * self.scale * self.weights


class FoldScores:
    """Every score of one fold, from all its `batches` of traits and from the `supplied` scores."""

    def __init__(
        self,
        cohort: Cohort,
        batches: list[Validated],
        borrows_traits: bool,
        supplied: Supplied | None,
    ) -> None:
        self.cohort = cohort
        self.borrows_traits = borrows_traits
        self.supplied = supplied
        self.training = cohort.split.fold != batches[0].fold - 1
        self.people = np.flatnonzero(~self.training)
        self.shares = batches[0].shares[self.people]
        self.half = cohort.split.half[self.people]
        self.covariates = cohort.covariates[self.people]
        self.models = {trait: model for batch in batches for trait, model in batch.models.items()}
        self.related = {name: model for batch in batches for name, model in batch.related.items()}

    def values(self, trait: str) -> np.ndarray:
        """The trait's values in the fold's people."""
        return self.cohort.training_values([trait])[self.people, 0]

    def tunings(self, trait: str) -> list[Tuning]:
        """For each half, the people who tune it."""
        return other_halves(self.half, self.values(trait), self.covariates)

    def other_scores(self, trait: str, tunings: list[Tuning]) -> Iterator[OtherScores]:
        """Yield what `trait` may borrow: other traits, then related GWAS, then supplied scores."""
        # The negative control is not among these: its values are those of people in every half.
        traits = self.cohort.layout.traits
        is_cached = self.borrows_traits and trait in traits
        values = self._traits[traits.index(trait)] if is_cached else self._adjusted(trait)
        measured = np.flatnonzero(values)
        model = self.models[trait]
        accuracies = np.fmax(model.fixed.accuracies(tunings), 0)

        others = [number for number, name in enumerate(traits) if name != trait]
        if self.borrows_traits and others:
            of_traits = Priors.learn(self._traits.take(measured, axis=1)[others], values[measured])
            models = {traits[number]: self.models[traits[number]] for number in others}
            priors = []
            for half, correlations in enumerate(self._correlations(model, models)):
                margin = CLEARLY_BETTER / np.sqrt(len(tunings[half].people) + 1)
                other_accuracies = self._accuracies[half, others]
                is_better = other_accuracies > accuracies[half] + margin
                priors.append(of_traits.for_scores(other_accuracies, correlations, is_better))
            yield OtherScores("trait", models, priors)

        names = sorted((name for name in self.related if name.trait == trait), key=preference)
        if names:
            models = {str(name): Recommended(self.related[name]) for name in names}
            yield OtherScores("related", models, [Priors.vague(len(names), RELATED_ODDS)] * 2)

        if self.supplied:
            models, in_training = self._supplied
            in_training = in_training.take(measured, axis=1)
            accuracy = np.reshape(model.expected or accuracies, (-1, 1))
            implied = self._correlations(model, models) * accuracy
            priors = [Priors.learn(in_training, values[measured], by_half) for by_half in implied]
            yield OtherScores("weights", models, priors)

    def _correlations(self, model: Recommended, others: dict[str, Recommended]) -> np.ndarray:
        """Halves x others: their scores' correlations with that of `model`."""
        sums = [np.vecdot(other.fixed.scores, model.fixed.scores) for other in others.values()]
        return np.transpose(sums) / len(self.people)

    def _adjusted(self, trait: str) -> np.ndarray:
        """A trait in SD among the people of the training folds, and 0 for everybody else."""
        values = self.cohort.training_values([trait])[:, 0]
        group = Tuning.on(self.training, values, self.cohort.covariates)
        adjusted = np.zeros(len(values), np.float32)
        adjusted[group.people] = standardise(group.trait - group.trait.mean(), group.basis)[0]
        return adjusted

    @cached_property
    def _traits(self) -> np.ndarray:
        """Traits x the cohort's people: each trait as `_adjusted` gives it."""
        return np.array([self._adjusted(trait) for trait in self.cohort.layout.traits])

    @cached_property
    def _accuracies(self) -> np.ndarray:
        """Halves x traits: each trait's correlation with its own score, in the tuning people."""
        traits = self.cohort.layout.traits
        r = [self.models[trait].fixed.accuracies(self.tunings(trait)) for trait in traits]
        return np.nan_to_num(r).clip(0).T

    @cached_property
    def _supplied(self) -> tuple[dict[str, Recommended], np.ndarray]:
        """The supplied scores' models in this fold, and their values in the training folds.

        The values are scores x the cohort's people, adjusted, and scaled as the models are.
        """
        supplied = self.supplied
        assert supplied
        trainers = self.cohort.trainers[self.training[self.cohort.trainers]]
        pcs = orthonormal_basis(self.cohort.pcs[self.people])
        covariates = orthonormal_basis(self.cohort.covariates[trainers])
        models = {}
        in_training = np.zeros_like(supplied.scores)
        for k, name in enumerate(supplied.names):
            scores, scale = standardise(supplied.scores[k, self.people].astype(float), pcs)
            for_both_halves = np.broadcast_to(scores, (2, len(scores)))
            halves = _SuppliedHalves(
                for_both_halves, supplied.weights[k], supplied.variants[k], float(scale)
            )
            models[name] = Recommended(halves)
            in_training[k, trainers] = scale * residuals(supplied.scores[k, trainers], covariates)
        return models, in_training
