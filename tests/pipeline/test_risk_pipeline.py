"""The risk workflow in the real Nextflow, with every kind of model."""

import shutil

import numpy as np
import pandas as pd

from crosspgs.io.saved_model import save_model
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
    direct = Run(tmp_path / "direct", files)
    save_model(direct.study.applied["full"].model, tmp_path / "earlier run" / "m.json")
    (tmp_path / "old").mkdir()
    shutil.copy(ROOT / "tests" / "data" / "risk_model_v1.json", tmp_path / "old" / "m.json")
    stage(tmp_path, files | {"risk_models": FULL + OTHERS})

    run = run_pipeline(tmp_path, **{name: next((tmp_path / name).iterdir()) for name in files})

    risks = run.table("risk/predictions.tsv").pivot(index="IID", columns="model", values="risk")
    assert sorted(risks) == ["full", "given", "outside", "saved", "version1"]
    np.testing.assert_allclose(risks["full"], direct.risks())
    pd.testing.assert_series_equal(risks["saved"], risks["full"], check_names=False)
    assert risks["version1"].mean() < risks["full"].mean() / 3
    overall = run.table("risk/calibration.tsv").query("group == 'all'").set_index("model")
    assert overall.loc["full", "eo_low"] < 1 < overall.loc["full", "eo_high"]
    assert (run.results / "risk" / "models" / "given.json").exists()
    assert (run.results / "plots" / "risk_calibration.pdf").exists()
    assert "Absolute risk" in (run.results / "report.html").read_text()
