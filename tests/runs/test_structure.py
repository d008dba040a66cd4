"""Whole runs on cohorts whose structure the given PCs miss, or that no PC can hold."""

import numpy as np
import pandas as pd
import pytest

from crosspgs.cohort.cohort import CONTROL
from crosspgs.notes import Notes
from crosspgs.simulation.cohort import Design, write_cohort
from crosspgs.validation.confounding import (
    CONFOUNDED,
    CORRELATED,
    NO_ACCURACY,
    NO_SIGN,
    advice_on_pcs,
)
from crosspgs.validation.steps.stack import _note_control
from in_process import cross_predict, files_of, surveyed
from preparing import counts, write_genotypes, write_table

PEOPLE, VARIANTS = 3000, 2000
IDS = [f"p{number}" for number in range(PEOPLE)]
QUICK = {"methods": "ct", "folds": 3, "relatives": "ignore", "save_model": False}


def run_on(folder, dosages, trait, **options):
    bim = [f"{v // 500 + 1} v{v} {2_000_000 * (v % 500 + 1)} A G" for v in range(VARIANTS)]
    bed = write_genotypes(folder / "g.bed", [f"{name} {name}" for name in IDS], bim, dosages)
    pheno = write_table(folder / "p.tsv", IID=IDS, y=trait)
    return cross_predict(folder, [bed], pheno=pheno, **QUICK | options)


def test_what_given_pcs_miss_is_added_and_reported(tmp_path):
    genome = {"variants": 3000, "chromosomes": 6, "spacing": 900_000, "pcs": 0}
    design = Design(1500, **genome, minority=0.4, populations=3)
    people = write_cohort(design, tmp_path / "c").people
    rng = np.random.default_rng(1)
    trait = 2 * (people["population"] == 3) + rng.normal(size=1500)
    files = files_of(tmp_path / "c") | {
        "pheno": write_table(tmp_path / "p.tsv", IID=people["IID"], y=trait),
        "covar": write_table(
            tmp_path / "v.tsv",
            IID=people["IID"],
            PC1=(people["population"] == 2) + rng.normal(0, 0.01, 1500),
        ),
    }
    run = cross_predict(tmp_path, **files, **QUICK)
    assert run.cohort.layout.pcs == ["PC1", "added_PC1"]
    assert list(run.table("pcs.tsv")) == ["FID", "IID", "added_PC1"]
    assert counts(run.notes, unit="covariates")["added: PCs of ancestry that the given miss"] == 1
    assert "added 1 of its own" in " ".join(run.notes.warnings)
    assert run.metrics.loc["y", "r_low"] < 0

    fooled = cross_predict(tmp_path, **files, **QUICK, pc_count=0)
    assert fooled.metrics.loc["y", "r_low"] > 0.3
    assert "may be confounding" in fooled.notes.warnings[0]
    assert not (surveyed(tmp_path, **files, pcs="none")[0] / "pcs.tsv").exists()


def test_villages_are_called_confounding_until_they_are_covariates(tmp_path):
    rng = np.random.default_rng(1)
    village = rng.integers(60, size=PEOPLE)
    frequency = rng.uniform(0.3, 0.7, (VARIANTS, 1)) + rng.normal(0, 0.045, (VARIANTS, 60))
    dosages = rng.binomial(2, frequency[:, village]).astype(np.int8)
    trait = rng.normal(size=60)[village] + 1.5 * rng.normal(size=PEOPLE)
    run = run_on(tmp_path, dosages, trait)
    assert run.table("confounding.tsv")["verdict"].item() == CONFOUNDED
    assert run.notes.first == run.notes.warnings[:1]
    assert "The accuracy for" in run.notes.first[0] and CONFOUNDED in run.section("confounding")

    covar = write_table(tmp_path / "v.tsv", IID=IDS, village=[f"v{number}" for number in village])
    adjusted = run_on(tmp_path, dosages, trait, covar=covar)
    assert adjusted.table("confounding.tsv")["verdict"].item() == NO_ACCURACY
    assert not adjusted.notes.first


def test_more_pcs_are_advised_unless_the_search_ran_out_of_them():
    assert "--pcs none" in advice_on_pcs({})
    assert "raise --pc_count" in advice_on_pcs({"sought": 1, "variance": [0.02]})
    assert advice_on_pcs({"sought": 20, "variance": [0.02]}) == ""


@pytest.mark.parametrize(("generations", "verdict"), [(0, NO_SIGN), (4, CORRELATED)])
def test_an_honest_trait_is_not_called_confounding(tmp_path, generations, verdict):
    """With assortative mating, the odd and even scores are also computed from the weights."""
    rng = np.random.default_rng(2)
    dosages = rng.binomial(2, 0.5, (VARIANTS, PEOPLE)).astype(np.int8)
    effects = rng.normal(size=VARIANTS) * (np.arange(VARIANTS) % 40 == 0)

    def phenotype():
        genetic = effects @ dosages
        return genetic / genetic.std() + 0.6 * rng.normal(size=PEOPLE)

    for _ in range(generations):
        couples = np.argsort(phenotype() + rng.normal(size=PEOPLE)).reshape(-1, 2).repeat(2, axis=0)
        dosages = rng.binomial(1, dosages[:, couples] / 2).sum(axis=2).astype(np.int8)
    run = run_on(tmp_path, dosages, phenotype(), pcs="none")
    row = run.table("confounding.tsv").iloc[0]
    assert row["verdict"] == verdict and not run.notes.first

    halves = pd.read_csv(run.path("halves/y.tsv.gz"), sep="\t")
    variants = halves["rsID"].str[1:].astype(int).to_numpy()
    weights, split = halves.filter(like="_half").to_numpy().T, run.cohort.split
    terms = weights[2 * split.fold + split.half] * dosages[variants].T
    parts = pd.DataFrame(
        {side: terms[:, variants // 500 % 2 == side].sum(axis=1) for side in (0, 1)}
    )
    parts -= parts.groupby([split.fold, split.half]).transform("mean")
    assert row["odd_even_r"] == pytest.approx(parts[0].corr(parts[1]), abs=1e-3)


def test_one_population_gets_no_pc_and_the_negative_control_a_verdict(tmp_path):
    write_cohort(Design(800, variants=3000, chromosomes=1, spacing=50_000, pcs=0), tmp_path / "c")
    run = cross_predict(tmp_path, **files_of(tmp_path / "c"), **QUICK | {"save_model": True})
    assert run.cohort.layout.pcs == [] and "and none did" in run.section("cohort")
    assert "fewer than two autosomes" in run.section("confounding")
    assert run.notes.verdicts[0].startswith("The negative control passed")

    leaked = run.cohort.phenotypes([CONTROL])[:, 0] + np.random.default_rng(1).normal(0, 3, 800)
    _note_control(run.cohort, leaked, notes := Notes())
    assert notes.first[0].startswith("The negative control FAILED") and not notes.verdicts
