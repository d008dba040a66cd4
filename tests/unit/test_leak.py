"""The leak test: a person's phenotype never influences their own score."""

import numpy as np
import pandas as pd
import pytest

from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.simulation.sumstats import write_gwas
from in_process import cross_predict, files_of

SHAPE = {
    "variants": 600,
    "traits": 2,
    "binary_traits": 1,
    "prevalence": 0.3,
    "causal": 30,
    "pcs": 3,
}


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("leak")
    design = Design(people=1500, folds=3, most_unmeasured=0.55, minority=0.2, **SHAPE)
    write_cohort(design, folder / "cohort")
    outside, calls = simulate_cohort(Design(people=3000, seed=2, minority=0.2, **SHAPE))
    for trait in ("Q1", "B1"):
        write_gwas(
            folder / f"{trait}.tsv",
            outside.variants,
            calls,
            outside.genetic[trait].to_numpy() + np.random.default_rng(1).standard_normal(3000),
        )
    # The overlap test sees every phenotype, but can only stop a run.
    (folder / "sheet.tsv").write_text("trait,file,overlap\nQ1,Q1.tsv,none\nB1,B1.tsv,none\n")
    return folder


def with_noise(folder, victims):
    """Other values, on another scale, and missing in other people."""
    rng = np.random.default_rng(5)
    pheno = pd.read_csv(folder / "cohort.pheno.tsv", sep="\t")
    size = victims.sum()
    for trait, values in {
        "Q1": rng.normal(40, 9, size),
        "Q2": rng.normal(size=size),
        "B1": rng.integers(1, 3, size),
    }.items():
        pheno.loc[victims, trait] = np.where(rng.random(size) < 0.15, np.nan, values)
    pheno.to_csv(folder / "noisy.tsv", sep="\t", index=False, na_rep="NA")
    return folder / "noisy.tsv"


def both_runs(folder, tmp_path, **options):
    folds = pd.read_csv(folder / "cohort.folds.tsv", sep="\t")
    victims = ((folds["fold"] == 2) & (folds["half"] == 1)).to_numpy()
    inputs = files_of(folder / "cohort") | {"fold_file": folder / "cohort.folds.tsv"} | options
    before = cross_predict(tmp_path, **inputs).scores
    after = cross_predict(tmp_path, **inputs | {"pheno": with_noise(folder, victims)}).scores
    change = (before.iloc[:, 4:] - after.iloc[:, 4:]).abs()
    return change[victims].max(), change[(folds["fold"] != 2).to_numpy()].max()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {
            "methods": "ct",
            "regression": "linear",
            "shared_only": True,
            "pcs": "none",
            "maf": 0,
            "max_missing": 1,
        },
    ],
    ids=["defaults", "paper"],
)
def test_noise_in_a_half_fold_changes_only_other_peoples_scores(cohort, tmp_path, options):
    own, others = both_runs(cohort, tmp_path, sumstats=cohort / "sheet.tsv", **options)
    assert {"Q1.meta.ct", "Q1.external.ct", "B1.meta.ct", "Q2.cohort.ct", "B1"} <= set(own.index)
    assert own.max() < 1e-6, own
    external = others.index.str.contains(".external.", regex=False)
    assert others[~external].min() > 0.01, others


def test_stack_validation_leaks(cohort, tmp_path):
    own, _ = both_runs(cohort, tmp_path, validation="stack", methods="ct")
    assert own.max() > 0.01
