"""Recalibration, sampling and effects that change with age, where the truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import risk_experiments as experiments
from crosspgs.risk.inputs.saved_model import save_risk_model
from crosspgs.risk.measures.censoring import Outcomes
from crosspgs.risk.measures.decisions import reclassify
from crosspgs.risk.measures.validation import Validation
from crosspgs.risk.models.model import ToFit
from crosspgs.risk.report.withholding import withhold
from crosspgs.simulation.gera import LOG_RR, GeraPopulation, example_rates
from risk_examples import Run, example

COMMON = GeraPopulation(example_rates(10))


def cohort(seed, people):
    rng = np.random.default_rng(seed)
    return experiments.cohort(rng, COMMON, rng.normal(size=people))


def ratios(model, people, group="all"):
    rows = Validation(experiments.study({"m": model}, people), 5).calibration()
    return pd.DataFrame(rows).query("group == @group")["eo"].to_numpy()


def recalibrated(folder, model, how, **files):
    save_risk_model(model, folder / "saved/1/m.json")
    files = {"followup": cohort(1, 20_000), "risk_models": "m: {file: m.json}"} | files
    return Run(folder, files, saved_models=["m.json"], recalibrate=how).study.applied[
        "m_recalibrated"
    ]


def test_a_model_that_is_too_high_is_right_in_others_after_recalibration(tmp_path):
    high, others = experiments.true_model(COMMON, 1.6), cohort(2, 40_000)
    model = recalibrated(tmp_path, high, "level").model
    assert ratios(high, others) == pytest.approx(1.6, rel=0.05)
    assert ratios(model, others) == pytest.approx(1, abs=0.12)  # three errors of both cohorts
    assert ratios(model, cohort(1, 20_000)) == pytest.approx(1)


def test_a_slope_restores_exaggerated_effects(tmp_path):
    steep = replace(experiments.true_model(COMMON), log_rr={t: 2 * v for t, v in LOG_RR.items()})
    model = recalibrated(tmp_path, steep, "slope").model
    assert model.log_rr == pytest.approx(LOG_RR, rel=0.1)
    assert ratios(model, cohort(1, 20_000)) == pytest.approx(1)


def test_nobodys_own_follow_up_recalibrates_their_risk(tmp_path):
    people, high = cohort(1, 3000), experiments.true_model(COMMON, 1.6)
    first = recalibrated(tmp_path / "a", high, "slope", followup=people)
    rows = first.parts[0][1]
    people.loc[rows, "time"] /= 2
    second = recalibrated(tmp_path / "b", high, "slope", followup=people)
    assert second.parts[0][0].log_rr == first.parts[0][0].log_rr
    assert second.parts[1][0].log_rr != first.parts[1][0].log_rr


def test_a_saved_model_moves_to_another_populations_rates(tmp_path):
    model = recalibrated(
        tmp_path, experiments.true_model(COMMON, 4), "level", rates=COMMON.rates
    ).model
    others = cohort(2, 2000)
    truth = experiments.true_model(COMMON).project(others, 5)[0, 0]
    assert model.project(others, 5)[0, 0].mean() == pytest.approx(truth.mean(), rel=0.03)


def fading(seed, people):
    """The log hazard ratio per SD falls from 0.9 at 40 to 0.1 at 80."""
    rng = np.random.default_rng(seed)
    age, score = rng.uniform(40, 75, people), rng.normal(size=people)
    ages = age[:, None] + np.arange(0.05, 6, 0.1)
    hazard = 0.001 * np.exp((ages - 40) / 30 + (0.9 - 0.02 * (ages - 40)) * score[:, None])
    ill = hazard.cumsum(axis=1) > rng.exponential(size=(people, 1))
    time = np.where(ill[:, -1], (ill.argmax(axis=1) + rng.random(people)) / 10, 6)
    columns = {"age": age, "score": score, "time": time, "status": ill[:, -1].astype(int)}
    return pd.DataFrame({"IID": np.arange(people).astype(str)} | columns)


def test_a_fading_effect_is_calibrated_in_every_age_group():
    models = {"fades": ToFit(("score",), by_age=("score",)), "constant": ToFit(("score",))}
    validation = Validation(experiments.study(models, fading(1, 30_000)), 5)
    slopes = pd.DataFrame(validation.slopes()[0]).query("group == 'age_group'")
    slopes = slopes.assign(covers=(slopes["slope_low"] < 1) & (slopes["slope_high"] > 1))
    assert slopes.groupby("model")["covers"].all().to_dict() == {"fades": True, "constant": False}
    calibration = pd.DataFrame(validation.calibration()).query("model == 'fades'")
    np.testing.assert_allclose(calibration["eo"], 1, atol=0.05)
    model = validation.study.applied["fades"].model
    assert model.log_rr == pytest.approx({"score": 0.5, "score x decade of age": -0.2}, abs=0.04)


def test_a_weight_of_two_is_two_people(tmp_path):
    files = example(1500) | {"development": None}
    people = files["followup"].assign(fold=lambda t: t.index % 2, half=1)
    twice = (people["status"] != 1) & (people.index % 3 == 0)
    copies = people[twice].assign(IID=lambda t: t["IID"] + "b")
    files["risk_models"] = "m: {hr_per_sd: 1.6, score_mean: 0, score_sd: 1}\nn: {terms: []}"
    plain = Run(
        tmp_path / "a", files | {"followup": pd.concat([people, copies])}, censoring="km"
    ).tables()
    files["followup"] = people.assign(w=1 + twice)
    weighted = Run(tmp_path / "b", files, sampling_weights="w", censoring="km").tables()
    for name, columns in {
        "calibration": ["eo", "eo_gera"],
        "deciles": ["predicted", "observed"],
        "slopes": ["slope", "intercept"],
        "discrimination": ["auc", "brier", "c_index"],
        "classification": ["flagged", "ppv", "specificity"],
        "reclassification": ["nri"],
        "relative_risk": ["expected", "observed"],
    }.items():
        np.testing.assert_allclose(
            weighted[name][columns], plain[name][columns], 1e-4, err_msg=name
        )


def test_reclassification_by_hand():
    old, new = np.array([[1, 1, 3, 3, 1, 3, 3, 1], [3, 3, 1, 3, 3, 1, 1, 1]]) / 10
    row = reclassify(old, new, Outcomes(np.arange(8) < 4, np.ones(8)), 0.2, 1.0)
    assert [row[c] for c in ("cases_up", "cases_down", "noncases_down", "nri")] == [
        0.5,
        0.25,
        0.5,
        0.5,
    ]
    assert row["nri_cases_high"] == 1  # four cases would otherwise carry it past its range
    assert row["nri_cases_low"] == pytest.approx(0.25 - 1.959964 * ((0.75 - 0.25**2) / 4) ** 0.5)


def test_deciles_by_group_are_that_groups_own(tmp_path):
    files = example(2000)
    table = Run(tmp_path / "a", files, censoring="km").tables()["deciles_by_group"]
    men = files | {"followup": files["followup"].query("sex == 'male'")}
    alone = Run(tmp_path / "b", men, censoring="km").tables()["deciles"]
    columns = ["n", "predicted", "observed", "observed_high"]
    np.testing.assert_allclose(table.query("level == 'male'")[columns], alone[columns])


def test_a_rare_category_is_withheld_from_the_first_table(tmp_path):
    files = example(1000) | {
        "development": None,
        "risk_models": "m: {log_rr: {x: 0.1}, one_minus_par: 1}",
    }
    files["followup"] = files["followup"].assign(x=np.arange(1000) < 3)
    shown = withhold(Run(tmp_path, files).tables())["cohort"]
    assert set(shown.loc[shown["n"].isna(), "what"]) == {"x"} and shown["n"].isna().sum() == 2
