"""Finds what two halves of the genome both say about people."""

import numpy as np
import pandas as pd

from crosspgs.genotypes.chromosomes import chromosome_order
from crosspgs.stats.adjust import orthonormal_directions

LEAST_HALF = 0.25  # of the variants
GAP = 0.05  # of the variants, left out where a chromosome is cut, since LD crosses the cut
NULL_DRAWS = 60
NULL_SDS = 3.5  # chance reaches this in fewer than one cohort of a hundred


def odd_chromosomes(chrom: pd.Series) -> np.ndarray:
    """Mask the variants of the first, third, fifth, ... of the chromosomes that are present."""
    return chrom.isin(sorted(chrom.unique(), key=chromosome_order)[::2]).to_numpy()


def genome_halves(chrom: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the odd and the even chromosomes' variants, which are in the genome's order.

    If one chromosome has nearly all of them, the halves are the first and the last variants.
    """
    odd = odd_chromosomes(chrom)
    if LEAST_HALF <= odd.mean() <= 1 - LEAST_HALF:
        return odd, ~odd
    place = np.linspace(-0.5, 0.5, len(chrom))
    return place < -GAP / 2, place > GAP / 2


def shared_directions(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, int]:
    """Pair up two sets of centred PCs x people by canonical correlation.

    Returns the pairs' sums x people, the best correlated first, and how many of them correlate
    beyond chance.
    """
    one = orthonormal_directions(one.T).T @ one
    other = orthonormal_directions(other.T).T @ other
    turn, correlations, other_turn = np.linalg.svd(one @ other.T, full_matrices=False)
    one = turn.T @ one
    other = other_turn @ other
    beyond_chance = np.flatnonzero(correlations > _chance_limits(one, other))
    return one + other, int(beyond_chance.max(initial=-1)) + 1


def _chance_limits(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each pair, the correlation that chance gives among it and the pairs after it.

    Chance is imitated by giving each person a random sign in one half. Shuffling people would not
    do: where some vary more than others, the noise of both halves gathers in them.
    """
    rng = np.random.default_rng(0)
    one, other = one.astype(np.float32), other.astype(np.float32)
    signs = rng.choice(np.array([-1, 1], np.float32), (NULL_DRAWS, one.shape[1]))
    products = np.array([(one * sign) @ other.T for sign in signs])
    largest = np.array(
        [np.linalg.matrix_norm(products[:, pair:, pair:], ord=2) for pair in range(len(one))]
    )
    return largest.mean(axis=1) + NULL_SDS * largest.std(axis=1)
