"""One analysis in real Nextflow, changed step by step: what is refused, kept and left unmoved."""

import numpy as np
import pandas as pd
import pytest

from crosspgs.methods import METHODS
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.simulation.sumstats import summary_statistics
from running import refusal, run_pipeline

SHAPE = {"variants": 1500, "chromosomes": 3, "spacing": 900_000, "causal": 30, "pcs": 0}
TRAITS = {"traits": 2, "binary_traits": 1, "prevalence": 0.3}
NO_PHENOTYPE = {"PREPARE", "SURVEY"}  # whose task holds quality control, kinship and PCs too


@pytest.fixture
def job(tmp_path):
    write_cohort(Design(people=900, **SHAPE, **TRAITS), tmp_path / "c")
    outside, calls = simulate_cohort(Design(people=2000, seed=2, **SHAPE, **TRAITS))
    gwas = summary_statistics(outside.variants, calls, outside.phenotypes["Q1"].to_numpy())
    gwas.to_csv(tmp_path / "gwas.csv", index=False)
    gwas["base_pair_location"] += 12_345
    gwas.drop(columns="rsid").to_csv(tmp_path / "other_build.csv", index=False)
    for name, row in {
        "good": "Q1,gwas.csv",
        "misnamed": "height,gwas.csv",
        "moved": "Q1,other_build.csv",
    }.items():
        (tmp_path / f"{name}.csv").write_text(f"trait,file,overlap\n{row},none\n")
    files = {"genotypes": "c.bed", "pheno": "c.pheno.tsv", "covar": "c.covar.tsv"}
    # Balanced folds would follow the case status that the leak test replaces.
    options = {"folds": 2, "balance_cases": False}
    return {name: tmp_path / file for name, file in files.items()} | options


@pytest.mark.parametrize(
    ("sheet", "words"), [("misnamed", "height"), ("moved", "another genome build")]
)
def test_a_wrong_sheet_or_build_is_refused_before_the_survey(tmp_path, job, sheet, words):
    assert words in refusal(tmp_path, **job, sumstats=f"{sheet}.csv")
    started = " ".join(path.read_text() for path in tmp_path.glob("work/*/*/.command.sh"))
    assert " PLAN_RUN " in started and " SURVEY " not in started


def kept(run):
    return run.processes("CACHED") - run.processes("COMPLETED")


def test_resume_keeps_what_a_change_leaves_and_no_phenotype_leaks(tmp_path, job):
    job |= {"traits": "Q1,B1", "methods": "ct"}
    assert run_pipeline(tmp_path, **job).processes("COMPLETED") >= NO_PHENOTYPE | {"LD", "GWAS"}

    job["sumstats"] = tmp_path / "good.csv"
    assert kept(run_pipeline(tmp_path, "-resume", **job)) >= NO_PHENOTYPE | {"LD", "GWAS"}

    job["methods"] = ",".join(METHODS)
    run = run_pipeline(tmp_path, "-resume", **job)
    assert kept(run) >= NO_PHENOTYPE | {"GWAS"}

    before = run.table("scores.tsv")
    victims = ((before["fold"] == 2) & (before["half"] == 1)).to_numpy()
    replace_phenotypes(job["pheno"], victims)
    run = run_pipeline(tmp_path, "-resume", **job | {"traits": "Q1,B1,Q2"})
    assert kept(run) >= NO_PHENOTYPE | {"LD"}
    after = run.table("scores.tsv")[before.columns]
    pd.testing.assert_frame_equal(before.iloc[:, :4], after.iloc[:, :4])
    change = (before.iloc[:, 4:] - after.iloc[:, 4:]).abs()
    sources = ("Q1.cohort", "Q1.meta", "B1.cohort")
    assert {f"{source}.{method}" for source in sources for method in METHODS} <= set(change)
    assert {"Q1", "B1", "Q1.external.ct"} <= set(change)
    assert np.isfinite(change).all(axis=None)
    assert (change[victims] == 0).all(axis=None)
    trained = change.columns[~change.columns.str.contains(".external.", regex=False)]
    assert (change.loc[before["fold"] == 1, trained].max() > 0.01).all()


def replace_phenotypes(path, victims):
    rng, pheno = np.random.default_rng(5), pd.read_csv(path, sep="\t", dtype=str)
    for trait, values in {"Q1": rng.normal(4, 3, 900), "B1": rng.integers(1, 3, 900)}.items():
        pheno.loc[victims, trait] = np.where(rng.random(900) < 0.15, "NA", values.astype(str))[
            victims
        ]
    pheno.to_csv(path, sep="\t", index=False, na_rep="NA")
