"""All that one fold has on offer to a trait, with what the training folds say of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crosspgs.cohort.cohort import Cohort
from crosspgs.methods import preference
from crosspgs.stats.adjust import orthonormal_basis, residuals, standardise
from crosspgs.stats.tuning import Tuning, other_halves
from crosspgs.validation.blending.borrowing import Hints
from crosspgs.validation.validated import Halves, Recommended, Validated
from crosspgs.weights.terms import Supplied

CLEARLY = 3.0  # standard errors of a correlation
RELATED_ODDS = 2.0  # that a GWAS which the user calls related is of use
PORTABILITY_SD = 0.5  # of a supplied score's slope in one ancestry, over its slope in all


@dataclass(frozen=True)
class Offers:
    """Those of one kind."""

    kind: str
    models: dict[str, Recommended]
    hints: list[Hints]  # for each half


@dataclass(frozen=True)
class _Sparse(Halves):
    """A supplied score, whose one row of raw `weights` serves both halves."""

    variants: np.ndarray
    scale: float

    def add_weights(self, half: int, factor: float, weights: np.ndarray) -> None:
        weights[self.variants] += factor * self.scale * self.weights


class Lenders:
    """`batches` are all those of one fold."""

    def __init__(
        self, cohort: Cohort, batches: list[Validated], of_traits: bool, supplied: Supplied | None
    ) -> None:
        self.cohort, self.of_traits, self.supplied = cohort, of_traits, supplied
        self.shares, self.training = batches[0].shares, cohort.split.fold != batches[0].fold - 1
        self.people = np.flatnonzero(~self.training)
        self.half, self.covariates = cohort.split.half[self.people], cohort.covariates[self.people]
        self.models = {trait: own for batch in batches for trait, own in batch.models.items()}
        self.related = {name: own for batch in batches for name, own in batch.related.items()}

    def values(self, trait: str) -> np.ndarray:
        return self.cohort.phenotypes([trait])[self.people, 0]

    def choosers(self, trait: str) -> list[Tuning]:
        return other_halves(self.half, self.values(trait), self.covariates)

    def offers(self, trait: str, choosers: list[Tuning]) -> Iterator[Offers]:
        # The negative control never lends: its values are those of people in every half.
        traits = self.cohort.layout.traits
        lends = self.of_traits and trait in traits
        values = self._traits[traits.index(trait)] if lends else self._adjusted(trait)
        known, ours = np.flatnonzero(values), self.models[trait]
        accuracies = np.fmax(ours.fixed.accuracies(choosers), 0)
        if self.of_traits and (others := [k for k, name in enumerate(traits) if name != trait]):
            hints = Hints.learn(self._traits.take(known, axis=1)[others], values[known])
            models = {traits[k]: self.models[traits[k]] for k in others}
            by_half = []
            for half, likeness in enumerate(self._likeness(ours, models)):
                bar = accuracies[half] + CLEARLY / np.sqrt(len(choosers[half].people) + 1)
                by_half.append(hints.through(self._accuracies[half, others], likeness, bar))
            yield Offers("trait", models, by_half)
        if names := sorted((own for own in self.related if own.trait == trait), key=preference):
            models = {str(name): Recommended(self.related[name]) for name in names}
            yield Offers("related", models, [Hints.vague(len(names), RELATED_ODDS)] * 2)
        if self.supplied:
            models, in_training = self._supplied
            in_training = in_training.take(known, axis=1)
            fitted = self._likeness(ours, models) * np.reshape(ours.expected or accuracies, (-1, 1))
            yield Offers(
                "weights", models, [Hints.learn(in_training, values[known], own) for own in fitted]
            )

    def portability(self, trait: str, weights: np.ndarray) -> np.ndarray:
        """Ancestries x halves: how far the supplied scores, at these `weights`, hold in each."""
        values = self._adjusted(trait)
        found = np.ones((self.shares.shape[1], 2))
        for half, own in enumerate(weights.astype(np.float32)):
            loan = own @ self._supplied[1] * (values != 0)
            products, squares = (loan * values) @ self.shares, loan**2 @ self.shares
            if products.sum() > 0:
                slope = products.sum() / squares.sum()
                prior = PORTABILITY_SD**-2
                found[:, half] = (slope * products + prior) / (slope**2 * squares + prior)
        return found.clip(0)

    def _likeness(self, ours: Recommended, models: dict[str, Recommended]) -> np.ndarray:
        """Halves x models: their correlations with our score."""
        sums = [np.vecdot(own.fixed.scores, ours.fixed.scores) for own in models.values()]
        return np.transpose(sums) / len(self.people)

    def _adjusted(self, trait: str) -> np.ndarray:
        """A trait in SD among the people of the training folds, and 0 for everybody else."""
        values = self.cohort.phenotypes([trait])[:, 0]
        group = Tuning.on(self.training, values, self.cohort.covariates)
        adjusted = np.zeros(len(values), np.float32)
        adjusted[group.people] = standardise(group.trait - group.trait.mean(), group.basis)[0]
        return adjusted

    @cached_property
    def _traits(self) -> np.ndarray:
        return np.array([self._adjusted(trait) for trait in self.cohort.layout.traits])

    @cached_property
    def _accuracies(self) -> np.ndarray:
        """Halves x traits: a trait's slope on its score, which stands in for it in a hint."""
        traits = self.cohort.layout.traits
        r = [self.models[trait].fixed.accuracies(self.choosers(trait)) for trait in traits]
        return np.nan_to_num(r).clip(0).T

    @cached_property
    def _supplied(self) -> tuple[dict[str, Recommended], np.ndarray]:
        """Their models here, and their adjusted values in the training folds, in the same SD."""
        given, cohort = self.supplied, self.cohort
        assert given
        trainers = cohort.trainers[self.training[cohort.trainers]]
        pcs, basis = map(orthonormal_basis, (cohort.pcs[self.people], cohort.covariates[trainers]))
        models, in_training = {}, np.zeros_like(given.scores)
        for k, name in enumerate(given.names):
            scores, scale = standardise(given.scores[k, self.people].astype(float), pcs)
            both = np.broadcast_to(scores, (2, len(scores)))
            sparse = _Sparse(both, given.weights[k], given.variants[k], float(scale))
            models[name] = Recommended(sparse)
            in_training[k, trainers] = scale * residuals(given.scores[k, trainers], basis)
        return models, in_training
