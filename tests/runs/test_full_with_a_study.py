"""`full` with an external GWAS that lacks variants, or has other LD than the cohort."""

import numpy as np
import pytest

from crosspgs.methods.full import schedule
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.simulation.sumstats import summary_statistics
from methods_experiments import on_own_folds
from preparing import write_table

SHAPE = {"variants": 1500, "causal": 80, "pcs": 2, "missing": 0, "folds": 2, "fst": 0.1}


@pytest.mark.parametrize("passes", [0, schedule.PEOPLE_X_PASSES], ids=["large", "small"])
@pytest.mark.parametrize(("covered", "minority"), [(0.6, 0), (1, 0.35)], ids=["gaps", "other LD"])
def test_the_study_does_no_harm(tmp_path, monkeypatch, passes, covered, minority):
    monkeypatch.setattr(schedule, "PEOPLE_X_PASSES", passes)
    cohort = write_cohort(Design(people=1500, minority=minority, **SHAPE), tmp_path / "c")
    outside, calls = simulate_cohort(Design(people=15_000, minority=minority, seed=2, **SHAPE))
    trait = outside.phenotypes["Q1"].mask(outside.people["minority"]).to_numpy()
    gwas = summary_statistics(outside.variants, calls, trait)
    write_table(tmp_path / "gwas.tsv", **gwas[np.random.default_rng(1).random(1500) < covered])
    sheet = write_table(tmp_path / "sheet.tsv", trait=["Q1"], file="gwas.tsv", overlap="none")
    options = {"methods": "full", "pcs": "PC1,PC2", "negative_control": False}
    run = on_own_folds(tmp_path, tmp_path / "c", sumstats=sheet, **options)

    r = run.scores[["Q1.cohort.full", "Q1.meta.full"]].corrwith(cohort.genetic["Q1"])
    assert r["Q1.meta.full"] > r["Q1.cohort.full"]
    assert not (run.table("heritability.tsv")["h2"] > 0.7).any()
