"""Combines external GWAS with each other and with a training GWAS, as standardised effects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crosspgs.gwas.effects import Gwas

# A variant with less than this share of a meta-analysis's usual size comes from other people than
# the rest, so it does not share their noise.
LEAST_SIZE_SHARE = 0.5
# A study that lies within another keeps this weight, for the variants that only it has.
LEAST_STUDY_WEIGHT = 1e-3


@dataclass(frozen=True)
class ExternalGwas:
    """Arrays over the cohort's variants, NaN where the study has no usable estimate."""

    z: np.ndarray  # for a1
    n: np.ndarray  # effective sample size
    mirrored_frequencies: bool = False  # its frequencies fit the other allele: z may be reversed
    direction_stated: bool = False  # the sheet says yes or no in `reverse`

    @property
    def size(self) -> float:
        """The median variant's effective sample size."""
        return float(np.nanmedian(self.n))

    def well_measured(self) -> np.ndarray:
        """Return `z`, with NaN for the variants that much of the study's sample lacks."""
        return np.where(self.n >= LEAST_SIZE_SHARE * self.size, self.z, np.nan)

    def rescaled(self, sd: np.ndarray, to: np.ndarray) -> "ExternalGwas":
        """Return the same effects and errors per allele, standardised by other genotype SDs.

        `sd` is each variant's present SD, and `to` its new one.
        """
        return ExternalGwas(self.z, self.n * (sd / np.where(to > 0, to, np.nan)) ** 2)


def effective_size(cases: np.ndarray, controls: np.ndarray) -> np.ndarray:
    """Return the size of a balanced case-control study with the same power."""
    return 4 / (1 / cases + 1 / controls)


def meta_analyse(studies: Sequence[ExternalGwas], correlations: np.ndarray) -> ExternalGwas:
    """Return the fixed-effects meta-analysis of `studies`, which may share people.

    `correlations` (studies x studies) are those of the studies' errors. The weights are Lin and
    Sullivan's (2009), but none is negative. The size is that of one study with the same precision.
    """
    from scipy.optimize import nnls  # slow to import

    # Factor the correlations as factor' factor. Each pair's was estimated alone, so the matrix may
    # have negative eigenvalues.
    eigenvalues, eigenvectors = np.linalg.eigh(correlations)
    root_eigenvalues = np.sqrt(eigenvalues.clip(1e-6))
    factor = (eigenvectors * root_eigenvalues).T
    root_sizes = np.sqrt([study.size for study in studies])
    solution, _ = nnls(factor, root_sizes @ eigenvectors / root_eigenvalues)
    study_weights = (solution / root_sizes).clip(LEAST_STUDY_WEIGHT)

    z = np.array([study.z for study in studies])
    root_n = np.sqrt([study.n for study in studies])
    present = np.isfinite(z) & (root_n > 0)
    z = np.where(present, z, 0)
    root_n = np.where(present, root_n, 0)
    weights = study_weights[:, None] * root_n
    sd_of_sum = np.where(present.any(axis=0), np.linalg.norm(factor @ weights, axis=0), np.nan)
    pooled_z = (weights * z).sum(axis=0) / sd_of_sum
    pooled_n = ((weights * root_n).sum(axis=0) / sd_of_sum) ** 2
    return ExternalGwas(pooled_z.astype(np.float32), pooled_n.astype(np.float32))


def combine(
    training: Gwas,
    training_size: np.ndarray,
    sd: np.ndarray,
    outside: ExternalGwas,
    shared_only: bool = False,
) -> tuple[Gwas, Gwas]:
    """Return the `external` and `meta` effects, per copy of a1 and in SDs of the trait.

    A study's standardised effect is z / sqrt(n), whatever its units, and has the weight n.

    Parameters
    ----------
    training, training_size
        The GWAS of a fold's training people, and each variant's effective sample size in it.
    sd
        Each variant's genotype SD in the cohort.
    outside
        The external GWAS.
    shared_only
        Whether to leave out the variants that either GWAS lacks.
    """
    z = np.array([training.z, outside.z], float)
    n = np.array([training_size, outside.n], float)
    present = np.isfinite(z) & (n > 0) & (sd > 0)
    if training.biased is not None:  # the cohort's calls would bring the bias into any score
        present &= ~training.biased
    if shared_only:
        present &= present.all(axis=0)
    z = np.where(present, z, 0)
    n = np.where(present, n, 0)

    def pooled(studies: slice) -> Gwas:
        size = np.where(present[studies].any(axis=0), n[studies].sum(axis=0), np.nan)
        deviate = (z * np.sqrt(n))[studies].sum(axis=0) / np.sqrt(size)
        se = 1 / (np.sqrt(size) * sd)
        return Gwas(beta=deviate * se, se=se, n=size, z=deviate)

    external_only = pooled(slice(1, 2))
    both = pooled(slice(0, 2))
    return external_only, both
