"""--association changes no score, and what --loco publishes holds nobody's own phenotype."""

import numpy as np
import pandas as pd

from crosspgs.simulation.cohort import Design, write_cohort
from methods_experiments import on_own_folds

DESIGN = Design(people=900, variants=300, chromosomes=3, causal=20, h2=0.7, pcs=0, folds=3)
QUICK = {"methods": "ct", "loco": True, "negative_control": False, "save_model": False}


def test_noise_in_a_half_fold_changes_only_other_peoples_scores(tmp_path):
    cohort = write_cohort(DESIGN, tmp_path / "c")
    victims = ((cohort.people["fold"] == 2) & (cohort.people["half"] == 1)).to_numpy()
    noisy = pd.read_csv(tmp_path / "c.pheno.tsv", sep="\t")
    noisy.loc[victims, "Q1"] = np.random.default_rng(0).normal(0, 2, victims.sum())
    runs = [
        on_own_folds(tmp_path, tmp_path / "c", **QUICK, **options)
        for options in ({}, {"association": True}, {"association": True, "pheno": noisy})
    ]
    plain, before, after = (run.table("loco/Q1.tsv.gz").iloc[:, 2:] for run in runs)
    pd.testing.assert_frame_equal(runs[0].scores, runs[1].scores, check_exact=True)
    assert plain.equals(before) and before[victims].equals(after[victims])
    assert (before - after)[~victims].abs().max(axis=None) > 0.01

    # For regenie they are multiplied by one number, which everybody's phenotypes set.
    offsets = pd.read_csv(runs[2].folder / "loco/Q1.loco", sep=" ", index_col=0).loc[1].to_numpy()
    score = before["chr1"].to_numpy()[victims]
    assert np.allclose(
        offsets[victims], score * (offsets[victims] @ score) / (score @ score), atol=1e-4
    )
