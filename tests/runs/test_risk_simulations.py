"""Short runs of the simulations in benchmarks/risk_simulations.py."""

import numpy as np
import pandas as pd
import pytest

import risk_experiments as experiments
from crosspgs.risk.measures.validation import Validation
from crosspgs.risk.models.baseline import cohort_rates
from crosspgs.risk.models.hazards import Rates
from crosspgs.risk.models.model import Published, ToFit
from crosspgs.simulation.gera import LOG_RR, GeraPopulation, example_rates, lose
from crosspgs.stats.cox import RiskSets, fit_cox
from crosspgs.stats.inference import VARIANCE_FACTOR, Z_95

COMMON = GeraPopulation(example_rates(10))


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_calibration_by_age_when_endoscopy_rises_with_age(rng):
    table = pd.concat(experiments.calibration(rng, COMMON, 20_000, 10_000) for _ in range(10))
    by = table.groupby(["model", "level"])
    ratio = by["expected"].sum() / by["observed"].sum()
    covered = table.groupby("model")["covered"].mean()
    errors = (ratio - 1).abs() * np.sqrt(by["observed"].sum())  # in Poisson standard errors
    assert errors[["true", "fitted"]].max() < 3
    assert covered["true"] >= 0.875
    assert by["covered"].mean()["too high", "all"] == 0
    assert ratio["pooled", "40-49"] > 1.15
    assert ratio["pooled", "60+"] < 0.95
    assert (by["expected_gera"].sum() / by["observed"].sum())["true", "60+"] < 0.9


def test_an_inflated_effect_reaches_neither_coefficient_nor_baseline(rng):
    table = pd.concat(experiments.inflation(rng, COMMON, 30_000) for _ in range(4))
    means = table.groupby("model").mean()
    assert means.loc["by study type", "log_rr"] == pytest.approx(0.5, abs=0.06)
    assert means.loc["by study type", "baseline"] == pytest.approx(1, abs=0.025)
    assert means.loc["study type ignored", "log_rr"] > 0.8
    assert means.loc["study type ignored", "baseline"] < 0.93


def test_a_sex_without_cohort_cases_gets_no_inflated_baseline(rng):
    development = COMMON.case_control(rng, 60_000, inflation=1.5)
    development = development.query("sex == 'female' or study_type != 'cohort'")
    followup = experiments.cohort(rng, COMMON, rng.normal(size=1000)).query("sex == 'male'")
    models = {"fitted": experiments.FULL, "true": experiments.true_model(COMMON)}
    done = experiments.study(models, followup, development, experiments.rates_of(COMMON))
    fitted, true = (forecast.risk.mean() for forecast in done.forecasts[5].values())
    assert fitted / true == pytest.approx(1, abs=0.03)


def test_heavy_censoring_leaves_auc_and_brier_score_alone(rng):
    table = pd.concat(experiments.censoring(rng, COMMON, 40_000) for _ in range(5))
    means = table.groupby("follow-up")[["lost", "auc", "brier"]].mean()
    assert means.loc["censored", "lost"] > 0.58
    assert means.loc["censored", "auc"] == pytest.approx(means.loc["complete", "auc"], abs=0.006)
    assert means.loc["censored", "brier"] == pytest.approx(
        means.loc["complete", "brier"], rel=0.025
    )


def test_weights_undo_screening_that_follows_the_score(rng):
    complete = experiments.cohort(rng, COMMON, rng.normal(size=100_000))
    screened = complete.assign(screen_time=rng.exponential(8 / np.exp(0.7 * complete["score"])))
    model = {"true": experiments.true_model(COMMON)}
    truth, censored = (Validation(experiments.study(model, f), 5) for f in (complete, screened))
    share = np.average(censored.case, weights=censored.outcomes.weight)
    assert share == pytest.approx(truth.case.mean(), rel=0.04)
    assert censored.case.mean() < 0.8 * share


@pytest.mark.parametrize("with_rates", [False, True])
def test_internal_validation_recovers_the_true_model(rng, with_rates):
    followup = lose(rng, experiments.cohort(rng, COMMON, rng.normal(size=40_000)))
    models = {
        "fitted": ToFit(tuple(LOG_RR), ("age", "sex")),
        "true": experiments.true_model(COMMON),
    }
    rates = experiments.rates_of(COMMON) if with_rates else None
    done = experiments.study(models, followup, rates=rates)
    assert done.applied["fitted"].model.log_rr == pytest.approx(LOG_RR, abs=0.1)
    fitted, true = (forecast.risk for forecast in done.forecasts[5].values())
    for rows in done.people.groupby(["sex", done.people["age"] >= 60]).indices.values():
        assert fitted[rows].mean() == pytest.approx(true[rows].mean(), rel=0.1)


def test_nobodys_outcome_reaches_their_own_internal_risk(rng):
    followup = lose(rng, experiments.cohort(rng, COMMON, rng.normal(size=4000)))
    followup["fold"] = np.arange(4000) % 5
    in_first_fold = (followup["fold"] == 0).to_numpy()
    changed = followup.copy()
    for column in ("status", "time"):
        changed.loc[in_first_fold, column] = rng.permutation(
            followup.loc[in_first_fold, column].to_numpy()
        )
    before, after = (
        experiments.study({"m": ToFit(tuple(LOG_RR))}, people, cross_predicted=True)
        .forecasts[5]["m"]
        .risk
        for people in (followup, changed)
    )
    np.testing.assert_array_equal(before[in_first_fold], after[in_first_fold])
    assert (before[~in_first_fold] != after[~in_first_fold]).all()


def test_a_cross_predicted_null_score_needs_the_variance_factor_and_no_more(rng):
    fold, half = np.arange(1000) % 5, np.arange(1000) // 5 % 2 + 1
    dosages, z = rng.normal(size=(1000, 100)), []
    for _ in range(200):
        time = rng.exponential(5, 1000)
        score = experiments.cross_predict(dosages, 1.0 * (time < 1), fold, half)
        fit = fit_cox(score[:, None], RiskSets(time.clip(max=1), time < 1))
        z.append(fit.coefficients[0] / fit.se[0])
    assert 1.4 < np.mean(np.square(z)) < VARIANCE_FACTOR
    assert np.mean(np.square(z) / VARIANCE_FACTOR > Z_95**2) <= 0.05


def test_a_cross_predicted_real_score_adds_auc(rng):
    real = experiments.added_auc(rng, COMMON, 15_000, True)
    assert real["difference_low"] > 0


@pytest.mark.parametrize("scheme", experiments.SCREENING)
def test_a_true_outside_model_is_calibrated_when_high_risks_are_screened_first(rng, scheme):
    table = pd.concat(experiments.screening(rng, COMMON, 30_000, scheme) for _ in range(8))
    ratios = table.groupby("what")["eo"].mean()
    assert ratios[["all", "sex"]].tolist() == pytest.approx([1, 1], abs=0.035)
    assert ratios["top decile"] == pytest.approx(1, abs=0.08)
    assert table["covered"].mean() > 0.88


def two_groups(rng, people, split):
    """Men, or one ancestry, have thrice the incidence and are taller. Height does nothing."""
    rates = example_rates(5).query("sex == 'female'")
    rates = pd.concat([rates, rates.assign(sex="male", incidence=3 * rates["incidence"])])
    population = GeraPopulation(rates)
    followup = experiments.cohort(rng, population, rng.normal(size=people))
    followup["height"] = rng.normal(2.0 * (followup["sex"] == "male"))
    rates = experiments.rates_of(population)
    if split == "ancestry":
        followup = followup.rename(columns={"sex": "race"})
        rates = Rates({("all", sex): hazards for (sex, _), hazards in rates.strata.items()}, "race")
    return followup, rates


@pytest.mark.parametrize("split", ["sex", "ancestry", "sex, without rates"])
def test_what_splits_the_baseline_is_not_counted_again(rng, split):
    followup, rates = two_groups(rng, 10_000, split)
    rates = None if "without" in split else rates
    model = experiments.study({"m": ToFit(("height",))}, followup, rates=rates).applied["m"].model
    assert model.log_rr["height"] == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize("split", ["sex", "ancestry"])
def test_unmatched_controls_do_not_make_it_count_again_either(rng, split):
    people, rates = two_groups(rng, 20_000, split)
    people["grey"] = rng.normal(people["age"] / 10)
    case = (people["status"] == 1) & (people["time"] < 10)
    development = people.assign(case=case.astype(float), study_type="cohort")
    done = experiments.study({"m": ToFit(("height", "grey"))}, people[:2000], development, rates)
    assert done.applied["m"].model.log_rr == pytest.approx({"height": 0, "grey": 0}, abs=0.06)


def test_a_group_with_few_cases_keeps_its_own_incidence(rng):
    """Its score is 1 SD higher, which its own rates already allow for."""
    development = COMMON.case_control(rng, 10_000, inflation=0).assign(race="large")
    small = development.sample(4000, random_state=rng).query("case == 0")
    development = pd.concat([development, small.assign(race="small", score=small["score"] + 1)])
    followup = experiments.cohort(rng, COMMON, rng.normal(size=2000))
    followup = pd.concat(
        [followup.assign(race="large"), followup.assign(race="small", score=followup["score"] + 1)],
        ignore_index=True,
    )
    same = experiments.rates_of(COMMON).strata
    rates = Rates(
        {(sex, r): same[sex, "all"] for sex, _ in same for r in ("large", "small")}, "race"
    )
    done = experiments.study({"m": Published(LOG_RR, None, 0, 1)}, followup, development, rates)
    large, small = done.forecasts[5]["m"].risk.reshape(2, -1).mean(axis=1)
    assert small / large == pytest.approx(1, abs=0.04)


def test_a_cohorts_own_baseline_is_smooth_and_near_the_truth(rng):
    """The true rates rise in five-year steps, which costs any smooth curve about 0.1."""
    true, errors = experiments.true_model(COMMON).baseline.strata, []
    ages = np.arange(45.0, 81)
    for _ in range(10):
        people = lose(rng, experiments.cohort(rng, COMMON, rng.normal(size=4000)))
        linear = people[list(LOG_RR)].to_numpy() @ list(LOG_RR.values())
        for key, hazards in cohort_rates(people, linear, True, (40, 92)).strata.items():
            log_rates = np.log(hazards.on(ages).disease)
            assert np.abs(np.diff(log_rates)).max() < 0.2
            errors.append(log_rates - np.log(true[key].on(ages).disease))
    assert np.abs(errors).mean() < 0.175
    assert np.mean(errors) == pytest.approx(0, abs=0.05)


def test_intervals_cover_in_a_case_cohort_sample(rng):
    runs = pd.concat(experiments.sampling(rng, COMMON, 4000, 0.15) for _ in range(15))
    assert experiments.coverage(runs).groupby("design")["covered"].mean().between(0.88, 0.995).all()
