"""Dosages and chromosome X against plink2, on files that plink2 wrote."""

import subprocess

import numpy as np
import pandas as pd
import pytest

from crosspgs.simulation.cohort import Design, write_cohort
from genotype_files import blurred, lists_of_bed, read_all, write_pgen
from in_process import AS_PLINK, cross_predict, run_weights
from plink_loop import plink_loop
from preparing import write_table

PEOPLE, VARIANTS, FOLDS = 2000, 300, 2
OPTIONS = AS_PLINK | {"min_info": 0, "methods": "ct", "relatives": "ignore", "save_gwas": True}


@pytest.fixture(scope="module")
def plink2(oracle):
    def run(folder, words):
        command = [oracle("plink2"), *words.split(), "--threads", "1", "--memory", "1000"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    return run


@pytest.fixture(scope="module")
def folder(tmp_path_factory, plink2):
    """Dosages on chromosome 1, and on X without a tenth of the people; some are of unknown sex."""
    folder, rng = tmp_path_factory.mktemp("imputed"), np.random.default_rng(1)
    design = Design(
        people=PEOPLE, variants=VARIANTS, binary_traits=1, prevalence=0.2, causal=20, folds=FOLDS
    )
    write_cohort(design, folder / "c")
    people, variants = lists_of_bed(folder / "c.bed")
    people[:40] = [person.rsplit(" ", 1)[0] for person in people[:40]]
    variants = [v.replace("2", "X", 1) if v.startswith("2") else v for v in variants]
    write_pgen(
        folder / "all.pgen", people, variants, blurred(rng, read_all(folder, folder / "c.bed")[1])
    )
    (folder / "no_x").write_text("\n".join(people[5::10]))
    plink2(folder, "--pfile all --chr 1 --make-pgen vzs --out a")
    plink2(folder, "--pfile all --chr X --remove no_x --make-pgen vzs --out x")
    for name in "ax":
        plink2(folder, f"--pfile {name} vzs --export bgen-1.3 ref-first --out {name}")
    covariates = pd.read_csv(folder / "c.covar.tsv", sep="\t", dtype=str)
    covariates[["FID", "IID", "PC1", "PC2"]].to_csv(folder / "covar", sep="\t", index=False)
    return folder


@pytest.fixture(scope="module")
def expected(folder, plink2):
    folds = pd.read_csv(folder / "c.folds.tsv", sep="\t", dtype=str)
    folds[folds.fold != "1"].to_csv(folder / "training", sep="\t", index=False)
    for name in "ax":
        tables = "--keep training --pheno c.pheno.tsv --covar covar"
        plink2(folder, f"--pfile {name} vzs {tables} --glm hide-covar omit-ref --out {name}")
    return lambda suffix: pd.concat(
        [pd.read_csv(folder / f"{name}.{suffix}", sep="\t") for name in "ax"], ignore_index=True
    )


@pytest.fixture(scope="module", params=["pgen", "bgen"])
def run(request, folder):
    files = [folder / f"{name}.{request.param}" for name in "ax"]
    tables = {"pheno": "c.pheno.tsv", "covar": "covar", "fold_file": "c.folds.tsv"}
    return cross_predict(folder, files, **{k: folder / v for k, v in tables.items()}, **OPTIONS)


def test_linear_gwas(run, expected):
    ours, theirs = run.table("gwas/Q1.fold1.glm.linear"), expected("Q1.glm.linear")
    assert len(run.scores) == PEOPLE
    for column in ("ID", "A1", "OBS_CT"):
        assert ours[column].equals(theirs[column])
    for column in ("BETA", "SE"):
        assert (abs(ours[column] - theirs[column]) / theirs.SE).max(skipna=False) < 0.001


def test_logistic_gwas(run, expected):
    ours, theirs = (
        run.table("gwas/B1.fold1.glm.logistic.hybrid"),
        expected("B1.glm.logistic.hybrid"),
    )
    assert ours.OBS_CT.equals(theirs.OBS_CT)
    # plink2 stops iterating early, which leaves the SE of a large effect 1% off.
    np.testing.assert_allclose(ours.Z_STAT, theirs.Z_STAT, atol=0.04, rtol=0.01)
    assert (abs(np.log(ours.OR / theirs.OR)) / theirs["LOG(OR)_SE"]).max() < 0.05


def test_scores_from_dosages_are_the_plink_loops(folder, oracle, tmp_path):
    """With the same people in the LD sample, and every dosage rounded to a call for LD."""
    oracle("plink1.9")
    for suffix in ("bim", "fam", "covar.tsv", "folds.tsv"):
        (tmp_path / f"d.{suffix}").symlink_to(folder / f"c.{suffix}")
    (tmp_path / "d.bed").symlink_to(folder / "all.pgen")  # plink2 --bfile goes by the content
    pheno = pd.read_csv(folder / "c.pheno.tsv", sep="\t").drop(columns="B1")
    tables = {
        "pheno": write_table(tmp_path / "d.pheno.tsv", **pheno),
        "covar": folder / "c.covar.tsv",
        "fold_file": folder / "c.folds.tsv",
    }
    people, variants = lists_of_bed(folder / "c.bed")
    write_pgen(tmp_path / "d.pgen", people, variants, read_all(tmp_path, folder / "all.pgen")[1])
    run = cross_predict(tmp_path, [tmp_path / "d.pgen"], **tables, **OPTIONS, ld_people=1000)
    plink_loop(tmp_path / "d", tmp_path / "loop", ld_people=run.cohort.ld_people)
    theirs = pd.read_csv(tmp_path / "loop" / "scores.tsv", sep="\t")
    np.testing.assert_allclose(run.scores["Q1"], theirs["Q1"], atol=1e-3)


@pytest.mark.parametrize("suffix", ["pgen", "bgen"])
@pytest.mark.parametrize("model", ["", "dominant", "recessive"])
def test_weights(folder, plink2, tmp_path, suffix, model):
    """plink2 imputes other values for the other models, so those are tried on complete rows."""
    cohort, dosages = read_all(tmp_path, folder / "a.pgen")
    variants, rng = cohort.variants(), np.random.default_rng(2)
    if model:
        variants = variants.iloc[np.argsort(np.isnan(dosages).sum(axis=1))[:30]]
    terms = {
        "rsID": variants.id,
        "effect_allele": variants.a1.where(rng.random(len(variants)) < 0.5, variants.a2),
        "effect_weight": rng.normal(0, 0.1, len(variants)),
    }
    path = write_table(tmp_path / "s.txt", **terms, **({f"is_{model}": True} if model else {}))
    ours = run_weights(tmp_path, [folder / f"a.{suffix}"], [path], ambiguous="keep")[0].s
    plink2(
        folder, f"--pfile a vzs --score {path} header {model} cols=+scoresums --out {tmp_path}/s"
    )
    theirs = pd.read_csv(tmp_path / "s.sscore", sep="\t").SCORE1_SUM
    compared = ~np.isnan(dosages[variants.index]).any(axis=0) | (not model)
    assert compared.sum() > PEOPLE / 4
    np.testing.assert_allclose(ours[compared], theirs[compared], atol=2e-4)


def test_weights_on_x(folder, plink2, tmp_path):
    """Males count 0 or 2, and a male's heterozygous call, which is an error, counts 1."""
    plink2(folder, "--pfile x vzs --make-bed --hard-call-threshold 0.49 --out calls")
    cohort, calls = read_all(tmp_path, folder / "calls.bed")
    assert (calls[:, cohort.people.male] == 1).any()
    variants = cohort.variants()
    path = write_table(
        tmp_path / "s.txt", rsID=variants.id, effect_allele=variants.a1, effect_weight=1
    )
    ours = run_weights(tmp_path, [folder / "calls.bed"], [path], ambiguous="keep")[0].s
    plink2(folder, f"--bfile calls --score {path} header cols=+scoresums --out {tmp_path}/s")
    theirs = pd.read_csv(tmp_path / "s.sscore", sep="\t").SCORE1_SUM
    complete = ~np.isnan(calls).any(axis=0)
    assert complete.sum() > 50
    np.testing.assert_allclose(ours[complete], theirs[complete], atol=1e-3)
