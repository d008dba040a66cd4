"""Too many variants are thinned, and --loco leaves out each chromosome."""

import subprocess

import numpy as np
import pandas as pd
import pytest

from crosspgs.errors import InputError
from crosspgs.planning.steps import prepare as steps
from crosspgs.planning.steps import thinning
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from in_process import cross_predict, files_of
from methods_experiments import on_own_folds
from preparing import counts, write_genotypes

SHAPE = {"people": 1500, "variants": 900, "chromosomes": 3, "folds": 3, "pcs": 2, "causal": 60}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    write_cohort(Design(**SHAPE), prefix := tmp_path_factory.mktemp("loco") / "c")
    return prefix


def test_of_redundant_variants_the_best_called_is_kept(prefix, tmp_path, monkeypatch):
    """Each variant stands between two copies of it with more missing calls; 90 more are rare."""
    cohort, calls = simulate_cohort(Design(**SHAPE))
    rng, sites = np.random.default_rng(1), cohort.variants.loc[np.repeat(np.arange(900), 3)]
    calls, kind = calls.repeat(3, axis=0), np.tile(["before", "own", "after"], 900)
    calls[(kind != "own")[:, None] & (rng.random(calls.shape) < 0.03)] = -1
    calls[:270:3] = 0
    listed = [
        f"{v.chrom} {v.id}{k} {3 * v.pos + len(k) % 4} A G"
        for v, k in zip(sites.itertuples(), kind, strict=True)
    ]
    people = [f"{name} {name}" for name in cohort.people["IID"]]
    bed = write_genotypes(tmp_path / "dense.bed", people, listed, calls)
    monkeypatch.setattr(thinning, "VARIANTS_AT_ONCE", 999)
    options = {"methods": "bayes", "maf": 0.001, "beds": [bed], "negative_control": False}

    thinned = on_own_folds(tmp_path, prefix, max_variants=2000, **options)
    used, counted = thinned.cohort.variants()["id"], counts(thinned.notes, unit="variants")
    common = np.abs(thinned.cohort.statistics["mean"].to_numpy() - 1) < 0.88
    assert 700 < len(used) <= 900 and used[common].str.endswith("own").all()
    assert len(used) + sum(n for what, n in counted.items() if "left out" in what) == 2700
    assert any("--max_variants" in warning for warning in thinned.notes.warnings)
    plain = on_own_folds(tmp_path, prefix, **options | {"beds": files_of(prefix)["beds"]})
    assert thinned.metrics.loc["Q1", "r2"] > 0.97 * plain.metrics.loc["Q1", "r2"]

    assert len(on_own_folds(tmp_path, prefix, max_variants=600, **options).cohort.variants()) < 310
    filtered = on_own_folds(tmp_path, prefix, max_variants=2650, **options)
    assert len(filtered.cohort.variants()) == 2610


def test_too_many_variants_for_the_band_are_refused_before_the_survey(prefix, monkeypatch):
    monkeypatch.setattr(steps, "MOST_BAND_VARIANTS", 899)
    with pytest.raises(InputError, match=r"this run has 900\. Lower --max_variants"):
        on_own_folds(prefix.parent, prefix)


def test_loco_is_the_score_of_the_other_chromosomes(prefix, tmp_path, oracle):
    run = on_own_folds(tmp_path, prefix, loco=True, pcs="PC1,PC2")
    loco = run.table("loco/Q1.tsv.gz")
    assert list(loco) == ["FID", "IID", "chr1", "chr2", "chr3"]
    assert np.allclose(loco.iloc[:, 2:].sum(axis=1) / 2, run.scores["Q1"], atol=1e-4)

    halves = run.table("weights/halves/Q1.tsv.gz").query("chr_name != 2")
    halves[["rsID", "effect_allele", "fold3_half2"]].to_csv(tmp_path / "w", sep="\t", index=False)
    command = f"--bfile {prefix} --score w header-read cols=+scoresums --out sums".split()
    subprocess.run([oracle("plink2"), *command], cwd=tmp_path, check=True, capture_output=True)
    fold = (run.scores["fold"] == 3).to_numpy()
    sums = pd.read_csv(tmp_path / "sums.sscore", sep="\t")["fold3_half2_SUM"][fold]
    design = np.column_stack([np.ones(fold.sum()), run.cohort.pcs[fold]])
    adjusted = sums - design @ np.linalg.lstsq(design, sums)[0]
    in_half = run.scores["half"][fold] == 2
    assert np.allclose(adjusted[in_half], loco["chr2"][fold][in_half], atol=1e-3)


def test_loco_says_what_it_needs(prefix, tmp_path):
    with pytest.raises(InputError, match="Leave out --validation stack"):
        on_own_folds(tmp_path, prefix, loco=True, validation="stack")
    write_cohort(Design(**SHAPE | {"chromosomes": 1}), tmp_path / "one")
    with pytest.raises(InputError, match="the genotypes have 1"):
        cross_predict(tmp_path, **files_of(tmp_path / "one"), loco=True)
