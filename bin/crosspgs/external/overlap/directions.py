"""Uncorrelated combinations of a window's variants, and how much true signal each should carry.

Along an eigenvector of the LD matrix a GWAS has the same noise whatever the eigenvalue, while
true effects grow with it. The vectors come from one sample of people and their variances from
two others: a sample's own small eigenvalues are too small, which would pass for shared noise.
"""

from dataclasses import dataclass

import numpy as np

LEAST_EIGENVALUE = 0.02
SAMPLES = 3


@dataclass(frozen=True)
class Directions:
    """Arrays over the directions of one window, or of many end to end.

    Each is relative to the noise in the cohort's GWAS; signals are known up to a factor.
    """

    first_guess: np.ndarray  # of the signal, from the first sample alone
    cross_signal: np.ndarray  # expected in the product of the cohort's and a study's statistics
    own_signal: np.ndarray  # in the square of the cohort's
    other_signal: np.ndarray  # in the square of the study's
    other_noise: np.ndarray  # of a study with the LD of the cohort's population
    unlinked_noise: np.ndarray  # of a study with no LD at all


@dataclass(frozen=True)
class WindowLd:
    matrices: np.ndarray  # SAMPLES x variants x variants
    people: int  # in each sample


def window_ld(dosages: np.ndarray, basis: np.ndarray) -> WindowLd:
    """LD in three disjoint samples, after the covariates that the cohort's GWAS adjusts for.

    `dosages` is variants x people, NaN for a missing call; `basis` is from `orthonormal_basis`.
    """
    missing = np.isnan(dosages)
    residuals = np.where(missing, 0, dosages)
    mean = residuals.sum(axis=1) / np.maximum(missing.shape[1] - missing.sum(axis=1), 1)
    np.copyto(residuals, mean[:, None], where=missing)
    residuals -= (residuals @ basis) @ basis.T
    size = residuals.shape[1] // SAMPLES
    # Interleaved, since a biobank's order follows its batches and centres.
    samples = (np.ascontiguousarray(residuals[:, k::SAMPLES][:, :size]) for k in range(SAMPLES))
    products = np.array([sample @ sample.T for sample in samples])
    scale = np.sqrt(np.maximum(products.mean(axis=0).diagonal(), 1e-3))
    return WindowLd(products / np.outer(scale, scale), size)


def find_directions(
    ld: WindowLd, chosen: np.ndarray, cohort_size: int
) -> tuple[np.ndarray, Directions]:
    """Return vectors over the `chosen` variants, scaled to unit noise, and their description."""
    values, vectors = np.linalg.eigh(ld.matrices[0][np.ix_(chosen, chosen)])
    values, vectors = values[values > LEAST_EIGENVALUE], vectors[:, values > LEAST_EIGENVALUE]
    # Every variant of the window may be causal, whether or not the external study has it.
    first, second, third = np.ascontiguousarray(ld.matrices[:, :, chosen]) @ vectors
    held_out = (second + third) / 2

    def dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.einsum("vd,vd->d", left, right)

    # The first sample is a share of the cohort; the other two stand for everyone else.
    share = ld.people / cohort_size
    population = np.maximum(dot(vectors, held_out[chosen]), 0)
    variance = share * values + (1 - share) * population
    inside = dot(first, first) - len(first) / ld.people * values  # less what chance LD adds
    between, outside = dot(first, held_out), dot(second, third)
    cross = share * between + (1 - share) * outside
    own = share**2 * inside + 2 * share * (1 - share) * between + (1 - share) ** 2 * outside
    moments = (cross, own, outside, population, 1)
    guess = dot(first, first) / values
    return vectors / np.sqrt(variance), Directions(
        guess, *(moment / variance for moment in moments)
    )
