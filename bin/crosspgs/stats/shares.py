"""A person as a mixture of a few ancestries, judged from their PCs."""

import numpy as np

from crosspgs.stats.adjust import orthonormal_directions
from crosspgs.stats.clusters import nearest_centres

# How much nearer centres are preferred to an exact mixture of farther ones. A saved model is
# applied with this value, so changing it would change the scores that stored models give.
LOCALITY = 0.05
NUMERICAL_ZERO = 1e-9  # relative to the spread of the centres, less than this is rounding error


def ancestry_axes(pcs: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return a matrix (PCs x axes) that turns PCs into coordinates for `mixing_shares`.

    `pcs` is people x PCs, and `centres` is ancestries x PCs. Each direction is scaled by the share
    of its variance that lies between the ancestries. Without that, an admixed group's centre that
    lies a little off the line between its sources would make a PC of noise look like ancestry.
    """
    mean = pcs.mean(axis=0)
    whitening = orthonormal_directions(pcs - mean) * np.sqrt(len(pcs))
    people = (pcs - mean) @ whitening
    groups = (centres - mean) @ whitening
    nearest = nearest_centres(people, groups)
    between_ancestries = np.atleast_2d(np.cov(groups[nearest].T))
    return whitening @ between_ancestries


def mixing_shares(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return shares (points x centres) that sum to 1, and change smoothly between the centres.

    Both arguments have a column for each coordinate. The shares rebuild the point as well as they
    can, and prefer the nearest centres, so that one which lies between two others is no problem
    (locality-constrained linear coding).
    """
    _, sizes, directions = np.linalg.svd(centres - centres.mean(axis=0), full_matrices=False)
    plane_of_centres = directions[sizes > NUMERICAL_ZERO * sizes[0]].T
    gaps = centres @ plane_of_centres - (points @ plane_of_centres)[:, None]
    products = gaps @ gaps.mT
    diagonal = np.arange(len(centres))
    products[:, diagonal, diagonal] *= 1 + LOCALITY
    products[:, diagonal, diagonal] += NUMERICAL_ZERO * (sizes[0] ** 2 or 1)
    shares = np.linalg.solve(products, np.ones(len(centres))).clip(0)
    return shares / shares.sum(axis=1, keepdims=True)
