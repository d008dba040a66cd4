"""lassosum, bayes, full, the ensemble and --correlate in whole runs."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from crosspgs.errors import InputError
from crosspgs.methods import METHODS
from crosspgs.methods.candidates import load_candidates
from crosspgs.simulation.cohort import Design, write_cohort
from in_process import cross_predict, files_of
from methods_experiments import by_method, on_own_folds, shared_noise, with_traits

SHAPE = {"people": 2400, "variants": 900, "chromosomes": 3, "folds": 3, "pcs": 2, "causal": 60}
SHAPE |= {"binary_traits": 1, "prevalence": 0.3, "most_unmeasured": 0.1}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("methods") / "cohort"
    write_cohort(Design(**SHAPE), prefix)
    return prefix


@pytest.fixture(scope="module")
def run(prefix):
    return on_own_folds(prefix.parent, prefix)


def test_the_new_methods_beat_clumping_and_the_ensemble_is_recommended(run):
    r2 = by_method(run)
    assert list(r2) == ["bayes", "ct", "ensemble", "full", "lassosum"]
    assert r2.drop(columns="ct").gt(1.1 * r2["ct"], axis=0).all(axis=None)
    assert (r2["ensemble"] > r2.max(axis=1) - 0.01).all()
    assert run.scores["B1"].equals(run.scores["B1.cohort.ensemble"])
    h2 = run.table("heritability.tsv").set_index("trait")["h2"]
    assert h2[["Q1", "B1"]].tolist() == pytest.approx([0.5, 0.5], abs=0.1)
    assert "polygenicity" in run.section("methods")


@pytest.mark.parametrize("method", ["ct", "bayes", "full"])
def test_a_method_alone_gives_the_same_score_and_no_ensemble(run, prefix, method):
    alone = on_own_folds(prefix.parent, prefix, methods=f" {method.upper()}", traits="Q1")
    column = f"Q1.cohort.{method}"
    assert list(alone.scores)[4:] == [column, "Q1"]
    assert np.allclose(alone.scores["Q1"], run.scores[column], atol=1e-4)
    assert (alone.folder / "band.ld").exists() == (method != "ct")


def test_threads_and_the_order_of_files_change_nothing(run, tmp_path):
    write_cohort(Design(**SHAPE, split_by_chromosome=True), tmp_path / "cohort")
    beds = files_of(tmp_path / "cohort")["beds"][::-1]
    other = on_own_folds(tmp_path, tmp_path / "cohort", beds=beds, threads=2)
    pd.testing.assert_frame_equal(other.scores, run.scores, atol=1e-4, rtol=0)
    weights = [
        pd.read_csv(r.folder / "weights/Q1.txt.gz", sep="\t", comment="#") for r in (run, other)
    ]
    pd.testing.assert_frame_equal(*weights, atol=1e-6, rtol=0)


def test_stack_validation_has_no_ensemble_and_exports_nothing(prefix):
    stacked = on_own_folds(prefix.parent, prefix, validation="stack", traits="Q1")
    assert list(by_method(stacked)) == ["bayes", "ct", "full", "lassosum"]
    assert not (stacked.folder / "weights").exists()
    assert any("exports no weights" in warning for warning in stacked.notes.warnings)


def test_no_candidate_of_a_fold_depends_on_its_phenotypes(prefix):
    pheno, folds = (pd.read_csv(f"{prefix}.{name}.tsv", sep="\t") for name in ("pheno", "folds"))
    victims = (folds["fold"] == 2) & (folds["half"] == 1)
    pheno.loc[victims, "Q1"] = np.random.default_rng(1).normal(0, 1.5, victims.sum())
    pheno.loc[victims, "B1"] = np.random.default_rng(2).choice([1, 2, np.nan], victims.sum())
    pheno.to_csv(prefix.parent / "noisy.tsv", sep="\t", index=False, na_rep="NA")
    before, after = (
        on_own_folds(prefix.parent, prefix, ld_people=700, negative_control=False, **given)
        for given in ({}, {"pheno": prefix.parent / "noisy.tsv"})
    )
    one, other = (load_candidates(own.folder / "fitted", 2) for own in (before, after))
    assert {name.method for name in one} == set(METHODS)
    for name, own in one.items():
        pd.testing.assert_frame_equal(own.settings, other[name].settings, check_exact=True)
        for field, array in vars(own).items():
            assert field == "settings" or np.array_equal(array, vars(other[name])[field])
    change = (before.scores.iloc[:, 4:] - after.scores.iloc[:, 4:]).abs()
    assert change[victims].max().max() == 0 and change[folds["fold"] != 2].max().min() > 0.01


def test_people_outside_train_keep_cost_the_trainers_no_accuracy(tmp_path):
    mixed = {"people": 6000, "traits": 2, "binary_traits": 0, "minority": 0.25, "fst": 0.15}
    cohort = write_cohort(Design(**SHAPE | mixed), tmp_path / "c")
    minority = cohort.people.loc[cohort.people["minority"], ["FID", "IID"]]
    minority.to_csv(listed := tmp_path / "minority.txt", sep="\t", index=False)
    truth, r2 = cohort.genetic.set_axis(cohort.people["IID"]).loc[minority["IID"]], []
    for option in ("keep", "train_keep"):
        run = on_own_folds(tmp_path, tmp_path / "c", methods="bayes", pcs="PC1", **{option: listed})
        r2.append((truth.corrwith(run.scores.set_index("IID")[list(truth)]) ** 2).mean())
    assert r2[1] > r2[0] - 0.02


def test_every_method_holds_its_error_rate(tmp_path):
    write_cohort(Design(people=600, variants=200, pcs=0, folds=3), tmp_path / "c")
    values = np.random.default_rng(1).standard_normal((600, 100))
    values[:, 50:] = values[:, 50:] > 0.5
    run = on_own_folds(tmp_path, tmp_path / "c", pheno=with_traits(tmp_path / "c", values))
    p, r = by_method(run, "p"), by_method(run, "r")
    assert p.shape == (100, 5)
    assert (p < 0.05).sum().max() <= stats.binom.ppf(0.95, 100, 0.05)
    assert (r.mean() / r.sem()).abs().max() < 3


def test_correlate_sees_shared_genes_and_not_a_shared_environment(tmp_path):
    design = Design(people=2000, variants=2400, chromosomes=8, traits=2, causal=200, pcs=0, folds=2)
    genetic = write_cohort(design, tmp_path / "cohort").genetic.to_numpy()
    values = shared_noise(np.random.default_rng(1), 2000, 8) * np.sqrt(0.5)
    values[:, 6:] += genetic[:, :1]
    pheno = with_traits(tmp_path / "cohort", values)
    run = on_own_folds(tmp_path, tmp_path / "cohort", pheno=pheno, methods="bayes", correlate=True)
    pairs = run.table("score_correlations.tsv")
    assert list(pairs) == ["trait_a", "trait_b", "r", "se", "p"] and len(pairs) == 28
    null, shared = pairs[pairs["trait_b"] < "T6"], pairs.iloc[-1]
    plain = run.scores[[f"T{number}" for number in range(6)]].corr().to_numpy()
    assert plain[np.triu_indices(6, 1)].mean() > 0.25
    assert abs(null["r"].mean()) < 0.06 and (null["p"] < 0.05).sum() <= 3
    assert shared["r"] > 0.4 and shared["p"] < 0.001


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "ct"}, "Add that to --methods"),
        ({"methods": "bayes", "traits": "Q1"}, "at least two traits"),
    ],
)
def test_correlate_says_what_it_needs(prefix, options, message):
    with pytest.raises(InputError, match=message):
        cross_predict(prefix.parent, **files_of(prefix), correlate=True, **options)
