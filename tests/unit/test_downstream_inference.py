"""The downstream tests keep their size for cross-predicted scores, with siblings and ancestry."""

import numpy as np
import pytest

from crosspgs.downstream import regression
from crosspgs.downstream.interactions import InteractionModel, Modifier
from crosspgs.downstream.regression import Phenotype
from crosspgs.downstream.uncertainty import Estimates, Uncertainty
from crosspgs.stats.inference import VARIANCE_FACTOR
from downstream_experiments import (
    Families,
    causal_estimates,
    error_rates,
    interaction_nulls,
    mendelian_nulls,
    sibling_nulls,
)

SMALL = {"families": 500, "variants": 60}


@pytest.mark.parametrize("nulls", [interaction_nulls, sibling_nulls, mendelian_nulls])
def test_errors_keep_to_five_percent(nulls):
    rates = error_rates(nulls, VARIANCE_FACTOR, 200, **SMALL)
    assert rates.max() < 0.1 and 0.015 < rates.mean() < 0.06, rates


def test_without_widening_they_would_not():
    assert error_rates(sibling_nulls, 1, 200, **SMALL).max() > 0.11


def test_an_in_sample_instrument_is_biased_and_a_cross_fitted_one_is_not():
    found = causal_estimates(np.random.default_rng(1), replicates=40, p=0.05)
    assert found.loc["in sample", "estimate"] > 0.5 and found.loc["in sample", "covers"] < 0.5
    assert found.loc["cross-fitted", "estimate"] == pytest.approx(0.3, abs=0.07)
    assert found.loc["cross-fitted", "covers"] >= 0.9


def test_the_ends_of_a_ratios_interval_are_just_significant():
    covariance = np.array([[0.04, 0.01], [0.01, 0.09]])
    values, freedom = np.array([0.5, 1.0]), np.array([30.0, 30.0])
    ratio, *ends = Estimates(values, covariance, freedom).ratio(0, 1)
    for end in ends:
        contrast = np.array([1, -end])
        t = contrast @ values / np.sqrt(contrast @ covariance @ contrast)
        assert abs(t) == pytest.approx(2.042272)  # R: qt(0.975, 30)
    assert ends[0] < ratio == 0.5 < ends[1]
    assert np.isnan(Estimates(values / 2, covariance, freedom).ratio(0, 1)[1:]).all()


def test_the_square_of_age_does_not_take_over_an_interaction_with_age():
    rng = np.random.default_rng(1)
    score, noise = rng.normal(size=(2, 5000))
    age = rng.uniform(40, 70, 5000)
    trait = Phenotype("y", score * (1 - 0.02 * (age - 55)) + noise, binary=False)
    errors = Uncertainty(np.arange(5000), score, 1, [])
    model = InteractionModel(score, Modifier("age", age), np.column_stack([age, age**2]), errors)
    (row,) = model.test(trait)
    assert row["low"] < -0.02 < row["high"] < -0.015
    assert row["main"] == pytest.approx(1, abs=0.05)


def test_a_curved_effect_of_a_heritable_modifier_is_no_interaction():
    cohort = Families(np.random.default_rng(1), families=3000, variants=20)
    modifier = cohort.dosages @ cohort.effects(1) + cohort.noise()
    outcome = modifier**2 + cohort.noise()
    (row,) = cohort.interaction(cohort.score(modifier), modifier, outcome, modifier, 1)
    assert abs(row["beta"]) < 0.1 and abs(row["z"]) < 3


@pytest.mark.parametrize("seed", range(5))
def test_a_start_from_a_pilot_changes_no_result(seed, monkeypatch):
    """One clinic has no case, and another is so small that the pilot sees hardly any of it."""
    rng = np.random.default_rng(seed)
    score, age = rng.normal(size=(2, 12_000))
    clinic = rng.choice(3, 12_000, p=[0.98, 0.018, 0.002])
    case = (0.5 * score + age + 2 * (clinic == 2) + rng.logistic(size=12_000) > 4) & (clinic != 1)
    clinics = clinic[:, None] == [1, 2]
    design = np.column_stack([np.ones(12_000), age, clinics, clinics * age[:, None], score])
    arguments = design, Phenotype("y", 1.0 * case, True), np.arange(12_000), 1
    plain = regression.regress(*arguments)
    monkeypatch.setattr(regression, "PILOT", 1000)
    piloted = regression.regress(*arguments)
    se = np.linalg.norm(plain.influence)
    assert piloted.estimates == pytest.approx(plain.estimates, abs=0.01 * se)
    assert np.linalg.norm(piloted.influence) == pytest.approx(se, rel=0.002)
