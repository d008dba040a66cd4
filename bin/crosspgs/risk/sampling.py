"""Summaries of a cohort, from all of it or from a sample with weights."""

import numpy as np
import pandas as pd

from crosspgs.risk import WEIGHT


def sampling_weights(people: pd.DataFrame) -> np.ndarray | None:
    """Return each person's sampling weight, or None if the table is a whole cohort."""
    return people[WEIGHT].to_numpy(float) if WEIGHT in people else None


def weights_or_ones(people: pd.DataFrame) -> np.ndarray:
    """Return each person's sampling weight, which is 1 in a whole cohort."""
    return people[WEIGHT].to_numpy(float) if WEIGHT in people else np.ones(len(people))


def mean_and_sd(values: pd.Series, weights: np.ndarray | None) -> tuple[float, float]:
    """Return the cohort's mean and SD of `values`, given any sampling weights."""
    if weights is None:
        return float(values.mean()), float(values.std())
    mean = np.average(values, weights=weights)
    return float(mean), float(np.sqrt(np.average((values - mean) ** 2, weights=weights)))


def quantiles(values: np.ndarray, shares: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return the cohort's quantiles of `values`, in the shape of `shares`."""
    if weights is None:
        return np.quantile(values, shares)
    return np.quantile(values, shares, weights=weights, method="inverted_cdf")
