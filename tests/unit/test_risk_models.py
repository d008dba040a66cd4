"""Each kind of model, from its files to its numbers."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crosspgs import expected_observed, store
from crosspgs.cohort.cohort import Layout
from crosspgs.errors import InputError
from crosspgs.risk.inputs.saved_model import load_risk_model, save_risk_model
from crosspgs.risk.models.sketch import overlaps, sketch
from crosspgs.risk.steps.check import check_risk
from risk_examples import FULL, Run, example, settings, stage

VERSION_1 = Path(__file__).parents[1] / "data" / "risk_model_v1.json"
FILES = example()
FOLLOWUP = FILES["followup"]
SCORES = FOLLOWUP[["IID"]].assign(fold=np.arange(3000) % 5 + 1, half=1, crc=FOLLOWUP["score"])[::-1]
TWO = FULL + "reduced: {terms: [family_history], rates_by_sex: false}"


def constant_rate_risk(disease, mortality, years):
    return disease / (disease + mortality) * -np.expm1(-(disease + mortality) * years)


def test_both_forms_of_expected_by_hand(tmp_path):
    files = {
        "followup": "IID age sex time status smoking\n"
        "a 50 F 8 0 Never\nb 60.5 M 2 1 ever\nc 70 M 3 2 never\n",
        "rates": "sex age_from age_to incidence mortality\nF 0 99 .01 .02\nM 0 99 .03 .06\n",
        "risk_models": "m: {log_rr: {smoking=Ever: 5e-1}, one_minus_par: 0.8, rates_by_sex: false}",
    }
    run = Run(tmp_path, files)
    disease, years = 0.02 * 0.8 * np.exp([0, 0.5, 0]), np.array([5, 2, 3])
    np.testing.assert_allclose(run.risks(), constant_rate_risk(disease, 0.04, 5))
    table = run.tables()["calibration"].set_index("level")
    overall = table.loc["all"]
    assert (overall.n, overall.observed) == (3, 1)
    assert overall.eo == pytest.approx(disease @ years)
    assert overall.eo_high == pytest.approx(overall.eo * np.exp(1.96), rel=1e-4)
    assert overall.eo_gera == pytest.approx(constant_rate_risk(disease, 0.04, years).sum())
    assert np.isnan(table.loc["female", "eo"])
    assert table.loc["female", "note"] == "no cases"
    assert table.index.tolist() == ["all", "50-59", "60+", "female", "male"]


def test_rates_are_looked_up_by_sex_and_ancestry(tmp_path):
    files = {
        "followup": "IID age sex time status race\na 50 F 8 0 White\nb 50 M 8 0 white\n"
        "c 50 M 8 0 Other\n",
        "rates": "sex race age_from age_to incidence mortality\nF white 0 99 .01 0\n"
        "M white 0 99 .02 0\nall white 0 99 .07 0\nall all 0 99 .04 0\n",
        "risk_models": "a: {log_rr: {}, one_minus_par: 1}\n"
        "b: {log_rr: {}, one_minus_par: 1, rates_by_sex: false}",
    }
    hazards = -np.log1p(-Run(tmp_path, files, ancestry="race").risks()) / 5
    np.testing.assert_allclose(hazards, [0.01, 0.02, 0.04, 0.07, 0.07, 0.04])


def test_numbers_can_be_categories(tmp_path):
    files = {n: FILES[n].assign(site=FILES[n].index % 4 % 3) for n in ("followup", "development")}
    files["risk_models"] = "m: {terms: [site], categorical: [site]}"
    model = Run(tmp_path, FILES | files).study.applied["m"].model
    assert list(model.log_rr) == ["site=1", "site=2"]


def test_a_model_of_format_version_1_still_opens():
    person = {"age": 50.0, "sex": "male", "score": 8.5, "family_history": 1.0, "smoking": "ever"}
    risk = load_risk_model(VERSION_1).project(pd.DataFrame([person]), 5)[0, 0, 0]
    assert risk == pytest.approx(constant_rate_risk(0.002 * 0.5 * np.exp(1.1), 0.003, 5))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "Update crosspgs"),
        ({"log_rr": {"score": 1}}, "damaged"),
        ({"baseline_hazards": [{}]}, "damaged"),
    ],
)
def test_an_unreadable_model_is_refused(tmp_path, change, message):
    (tmp_path / "m.json").write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    with pytest.raises(InputError, match=message):
        load_risk_model(tmp_path / "m.json")


def test_a_saved_model_gives_the_same_results_in_a_run_and_a_notebook(tmp_path):
    first, path = Run(tmp_path / "first", FILES), tmp_path / "again/saved/0001/full.json"
    save_risk_model(first.study.applied["full"].model, path)
    files = {"followup": FOLLOWUP, "risk_models": "full: {file: ../full.json}"}
    again = Run(tmp_path / "again", files, saved_models=["../full.json"])
    pd.testing.assert_series_equal(again.risks(), first.risks(), check_exact=True)
    notebook = expected_observed(FOLLOWUP.drop(columns="IID"), model=path)
    expected = first.tables()["calibration"].drop(columns="note")
    pd.testing.assert_frame_equal(notebook.drop(columns="note"), expected, check_dtype=False)
    with pytest.raises(InputError, match="another scale"):
        expected_observed(FOLLOWUP.assign(score=FOLLOWUP["score"] * 3), model=path)


def test_the_notebook_counts_whom_it_leaves_out():
    people = pd.DataFrame({"time": [1, 2, 6, 6, 6], "status": [1, 2, 0, 0, 0]})
    with pytest.warns(UserWarning, match="1 people left out: no value for risk"):
        table = expected_observed(people.assign(risk=[0.5] * 4 + [None]), risk_column="risk")
    assert table["eo"].tolist() == [2]


def test_an_internal_model_knows_its_own_people(tmp_path):
    first = Run(tmp_path / "first", {"followup": FOLLOWUP, "risk_models": FULL})
    assert (first.tables()["calibration"]["note"] == "internal validation").all()
    save_risk_model(first.study.applied["full"].model, tmp_path / "full.json")
    with pytest.warns(UserWarning, match="fitted on some or all of these people"):
        expected_observed(FOLLOWUP[1:], model=tmp_path / "full.json")
    shuffled = Run(tmp_path / "again", {"followup": FOLLOWUP[::-1], "risk_models": FULL})
    pd.testing.assert_series_equal(shuffled.risks(), first.risks())


def test_a_developed_model_knows_its_own_people(tmp_path):
    save_risk_model(Run(tmp_path, FILES).study.applied["full"].model, tmp_path / "full.json")
    half = FOLLOWUP["IID"].where(FOLLOWUP.index % 2 == 0, FILES["development"]["IID"])
    with pytest.warns(UserWarning, match="not a validation"):
        table = expected_observed(FOLLOWUP.assign(IID=half), model=tmp_path / "full.json")
    assert table["note"].str.contains("not a validation").all()
    assert expected_observed(FOLLOWUP, model=tmp_path / "full.json")["note"].isna().all()


def test_a_sketch_finds_a_third_in_common_and_never_strangers():
    for start in range(0, 180_000, 9000):
        ids = pd.Series(np.arange(start, start + 6000)).astype(str)
        saved = sketch(ids[:3000])
        assert overlaps(saved, ids[1900:4900])
        assert not overlaps(saved, ids[3000:])


def test_the_sketch_of_saved_models_never_changes():
    assert sketch(pd.Series(np.arange(50)).astype(str)) == (0, 1, 2, 0, 1)


def test_only_a_cross_predicted_score_widens_intervals(tmp_path):
    files = FILES | {
        "risk_models": TWO,
        "followup": FOLLOWUP.drop(columns="score"),
        "scores": pd.concat(
            [
                SCORES,
                FILES["development"][["IID"]].assign(
                    fold=1, half=1, crc=FILES["development"]["score"]
                ),
            ]
        ),
    }
    crossed = Run(tmp_path / "a", files, risk_score="crc")
    weights = Run(tmp_path / "b", files, risk_score="crc", weights_names=["crc"])
    in_table = Run(tmp_path / "c", FILES | {"risk_models": TWO})
    pd.testing.assert_series_equal(crossed.risks(), in_table.risks())
    wide, plain = (run.tables() for run in (crossed, weights))

    def widening(name, column, scale=lambda x: x):
        a, b = (scale(t[name][f"{column}_high"]) - scale(t[name][column]) for t in (wide, plain))
        return (a / b).dropna()

    np.testing.assert_allclose(widening("auc_differences", "difference"), 2.5**0.5)
    np.testing.assert_allclose(widening("relative_risk", "observed", np.log), 2.5**0.5)
    ratios = wide["coefficients"]["se"] / plain["coefficients"]["se"]
    np.testing.assert_allclose(
        ratios, np.where(plain["coefficients"]["term"] == "score", 2.5**0.5, 1)
    )
    by_model = widening("discrimination", "auc").groupby(wide["discrimination"]["model"]).mean()
    assert by_model["full"] > 1.4
    assert by_model["reduced"] == 1


def test_a_cross_predicted_score_brings_its_folds(tmp_path):
    run = Run(tmp_path, {"followup": FOLLOWUP, "scores": SCORES[10:]}, risk_score="crc")
    assert run.counts()["left out: no value for score"] == 10
    for fold, (_, rows) in enumerate(run.study.applied["score"].parts):
        assert rows.tolist() == list(range(fold, 2990, 5))


def test_development_people_are_scored_by_the_run_too(tmp_path):
    everyone = pd.concat([FOLLOWUP, FILES["development"]])[["IID", "score"]]
    files = FILES | {
        "development": FILES["development"].drop(columns="score"),
        "scores": everyone.rename(columns={"score": "PGS1"}),
    }
    run = Run(tmp_path / "a", files, risk_score="PGS1", weights_names=["PGS1"])
    pd.testing.assert_series_equal(run.risks(), Run(tmp_path / "b", FILES).risks())


def test_the_early_check_needs_no_score(tmp_path):
    chosen = settings(risk_score="PGS1", weights_names=["PGS1"])
    inputs = stage(tmp_path, FILES | {"followup": FOLLOWUP.drop(columns="score")})
    store.save(tmp_path / "layout", Layout([], "", [], [], True, False, traits=["crc"]))
    for name in ("PGS1", "CRC", "crc.meta.ct"):
        check_risk(replace(chosen, risk_score=name), inputs, tmp_path)
    for wrong, message in (
        ({"horizon": "20"}, "beyond"),
        ({"risk_score": "PGS"}, "makes crc, PGS1"),
    ):
        with pytest.raises(InputError, match=message):
            check_risk(replace(chosen, **wrong), inputs, tmp_path)


def test_a_group_followed_for_less_than_the_horizon_gets_a_reason(tmp_path):
    late = (FOLLOWUP.index % 4 == 0) & (FOLLOWUP["time"] < 4)
    people = FOLLOWUP.assign(wave=np.where(late, "late", "early"))
    table = Run(tmp_path, FILES | {"followup": people}, subgroups="wave").tables()["discrimination"]
    row = table.set_index("level").loc["late"]
    assert np.isnan(row.auc)
    assert row.note == "nobody was followed to the horizon"


def test_a_follow_up_without_deaths_checks_risks_without_competing_death(tmp_path):
    files = {
        "followup": FOLLOWUP[["IID", "age"]].assign(time=5, status=1 * (FOLLOWUP.index % 10 == 0)),
        "rates": f"age_from age_to incidence mortality\n0 99 {-np.log(0.9) / 5} 0.1\n",
        "risk_models": "m: {log_rr: {}, one_minus_par: 1}",
    }
    run = Run(tmp_path / "a", files)
    decile = run.tables()["deciles"].iloc[0]
    assert [decile.predicted, decile.observed] == pytest.approx([0.1, 0.1])
    np.testing.assert_allclose(run.risks(), constant_rate_risk(-np.log(0.9) / 5, 0.1, 5))
    assert "records no deaths" in run.notes.warnings[0]
    assert not Run(tmp_path / "b", FILES).notes.warnings


def test_rates_are_never_ignored_silently(tmp_path):
    model = Run(tmp_path / "first", FILES).study.applied["full"].model
    for folder in ("alone", "mixed"):
        save_risk_model(model, tmp_path / folder / "saved/0001/m.json")
    files = FILES | {"risk_models": "m: {file: m.json}\n"}
    with pytest.raises(InputError, match="Leave out --rates"):
        Run(tmp_path / "alone", files, saved_models=["m.json"])
    files["risk_models"] += FULL
    mixed = Run(tmp_path / "mixed", files, saved_models=["m.json"])
    assert "They serve only full" in mixed.notes.warnings[0]


def test_a_cross_predicted_score_takes_no_other_scores_relative_risk(tmp_path):
    with pytest.raises(InputError, match="Leave out --development"):
        Run(tmp_path, FILES | {"scores": SCORES}, risk_score="crc")


@pytest.mark.parametrize("factor", ["score", "common"])
def test_curves_by_age_follow_a_product_with_age(tmp_path, factor):
    people = FOLLOWUP.assign(common=1 * (FOLLOWUP.index % 4 > 0))
    model = "m: {log_rr: {score: 1.5, common: 0.5, product: -0.02}, one_minus_par: 0.9, "
    files = {
        "followup": people.assign(product=people[factor] * people["age"]),
        "rates": FILES["rates"],
        "risk_models": model + "score_mean: 0, score_sd: 1}",
    }
    run = Run(tmp_path, files)
    curves = run.tables()["risk_by_age"]
    persons = curves.assign(score=np.percentile(people["score"], curves["percentile"]), common=1.0)
    persons["product"] = persons[factor] * persons["age"]
    assert len(curves) == 2 * 5 * 40
    np.testing.assert_allclose(
        curves["risk"], run.study.applied["m"].model.project(persons, 5)[0, 0]
    )


def test_outside_risks_need_no_other_column_under_censoring():
    people = pd.DataFrame({"time": [1, 2, 6, 6] * 50, "status": [0, 1, 0, 0] * 50, "risk": 1 / 3})
    assert expected_observed(people, risk_column="risk")["eo"].tolist() == pytest.approx([1])
