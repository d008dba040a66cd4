"""Sums the terms of scores over one source of genotypes."""

import numpy as np

from crosspgs.genotypes.blocks import Genotypes
from crosspgs.genotypes.counts import called_counts
from crosspgs.kernels.layout import NO_A1, ONE_A1, TWO_A1
from crosspgs.scoring.sparse import Terms, score

CALL_OF_COPIES = [NO_A1, ONE_A1, TWO_A1]


def raw_sums(
    genotypes: Genotypes, column: np.ndarray, variant: np.ndarray, values: np.ndarray, threads: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the sums (columns x people), and each term's mean dosage and its variance, or NaN.

    `values` is terms x 3, by the copies of a1. A missing call adds the term's mean in the cohort.
    """
    distinct, place = np.unique(variant, return_inverse=True)
    counts, squares = (own[place] for own in called_counts(genotypes, distinct, threads))
    called = counts.sum(axis=1)
    mean = (counts * values).sum(axis=1) / np.maximum(called, 1)
    # The kernel sums in float32, so it gets the small centred part and the means are added after.
    centred = np.zeros((len(values), 4), np.float32)
    centred[:, CALL_OF_COPIES] = values - mean[:, None]
    terms = Terms(int(column.max()) + 1, column, variant, centred)
    sums = score([genotypes], [np.arange(len(genotypes.places))], [terms], threads)[0].columns()
    dosage, square = [counts @ [0, 1, 2], squares] / np.where(called > 0, called, np.nan)
    return sums + np.bincount(column, mean)[:, None], dosage, square - dosage**2
