"""One set of weights for new people: the average of the half-folds' models, rescaled."""

from collections.abc import Iterable

import numpy as np

STRETCH = 512  # variants


def average_model(
    models: np.ndarray, calls: np.ndarray, mean: np.ndarray, stretches: Iterable[np.ndarray]
) -> np.ndarray:
    """Average `models` (models x variants), each of unit variance, to one of unit variance.

    The cohort cannot give that variance directly: everybody trained some of the models, which
    spreads their scores. Within one stretch of the genome that is slight, so the average is
    compared with the models stretch by stretch, in `calls` (variants x people, -1 if missing).
    """
    average = models.mean(axis=0, dtype=np.float64)
    of_average = of_models = 0.0
    for stretch in stretches:
        used = stretch[average[stretch] != 0]
        dosages = calls[used]
        centred = np.where(dosages < 0, 0, dosages - mean[used, None].astype(np.float32))
        scores = models[:, used] @ centred
        of_average += float(scores.mean(axis=0).var())
        of_models += float(scores.var(axis=1).mean())
    fitted = models.any(axis=1).mean()
    return average * np.sqrt(of_models / fitted / of_average) if of_average else average
