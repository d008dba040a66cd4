"""The statistics behind borrowing, people's shares of ancestries and the report's measures."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from scipy.stats import false_discovery_control, linregress, norm

from crosspgs.stats import shrinkage
from crosspgs.stats.adjust import standardise
from crosspgs.stats.p_values import fdr_as_z, p_text
from crosspgs.stats.shares import ancestry_axes, mixing_shares
from crosspgs.stats.tuning import Tuning
from crosspgs.traits import BINARY, QUANTITATIVE
from crosspgs.traits.kind import added_value_table
from crosspgs.validation.blending.borrowing import borrow
from crosspgs.validation.blending.priors import Priors


def everybody(trait, covariates=None):
    covariates = np.empty((len(trait), 0)) if covariates is None else covariates
    return Tuning.on(np.ones(len(trait), bool), trait, covariates)


def test_one_effect_has_the_posterior_mean_of_numerical_integration():
    grid, z, people, size, odds = np.linspace(-40, 40, 8001), 3.5, 400, 0.1, 0.5
    sds = np.sqrt(people) * np.append(size * shrinkage.SPREADS, shrinkage.USUAL)
    weights = [(1 - shrinkage.SURPRISE) / 4] * 4 + [shrinkage.SURPRISE]
    posterior = odds * (norm.pdf(grid[:, None], 0, sds) @ weights) * norm.pdf(z - grid) * 0.01
    expected = posterior @ grid / (posterior.sum() + norm.pdf(z))
    odds = np.array([odds])
    sizes = np.array([size])
    effect = shrinkage.sparse_effects(np.eye(1), np.array([z]), people, odds, sizes)
    assert effect == pytest.approx([expected])
    assert shrinkage.sparse_effects(np.eye(1), np.array([1.5]), people, odds, sizes) == 0


def test_ridge_effects_solve_the_normal_equations(monkeypatch):
    monkeypatch.setattr(shrinkage, "RIDGES", np.ones(1))
    rng = np.random.default_rng(1)
    r, z, relevance = np.corrcoef(rng.normal(size=(5, 12))), rng.normal(size=5), rng.random(5)
    expected = np.linalg.solve(r + np.diag(1 / (100 * shrinkage.USUAL**2 * relevance)), z)
    assert shrinkage.ridge_effects(r, z, 100, relevance) == pytest.approx(expected)


def share_of_the_best(rng, truth, tuning=300):
    """Independent members with these correlations. Eight times as many people give the priors."""
    x = rng.standard_normal((len(truth), 9 * tuning))
    y = truth @ x + rng.normal(0, np.sqrt(1 - truth @ truth), 9 * tuning)
    priors = [Priors.learn(x[1:, tuning:], y[tuning:])]
    weights = borrow(x[:, :tuning], priors, truth[0], everybody(y[:tuning]))
    return (weights @ truth) ** 2 / (weights @ weights) / (truth @ truth)


@pytest.mark.parametrize(
    ("of_trait", "useful", "least"),
    [(0.1, [], 0.97), (0.3, [], 0.99), (0.01, [0.6], 0.99), (0.15, [0.2, -0.15, 0.15], 0.9)],
)
def test_two_hundred_other_scores_of_which_few_or_none_help(of_trait, useful, least):
    rng, truth = np.random.default_rng(1), np.pad([of_trait, *useful], (0, 200 - len(useful)))
    assert np.mean([share_of_the_best(rng, truth) for _ in range(30)]) > least


def test_what_the_own_score_has_fitted_already_proves_no_other():
    rng = np.random.default_rng(8)
    x, by_chance = rng.standard_normal((100, 4000)), rng.normal(0, 0.025, 100)
    y = by_chance @ x + rng.standard_normal(4000)
    posterior = x @ y / 4000 * 0.025**2 / (0.025**2 + 1 / 4000)
    assert Priors.learn(x, y).proven and not Priors.learn(x, y, posterior).proven


def test_empty_repeated_and_untestable_scores_do_no_harm():
    rng = np.random.default_rng(2)
    x = rng.standard_normal((2, 900))
    y, members = (
        x[0] + x[1] + rng.standard_normal(900),
        np.array([x[0], x[0], 0 * x[0], *x[[1, 1]]]),
    )
    priors = [Priors.learn(members[1:, 300:], y[300:])]
    for first in (x[0], 0 * x[0]):
        rows = np.vstack([first, members[1:]])[:, :300]
        blend = borrow(rows, priors, None, everybody(y[:300])) @ rows
        assert blend.std() == pytest.approx(1) and np.corrcoef(blend, x.sum(0)[:300])[0, 1] > 0.98
    for trait in (np.ones(300), np.where(np.arange(300) < 9, y[:300], np.nan)):
        assert borrow(members[:, :300], priors, 0.5, everybody(trait)).tolist() == [1, 0, 0, 0, 0]


def test_shares_follow_admixture_and_ignore_other_pcs():
    centres, steps = np.array([[0, 0, 0], [4, 0, 0], [1, 3, 0.0]]), np.linspace(0, 1, 21)
    points = np.outer(steps, centres[1])
    points[:, 2] = np.random.default_rng(3).normal(0, 5, len(steps))
    expected = np.column_stack([1 - steps, steps, 0 * steps])
    np.testing.assert_allclose(mixing_shares(points, centres), expected, atol=0.04)
    in_line = np.array([[0.0], [1], [2]])
    np.testing.assert_allclose(mixing_shares(in_line, in_line), np.eye(3), atol=1e-5)


def test_an_admixed_group_between_two_others_takes_no_share_of_their_people():
    rng, group = np.random.default_rng(4), np.repeat([0, 1, 2], [3000, 1000, 1000])
    african = np.select([group == 0, group == 1], [0, 1], rng.beta(8, 8, len(group)))
    pcs = rng.standard_normal((len(group), 20))
    pcs[:, 0] = (african + rng.normal(0, 0.01, len(group))) / african.std()
    centres = pd.DataFrame(pcs).groupby(group).mean().to_numpy()
    axes = ancestry_axes(pcs, centres)
    shares = mixing_shares(pcs @ axes, centres @ axes)
    assert shares[group == 0, 0].mean() > 0.98 and shares[group == 1, 1].mean() > 0.98
    np.testing.assert_allclose(shares @ [0, 1, 0.5], african, atol=0.06)


def test_false_discovery_rates_are_scipys_and_never_underflow():
    z = np.random.default_rng(4).normal(0, 2, 50)
    adjusted = fdr_as_z(np.append(z, np.nan))
    assert 2 * ndtr(-adjusted[:-1]) == pytest.approx(false_discovery_control(2 * ndtr(-np.abs(z))))
    assert np.isnan(adjusted[-1])
    assert p_text(fdr_as_z(np.array([-40.0, 0])))[0].as_py() == "1.46236e-349"


def test_effects_are_in_the_traits_units_and_r2_is_adjusted():
    rng = np.random.default_rng(5)
    score, age = rng.standard_normal((2, 4000))
    height = 170 + 3 * score + 2 * age + rng.normal(0, 6, 4000)
    group = everybody(height / 100, age[:, None])
    scores = standardise((10 * score + 7 * age)[None], group.basis)[0]
    row = added_value_table(QUANTITATIVE, scores, group, height, np.array([2.5])).iloc[0]
    line = linregress(age, score)
    adjusted = score - line.intercept - line.slope * age
    slope = linregress(adjusted / adjusted.std(), height).slope
    assert row["effect_per_sd"] == pytest.approx(slope)
    assert row["effect_per_sd_high"] - slope == pytest.approx(1.96 * 6 * 0.025, rel=0.05)
    for name, columns in (("r2_without", [age]), ("r2_with", [age, score])):
        left = np.linalg.lstsq(np.column_stack([np.ones(4000), *columns]), height)[1][0]
        assert row[name] == pytest.approx(1 - left / (3999 - len(columns)) / height.var(ddof=1))


def test_useless_covariates_have_no_auc_and_a_score_has_its_own():
    rng, tables = np.random.default_rng(6), []
    for _ in range(20):
        case = (np.arange(1000) < 80).astype(float)
        score, group = (
            case + rng.standard_normal(1000),
            everybody(case, rng.normal(size=(1000, 10))),
        )
        adjusted = standardise(score[None], group.basis)[0]
        tables.append(added_value_table(BINARY, adjusted, group, case, np.ones(1)))
    mean = pd.concat(tables).mean(numeric_only=True)
    assert mean["auc_without"] == pytest.approx(0.5, abs=0.03)
    assert mean["auc_with"] == pytest.approx(ndtr(0.5**0.5), abs=0.035)
