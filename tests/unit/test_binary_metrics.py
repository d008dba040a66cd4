from statistics import NormalDist

import numpy as np
import pytest

from binary_scores import one_scores_metrics
from crosspgs.traits.binary_metrics import (
    LEAST_CASES,
    METRICS,
    roc_curve,
)


def liability_sample(seed, people, r2, prevalence):
    rng = np.random.default_rng(seed)
    score, age, noise = rng.standard_normal((3, people))
    liability = np.sqrt(r2) * score + np.sqrt(0.2) * age + np.sqrt(0.8 - r2) * noise
    return score, liability > NormalDist().inv_cdf(1 - prevalence), age[:, None]


def test_auc_and_its_interval_follow_from_all_pairs_with_ties():
    score, case, age = liability_sample(1, 600, 0.2, 0.2)
    score = score.round()
    wins = (np.sign(score[case, None] - score[~case]) + 1) / 2
    auc = wins.mean()
    variance = wins.mean(axis=1).var() / case.sum() + wins.mean(axis=0).var() / (~case).sum()
    logits = np.log(auc / (1 - auc)) + np.array([-1, 1]) * 1.959964 * np.sqrt(2.5 * variance) / (
        auc * (1 - auc)
    )
    metrics = one_scores_metrics(score, case, age[:, :0], None, 2.5)
    assert metrics["auc"] == pytest.approx(auc)
    assert [metrics["auc_low"], metrics["auc_high"]] == pytest.approx(1 / (1 + np.exp(-logits)))


def test_covariates_lend_a_score_nothing():
    score, case, age = liability_sample(2, 5000, 0.1, 0.1)
    alone = one_scores_metrics(score, case, age, None, 1)
    redundant = np.column_stack([np.ones(len(age)), age, 2 * age])
    assert one_scores_metrics(7 * score + 30 * age[:, 0] + 4, case, redundant, None, 1) == (
        pytest.approx(alone, rel=1e-6)
    )


@pytest.mark.parametrize("controls_kept", [1, 0.02])
def test_liability_r2_recovers_the_truth_however_cases_are_enriched(controls_kept):
    score, case, age = liability_sample(3, 400_000, 0.15, 0.02)
    kept = case | (np.random.default_rng(4).random(len(case)) < controls_kept)
    prevalence = None if controls_kept == 1 else 0.02
    metrics = one_scores_metrics(score[kept], case[kept], age[kept, :0], prevalence, 1)
    assert metrics["r2_liability"] == pytest.approx(0.15, abs=0.008)


def test_liability_r2_is_a_share_of_the_whole_liability_covariates_included():
    metrics = one_scores_metrics(*liability_sample(5, 200_000, 0.15, 0.3), None, 1)
    assert metrics["r2_liability"] == pytest.approx(0.15, abs=0.005)


def test_the_odds_ratio_test_holds_where_a_minority_has_more_cases_and_wider_scores():
    rng, minority = np.random.default_rng(0), np.arange(5000) < 500
    z = []
    for _ in range(300):
        score = rng.standard_normal(5000) * np.where(minority, 1.5, 1)
        case = rng.random(5000) < np.where(minority, 0.05, 0.005)
        metrics = one_scores_metrics(score, case, minority[:, None], None, 1)
        z.append(metrics["z"])
    assert np.var(z) == pytest.approx(1, abs=0.2)


def test_nothing_is_measured_without_cases_or_without_a_score():
    score, case, age = liability_sample(6, 500, 0.1, 0.1)
    for metrics in (
        one_scores_metrics(score, np.arange(500) < LEAST_CASES - 1, age, None, 1),
        one_scores_metrics(np.full(500, 3.0), case, age, None, 1),
        one_scores_metrics(age[:, 0], case, age, None, 1),
    ):
        assert tuple(metrics) == METRICS
        assert np.isnan(list(metrics.values())).all()


def test_a_perfect_score_gets_a_finite_odds_ratio():
    score = np.linspace(-2, 2, 200)
    metrics = one_scores_metrics(score, score > 1, np.empty((200, 0)), None, 1)
    assert metrics["auc"] == pytest.approx(1)
    assert 1 < metrics["or_per_sd_low"] < metrics["or_per_sd"] < np.inf


@pytest.mark.parametrize(("people", "prevalence"), [(300, 0.05), (2000, 0.01), (50_000, 0.2)])
def test_the_roc_curve_pools_people_and_encloses_the_auc(people, prevalence):
    score, case, age = liability_sample(7, people, 0.2, prevalence)
    false, true = roc_curve(score + age[:, 0], case, 40, age)
    assert len(false) <= 40
    assert (false[0], true[0], false[-1], true[-1]) == (0, 0, 1, 1)
    assert (np.diff(true) * case.sum()).round().min() >= LEAST_CASES
    assert (np.diff(false) * (~case).sum()).round().min() >= LEAST_CASES
    auc = one_scores_metrics(score, case, age, None, 1)["auc"]
    assert np.trapezoid(true, false) == pytest.approx(auc, abs=0.002 + 1.5 / case.sum())
