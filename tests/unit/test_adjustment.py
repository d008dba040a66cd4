"""A cohort's own scores, adjusted for ancestry in mean and variance."""

import numpy as np
import pytest
import statsmodels.api as sm

from crosspgs.model.adjustment import adjust_for_ancestry, percentiles_of

PEOPLE = 40_000
EVERYBODY = np.ones(PEOPLE, bool)


@pytest.fixture(scope="module")
def mixed():
    """Three ancestries, each with a mean and an SD of its own. The truth is standard normal."""
    rng = np.random.default_rng(1)
    group = rng.choice(3, PEOPLE, p=[0.7, 0.2, 0.1])
    pcs = np.eye(3)[group, 1:] + rng.normal(0, 0.01, (PEOPLE, 2))
    truth = rng.standard_normal(PEOPLE)
    score = np.array([100, 103, 98])[group] + np.array([1, 0.6, 1.5])[group] * truth
    return group, pcs, truth, score[:, None]


@pytest.mark.parametrize("halves", [None, np.arange(PEOPLE) % 10])
def test_each_ancestry_has_its_share_of_the_top(mixed, halves):
    group, pcs, truth, score = mixed
    adjusted = adjust_for_ancestry(score, pcs, EVERYBODY, halves)
    assert np.corrcoef(adjusted[:, 0], truth)[0, 1] > 0.995
    percentiles = percentiles_of(adjusted, halves)[:, 0]
    for share in (0.01, 0.05, 0.1):
        for members in group == np.arange(3)[:, None]:
            error = np.sqrt(share * (1 - share) / members.sum())
            assert abs((percentiles[members] > 100 - 100 * share).mean() - share) < 3 * error


def test_it_agrees_with_a_linear_and_a_gamma_regression_in_statsmodels(mixed):
    _, pcs, _, score = mixed
    residual = sm.OLS(score[:, 0], sm.add_constant(pcs)).fit().resid
    design = sm.add_constant(np.c_[pcs, (pcs**2).sum(axis=1)])
    gamma = sm.families.Gamma(sm.families.links.Log())
    expected = residual / np.sqrt(sm.GLM(residual**2, design, gamma).fit().fittedvalues)
    assert np.allclose(adjust_for_ancestry(score, pcs, EVERYBODY)[:, 0], expected, atol=0.05)


def test_percentiles_follow_a_score_that_is_not_normal():
    score = np.random.default_rng(2).exponential(size=(PEOPLE, 1))
    adjusted = adjust_for_ancestry(score, np.empty((PEOPLE, 0)), EVERYBODY)
    ranks = 100 * (score[:, 0].argsort().argsort() + 0.5) / PEOPLE
    assert np.abs(percentiles_of(adjusted)[:, 0] - ranks)[ranks > 10].max() < 0.5  # normal: 13


def test_those_left_out_change_nothing_and_a_constant_score_has_no_percentile(mixed):
    _, pcs, _, score = mixed
    members = np.arange(PEOPLE) >= 100
    halves = np.arange(PEOPLE) % 2
    wild = np.where(members[:, None], score, 1e6)
    scores = np.hstack([wild, np.where(members[:, None], score, np.nan), score * halves[:, None]])
    adjusted = adjust_for_ancestry(scores, pcs, members, halves)
    assert np.isnan(adjusted[~members]).all()
    assert np.array_equal(adjusted[members, 0], adjusted[members, 1])
    percentiles = percentiles_of(adjusted, halves)[members]
    assert np.array_equal(np.isnan(percentiles[:, 2]), halves[members] == 0)


def test_one_person_has_no_percentile():
    adjusted = adjust_for_ancestry(np.ones((1, 1)), np.ones((1, 2)), np.ones(1, bool))
    assert np.isnan(percentiles_of(adjusted)).all()
