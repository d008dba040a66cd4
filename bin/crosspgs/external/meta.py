"""Combines a training GWAS with an external one, on the scale of standardised effects."""

from dataclasses import dataclass

import numpy as np

from crosspgs.gwas.effects import Gwas


@dataclass(frozen=True)
class ExternalGwas:
    """Arrays over the cohort's variants, NaN where the study has no usable estimate."""

    z: np.ndarray  # for a1
    n: np.ndarray  # effective sample size
    mirrored_frequencies: bool = False  # the file's fit the other allele, so z may be reversed


def effective_size(cases: np.ndarray, controls: np.ndarray) -> np.ndarray:
    """The size of a balanced case-control study with the same power."""
    return 4 / (1 / cases + 1 / controls)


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
