"""Expected liabilities, against Monte Carlo, SciPy, statsmodels and known truth."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import ndtr, ndtri
from scipy.stats import truncnorm

from crosspgs.family.incidence import BAND_EDGES, Incidence
from crosspgs.family.intervals import FAR, Intervals, explained_by
from crosspgs.family.liability import Relatives, expected_liability
from crosspgs.family.term import FamilyScale
from crosspgs.family.training import training_liabilities
from crosspgs.simulation.family import relatives_liabilities
from family_experiments import (
    by_age,
    disease_in_families,
    errors_against_monte_carlo,
    hazard_ratio_per_sd,
    in_half_folds,
    minnesota,
    monte_carlo_liability,
    people_of,
    reports_of,
    risk_by,
)

PEOPLE = 30_000


def r2(one, other):
    return np.corrcoef(one, other)[0, 1] ** 2


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def genetic(rng):
    return rng.normal(0, np.sqrt(0.5), PEOPLE)


def test_moments_equal_scipys():
    low = np.array([-FAR, -FAR, 1.5, 6, 2.0, -3.0, -FAR])
    high = np.array([FAR, 1.5, FAR, FAR, 2.01, 0.5, -6])
    assert np.allclose(Intervals(low, high).moments(), truncnorm.stats(low, high), atol=1e-7)


@pytest.mark.parametrize(
    "relatives", [("mother", "father", "sibling"), ("mother", "sister", "son", "daughter")]
)
@pytest.mark.parametrize("h2", [0.2, 0.8])
def test_liabilities_agree_with_monte_carlo(rng, relatives, h2):
    errors = errors_against_monte_carlo(h2, 0.2, relatives, rng, draws=400_000)
    assert len(errors) == 2 ** (len(relatives) + 1)
    assert (errors["error"].abs() < 0.01 + 3 * errors["se"]).all(), errors


def test_liabilities_with_ages_are_calibrated_in_large_families(rng, genetic):
    """A posterior mean has a slope of 1 for the truth, and no error on average."""
    kinds = ("mother", "father", *["sibling"] * 6, *["child"] * 3)
    liability = relatives_liabilities(genetic, 0.5, rng, kinds)
    affected, age = by_age(liability, rng.uniform(40, 90, liability.shape), lifetime_risk=0.3)
    reports = reports_of(affected, age, kinds).sample(frac=0.7, random_state=1).sort_index()
    term = FamilyScale.learn("", reports).liabilities(reports, PEOPLE)
    assert np.polyfit(term, genetic, 1) == pytest.approx([1, 0], abs=0.03)
    undated = reports.assign(age=np.nan)
    without_ages = FamilyScale.learn("", undated).liabilities(undated, PEOPLE)
    assert r2(term, genetic) > 1.1 * r2(without_ages, genetic)


@pytest.mark.parametrize("undated_cases", [0, 0.6])
def test_incidence_finds_the_true_risk_by_age(rng, undated_cases):
    affected, age = by_age(rng.normal(size=100_000), rng.uniform(40, 95, 100_000), 0.2)
    age[affected & (rng.random(len(age)) < undated_cases)] = np.nan
    shown = (BAND_EDGES >= 50) & (BAND_EDGES <= 85)
    estimate = np.array(Incidence.among(affected, age).by_age)[shown]
    assert estimate == pytest.approx(risk_by(BAND_EDGES[shown], 0.2), rel=0.06)


def test_covariates_act_as_in_a_probit_regression(rng):
    covariates = rng.normal(size=(20_000, 12))
    ill = covariates[:, :2] @ [0.5, -0.2] + rng.normal(size=20_000) > 1.5
    bounds = Intervals(np.where(ill, 0, -FAR), np.where(ill, FAR, 0))
    probit = sm.Probit(ill, sm.add_constant(covariates[:, :2])).fit(disp=False)
    assert np.allclose(explained_by(covariates, bounds), probit.fittedvalues, atol=0.005)


def test_estimated_liabilities_are_as_good_as_the_true_ones(rng, genetic):
    status, affected = disease_in_families(genetic, 0.5, 0.05, rng)
    values, fits = in_half_folds(people_of(status), reports_of(affected))
    truth = monte_carlo_liability(status, affected, 0.5, 0.05, rng, draws=500_000)
    assert r2(values, genetic) > 0.98 * r2(truth, genetic) > 1.3 * r2(status, genetic)
    assert np.mean([fit.h2 for fit in fits]) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("spoil", [np.random.default_rng(2).permutation, np.logical_not])
def test_noise_and_reversed_codes_get_hardly_any_weight(rng, genetic, spoil):
    status, affected = disease_in_families(genetic, 0.5, 0.1, rng)
    values, fits = in_half_folds(people_of(status), reports_of(spoil(affected)))
    assert r2(values, genetic) > 0.97 * r2(status, genetic)
    assert np.mean([fit.reliability for fit in fits]) < 0.15


def test_reports_that_follow_only_a_covariate_get_hardly_any_weight(rng, genetic):
    """Old people have more disease, and so have their relatives."""
    age = rng.normal(size=(PEOPLE, 1))
    status = genetic + 0.6 * age[:, 0] + rng.normal(0, np.sqrt(0.5), PEOPLE) > 1.3
    reports = reports_of(0.6 * age + rng.normal(size=(PEOPLE, 3)) > 1.3)
    adjusted = training_liabilities(people_of(status, covariates=age), reports)
    assert adjusted.resemblance.reliability < 0.1
    assert training_liabilities(people_of(status), reports).resemblance.reliability > 0.9


@pytest.mark.parametrize("chosen_for_status", [False, True])
def test_a_slope_over_the_variance_is_a_log_odds_ratio(rng, chosen_for_status):
    """The meta-analysis rests on this. The variant is a tenth of the genetic variance."""
    variant, rest = rng.normal(size=(2, 200_000))
    genetic = np.sqrt(0.05) * variant + np.sqrt(0.45) * rest
    status, affected = disease_in_families(genetic, 0.5, 0.03, rng)
    kept = status | (rng.random(len(status)) < (0.03 if chosen_for_status else 0.5))
    kept &= chosen_for_status | ~status | (rng.random(len(status)) < 0.5)
    status, affected, variant = status[kept], affected[kept], variant[kept]
    values = training_liabilities(people_of(status), reports_of(affected), 0.03).values
    log_odds = sm.Logit(status, sm.add_constant(variant)).fit(disp=False).params[1]
    slope = np.cov(values, variant)[0, 1] / variant.var()
    assert slope / values.var() == pytest.approx(log_odds, rel=0.15)


def test_without_reports_the_value_is_the_status_less_the_risk(rng):
    status = rng.random(5000) < 0.1
    nothing = reports_of(np.zeros((0, 3), bool))
    values = training_liabilities(people_of(status), nothing).values
    assert np.allclose(values, status - status.mean(), atol=0.002)


def test_the_relatives_of_a_man_tell_of_a_disease_of_women(rng, genetic):
    kinds = ("mother", "father", "sister", "brother")
    status, affected = disease_in_families(genetic, 0.5, 0.1, rng, kinds)
    affected[:, [1, 3]] = False
    male = np.arange(PEOPLE) % 2 == 0
    people = people_of(np.where(male, np.nan, status))
    reports = reports_of(affected, relatives=kinds)
    values = training_liabilities(people, reports).values
    of_women = training_liabilities(people, reports[reports["relative"].isin([0, 3])]).values
    assert np.allclose(values, of_women, atol=0.02)
    assert r2(values[male], genetic[male]) > 0.05


@pytest.mark.parametrize("seed", range(30))
def test_any_small_table_gives_finite_values_that_rise_with_an_affected_relative(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(2, 60)
    kinds = ("mother", "father", *["sibling"] * rng.integers(20), "son")
    shape = count, len(kinds)
    age = np.where(rng.random(shape) < rng.random(), np.nan, rng.choice([0, 1, 60, 125], shape))
    reports = reports_of(rng.random(shape) < rng.random() ** 2, age, kinds)
    status = np.where(rng.random(count) < 0.2, np.nan, rng.random(count) < rng.random())
    people = people_of(status, age[:, 0], rng.normal(size=(count, 30)))
    assert np.isfinite(training_liabilities(people, reports).values).all()

    scale = FamilyScale.learn("", reports)
    mother = reports["relative"] == 0
    well, ill = (
        scale.liabilities(reports.assign(affected=reports["affected"].mask(mother, answer)), count)
        for answer in (False, True)
    )
    assert (ill > well).all()


def test_one_parent_gives_half_the_heritability_times_their_liability():
    threshold = -ndtri(0.1)
    mother = Relatives(np.r_[0], np.r_[0], Intervals(np.r_[threshold], np.r_[FAR]))
    mean_of_cases = np.exp(-(threshold**2) / 2) / np.sqrt(2 * np.pi) / ndtr(-threshold)
    assert expected_liability(1, None, mother, 0.4) == pytest.approx(0.2 * mean_of_cases)


def test_relatives_predict_breast_cancer_in_the_minnesota_families(public_data):
    women, reports = minnesota(public_data / "records/minnbreast.tsv.gz")
    term = FamilyScale.learn("", reports).liabilities(reports, len(women))
    log_hr, se = hazard_ratio_per_sd(women, term, groups=10)
    assert log_hr > 3 * se
