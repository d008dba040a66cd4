"""k-means that gives a small, distant group of people a cluster of its own."""

import numpy as np

from crosspgs.stats.adjust import sums_of_squares


def cluster_centres(points: np.ndarray, most: int, resolution: float = 0) -> np.ndarray:
    """Return the centres (clusters x coordinates) of up to `most` clusters of `points`.

    Each cluster starts at the point that is farthest from the earlier starts. No more are started
    once every point is within the squared distance `resolution` of one.
    """
    from scipy.cluster.vq import kmeans  # slow to import

    starts = [points.mean(axis=0)]
    distances = sums_of_squares(points - starts[0])
    while len(starts) < most and distances.max() > resolution:
        starts.append(points[distances.argmax()])
        distances = np.minimum(distances, sums_of_squares(points - starts[-1]))
    if len(starts) == 1:  # SciPy would take a single number for the count of clusters
        return np.array(starts)
    return kmeans(points, np.array(starts))[0]


def nearest_centres(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the number of the centre that is nearest to each point."""
    return np.argmin(sums_of_squares(centres) - 2 * points @ centres.T, axis=1)
