"""`-profile test`, run once on this machine."""

import json
import math
import re

import pytest

from crosspgs.notes import Notes
from crosspgs.simulation.gera import LOG_RR


def test_everyone_is_scored_and_the_score_predicts(toy_run):
    scores = toy_run.table("scores.tsv")
    truth = toy_run.table(toy_run.toy / "cohort.truth.tsv")
    assert list(scores["IID"]) == list(truth["IID"])
    assert scores["Q1"].notna().all()
    assert scores["Q1"].corr(truth["Q1"]) > 0.6


def test_it_ends_with_the_path_of_its_results(toy_run):
    assert toy_run.log.splitlines()[-1] == f"Results: {toy_run.results}"
    for name in ("report.html", "metrics.tsv", "folds.tsv", "risk/calibration.tsv"):
        assert (toy_run.results / name).stat().st_size


def test_it_warns_only_of_the_model_that_ignores_endoscopy(toy_run):
    notes = toy_run.folder.glob("work/*/*/made/*/*.notes.json")
    (warning,) = Notes.load(notes).warnings
    assert warning.startswith("Model 'model1' is miscalibrated")
    assert re.findall("WARN.*", toy_run.log) == [f"WARN: {warning}"]

    # That model gives both groups the same risk, so their E/O differ by the true relative risk.
    groups = re.findall(r"([\d.]+) \([^)]*\) at 5 years in (\w+ \w+)", warning)
    eo = {group: float(value) for value, group in groups}
    assert list(eo) == ["endoscopy 0", "endoscopy 1"]
    relative_risk = eo["endoscopy 0"] / eo["endoscopy 1"]
    assert relative_risk == pytest.approx(math.exp(LOG_RR["endoscopy"]), abs=0.05)


def test_provenance(toy_run):
    folder = toy_run.results / "provenance"
    record = json.loads((folder / "run.json").read_text())
    assert record["profile"] == "test"
    assert record["parameters"]["clump_r2"] == 0.2
    assert any(file["path"].endswith("cohort.chr2.bim") for file in record["inputs"])
    assert "numba" in set(toy_run.table("provenance/versions.tsv")["name"])
    assert set(toy_run.trace()["status"]) == {"COMPLETED"}
    assert "GWAS" in next(folder.glob("timeline.*.html")).read_text()
