"""A point as a mixture of a few centres."""

import numpy as np

LOCALITY = 0.05


def mixing_shares(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Points x centres: shares that sum to 1, and change smoothly from one centre to the next.

    They rebuild the point as well as they can, and prefer the nearest centres, so that one which
    lies between two others is no problem (locality-constrained linear coding).
    """
    # What does not tell the centres apart is noise.
    _, sizes, directions = np.linalg.svd(centres - centres.mean(axis=0), full_matrices=False)
    plane = directions[sizes > 1e-9 * sizes[0]].T
    gaps = centres @ plane - (points @ plane)[:, None]
    products, diagonal = gaps @ gaps.mT, np.arange(len(centres))
    products[:, diagonal, diagonal] *= 1 + LOCALITY
    products[:, diagonal, diagonal] += 1e-9 * (sizes[0] ** 2 or 1)
    shares = np.linalg.solve(products, np.ones(len(centres))).clip(0)
    return shares / shares.sum(axis=1, keepdims=True)
