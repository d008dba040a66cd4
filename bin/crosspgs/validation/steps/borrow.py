"""Blends other traits' scores, related GWAS and supplied scores into each trait's own.

It works within a fold and across the batches of traits. A half is tuned on the other half's values
of the models that were made for it, so none of its own phenotypes, of any trait, plays a part.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.methods import BORROWED, preference, recommended
from crosspgs.stats.adjust import orthonormal_basis, residuals, standardise
from crosspgs.stats.tuning import Tuning, other_halves
from crosspgs.validation.blending.borrowing import Hints, borrow
from crosspgs.validation.validated import Halves, Loan, Validated
from crosspgs.weights.terms import Supplied

CLEARLY = 3.0  # standard errors of a correlation
RELATED_ODDS = 2.0  # that a GWAS which the user calls related is of use


@dataclass(frozen=True)
class BorrowSettings:
    borrow: list[str]


def borrow_scores(
    settings: BorrowSettings,
    cohort: Path,
    validated: Path,
    supplied: list[Path],
    folds: list[int],
    out: Path = Path(),
) -> None:
    """Write the files of `validated` anew, with each trait's borrowed score as the recommended."""
    prepared = Cohort(cohort)
    outside = store.load(supplied[0], Supplied) if supplied else None
    for fold in folds:
        paths = sorted(validated.glob(f"fold{fold}.*"))
        batches = [store.load(path, Validated, fold=fold) for path in paths]
        offering = _Fold(prepared, fold, batches, outside)
        for path, batch in zip(paths, batches, strict=True):
            store.save(out / path.name, offering.with_borrowed(batch, "traits" in settings.borrow))


@dataclass(frozen=True)
class _Sparse(Halves):
    """A supplied score, whose one row of raw `weights` serves both halves."""

    variants: np.ndarray
    scale: float

    def add_weights(self, half: int, factor: float, weights: np.ndarray) -> None:
        weights[self.variants] += factor * self.scale * self.weights


@dataclass(frozen=True)
class _Offers:
    """Those of one kind, to one trait."""

    kind: str
    models: dict[str, Halves]
    hints: list[Hints]  # for each half


class _Fold:
    """All that is on offer in one fold."""

    def __init__(
        self, cohort: Cohort, fold: int, batches: list[Validated], supplied: Supplied | None
    ) -> None:
        self.cohort, self.supplied = cohort, supplied
        self.people = cohort.split.members(fold - 1)
        self.half, self.training = cohort.split.half[self.people], cohort.split.fold != fold - 1
        self.own = {trait: own for batch in batches for trait, own in batch.models.items()}

    def choosers(self, trait: str) -> list[Tuning]:
        values = self.cohort.phenotypes([trait])[self.people, 0]
        return other_halves(self.half, values, self.cohort.covariates[self.people])

    def with_borrowed(self, batch: Validated, of_traits: bool) -> Validated:
        scores, models, loans, tables = dict(batch.scores), {}, [], [batch.tried]
        for trait, own in batch.models.items():
            choosers = self.choosers(trait)
            offers = self._offers(batch, trait, choosers, of_traits)
            best = recommended([name for name in batch.scores if name.trait == trait])
            members = [own, *(model for them in offers for model in them.models.values())]
            shares = np.array(
                [
                    borrow(
                        np.array([model.scores[half] for model in members]),
                        [them.hints[half] for them in offers],
                        batch.expected.get(trait),
                        tuning,
                    )
                    for half, tuning in enumerate(choosers)
                ]
            )
            name = replace(best, method=BORROWED)
            models[trait] = Halves.blended(members, shares)
            scores[name] = models[trait].column(self.half)
            tables.append(models[trait].tried(choosers).assign(**vars(name), fold=batch.fold))
            lenders = [(str(best), "own")]
            lenders += [(score, them.kind) for them in offers for score in them.models]
            for half, member in zip(*np.nonzero(shares), strict=True):
                score, kind = lenders[member]
                loans.append(Loan(trait, score, kind, shares[half, member]))
        return Validated(batch.fold, scores, models, {}, {}, pd.concat(tables), loans)

    def _offers(
        self, batch: Validated, trait: str, choosers: list[Tuning], of_traits: bool
    ) -> list[_Offers]:
        values, offers = self._adjusted(trait), []
        known = np.flatnonzero(values)
        # The negative control never lends: its values are those of people in every half.
        traits = self.cohort.layout.traits
        others = [k for k, name in enumerate(traits) if name != trait]
        if of_traits and others:
            hints = Hints.learn(self._traits.take(known, axis=1)[others], values[known])
            models = {traits[k]: self.own[traits[k]] for k in others}
            ours, by_half = self.own[trait], []
            for half, own in enumerate(ours.accuracies(choosers)):
                likeness = [model.scores[half] @ ours.scores[half] for model in models.values()]
                bar = np.fmax(own, 0) + CLEARLY / np.sqrt(len(choosers[half].people) + 1)
                accuracies = self._accuracies[half, others]
                by_half.append(hints.through(accuracies, np.divide(likeness, len(self.half)), bar))
            offers.append(_Offers("trait", models, by_half))
        names = sorted((name for name in batch.related if name.trait == trait), key=preference)
        if of_traits and names:
            hints = Hints.vague(len(names), RELATED_ODDS)
            offers.append(
                _Offers("related", {str(k): batch.related[k] for k in names}, [hints] * 2)
            )
        if self.supplied:
            models, in_training = self._supplied
            hints = Hints.learn(in_training.take(known, axis=1), values[known])
            offers.append(_Offers("weights", models, [hints] * 2))
        return offers

    def _adjusted(self, trait: str) -> np.ndarray:
        """A trait in SD among the people of the training folds, and 0 for everybody else."""
        values = self.cohort.phenotypes([trait])[:, 0]
        group, adjusted = (
            Tuning.on(self.training, values, self.cohort.covariates),
            np.zeros(len(values), np.float32),
        )
        adjusted[group.people] = standardise(group.trait - group.trait.mean(), group.basis)[0]
        return adjusted

    @cached_property
    def _traits(self) -> np.ndarray:
        return np.array([self._adjusted(trait) for trait in self.cohort.layout.traits])

    @cached_property
    def _accuracies(self) -> np.ndarray:
        """Halves x traits: a trait's slope on its score, which stands in for it in a hint."""
        traits = self.cohort.layout.traits
        r = [self.own[trait].accuracies(self.choosers(trait)) for trait in traits]
        return np.nan_to_num(r).clip(0).T

    @cached_property
    def _supplied(self) -> tuple[dict[str, Halves], np.ndarray]:
        """Their models here, and their adjusted values in the training folds, in the same SD."""
        given = self.supplied
        assert given
        models: dict[str, Halves] = {}
        pcs = orthonormal_basis(self.cohort.pcs[self.people])
        trainers = self.cohort.trainers[self.training[self.cohort.trainers]]
        basis, in_training = (
            orthonormal_basis(self.cohort.covariates[trainers]),
            np.zeros_like(given.scores),
        )
        for k, name in enumerate(given.names):
            scores, scale = standardise(given.scores[k, self.people].astype(float), pcs)
            both = np.broadcast_to(scores, (2, len(scores)))
            models[name] = _Sparse(both, given.weights[k], given.variants[k], float(scale))
            in_training[k, trainers] = scale * residuals(given.scores[k, trainers], basis)
        return models, in_training
