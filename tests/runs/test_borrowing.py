"""--borrow in whole runs: what it gains, and that every form of the score has that gain."""

import re

import numpy as np
import pandas as pd
import pytest

import naive
from borrowing_experiments import Sharing
from crosspgs.errors import InputError
from crosspgs.planning import tasks
from crosspgs.simulation.sumstats import write_gwas
from in_process import cross_predict, files_of, run_weights
from preparing import new_run, write_table

SHAPE = {"people": 3000, "variants": 450, "chromosomes": 3, "folds": 3}
OPTIONS = {"methods": "bayes", "borrow": "traits,weights", "maf": 0.03, "outcomes": "lone"}
OPTIONS["traits"] = "strong1,weak1,lone,helped"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """`good` is a noisy score for the trait `helped`, and has some recessive terms."""
    made = Sharing(tmp_path_factory.mktemp("borrowing"), **SHAPE)
    made.add_pair(1, weak=0.08, genes=0.9)
    made.add_trait("lone", 0.2)
    made.add_trait("helped", 0.08, effects := made.effects())
    made.weights = {f"useless{k}": made.effects() for k in range(3)}
    made.weights["good"] = made.effects(effects, 0.9)
    inputs = made.inputs()
    good = pd.read_csv(inputs["weights"][-1], sep="\t")
    write_table(inputs["weights"][-1], **good, is_recessive=good.index % 5 == 0)
    return made, inputs


@pytest.fixture(scope="module")
def run(shared):
    return cross_predict(shared[0].folder, **shared[1], **OPTIONS, loco=True)


def test_weak_traits_gain_and_the_others_keep_their_score(shared, run):
    scores = run.table("scores.tsv")
    for trait, other in (("weak1", "strong1.cohort.bayes"), ("helped", "good")):
        r2 = shared[0].r2(scores, trait, [other])
        assert r2["borrowed"] > max(0.9 * r2["best"], 1.15 * r2["own"]), r2
        assert scores[trait].equals(scores[f"{trait}.cohort.borrowed"])
    for trait in ("lone", "strong1"):
        r2 = shared[0].r2(scores, trait)
        assert r2["borrowed"] > 0.97 * r2["own"], r2

    borrowed = run.table("borrowed.tsv").query("weight > 0.2 and kind != 'own'")
    assert borrowed[["trait", "score", "halves"]].to_numpy().tolist() == [
        ["weak1", "strong1", 6],
        ["helped", "good", 6],
    ]
    assert "the user stated that nobody in this cohort trained" in run.section("borrowed")
    assert re.search(r"r² before borrowing.*good \(given\)", run.section("answer"), re.S)


@pytest.mark.parametrize("trait", ["weak1", "helped"])
def test_the_halves_weights_and_loco_rebuild_the_borrowed_score(shared, run, trait):
    made, scores = shared[0], run.scores
    halves = run.table(f"weights/halves/{trait}.tsv.gz").set_index("rsID")
    weights = halves["fold2_half1"].reindex(made.cohort.variants["id"], fill_value=0).to_numpy()
    if trait == "helped":
        assert weights[~run.cohort.statistics["usable"]].any()
    fold = (scores["fold"] == 2).to_numpy()
    design, in_half = (
        np.column_stack([np.ones(fold.sum()), run.cohort.pcs[fold]]),
        scores["half"][fold] == 1,
    )
    loco = run.table(f"loco/{trait}.tsv.gz")
    for column, used in (
        (scores[trait], True),
        (loco["chr2"], made.cohort.variants["chrom"] != "2"),
    ):
        sums = made.value(weights * np.asarray(used))[fold]
        adjusted = sums - design @ np.linalg.lstsq(design, sums)[0]
        np.testing.assert_allclose(adjusted[in_half], column[fold][in_half], atol=1e-3)


def test_new_people_get_the_gain_from_the_weights_and_the_model(shared, run, tmp_path):
    new_people = Sharing(tmp_path, seed=2, **SHAPE)
    beds, exported = files_of(tmp_path / "c")["beds"], run.folder / "weights/helped.txt.gz"
    (applied := new_run(tmp_path, beds, model=run.folder / "model")).everything()
    by_model = pd.read_csv(applied.folder / "scores.tsv", sep="\t")["helped"]
    by_weights = run_weights(tmp_path, beds, [exported])[0]["helped"]
    truth = new_people.value(shared[0].effects_of["helped"])
    at_home = shared[0].r2(run.scores, "helped")
    for score in (by_model, by_weights):
        assert score.corr(pd.Series(truth)) ** 2 > at_home["borrowed"] - 0.03 > at_home["own"]
        assert score.std() == pytest.approx(1, abs=0.07)


def test_a_related_gwas_joins_only_the_borrowed_score_whatever_its_sign(shared, tmp_path):
    (made, inputs), others = shared, Sharing(tmp_path, seed=3, **SHAPE)
    others.add_trait("opposite", 0.7, -made.effects_of["helped"])
    write_gwas(
        tmp_path / "gwas.tsv", others.cohort.variants, others.calls, others.traits["opposite"]
    )
    sheet = write_table(
        tmp_path / "sheet.tsv", trait=["helped"], file="gwas.tsv", related="yes", overlap="none"
    )
    options = {"traits": "helped", "borrow": "traits", "methods": "bayes,ct", "weights": None}
    run = cross_predict(tmp_path, **inputs | options, sumstats=sheet, without=["save_model"])
    r2 = made.r2(run.scores, "helped")
    assert r2["borrowed"] > 1.3 * r2["own"], r2
    chosen = run.table("thresholds.tsv").query("source.str.startswith('related')")
    assert chosen["ensemble_weight"].isna().all() and (chosen["r"] < -0.1).all()


def test_a_borrowed_score_is_tested_against_the_other_trait_as_against_its_own_trait(run):
    rows = run.table("metrics.tsv").query("trait == 'lone'").set_index("score")
    error = (np.arctanh(rows["r_high"]) - np.arctanh(rows["r"])) / 1.96
    factor = error**2 * (rows["n"] - 6)
    lone = run.cohort.measured(["lone"])[:, 0]
    for score, expected in {"weak1": 2.5, "weak1.cohort.bayes": 1}.items():
        unequal = naive.robust_ratio(run.scores[score], lone, run.cohort.covariates)
        assert factor[score] / unequal == pytest.approx(expected, abs=0.01)
    assert rows["fdr"].isna().tolist() == rows.index.str.startswith("lone").tolist()
    section = run.section("outcomes")
    assert "weak1.cohort.bayes" in section and "<td>weak1</td>" not in section


def test_a_score_trained_on_a_follow_up_borrows_too(shared, tmp_path):
    (made, inputs), rng = shared, np.random.default_rng(1)
    years = rng.exponential(40 * np.exp(-0.4 * made.genetic["helped"]))
    followed = {"age": rng.uniform(45, 70, 3000), "time": years.clip(0.1, 10)}
    followed["sex"] = made.cohort.covariates["sex"].map({1: "male", 2: "female"})
    ids = made.cohort.people[["FID", "IID"]]
    followup = write_table(tmp_path / "f.tsv", **ids, **followed, status=(years < 10) * 1)
    options = {"pheno": None, "followup": followup, "methods": "bayes", "borrow": "weights"}
    (run := new_run(tmp_path, **inputs | options, save_model=False)).everything()
    scores = pd.read_csv(run.folder / "scores.tsv", sep="\t").filter(like="onset")
    r2 = scores.corrwith(pd.Series(made.genetic["helped"])) ** 2
    assert r2["onset"] > 1.2 * r2["onset.cohort.bayes"], r2


def test_batches_change_nothing(shared, run, tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "MOST_TRAITS_A_BATCH", 2)
    apart = cross_predict(tmp_path, **shared[1], **OPTIONS, without=["save_model"])
    assert len(list(apart.folder.glob("borrowed/fold1.*"))) == 3
    pd.testing.assert_frame_equal(apart.scores, run.scores, check_exact=True)


def test_thinning_spares_what_may_be_borrowed(shared, tmp_path):
    made, inputs = shared
    good = pd.read_csv(inputs["weights"][-1], sep="\t").query("effect_weight != 0")
    options = inputs | OPTIONS | {"weights": [write_table(tmp_path / "good.txt", **good)]}
    options |= {"max_variants": 200, "traits": "helped", "borrow": "weights"}
    thinned = cross_predict(tmp_path, **options)
    kept = thinned.cohort.variants()["id"]
    assert len(kept) < 200 and good["rsID"].isin(kept).all()
    exported = pd.read_csv(
        thinned.path("weights/helped.txt.gz"), sep="\t", comment="#", index_col="rsID"
    )
    weights = exported["effect_weight"].reindex(made.cohort.variants["id"], fill_value=0)
    assert np.corrcoef(made.value(weights.to_numpy()), thinned.scores["helped"])[0, 1] > 0.93

    plain = cross_predict(tmp_path, **options | {"borrow": None})
    assert any("good: model/ leaves it out" in warning for warning in plain.notes.warnings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"validation": "stack"}, "Leave out --validation stack"),
        ({"weights": None}, "Give them to --weights"),
        ({"traits": "lone"}, "needs a second trait"),
    ],
)
def test_borrow_says_what_it_needs(shared, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        cross_predict(tmp_path, **shared[1] | OPTIONS | options)
