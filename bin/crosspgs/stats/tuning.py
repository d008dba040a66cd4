"""Chooses among candidate scores (candidates x people) without a person's own phenotype."""

from dataclasses import dataclass

import numpy as np

from crosspgs.stats.adjust import orthonormal_basis, partial_correlations

TIE = 1e-9  # equal candidates can differ by this much in rounding


@dataclass(frozen=True)
class Tuning:
    """The people on whom scores are chosen or judged: those of a group with a known trait."""

    people: np.ndarray  # their indices in the group's arrays
    trait: np.ndarray  # their values
    basis: np.ndarray  # people x rank: an orthonormal basis of their covariates

    @classmethod
    def on(cls, group: np.ndarray, trait: np.ndarray, covariates: np.ndarray) -> "Tuning":
        """Select the people whom the mask `group` marks, and whose `trait` is not NaN.

        `covariates` is people x covariates. All three arguments cover the same people.
        """
        people = np.flatnonzero(group & ~np.isnan(trait))
        return cls(people, trait[people], orthonormal_basis(covariates[people]))

    def correlations(self, candidates: np.ndarray) -> np.ndarray:
        """Return each candidate's covariate-adjusted correlation with the trait in these people.

        `candidates` is candidates x people, and covers everyone who was passed to `on`.
        """
        return partial_correlations(candidates.take(self.people, axis=1), self.trait, self.basis)


def other_halves(half: np.ndarray, trait: np.ndarray, covariates: np.ndarray) -> list[Tuning]:
    """Return the tuning people for halves 0 and 1 of a fold: for each, the other half.

    `half` is 0 or 1 for each person of the fold. The other arguments are those of `Tuning.on`.
    """
    return [Tuning.on(half != held_out, trait, covariates) for held_out in (0, 1)]


def best_candidate(correlations: np.ndarray) -> int:
    """Return the index of the highest correlation.

    Candidates run from the sparsest to the fullest. Ties go to the sparsest, and the fullest is
    taken if every correlation is NaN.
    """
    if np.isnan(correlations).all():
        return len(correlations) - 1
    return int(np.argmax(correlations >= np.nanmax(correlations) - TIE))


@dataclass(frozen=True)
class Choice:
    """The candidate that each half of a fold gets, and the evidence for it."""

    best: np.ndarray  # each half's candidate
    correlations: np.ndarray  # halves x candidates, in each half's tuning people


def choose_one(candidates: np.ndarray, tunings: list[Tuning], either_sign: bool = False) -> Choice:
    """Give each half the candidate (of candidates x people) that does best in its tuning people.

    `tunings` comes from `other_halves`. With `either_sign`, a negative correlation counts too.
    """
    correlations = np.array([tuning.correlations(candidates) for tuning in tunings])
    merits = np.abs(correlations) if either_sign else correlations
    best = np.array([best_candidate(of_half) for of_half in merits])
    return Choice(best, correlations)
