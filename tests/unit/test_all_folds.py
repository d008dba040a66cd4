"""The score of all folds, against ridge regressions that really leave each person out."""

import numpy as np
import pytest

from crosspgs.validation.all_folds import without_own_values

PEOPLE, VARIANTS, FOLDS = 1500, 1200, 5
NONE = np.empty((PEOPLE, 0))


def ridge_scores(h2):
    """Return y, the mean and cross-predicted parts of 4 chromosomes, and the exact clean score."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((PEOPLE, VARIANTS)) / VARIANTS**0.5
    y = h2**0.5 * x @ rng.standard_normal(VARIANTS) + (1 - h2) ** 0.5 * rng.standard_normal(PEOPLE)
    fold = np.arange(PEOPLE) % FOLDS
    parts, clean = np.empty((FOLDS, 4, PEOPLE)), np.empty((FOLDS, PEOPLE))
    for k in range(FOLDS):
        trains = fold != k
        precision = np.linalg.inv(x[trains] @ x[trains].T + 0.6 * np.eye(trains.sum()))
        weights = x[trains].T @ (precision @ y[trains])
        parts[k] = (x * weights).reshape(PEOPLE, 4, -1).sum(axis=2).T
        clean[k] = parts[k].sum(axis=0)
        clean[k, trains] = y[trains] - precision @ y[trains] / precision.diagonal()
    return y, parts.mean(axis=0), parts[fold, :, np.arange(PEOPLE)].T, clean.mean(axis=0)


def test_it_is_the_mean_of_the_fits_that_never_saw_the_person():
    y, mean, crossed, exact = ridge_scores(h2=0.6)
    clean = without_own_values(mean, crossed, y, NONE, NONE).sum(axis=0)
    assert (clean - exact).std() < 0.3 * (crossed.sum(axis=0) - exact).std()
    assert clean @ y == pytest.approx(exact @ y, rel=0.05)
    assert mean.sum(axis=0) @ y > 1.5 * exact @ y


def test_those_who_trained_nothing_keep_the_mean_score():
    y, mean, crossed, _ = ridge_scores(h2=0.6)
    y[:100] = np.nan
    assert np.array_equal(without_own_values(mean, crossed, y, NONE, NONE)[:, :100], mean[:, :100])


def test_a_useless_empty_or_external_score_stays_cross_predicted():
    y, mean, crossed, _ = ridge_scores(h2=0)
    assert without_own_values(mean, crossed, y, NONE, NONE) is crossed
    for parts in (np.zeros_like(mean), mean):
        assert without_own_values(parts.copy(), parts, y, NONE, NONE) is parts
