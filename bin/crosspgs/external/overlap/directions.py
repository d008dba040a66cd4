"""Uncorrelated combinations of a window's variants, and how much true signal each should carry.

Along an eigenvector of the LD matrix a GWAS has the same noise whatever the eigenvalue, while
true effects grow with it. The vectors come from one sample of people and their variances from
two others: a sample's own small eigenvalues are too small, which would pass for shared noise.
"""

from dataclasses import dataclass

import numpy as np

# A direction with a smaller eigenvalue is left out, since it is too poorly measured.
LEAST_LD_EIGENVALUE = 0.02
SAMPLES = 3  # disjoint samples of people: one for the vectors, and two for their variances


@dataclass(frozen=True)
class Directions:
    """Arrays over the directions of one window, or of many end to end.

    Each is relative to the noise in the cohort's GWAS; signals are known up to a factor.
    """

    first_guess: np.ndarray  # the signal, as judged from the first sample alone
    cross_signal: np.ndarray  # the signal in the product of the cohort's and a study's statistics
    cohort_signal: np.ndarray  # the signal in the square of the cohort's statistics
    study_signal: np.ndarray  # the signal in the square of the study's
    study_noise: np.ndarray  # the noise of a study with the LD of the cohort's population
    unlinked_noise: np.ndarray  # the noise of a study with no LD at all


@dataclass(frozen=True)
class WindowLd:
    """The correlations of one window's variants, in each sample of people."""

    matrices: np.ndarray  # SAMPLES x variants x variants
    people: int  # in each sample


def window_ld(dosages: np.ndarray, basis: np.ndarray) -> WindowLd:
    """Measure LD in three disjoint samples, after the covariates of the cohort's GWAS.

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
    """Return the directions over the `chosen` variants of a window, and their description.

    The directions are chosen variants x directions, scaled to unit noise in a GWAS of the cohort,
    which has `cohort_size` people.
    """
    eigenvalues, vectors = np.linalg.eigh(ld.matrices[0][np.ix_(chosen, chosen)])
    kept = eigenvalues > LEAST_LD_EIGENVALUE
    eigenvalues = eigenvalues[kept]
    vectors = vectors[:, kept]
    # Each sample's LD of every variant with each direction. Any variant of the window may be
    # causal, whether or not the external study has it.
    first, second, third = np.ascontiguousarray(ld.matrices[:, :, chosen]) @ vectors
    held_out = (second + third) / 2

    def dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.einsum("vd,vd->d", left, right)

    # The first sample is a share of the cohort; the other two stand for everyone else.
    share = ld.people / cohort_size
    rest = 1 - share
    population_noise = np.maximum(dot(vectors, held_out[chosen]), 0)
    cohort_noise = share * eigenvalues + rest * population_noise
    # The signal is a product of two LD matrices: both of the first sample (less what chance LD
    # adds), one of it and one of the others, or both of the others.
    inside = dot(first, first) - len(first) / ld.people * eigenvalues
    between = dot(first, held_out)
    outside = dot(second, third)
    cross_signal = share * between + rest * outside
    cohort_signal = share**2 * inside + 2 * share * rest * between + rest**2 * outside
    return vectors / np.sqrt(cohort_noise), Directions(
        first_guess=dot(first, first) / eigenvalues,
        cross_signal=cross_signal / cohort_noise,
        cohort_signal=cohort_signal / cohort_noise,
        study_signal=outside / cohort_noise,
        study_noise=population_noise / cohort_noise,
        unlinked_noise=1 / cohort_noise,
    )
