"""Cross-prediction against the same analysis done with PLINK."""

import numpy as np
import pandas as pd
import pytest

from crosspgs.simulation.cohort import Design, write_cohort
from in_process import AS_PLINK, cross_predict, files_of
from plink_loop import plink_loop

TRAITS = ["Q1", "Q2", "N1"]
FOLDS = 3


@pytest.fixture(scope="module")
def runs(tmp_path_factory, oracle):
    oracle("plink1.9"), oracle("plink2")
    folder = tmp_path_factory.mktemp("parity")
    prefix = folder / "cohort"
    design = Design(
        people=3001,
        variants=3000,
        traits=2,
        null_traits=1,
        causal=60,
        folds=FOLDS,
        missing=0.03,
        most_unmeasured=0.6,
    )
    write_cohort(design, prefix)
    ours = cross_predict(
        folder,
        **files_of(prefix),
        **AS_PLINK,
        fold_file=folder / "cohort.folds.tsv",
        save_gwas=True,
        methods="ct",
    )
    plink_loop(prefix, folder / "plink")
    return ours, folder / "plink"


def test_gwas_matches_plink2(runs):
    ours, plink = runs
    for fold in range(1, FOLDS + 1):
        for trait in TRAITS:
            mine = ours.table(f"gwas/{trait}.fold{fold}.glm.linear")
            theirs = pd.read_csv(plink / f"fold{fold}.{trait}.glm.linear", sep="\t")
            assert list(mine.columns) == list(theirs.columns)
            for column in ("ID", "A1", "REF", "OBS_CT"):
                assert mine[column].equals(theirs[column])
            assert mine["BETA"].isna().equals(theirs["BETA"].isna())
            for column in ("BETA", "SE"):
                assert ((mine[column] - theirs[column]).abs() / theirs["SE"]).max() < 0.001
            np.testing.assert_allclose(np.log(mine["P"]), np.log(theirs["P"]), rtol=1e-4, atol=1e-4)


def test_index_variants_match_plink19(runs):
    ours, plink = runs
    for fold in range(1, FOLDS + 1):
        for trait in TRAITS:
            mine = set(ours.path(f"clumps/{trait}.cohort.fold{fold}.txt").read_text().split())
            theirs = set(pd.read_csv(plink / f"fold{fold}.{trait}.clumped", sep=r"\s+")["SNP"])
            assert len(mine & theirs) / len(mine | theirs) >= 0.998


def test_scores_match_the_plink_loop(runs):
    ours, plink = runs
    theirs = pd.read_csv(plink / "scores.tsv", sep="\t")
    for trait in TRAITS:
        assert np.corrcoef(ours.scores[trait], theirs[trait])[0, 1] >= 0.999
        assert np.abs(ours.scores[trait] - theirs[trait]).mean() < 0.01  # the same scale too
