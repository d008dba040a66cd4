"""`-profile test`, run once on this machine."""

import json

from crosspgs.notes import Notes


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


def test_it_has_nothing_to_warn_of(toy_run):
    notes = list(toy_run.folder.glob("work/*/*/made/*/*.notes.json"))
    assert notes and not Notes.load(notes).warnings
    assert "WARN" not in toy_run.log


def test_provenance(toy_run):
    folder = toy_run.results / "provenance"
    record = json.loads((folder / "run.json").read_text())
    assert record["profile"] == "test"
    assert record["parameters"]["clump_r2"] == 0.2
    assert any(file["path"].endswith("cohort.chr2.bim") for file in record["inputs"])
    assert "numba" in set(toy_run.table("provenance/versions.tsv")["name"])
    assert set(toy_run.trace()["status"]) == {"COMPLETED"}
    assert "GWAS" in next(folder.glob("timeline.*.html")).read_text()
