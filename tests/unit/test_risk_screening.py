"""Screening by age and by risk: when each person would start, and what a cohort would gain."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from crosspgs import InputError, predict_risk
from crosspgs.cells import with_min_cell
from crosspgs.notes import Notes
from crosspgs.risk.measures.censoring import Outcomes
from crosspgs.risk.measures.discrimination import auc_within, roc_curve
from crosspgs.risk.measures.policy import compare_policies
from crosspgs.risk.models.development import Developer, Sources
from crosspgs.risk.models.model import ToFit
from crosspgs.risk.report.withholding import withhold
from crosspgs.risk.screening import screening_table
from crosspgs.risk.settings import RiskPlan
from crosspgs.simulation.gera import GeraPopulation, example_rates, lose
from risk_examples import Run, example
from screening_experiments import estimated_policies, persons_intervals, true_policies

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

POPULATION = GeraPopulation(example_rates(15))
MODEL = {"m": {"hr_per_sd": "1.6 (1.5-1.7)", "score_mean": 0, "score_sd": 1}}
PEOPLE = pd.DataFrame(
    {"IID": list("abcd"), "age": 42, "sex": ["F", "M", "F", "M"], "score": [1, 1, -1, np.nan]}
)


def small_cohort(seed, people=60):
    """Ages and risks with ties, outcomes weighted for loss, and sampling weights."""
    rng = np.random.default_rng(seed)
    weight = rng.integers(1, 4, people).astype(float)
    is_followed = rng.random(people) < 0.8
    outcomes = Outcomes((rng.random(people) < 0.4) & is_followed, weight * is_followed * 1.25)
    return rng.integers(40, 60, people), rng.integers(0, 8, people) / 10, outcomes, weight


@pytest.mark.slow
def test_the_policies_agree_with_a_cohort_that_loses_nobody():
    rng = np.random.default_rng(1)
    truth = true_policies(rng, POPULATION, 400_000)
    table = pd.concat(estimated_policies(rng, POPULATION, 20_000, truth) for _ in range(8))
    assert table["lost"].min() > 0.4 and table["died"].min() > 0.05
    assert len(table) == 8 * len(truth) and table["inside"].mean() > 0.9
    means = table.query("level == 'all'").groupby(["measure", "from_age", "policy"])
    means = means[["truth", "estimate"]].mean()
    assert_allclose(*means.loc["per_case"].to_numpy().T, rtol=0.02)
    assert_allclose(*means.loc[["covered", "gain"]].to_numpy().T, atol=0.008)
    assert means.loc["gain", "truth"].min() > 0.02


@pytest.mark.parametrize("seed", range(5))
def test_people_who_tie_at_the_threshold_share_the_last_places(seed):
    age, risk, outcomes, weight = small_cohort(seed)
    by_age, by_risk = compare_policies(age, {"m": risk}, outcomes, weight, [50], {"m": 1})
    places = weight[age >= 50].sum()
    found = 0
    for value in sorted(set(risk), reverse=True):
        share = min(places / weight[risk == value].sum(), 1)
        found += share * outcomes.case_weight[risk == value].sum()
        places -= share * weight[risk == value].sum()
        if places < 1e-9:
            break
    assert by_risk["threshold"] == value
    assert by_risk["covered"] == pytest.approx(found / outcomes.case_weight.sum())
    assert by_risk["per_case"] == pytest.approx(weight[age >= 50].sum() / found)
    assert by_risk["gain"] == pytest.approx(by_risk["covered"] - by_age["covered"])


@pytest.mark.parametrize("seed", range(5))
def test_the_auc_within_strata_and_its_error_by_their_definitions(seed):
    age, risk, outcomes, _ = small_cohort(seed)
    strata = age // 3

    def naive(weight):
        cases, controls = weight * outcomes.case, weight * ~outcomes.case
        peers = (strata[:, None] == strata) * controls
        wins = (np.sign(risk[:, None] - risk) + 1) / 2
        matched = peers.any(axis=1)
        shares = (peers * wins).sum(axis=1)[matched] / peers.sum(axis=1)[matched]
        return np.average(shares, weights=cases[matched])

    area = auc_within(risk, outcomes, strata, 1)
    assert area.estimate == pytest.approx(naive(outcomes.weight))
    nudged = [naive(outcomes.weight * (1 + 1e-6 * person)) for person in np.eye(len(age))]
    assert_allclose(area.influence, (np.array(nudged) - area.estimate) / 1e-6, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_each_point_of_the_roc_curve_by_counting(seed):
    _, risk, outcomes, weight = small_cohort(seed)
    curve = pd.DataFrame(roc_curve(risk, outcomes, weight))
    assert len(curve) == len(set(risk))
    for point in curve.itertuples():
        flagged = risk >= point.threshold
        assert (point.n, point.cases) == (flagged.sum(), outcomes.case[flagged].sum())
        assert point.sensitivity == pytest.approx(np.average(flagged, weights=outcomes.case_weight))
        specificity = np.average(~flagged, weights=outcomes.control_weight)
        assert point.specificity == pytest.approx(specificity)


def predict(people=PEOPLE, **options):
    options = {"rates": POPULATION.rates, "risk_models": MODEL} | options
    return predict_risk(people=people, progress=False, **options)


def test_screening_starts_at_the_risk_that_the_rates_give_the_same_sex():
    starts = predict(screening_age=50).screening
    at_50 = POPULATION.rates.query("age_from == 50").set_index("sex").loc[["female", "male"] * 2]
    either = at_50["incidence"] + at_50["mortality"]
    assert_allclose(starts["risk"], at_50["incidence"] / either * -np.expm1(-5 * either))
    assert starts["age"][1] < 47 < 55 < starts["age"][2]
    then = predict(PEOPLE.assign(age=starts["age"])).predictions
    assert_allclose(then["risk"][:3], starts["risk"][:3], rtol=1e-3)
    assert ((starts["age_low"] < starts["age"]) & (starts["age"] < starts["age_high"])).all()
    assert np.ptp(starts.loc[3, ["age_low", "age_high"]]) > 15  # without a score


def test_without_rates_the_average_person_starts_at_the_screening_age():
    average = PEOPLE.assign(age=60, score=np.nan)
    followup = example()["followup"]
    results = predict(average, followup=followup, rates=None, risk_models=None, screening_age=60)
    assert_allclose(results.screening.query("table == 'people'")["age"], 60, atol=0.002)
    assert (results.screening_by_score.groupby("sex")["age"].diff().dropna() < 0).all()


def test_somebody_too_young_for_the_rates_still_gets_an_age():
    results = predict(PEOPLE[:1].assign(age=25), screening_age=50)
    assert results.predictions["risk"].isna().all()
    assert results.screening["age"][0] == predict(screening_age=50).screening["age"][0]


def test_a_screening_age_beyond_the_rates_is_refused():
    with pytest.raises(InputError, match=r"--screening_age 30: .* only from the ages 40 to 95"):
        predict(screening_age=30)


@pytest.mark.slow
def test_a_persons_interval_holds_their_true_risk():
    rng = np.random.default_rng(1)
    table = pd.concat(persons_intervals(rng, POPULATION, 3000, 800) for _ in range(8))
    assert table.groupby("fit")["inside"].mean().min() > 0.85
    assert table["width"].median() < 0.7


@pytest.mark.parametrize(("people", "least"), [(3000, 5), (1200, 11), (1500, 21)])
def test_no_step_of_a_drawn_curve_is_a_small_count(tmp_path, people, least):
    tables = Run(tmp_path, example(people), screening_age=52).tables()
    with with_min_cell(least):
        shown = withhold(tables, 52)
    total = tables["calibration"]["cases"][0]
    everybody = shown["screening_policy"].query("group == 'all'")
    curves = [[*rows["cases_screened"], total] for _, rows in everybody.groupby("policy")]
    curves.append([*shown["roc"]["cases"], total])
    if "incidence" in shown:
        curves += [rows["cases"] for _, rows in shown["incidence"].groupby(["scale", "n"])]
    steps = np.concatenate([np.diff(np.unique([0, *curve])) for curve in curves])
    assert len(steps) > 3 and steps.min() >= least
    assert len(shown["roc"]) < len(tables["roc"])
    by_sex = shown["screening_policy"].query("group == 'sex'")
    assert by_sex["level"].nunique() in (0, 2) and not (by_sex["cases_screened"] < least).any()


@pytest.mark.slow
def test_the_age_for_screening_has_an_interval_of_the_right_width():
    """Its error is that of the score's effect, and of how fast the baseline rises with age."""
    rng = np.random.default_rng(1)
    person = pd.DataFrame({"IID": ["a"], "age": 45.0, "sex": "male", "score": -1.0})
    plan = RiskPlan((5,), (), (), None, (), screening_age=50)
    starts = []
    for _ in range(40):
        followup = lose(rng, POPULATION.cohort(rng, rng.normal(size=4000)))
        developer = Developer(person, Sources(followup, None, 5, 1, False), Notes())
        applied = {"m": developer.build("m", ToFit(("score",)))}
        starts.append(screening_table(person, applied, plan, intervals=True))
    starts = pd.concat(starts)
    inside = (starts["age_low"] <= starts["age"].mean()) & (
        starts["age"].mean() <= starts["age_high"]
    )
    assert inside.mean() >= 0.85
    assert (starts["age_high"] - starts["age_low"]).median() < 2 * 3.92 * starts["age"].std()


def test_risks_from_elsewhere_have_a_policy_but_no_age_for_screening():
    followup = example(1000)["followup"]
    followup["risk"] = followup["age"] / 1000
    models = {"m": {"risk_column": "risk"}}
    results = predict_risk(followup=followup, risk_models=models, screening_age=52, progress=False)
    by_risk = results.screening_policy.query("policy == 'risk'")
    assert 52 in set(by_risk["from_age"]) and (by_risk["gain"] == 0).all()
    assert "screening" not in results.tables
