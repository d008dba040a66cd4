"""Chooses among candidate scores (candidates x people) without a person's own phenotype."""

from dataclasses import dataclass

import numpy as np

from crosspgs.stats.adjust import orthonormal_basis, partial_correlations

TIE = 1e-9  # equal candidates can differ by this much in rounding


@dataclass(frozen=True)
class Tuning:
    """The people on whom a choice is made: those of a group who have the trait."""

    people: np.ndarray
    trait: np.ndarray
    basis: np.ndarray

    @classmethod
    def on(cls, group: np.ndarray, trait: np.ndarray, covariates: np.ndarray) -> "Tuning":
        people = np.flatnonzero(group & ~np.isnan(trait))
        return cls(people, trait[people], orthonormal_basis(covariates[people]))

    def correlations(self, candidates: np.ndarray) -> np.ndarray:
        return partial_correlations(candidates.take(self.people, axis=1), self.trait, self.basis)


def other_halves(half: np.ndarray, trait: np.ndarray, covariates: np.ndarray) -> list[Tuning]:
    """For halves 0 and 1 of a fold, the people who choose for it."""
    return [Tuning.on(half != own, trait, covariates) for own in (0, 1)]


def best_candidate(correlations: np.ndarray) -> int:
    """The highest correlation; ties go to the sparsest. With none defined, the fullest."""
    if np.isnan(correlations).all():
        return len(correlations) - 1
    return int(np.argmax(correlations >= np.nanmax(correlations) - TIE))


@dataclass(frozen=True)
class Choice:
    best: np.ndarray  # each half's candidate
    correlations: np.ndarray  # halves x candidates, among the people who chose


def choose_one(candidates: np.ndarray, choosers: list[Tuning], either_sign: bool = False) -> Choice:
    """Give each half the single candidate that does best among its choosers."""
    correlations = np.array([tuning.correlations(candidates) for tuning in choosers])
    merits = np.abs(correlations) if either_sign else correlations
    return Choice(np.array([best_candidate(own) for own in merits]), correlations)
