"""Adjusts the scores of a cohort's members for ancestry, as a model does those of new people."""

from collections.abc import Iterator

import numpy as np

from crosspgs.cohort.cohort import Cohort
from crosspgs.model.percentiles import Percentiles
from crosspgs.model.spread import Spread, ancestry_features
from crosspgs.stats.adjust import orthonormal_basis, standardise

PEOPLE_A_TERM = 2  # with fewer, most of a score would go into the fit of its mean


def adjust_in_cohort(
    cohort: Cohort, scores: np.ndarray, halves: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the adjusted `scores` (people x scores) and their percentiles, in those who passed."""
    members = cohort.people["passed"].to_numpy()
    adjusted = adjust_for_ancestry(scores, cohort.with_sex(cohort.pcs), members, halves)
    return adjusted, percentiles_of(adjusted, halves)


def adjust_for_ancestry(
    scores: np.ndarray, pcs: np.ndarray, members: np.ndarray, halves: np.ndarray | None = None
) -> np.ndarray:
    """Return people x scores, each with a mean of 0 and a variance of 1 at any ancestry.

    Parameters
    ----------
    scores
        People x scores, with NaN where a person has none.
    pcs
        People x PCs, of which there may be none.
    members
        Masks the people who take part. The others get NaN.
    halves
        For cross-predicted scores, a label of each person's half-fold. Each half-fold is then
        adjusted by itself: it has its own weights, and its people's phenotypes are in the scores of
        everybody else. One in which the score does not vary gets NaN.
    """
    adjusted = np.full(scores.shape, np.nan, order="F")
    for people, columns in _comparable(scores, members, halves):
        basis = orthonormal_basis(pcs[people])
        if len(people) < PEOPLE_A_TERM * basis.shape[1]:
            continue
        features = ancestry_features(pcs[people])
        for column in columns:
            values = scores[people, column].astype(float)
            residual, scale = standardise(values - values.mean(), basis)
            if scale and np.ptp(values):
                variance = Spread.fit(features, residual**2).variance(features)
                in_sd = residual / np.sqrt(variance)
                adjusted[people, column] = (in_sd - in_sd.mean()) / in_sd.std()
    return adjusted


def percentiles_of(adjusted: np.ndarray, halves: np.ndarray | None = None) -> np.ndarray:
    """Return the percentiles, from 0 to 100, of what `adjust_for_ancestry` made with `halves`."""
    percentiles = np.full(adjusted.shape, np.nan, order="F")
    for people, columns in _comparable(adjusted, np.ones(len(adjusted), bool), halves):
        for column in columns:
            values = adjusted[people, column]
            # Not the normal's, since a variance fitted to a few people shortens their own tails.
            percentiles[people, column] = Percentiles.observed(values).of(values)
    return percentiles


def _comparable(
    scores: np.ndarray, members: np.ndarray, halves: np.ndarray | None
) -> Iterator[tuple[np.ndarray, list[int]]]:
    """Yield the rows of people who are compared with each other, and the columns that they have."""
    labels = np.zeros(len(scores)) if halves is None else halves
    for label in np.unique(labels[members]):
        rows = np.flatnonzero(members & (labels == label))
        columns_by_pattern: dict[bytes, list[int]] = {}
        for column in range(scores.shape[1]):
            has_score = ~np.isnan(scores[rows, column])
            if has_score.any():
                columns_by_pattern.setdefault(has_score.tobytes(), []).append(column)
        for pattern, columns in columns_by_pattern.items():
            yield rows[np.frombuffer(pattern, bool)], columns
