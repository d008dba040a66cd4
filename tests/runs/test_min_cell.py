"""--min_cell: a cohort with rare groups and small losses, read as All of Us's reviewers would."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed

from crosspgs import Design, cross_predict, load_model, score, write_cohort
from crosspgs.graph.declared import STEPS
from crosspgs.simulation.records import COVER_END, health_records
from preparing import new_run, steps_until
from reviewing import MIN_CELL, STEP, findings, record_figure_texts

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DESIGN = Design(
    people=1537, variants=600, causal=30, binary_traits=1, prevalence=0.25, pcs=2, minority=0.3,
    sibling_pairs=113, folds=2,
)  # fmt: skip


def rare(size, count, rng):
    return rng.permutation(size) < count


def awkward_inputs(folder):
    """Each table loses a few people, and has a group, a category or an outcome of a few."""
    cohort, rng = write_cohort(DESIGN, folder / "cohort"), np.random.default_rng(1)
    size = DESIGN.people
    pheno, covar = (pd.read_csv(folder / f"cohort.{x}.tsv", sep="\t") for x in ("pheno", "covar"))
    ancestry = np.where(covar["PC1"] > covar["PC1"].mean(), "one", "other")
    covar["ancestry"] = ancestry = np.where(rare(size, 17, rng), "rare", ancestry)
    covar["treated"] = 1 * rare(size, 19, rng)
    covar["age"] = np.where(rare(size, 7, rng), np.nan, rng.uniform(40, 70, size))
    pheno["Q1"] = pheno["Q1"].mask(rare(size, 11, rng)).mask(rare(size, 8, rng), -9)
    pheno["common"] = 1 * rare(size, 311, rng)
    pheno["uncommon"] = 1 * rare(size, 18, rng)
    followup, records = health_records(cohort)
    followup["ancestry"] = ancestry
    followup["carrier"] = np.where(rare(size, 16, rng), "yes", "no")
    followup["entry_date"] = followup["entry_date"].mask(rare(size, 9, rng))
    records.loc[rare(len(records), 14, rng), "code"] = "G35"
    (folder / "endpoints.yaml").write_text("bowel: [C18-C20]\nheart: [I21]\nsclerosis: [G35]\n")
    history = pheno[["IID"]].assign(
        trait="B1", relative=np.where(rare(size, 12, rng), "child", "mother")
    )
    history["status"] = 1 * (rng.random(size) < 0.2 * pheno["B1"])
    one, other = pheno["IID"].to_numpy()[cohort.siblings].T
    relatives = pd.DataFrame({"ID1": one, "ID2": other, "Kinship": 0.25, "InfType": "FS"})
    (folder / "remove.txt").write_text("\n".join(pheno["IID"][:6]) + "\n")
    return {
        "genotypes": folder / "cohort.bed",
        "pheno": pheno,
        "covar": covar,
        "remove": folder / "remove.txt",
        "relatives": relatives,
        "traits": "Q1,B1",
        "outcomes": "common,uncommon,heart,sclerosis",
        "ancestry": "ancestry",
        "followup": followup,
        "risk_score": "Q1",
        "risk_models": {"full": {"terms": ["score", "carrier"]}, "plain": {"terms": ["score"]}},
        "risk_threshold": "0.1,0.3",
        "records": records,
        "endpoints": folder / "endpoints.yaml",
        "endpoint": "bowel",
        "cover_end": str(COVER_END),
        "screening_age": 55,
        "family_history": history,
        "interactions": "ancestry,treated,age",
        "instrument_p": 1e-3,
        "association": True,
        "min_cases": 10,
        "methods": "ct",
        "folds": 2,
    }


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cells")
    results = cross_predict(**awkward_inputs(folder), min_cell=MIN_CELL, progress=False)
    with pytest.MonkeyPatch.context() as monkeypatch:
        texts = record_figure_texts(monkeypatch)
        return results.save(folder / "results"), texts


def test_the_report_and_plots_show_no_small_or_exact_count(trained):
    folder, texts = trained
    counts = pd.read_csv(folder / "counts.tsv", sep="\t")
    assert {6, 7, 8} <= set(counts["count"])  # so there was something to hide
    assert findings(folder, texts) == []


def test_the_model_holds_no_small_or_exact_count(trained):
    folder, _ = trained
    model = load_model(folder / "model")
    description = model.description
    counts = np.r_[description.people, description.reference, description.ancestry.sizes]
    assert counts.min() >= MIN_CELL and not (counts % STEP).any()
    mean = model.variants["mean"]
    assert (np.minimum(mean, 2 - mean) * description.people).min() >= MIN_CELL
    prediction = description.scores[0].prediction
    place = prediction.covariates.index("treated") - len(prediction.covariates) - 1
    assert prediction.mean[place] == 0
    saved = json.loads(next(folder.glob("model/**/full.json")).read_text())
    margins = {margin["column"]: margin["values"] for margin in saved["distribution"]["margins"]}
    assert margins["carrier"] == [0]


def test_the_report_on_new_people_shows_none_either(trained, tmp_path, monkeypatch):
    write_cohort(replace(DESIGN, people=263, seed=2), tmp_path / "new")
    texts = record_figure_texts(monkeypatch)
    results = score(
        model=trained[0] / "model",
        genotypes=tmp_path / "new.bed",
        weights_overlap="none",
        min_cell=MIN_CELL,
    )
    assert abs(results.scores["Q1"].mean()) < 0.2 and 0.85 < results.scores["Q1"].std() < 1.15
    assert findings(results.save(tmp_path / "results"), texts) == []


def test_only_the_last_steps_depend_on_it(tmp_path):
    """So -resume keeps every GWAS and fit when --min_cell changes."""
    inputs = awkward_inputs(tmp_path)
    run = new_run(tmp_path, [inputs.pop("genotypes")], **inputs, min_cell=MIN_CELL)
    jobs = list(run.waiting)
    jobs += run.only(*steps_until("PLAN_RUN")).waiting
    assert {"GWAS", "CLUMP", "PREPARE", "REPORT"} <= {job["step"] for job in jobs}
    dependent = {job["step"] for job in jobs if "min_cell" in job["settings"]}
    assert {step for step in dependent if STEPS[step].workflow != "USE_SCORES"} == {"CHECK_RISK"}


def test_a_model_without_its_rare_variants_scores_as_if_people_lacked_them(tmp_path):
    design = Design(people=500, variants=1500, minority=0.3, pcs=0)
    variants = write_cohort(design, tmp_path / "old").variants
    write_cohort(replace(design, seed=2), tmp_path / "new")
    weights = variants[["id", "a1", "a2"]].set_axis(
        ["rsID", "effect_allele", "other_allele"], axis=1
    )
    weights["effect_weight"] = np.random.default_rng(1).normal(size=len(weights))
    weights.to_csv(tmp_path / "given.txt", sep="\t", index=False)
    models = {}
    for least in (5, MIN_CELL):
        options = {"weights": tmp_path / "given.txt", "save_model": True, "min_cell": least}
        run = new_run(tmp_path, [tmp_path / "old.bed"], **options).everything()
        models[least] = load_model(run.folder / "model")

    kept = models[MIN_CELL].variants
    assert 0.5 * len(variants) < len(kept) < 0.9 * len(models[5].variants)
    calls = open_bed(tmp_path / "old.bed").read()[:, variants["id"].isin(kept["id"])]
    carriers = np.minimum((calls > 0).sum(axis=0), (calls < 2).sum(axis=0))
    assert carriers[carriers > 0].min() >= MIN_CELL
    new = {"genotypes": tmp_path / "new.bed", "progress": False}
    withheld = score(**new, model=models[MIN_CELL]).scores["given"]
    lacking = score(**new, model=models[5], extract=kept[["id"]]).scores["given"]
    assert np.allclose(withheld, lacking, atol=0.02)
