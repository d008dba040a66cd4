"""The leak test: a person's phenotype never influences their own score, given the folds.

By default the folds are dealt so as to spread cases evenly, which does look at case status.
"""

import numpy as np
import pandas as pd
import pytest

from batches import lose_heterozygotes
from crosspgs.gwas.missingness import LEFT_OUT
from crosspgs.methods import METHODS
from crosspgs.methods.full import schedule
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.simulation.sumstats import write_gwas
from crosspgs.stats import shrinkage
from in_process import cross_predict, files_of
from preparing import write_table

SHAPE = {
    "variants": 600,
    "traits": 2,
    "binary_traits": 1,
    "prevalence": 0.3,
    "causal": 30,
    "pcs": 3,
}


PAPER = {
    "methods": "ct",
    "regression": "linear",
    "shared_only": True,
    "transform": "none",
    "pcs": "none",
    "maf": 0,
    "max_missing": 1,
}
SOURCES = {
    "Q1": ["cohort", "external", "meta"],
    "Q2": ["cohort"],
    "B1": ["cohort", "external", "meta"],
}


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """Q1 has typos and Q2 a long tail, and the batch with most cases of B1 loses heterozygotes."""
    folder, rng = tmp_path_factory.mktemp("leak"), np.random.default_rng(1)
    design = Design(people=1500, folds=3, most_unmeasured=0.55, minority=0.2, **SHAPE)
    write_cohort(design, folder / "cohort")
    pheno = pd.read_csv(folder / "cohort.pheno.tsv", sep="\t")
    pheno.loc[::150, "Q1"] = rng.uniform(100, 200, 10)
    pheno["Q2"] = np.exp(pheno["Q2"])
    pheno.to_csv(folder / "cohort.pheno.tsv", sep="\t", index=False, na_rep="NA")
    batch = (pheno["B1"] == 2).to_numpy()
    lose_heterozygotes(folder / "cohort.bed", simulate_cohort(design)[1], batch, rate=0.6)

    outside, calls = simulate_cohort(Design(people=3000, seed=2, minority=0.2, **SHAPE))
    for trait in ("Q1", "B1"):
        values = outside.phenotypes[trait].to_numpy()
        write_gwas(folder / f"{trait}.tsv", outside.variants, calls, values)
    # The overlap test sees every phenotype, but can only stop a run.
    (folder / "sheet.tsv").write_text("trait,file,overlap\nQ1,Q1.tsv,none\nB1,B1.tsv,none\n")
    return folder


def with_noise(folder, victims):
    """Other values, on another scale, with other typos, and missing in other people."""
    rng = np.random.default_rng(5)
    pheno = pd.read_csv(folder / "cohort.pheno.tsv", sep="\t")
    size = victims.sum()
    for trait, values in {
        "Q1": np.r_[500, 700, rng.normal(4, 3, size - 2)],
        "Q2": rng.lognormal(1, 2, size),
        "B1": rng.integers(1, 3, size),
    }.items():
        pheno.loc[victims, trait] = np.where(rng.random(size) < 0.15, np.nan, values)
    pheno.to_csv(folder / "noisy.tsv", sep="\t", index=False, na_rep="NA")
    return folder / "noisy.tsv"


def both_runs(folder, tmp_path, redraw=False, **options):
    """The first run, and each score's largest change in a noisy half-fold and in other folds.

    The second run is given the folds that the first drew, unless it is to `redraw` them.
    """
    inputs = files_of(folder / "cohort") | {"folds": 3} | options
    first = cross_predict(tmp_path, **inputs)
    before = first.scores
    victims = ((before["fold"] == 2) & (before["half"] == 1)).to_numpy()
    inputs["pheno"] = with_noise(folder, victims)
    if not redraw:
        inputs["fold_file"] = first.folder / "folds.tsv"
    after = cross_predict(tmp_path, **inputs).scores
    pd.testing.assert_frame_equal(before.iloc[:, :4], after.iloc[:, :4])
    assert list(before) == list(after)
    assert np.isfinite(before.iloc[:, 4:]).all(axis=None) and np.isfinite(after.iloc[:, 4:]).all(
        axis=None
    )
    change = (before.iloc[:, 4:] - after.iloc[:, 4:]).abs()
    return first, change[victims].max(), change[before["fold"] != 2].max()


def assert_no_leak(own, others, methods):
    expected = {
        f"{trait}.{source}.{method}"
        for trait, sources in SOURCES.items()
        for source in sources
        for method in methods
        if (source, METHODS[method].needs) != ("external", "genotypes")
    }
    assert expected | set(SOURCES) <= set(own.index)
    assert (own == 0).all(), own[own != 0]
    external = others.index.str.contains(".external.", regex=False)
    assert (others[~external] > 0.01).all(), others


@pytest.mark.parametrize("options", [{"methods": ",".join(METHODS)}, PAPER], ids=["all", "paper"])
def test_noise_in_a_half_fold_changes_only_other_peoples_scores(cohort, tmp_path, options):
    run, own, others = both_runs(cohort, tmp_path, sumstats=cohort / "sheet.tsv", **options)
    assert_no_leak(own, others, options["methods"].split(","))
    counted = " ".join(count.what for count in run.notes.counts)
    for rule in (LEFT_OUT, "alone and far", "changed by --transform"):
        assert (rule in counted) == (options != PAPER), rule


@pytest.mark.parametrize("people_x_passes", [0, schedule.PEOPLE_X_PASSES], ids=["large", "small"])
def test_full_leaks_nothing_however_many_passes(cohort, tmp_path, monkeypatch, people_x_passes):
    monkeypatch.setattr(schedule, "PEOPLE_X_PASSES", people_x_passes)
    _, own, others = both_runs(cohort, tmp_path, sumstats=cohort / "sheet.tsv", methods="full")
    assert_no_leak(own, others, ["full"])


def test_borrowing_hides_every_trait_of_the_half(cohort, tmp_path, monkeypatch):
    """Without the demand for evidence, every trait borrows."""
    monkeypatch.setattr(shrinkage, "LEAST_ODDS", 1e-9)
    monkeypatch.setattr(shrinkage, "MOST_EFFECTS", 3)
    gwas = pd.read_csv(cohort / "Q1.tsv", sep="\t")
    sites = gwas[["rsid", "effect_allele", "other_allele"]]
    given = [
        write_table(tmp_path / f"{name}.txt", **sites, effect_weight=weights)
        for name, weights in (("good", gwas["beta"].fillna(0)), ("flat", 1.0))
    ]
    sheet = tmp_path / "sheet.tsv"
    write_table(
        sheet, trait=["Q2"], file=cohort / "Q1.tsv", related="yes", name="q", overlap="none"
    )
    options = {"borrow": "traits,weights", "weights": given, "sumstats": sheet}
    options |= {"methods": "full,ct", "without": ["save_model"]}
    run, own, others = both_runs(cohort, tmp_path, **options)
    used = run.table("borrowed.tsv").groupby("kind")["halves"].max()
    assert (used[["trait", "related", "weights"]] >= 3).all()
    blends = {f"{trait}.cohort.{how}" for trait in SOURCES for how in ("borrowed", "by_ancestry")}
    assert blends <= set(own.index)
    assert (own == 0).all(), own[own != 0]
    assert (others[list(blends)] > 0.01).all(), others


@pytest.mark.parametrize(
    ("transform", "traits"), [("robust", "Q1,Q2"), ("rank", "Q1"), ("log", "Q2")]
)
def test_quantitative_traits_need_no_fold_file(cohort, tmp_path, transform, traits):
    options = {"transform": transform, "traits": traits, "methods": "ct"}
    _, own, others = both_runs(cohort, tmp_path, redraw=True, **options)
    assert set(traits.split(",")) <= set(own.index)
    assert (own == 0).all() and (others > 0.01).all(), (own, others)


def test_cleaning_within_the_groups_of_a_covariate_does_not_leak(tmp_path):
    write_cohort(Design(people=1500, folds=3, **SHAPE), tmp_path / "cohort")
    marked = 1 * (np.arange(1500) % 40 == 0)
    for table, column, shift in (("covar", "treated", marked), ("pheno", "Q1", 9 * marked)):
        path = tmp_path / f"cohort.{table}.tsv"
        values = pd.read_csv(path, sep="\t")
        values[column] = values.get(column, 0) + shift
        values.to_csv(path, sep="\t", index=False, na_rep="NA")
    run, in_half_fold, elsewhere = both_runs(tmp_path, tmp_path, traits="Q1", methods="ct")
    assert np.allclose(run.cohort.measured(["Q1"])[:, 0], values["Q1"], equal_nan=True)
    assert (in_half_fold == 0).all() and (elsewhere > 0.01).all()


def test_stack_validation_leaks(cohort, tmp_path):
    _, own, _ = both_runs(cohort, tmp_path, validation="stack", methods="ct")
    assert own.max() > 0.01
