"""The leak test of percentiles.tsv: given the folds, nobody's phenotype moves their percentile."""

import numpy as np
import pandas as pd

from crosspgs.simulation.cohort import Design, write_cohort
from in_process import cross_predict, files_of

DESIGN = Design(people=1200, variants=400, causal=30, pcs=2, minority=0.3, folds=3)


def test_noise_in_a_half_fold_changes_only_other_peoples_percentiles(tmp_path):
    write_cohort(DESIGN, tmp_path / "cohort")
    inputs = files_of(tmp_path / "cohort") | {"folds": 3, "methods": "ct", "save_model": False}
    first = cross_predict(tmp_path, **inputs, relatives="ignore")
    folds = first.table("folds.tsv")
    victims = (folds["fold"] == 2) & (folds["half"] == 1)
    pheno = pd.read_csv(inputs["pheno"], sep="\t")
    pheno.loc[victims, "Q1"] = np.random.default_rng(1).normal(4, 3, victims.sum())
    pheno.loc[victims & (pheno.index % 7 == 0), "Q1"] = np.nan
    second = cross_predict(tmp_path, **inputs | {"pheno": pheno}, fold_file=first.path("folds.tsv"))

    before, after = (
        run.table("percentiles.tsv")[["Q1", "Q1.percentile"]] for run in (first, second)
    )
    assert before.notna().all(axis=None)
    assert before[victims].equals(after[victims])
    assert ((before - after)[folds["fold"] != 2].abs().max() > 0.01).all()
