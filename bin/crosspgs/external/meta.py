"""Combines external GWAS with each other and with a training GWAS, as standardised effects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crosspgs.gwas.effects import Gwas

LEAST_SIZE_SHARE = 0.5  # a variant that much of a meta-analysis lacks has other noise
LEAST_WEIGHT = 1e-3  # a study within another still speaks for the variants that only it has


@dataclass(frozen=True)
class ExternalGwas:
    """Arrays over the cohort's variants, NaN where the study has no usable estimate."""

    z: np.ndarray  # for a1
    n: np.ndarray  # effective sample size
    mirrored_frequencies: bool = False  # the file's fit the other allele, so z may be reversed
    direction_stated: bool = False  # the sheet says yes or no in `reverse`

    @property
    def size(self) -> float:
        return float(np.nanmedian(self.n))

    def well_measured(self) -> np.ndarray:
        return np.where(self.n >= LEAST_SIZE_SHARE * self.size, self.z, np.nan)

    def rescaled(self, sd: np.ndarray, to: np.ndarray) -> "ExternalGwas":
        """The same effects and errors per allele, standardised by other genotype SDs."""
        return ExternalGwas(self.z, self.n * (sd / np.where(to > 0, to, np.nan)) ** 2)


def effective_size(cases: np.ndarray, controls: np.ndarray) -> np.ndarray:
    """The size of a balanced case-control study with the same power."""
    return 4 / (1 / cases + 1 / controls)


def meta_analyse(studies: Sequence[ExternalGwas], correlations: np.ndarray) -> ExternalGwas:
    """The fixed-effects meta-analysis of studies whose errors have these `correlations`.

    The weights are Lin and Sullivan's (2009), but none is negative. The size is that of one study
    with the same precision.
    """
    from scipy.optimize import nnls  # slow to import

    typical = np.sqrt([study.size for study in studies])
    values, vectors = np.linalg.eigh(correlations)
    roots = np.sqrt(values.clip(1e-6))  # estimates of each pair need not fit together
    factor = (vectors * roots).T
    weights = (nnls(factor, typical @ vectors / roots)[0] / typical).clip(LEAST_WEIGHT)

    z, root = np.array([own.z for own in studies]), np.sqrt([own.n for own in studies])
    present = np.isfinite(z) & (root > 0)
    z, root = np.where(present, z, 0), np.where(present, root, 0)
    weighted = weights[:, None] * root
    error = np.where(present.any(axis=0), np.linalg.norm(factor @ weighted, axis=0), np.nan)
    deviate, size = (weighted * z).sum(axis=0) / error, ((weighted * root).sum(axis=0) / error) ** 2
    return ExternalGwas(deviate.astype(np.float32), size.astype(np.float32))


def combine(
    training: Gwas,
    training_size: np.ndarray,
    sd: np.ndarray,
    outside: ExternalGwas,
    shared_only: bool = False,
) -> tuple[Gwas, Gwas]:
    """Return the `external` and `meta` effects, per copy of a1 and in SDs of the trait.

    A study's standardised effect is z / sqrt(n), whatever its units, and has the weight n.
    `training_size` is the effective n, and `sd` each variant's SD in the cohort.
    """
    z, n = np.array([training.z, outside.z], float), np.array([training_size, outside.n], float)
    present = np.isfinite(z) & (n > 0) & (sd > 0)
    if training.biased is not None:  # the cohort's calls would bring the bias into any score
        present &= ~training.biased
    if shared_only:
        present &= present.all(axis=0)
    z, n = np.where(present, z, 0), np.where(present, n, 0)

    def pooled(studies: slice) -> Gwas:
        size = np.where(present[studies].any(axis=0), n[studies].sum(axis=0), np.nan)
        deviate = (z * np.sqrt(n))[studies].sum(axis=0) / np.sqrt(size)
        se = 1 / (np.sqrt(size) * sd)
        return Gwas(beta=deviate * se, se=se, n=size, z=deviate)

    return pooled(slice(1, 2)), pooled(slice(0, 2))
