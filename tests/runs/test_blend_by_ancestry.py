"""The blend that varies with ancestry, in the cohort, in its files and in new people."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from continents import World, drifted_pools, write_sheet
from crosspgs.model import mixture
from in_process import cross_predict
from preparing import new_run, write_genotypes, write_table

COHORT = {"EUR": 2400, "AFR": 1000}
QUICK = {"folds": 2, "negative_control": False, "pc_count": 3, "ancestry": "ancestry"}


@pytest.fixture(scope="module")
def world():
    return World(drifted_pools(), typed=35, correlation=0.6)


@pytest.fixture(scope="module")
def made(world, tmp_path_factory):
    """The options, the calls and the run. It borrows a score that was trained in Europeans."""
    folder = tmp_path_factory.mktemp("by_ancestry")
    options, people = world.write_cohort(folder, **COHORT)
    gwas = world.gwas("EUR", 20_000).dropna()
    terms = gwas[["rsid", "effect_allele", "other_allele"]].assign(effect_weight=gwas["beta"])
    options |= QUICK | {"weights": write_table(folder / "european.txt", **terms)}
    options |= {"borrow": "weights", "methods": "full", "loco": True}
    calls = np.hstack([world.dosages(name, drawn[0]) for name, drawn in people.items()])
    return options, calls, cross_predict(folder, **options)


def accuracy(scores, truth):
    groups = truth.groupby("ancestry")["genetic"]
    return pd.DataFrame({name: scores.corrwith(values) ** 2 for name, values in groups})


def test_each_ancestry_does_as_well_as_with_its_best_score(made):
    options, _, run = made
    r2 = accuracy(run.scores.iloc[:, 4:], pd.read_csv(options["pheno"], sep="\t"))
    varied, fixed = r2.loc["Q.cohort.by_ancestry"], r2.loc["Q.cohort.ensemble"]
    assert varied["AFR"] > 1.15 * fixed["AFR"] and varied["EUR"] > fixed["EUR"], r2
    assert (r2.loc["Q"] > 0.95 * r2.max()).all(), r2


def test_without_a_joint_fit_the_tuning_half_finds_each_ancestrys_gwas(world, made, tmp_path):
    sheet = write_sheet(tmp_path, {name: world.gwas(name, 8000) for name in COHORT}, overlap="none")
    options = made[0] | {"methods": "bayes", "weights": None, "borrow": None, "loco": False}
    run = cross_predict(tmp_path, **options, sumstats=sheet, without=["evaluate", "save_model"])
    r2 = accuracy(run.scores.iloc[:, 4:], pd.read_csv(options["pheno"], sep="\t"))
    assert r2.loc["Q", "AFR"] > 1.15 * r2.loc["Q.meta.ensemble", "AFR"], r2
    assert r2.loc["Q", "EUR"] > 0.99 * r2.loc["Q.meta.ensemble", "EUR"], r2
    assert not any("did not help" in warning for warning in run.notes.warnings)


def test_a_gwas_of_another_trait_does_not_spoil_a_small_ancestrys_score(world, tmp_path):
    """The pooled fit follows this European GWAS, and the joint fit keeps it from the Africans."""
    fresh = replace(world)  # the same effects, and draws that no other test has moved
    options, _ = fresh.write_cohort(tmp_path, EUR=2000, AFR=300)
    gwas = replace(world, seed=2).gwas("EUR", 30_000)
    options |= QUICK | {"folds": 5, "methods": "full"}
    options["sumstats"] = write_sheet(tmp_path, {"other": gwas}, overlap="none")
    run = cross_predict(tmp_path, **options, without=["evaluate", "save_model", "check_sumstats"])
    r2 = accuracy(run.scores.iloc[:, 4:], pd.read_csv(options["pheno"], sep="\t"))
    relative = r2 / r2.loc["Q.cohort.full"]
    assert (relative.loc["Q.meta.full"] < 0.9).all(), r2
    assert (relative.loc["Q"] > 0.9).all(), r2
    assert (relative.loc[["Q.meta_AFR.full", "Q"], "AFR"] > 1.15).all(), r2
    assert any("`external` did not help" in warning for warning in run.notes.warnings)


def test_the_halves_weights_and_the_shares_rebuild_the_score_and_loco(world, made):
    _, calls, run = made
    scores, shares = run.scores, run.table("ancestry_shares.tsv")
    fold = (scores["fold"] == 2).to_numpy()
    design = np.column_stack([np.ones(fold.sum()), run.cohort.pcs[fold]])
    others = (world.variants["chromosome"] != 3).to_numpy()
    for column, used in ((scores["Q"], True), (run.table("loco/Q.tsv.gz")["chr3"], others)):
        rebuilt = 0
        for name in COHORT:
            halves = run.table(f"by_ancestry/{name}/halves/Q.tsv.gz").set_index("rsID")
            weights = halves["fold2_half2"].reindex(world.variants["rsid"], fill_value=0)
            sums = (weights.to_numpy() * used) @ calls[:, fold]
            rebuilt += shares[name][fold] * (sums - design @ np.linalg.lstsq(design, sums)[0])
        in_half = scores["half"][fold] == 2
        np.testing.assert_allclose(rebuilt[in_half], column[fold][in_half], atol=1e-3)


@pytest.fixture(scope="module")
def new_people(world, tmp_path_factory):
    """Of each ancestry, and with every other segment from each."""
    calls, genetic = {}, {}
    for name in COHORT:
        drawn, genetic[name], _ = world.people(name, 1500)
        calls[name] = world.dosages(name, drawn)
    african, pieces = np.arange(world.pools.shape[1]) % 2 == 1, []
    for number, name in enumerate(COHORT):
        drawn = world.people(name, 1500)[0]
        values = sum(
            np.take_along_axis(world.values[number], haplotypes, 1) for haplotypes in drawn
        )
        pieces.append((world.dosages(name, drawn), values[african == number].sum(axis=0)))
    calls["admixed"] = np.where(african.repeat(world.typed)[:, None], pieces[1][0], pieces[0][0])
    genetic["admixed"] = pieces[0][1] + pieces[1][1]

    sites = ["{} {} {} {} {}".format(*row) for row in world.variants.to_numpy()]
    everybody = np.hstack(list(calls.values()))
    bed = tmp_path_factory.mktemp("new_people") / "new.bed"
    write_genotypes(bed, [f"n{k} n{k}" for k in range(4500)], sites, everybody)
    truth = {"ancestry": np.repeat(list(calls), 1500), "genetic": np.hstack(list(genetic.values()))}
    return bed, everybody, pd.DataFrame(truth)


def scored_by(model, bed):
    (applied := new_run(bed.parent, [bed], model=model)).everything()
    return pd.read_csv(applied.folder / "scores.tsv", sep="\t")


def test_the_model_gives_new_people_the_blend_of_their_ancestry(world, made, new_people):
    (bed, calls, truth), run = new_people, made[2]
    scores = scored_by(run.folder / "model", bed)
    assert not scores.columns.str.contains("ancestry").any()
    by_weights = {"model": scores["Q"]}
    for name, folder in ({"fixed": ""} | {name: f"by_ancestry/{name}" for name in COHORT}).items():
        path = run.folder / "weights" / folder / "Q.txt.gz"
        weights = pd.read_csv(path, sep="\t", comment="#", index_col="rsID")["effect_weight"]
        by_weights[name] = weights.reindex(world.variants["rsid"], fill_value=0).to_numpy() @ calls
    r2 = accuracy(pd.DataFrame(by_weights), truth)
    assert (r2.loc["model"] > 0.97 * r2.max()).all(), r2
    assert r2.loc["model", "AFR"] > 1.15 * r2.loc["fixed", "AFR"], r2

    pure = scores[truth["ancestry"] != "admixed"].groupby(truth["ancestry"])
    assert pure["Q"].mean().abs().max() < 0.12
    assert scores["Q"].groupby(truth["ancestry"]).std().between(0.9, 1.1).all()
    assert pure["Q.percentile"].agg(lambda ranks: (ranks > 90).mean()).between(0.07, 0.13).all()


def test_a_model_whose_pcs_miss_the_ancestries_has_the_fixed_blend(made, new_people, monkeypatch):
    monkeypatch.setattr(mixture, "LEAST_AGREEMENT", 1.1)
    (bed, _, truth), run = new_people, made[2]
    again = new_run(bed.parent, **made[0]).again(run.steps, "SAVE_MODEL")
    assert "one blend for all" in (again.folder / "save_model.notes.json").read_text()
    by_ancestry = scored_by(again.folder / "model", bed)["Q"].groupby(truth["ancestry"])
    assert by_ancestry.std().between(0.9, 1.1).all()
