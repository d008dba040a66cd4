"""Each statistic against its slow definition."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from crosspgs.risk.measures.censoring import Censoring, Outcomes
from crosspgs.risk.measures.decisions import classify, net_benefit
from crosspgs.risk.measures.discrimination import auc, auc_difference
from crosspgs.risk.measures.groups import equal_groups
from crosspgs.risk.models.hazards import Hazards, average, merge_sparse_bands

EDGES = np.array([40.0, 41, 45, 50, 62, 63, 80, 90])


def random_hazards(rng):
    disease, mortality = rng.exponential([[0.02], [0.05]], (2, len(EDGES) - 1))
    disease[1] = disease[2] = mortality[2] = 0
    return Hazards(EDGES, disease, mortality)


def integrated(hazards, age, years, relative_risk):
    def slopes(at, state):
        band = min(np.searchsorted(EDGES, at, side="right"), len(EDGES) - 1) - 1
        disease = hazards.disease[band] * relative_risk
        return [-state[0] * (disease + hazards.mortality[band]), state[0] * disease, disease]

    solved = solve_ivp(slopes, (age, age + years), [1, 0, 0], rtol=1e-11, atol=1e-12, max_step=0.5)
    return solved.y[1:, -1]


def test_risks_agree_with_numerical_integration():
    rng = np.random.default_rng(1)
    hazards = random_hazards(rng)
    age = np.append(rng.uniform(40, 70, 12), [40, 45, 85])
    years = np.append(rng.uniform(0, 20, 12), [50, 5, 5])
    relative_risk = rng.lognormal(size=15)
    expected = [
        integrated(hazards, *person) for person in zip(age, years, relative_risk, strict=True)
    ]
    projected = np.transpose(hazards.project(age, years, relative_risk))
    np.testing.assert_allclose(projected, expected, atol=1e-8)


def test_ages_beyond_the_rates_have_no_risk():
    hazards = random_hazards(np.random.default_rng(2))
    age, years = np.array([39.9, 85.1, 85, 90]), np.array([5, 5, 5, 0])
    risk, _ = hazards.project(age, years, np.ones(4))
    assert np.isnan(risk).tolist() == [True, True, False, False]


def test_scaling_and_averaging_split_the_bands():
    flat = Hazards(np.array([40.0, 60]), np.array([1.0]), np.array([2.0]))
    scaled = flat.scaled(np.array([45.0, 50, 70]), np.array([3.0, 5, 7]), np.zeros(3))
    assert (scaled.edges.tolist(), scaled.disease.tolist()) == ([40, 50, 60], [3, 5])
    mean = average([scaled, Hazards(np.array([45.0, 70]), np.array([1.0]), np.array([4.0]))])
    assert (mean.edges.tolist(), mean.disease.tolist()) == ([45, 50, 60], [2, 3])
    assert mean.mortality.tolist() == [3, 3]


def test_sparse_bands_merge_at_both_ends():
    ages = np.repeat([41.0, 47, 52, 58, 71], [2, 9, 10, 12, 3])
    assert merge_sparse_bands(ages, 10).tolist() == [40, 50, 55]
    assert merge_sparse_bands(ages, 100).tolist() == [40]


def test_equal_groups_keep_ties_together():
    assert np.bincount(equal_groups(np.arange(70.0)[::-1], 7)).tolist() == [0] + [10] * 7
    assert equal_groups(np.array([1.0, 1, 1, 1, 2, 3]), 3).tolist() == [2, 2, 2, 2, 3, 3]


@pytest.fixture
def weighted():
    rng = np.random.default_rng(3)
    risk = rng.random(300).round(1)
    return risk, Outcomes(
        rng.random(300) < risk, rng.exponential(size=300) * (rng.random(300) < 0.7)
    )


def test_auc_is_the_weighted_share_of_ordered_pairs(weighted):
    risk, outcomes = weighted
    pairs = np.outer(outcomes.case_weight, outcomes.control_weight)
    ordered = (np.sign(risk[:, None] - risk) + 1) / 2
    assert auc(risk, outcomes).estimate == pytest.approx((pairs * ordered).sum() / pairs.sum())


def test_the_paired_difference_has_the_jackknifes_error(weighted):
    risk, outcomes = weighted
    other = risk + np.random.default_rng(4).normal(0, 0.3, len(risk))
    left_out = []
    for person in range(len(risk)):
        rest = Outcomes(outcomes.case, outcomes.weight * (np.arange(len(risk)) != person))
        left_out.append(auc(other, rest).estimate - auc(risk, rest).estimate)
    se = np.std(left_out) * np.sqrt(len(risk) - 1)
    _, low, high, _ = auc_difference(auc(risk, outcomes), auc(other, outcomes))
    assert (high - low) / 3.92 == pytest.approx(se, rel=0.05)
    _, wide_low, wide_high, _ = auc_difference(auc(risk, outcomes), auc(other, outcomes, 2.5))
    assert wide_high - wide_low == pytest.approx((high - low) * 2.5**0.5)


def test_decisions_follow_their_definitions(weighted):
    risk, outcomes = weighted
    thresholds = np.array([0.1, 0.3, 0.65])
    benefits = net_benefit(risk, outcomes, thresholds)
    for threshold, benefit in zip(thresholds, benefits, strict=True):
        flagged = risk >= threshold
        true, false = outcomes.case_weight @ flagged, outcomes.control_weight @ flagged
        odds = threshold / (1 - threshold)
        assert benefit == pytest.approx((true - false * odds) / outcomes.weight.sum())
        row = classify(risk, outcomes, threshold, 1.0)
        assert row["sensitivity"] == pytest.approx(true / outcomes.case_weight.sum())
        assert row["specificity"] == pytest.approx(1 - false / outcomes.control_weight.sum())
        assert row["ppv"] == pytest.approx(true / (true + false))


def test_weights_reproduce_aalen_johansen_when_times_are_whole_years():
    rng = np.random.default_rng(5)
    time, status = rng.integers(1, 9, 5000).astype(float), rng.choice(3, 5000, p=[0.6, 0.2, 0.2])
    censoring = Censoring(
        time, status, rng.random(5000) < 0.5, np.empty((5000, 0)), np.zeros(5000), 6
    )
    surviving, risk = 1.0, 0.0
    for year in range(1, 7):
        ends = np.bincount(status[time == year]) / (time >= year).sum()
        risk, surviving = risk + surviving * ends[1], surviving * (1 - ends[1] - ends[2])
    everybody = np.arange(5000), np.zeros(5000)
    assert censoring.outcomes(*everybody).case_weight.mean() == pytest.approx(risk, rel=1e-12)
    assert censoring.incidence(*everybody).estimate == pytest.approx(risk, rel=1e-12)
