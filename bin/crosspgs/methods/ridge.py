"""Exact ridge regression (GBLUP) on the LD sample, for cohorts whose LD no band can hold."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from crosspgs.ld.sample import AdjustedSample
from crosspgs.parallel import chunks
from crosspgs.stats.adjust import residuals
from crosspgs.stats.tuning import Tuning

PENALTIES = (10.0, 3.0, 1.0, 0.3)  # (1 - h2) / h2, for heritabilities from 0.09 to 0.77
VARIANTS_A_BLOCK = 1024


def relationships(sample: AdjustedSample, variants: np.ndarray) -> np.ndarray:
    """The people's genomic relationship matrix, whose diagonal is 1 on average."""
    people = len(sample.ancestry)
    total = np.zeros((people, people))
    for part in chunks(len(variants), VARIANTS_A_BLOCK):
        rows = sample.rows(variants[part])
        total += rows.T @ rows
    return (total * (people / len(variants))).astype(np.float32)


def ridge(
    sample: AdjustedSample, variants: np.ndarray, related: np.ndarray, traits: Sequence[Tuning]
) -> np.ndarray:
    """Return weights per allele, traits x PENALTIES x variants, from each trait's own people."""
    duals = np.vstack([_duals(related, training) for training in traits]).astype(np.float32)
    weights = np.empty((len(duals), len(variants)), np.float32)
    for part in chunks(len(variants), VARIANTS_A_BLOCK):
        rows, scale = sample.rows_and_scales(variants[part])
        weights[:, part] = (duals @ rows.T) * (scale * len(related) / len(variants))
    return weights.reshape(len(traits), len(PENALTIES), -1)


def _duals(related: np.ndarray, training: Tuning) -> np.ndarray:
    """For each penalty, how much each person's genotypes count. Covariates are not penalised."""
    duals = np.zeros((len(PENALTIES), len(related)))
    people, basis = training.people, training.basis
    if len(people) <= basis.shape[1]:
        return duals
    adjusted = residuals(residuals(related[np.ix_(people, people)], basis).T, basis)
    trait = residuals(training.trait, basis)
    for own, penalty in zip(duals, PENALTIES, strict=True):
        penalised = adjusted.copy()
        penalised.flat[:: len(people) + 1] += penalty
        own[people] = cho_solve(cho_factor(penalised.T, overwrite_a=True), trait)
    return duals
