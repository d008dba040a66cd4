"""Finds what two halves of the genome both say about people."""

import numpy as np
import pandas as pd

from crosspgs.genotypes.chromosomes import chromosome_order
from crosspgs.stats.adjust import orthonormal_directions

LEAST_HALF = 0.25  # each half of the genome needs this share of the variants
CUT_GAP = 0.25  # this share is left out where a chromosome is cut, since LD crosses the cut
NULL_DRAWS = 60  # random draws show what correlations chance gives
NULL_SDS = 3.5  # chance passes their mean by this many SDs in fewer than one cohort of a hundred


def odd_chromosomes(chrom: pd.Series) -> np.ndarray:
    """Mask the variants of the first, third, fifth, ... of the chromosomes that are present."""
    return chrom.isin(sorted(chrom.unique(), key=chromosome_order)[::2]).to_numpy()


def genome_halves(chrom: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the odd and the even chromosomes' variants, which are in genome order.

    If one chromosome has nearly all of them, the halves are the first and the last variants.
    """
    odd = odd_chromosomes(chrom)
    if LEAST_HALF <= odd.mean() <= 1 - LEAST_HALF:
        return odd, ~odd
    place = np.linspace(-0.5, 0.5, len(chrom))
    return place < -CUT_GAP / 2, place > CUT_GAP / 2


def shared_directions(one: np.ndarray, other: np.ndarray, known: int) -> tuple[np.ndarray, int]:
    """Pair up two sets of PCs x people by canonical correlation.

    Both have been freed of `known` directions, the mean among them. Returns the pairs' sums x
    people, the best correlated first, and how many of them correlate beyond chance.
    """
    one = _orthonormal(one)
    other = _orthonormal(other)
    turn, correlations, other_turn = np.linalg.svd(one @ other.T, full_matrices=False)
    one = turn.T @ one
    other = other_turn @ other
    # Each pair must beat the best that chance gives among it and the pairs after it.
    by_chance = _chance_correlations(one, other, known)
    limits = []
    for pair in range(len(one)):
        best_by_chance = np.linalg.svdvals(by_chance[:, pair:, pair:])[:, 0]
        limits.append(_limit(best_by_chance))
    last_repeated = int(np.flatnonzero(correlations > limits).max(initial=-1))
    return one + other, last_repeated + 1


def share_fine_structure(one: np.ndarray, other: np.ndarray, pcs: np.ndarray, known: int) -> bool:
    """Whether two sets of PCs x people correlate beyond chance, all together, given the `pcs`.

    That shows structure of too many dimensions for any one to stand out, such as villages.
    """
    one = _apart_from(_orthonormal(one), pcs)
    other = _apart_from(_orthonormal(other), pcs)
    by_chance = _chance_correlations(one, other, known + len(pcs))
    shared_variance = ((one @ other.T) ** 2).sum()
    return bool(shared_variance > _limit((by_chance**2).sum(axis=(1, 2))))


def _apart_from(rows: np.ndarray, pcs: np.ndarray) -> np.ndarray:
    """The combinations of orthonormal `rows` that are uncorrelated with the `pcs`."""
    turn = np.linalg.qr(rows @ pcs.T, mode="complete")[0]
    return turn.T[len(pcs) :] @ rows


def _orthonormal(rows: np.ndarray) -> np.ndarray:
    return orthonormal_directions(rows.T).T @ rows


def _chance_correlations(one: np.ndarray, other: np.ndarray, known: int) -> np.ndarray:
    """Draws x rows of `one` x rows of `other`, with a random sign for each person in one of them.

    Shuffling people would not do: where some vary more than others, the noise of both halves
    gathers in them.
    """
    rng = np.random.default_rng(0)
    people = one.shape[1]
    one = one.astype(np.float32)
    other = other.astype(np.float32)
    signs = rng.choice(np.array([-1, 1], np.float32), (NULL_DRAWS, people))
    draws = np.array([(one * sign) @ other.T for sign in signs])
    return draws * np.sqrt(people / max(1, people - known))


def _limit(draws: np.ndarray) -> float:
    return draws.mean() + NULL_SDS * draws.std()
