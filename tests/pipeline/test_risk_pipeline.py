"""The risk workflow in the real Nextflow, with every kind of model."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd

from crosspgs.risk.inputs.saved_model import save_risk_model
from crosspgs.simulation.cohort import Design, write_cohort
from crosspgs.simulation.gera import GeraPopulation, example_rates
from risk_examples import FULL, Run, example, stage
from running import ROOT, run_pipeline

OTHERS = """
saved: {file: ../earlier run/m.json}
version1: {file: ../old/m.json}
given: {log_rr: {score: 0.45}, one_minus_par: 0.9, score_mean: 8, score_sd: 0.5}
outside: {risk_column: {5: risk5}}
"""


def test_fitted_saved_given_and_outside_models_in_one_run(tmp_path):
    files = example()
    for name in ("followup", "development"):
        files[name]["score"] = 8 + files[name]["score"] / 2
    files["followup"] = files["followup"].assign(smoking="never", risk5=files["followup"].age / 800)
    files["remove"] = "G1\nG2\nD1\n"
    direct = Run(tmp_path / "direct", files)
    save_risk_model(direct.study.applied["full"].model, tmp_path / "earlier run" / "m.json")
    (tmp_path / "old").mkdir()
    shutil.copy(ROOT / "tests" / "data" / "risk_model_v1.json", tmp_path / "old" / "m.json")
    stage(tmp_path, files | {"risk_models": FULL + OTHERS})

    run = run_pipeline(tmp_path, **{name: next((tmp_path / name).iterdir()) for name in files})

    risks = run.table("risk/predictions.tsv").pivot(index="IID", columns="model", values="risk")
    assert len(risks) == 2998
    assert sorted(risks) == ["full", "given", "outside", "saved", "version1"]
    np.testing.assert_allclose(risks["full"], direct.risks())
    pd.testing.assert_series_equal(risks["saved"], risks["full"], check_names=False)
    assert risks["version1"].mean() < risks["full"].mean() / 3
    overall = run.table("risk/calibration.tsv").query("group == 'all'").set_index("model")
    assert overall.loc["full", "eo_low"] < 1 < overall.loc["full", "eo_high"]
    assert (run.results / "risk" / "models" / "given.json").exists()
    assert (run.results / "plots" / "risk_calibration.pdf").exists()
    assert "Absolute risk" in (run.results / "report.html").read_text()


def test_a_runs_model_gives_new_people_the_same_risks(tmp_path):
    design = Design(people=3000, variants=200, causal=40, pcs=2, folds=2, panel_seed=5)
    rng, population = np.random.default_rng(1), GeraPopulation(example_rates(15))
    for name, seed in (("old", 1), ("new", 2)):
        cohort = write_cohort(replace(design, seed=seed), tmp_path / name)
        score = cohort.genetic["Q1"].to_numpy() / design.h2**0.5
        followup = population.cohort(rng, score, male=cohort.covariates["sex"] == 1)
        followup = followup.drop(columns="score").assign(IID=cohort.people["IID"])
        followup.to_csv(tmp_path / f"{name}.followup.tsv", sep="\t", index=False)
    old = {name: f"old.{name}.tsv" for name in ("pheno", "covar", "followup")}
    quick = {"methods": "ct", "fold_file": "old.folds.tsv", "outdir": "first"}
    run_pipeline(tmp_path, genotypes="old.bed", risk_score="Q1", **old, **quick)
    run = run_pipeline(
        tmp_path,
        genotypes="new.bed",
        model="first/model",
        people="new.followup.tsv",
        screening_risk="0.05",
    )

    assert run.table("risk/screening.tsv")["age"].between(40, 90).mean() > 0.9
    old, new = (run.table(tmp_path / out / "risk/predictions.tsv") for out in ("first", "results"))
    np.testing.assert_allclose(new["risk"].mean(), old["risk"].mean(), rtol=0.05)
    pages = [(tmp_path / out / "report.html").read_text() for out in ("first", "results")]
    assert ["its validation is internal" in page for page in pages] == [True, False]
