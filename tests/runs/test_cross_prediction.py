"""Cross-prediction as a whole, on simulations with known truth and on real mice."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import naive
from crosspgs import evaluate
from crosspgs.errors import InputError
from crosspgs.planning import tasks
from crosspgs.simulation.cohort import Design, write_cohort
from in_process import AS_PLINK, cross_predict, files_of
from reference_cohorts import mice

SMALL = {"people": 1200, "variants": 600, "chromosomes": 3, "traits": 2, "causal": 20, "pcs": 2}
CT = {"methods": "ct", "folds": 3}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    truth = write_cohort(Design(**SMALL, most_unmeasured=0.2), folder / "cohort")
    return folder, truth, cross_predict(folder, **files_of(folder / "cohort"), **CT)


def test_scores_find_the_genetic_value_in_everyone(small):
    _, truth, run = small
    assert list(run.scores) == [
        "FID",
        "IID",
        "fold",
        "half",
        "Q1.cohort.ct",
        "Q1",
        "Q2.cohort.ct",
        "Q2",
    ]
    unmeasured = truth.phenotypes["Q2"].isna().to_numpy()
    assert unmeasured.sum() > 100
    assert np.corrcoef(run.scores["Q2"][unmeasured], truth.genetic["Q2"][unmeasured])[0, 1] > 0.6


def test_metrics_are_partial_correlations_with_widened_tests(small, tmp_path):
    folder, truth, _ = small
    run = cross_predict(tmp_path, **files_of(folder / "cohort"), **CT, outcomes="Q2")
    assert "Q2" not in run.scores
    row = run.table("metrics.tsv").query("score == 'Q1' and trait == 'Q2'").iloc[0]
    known = truth.phenotypes["Q2"].notna().to_numpy()
    covariates = truth.covariates[["sex", "PC1", "PC2"]][known]
    r = naive.partial_correlation(
        run.scores["Q1"][known], truth.phenotypes["Q2"][known], covariates
    )
    design, left = truth.covariates.assign(one=1.0), truth.phenotypes.copy()
    for name, values in truth.phenotypes.items():
        seen = values.notna()
        left[name] -= design @ np.linalg.lstsq(design[seen], values[seen])[0]
    rho = left.fillna(0).corr().iloc[0, 1]
    unequal = naive.robust_ratio(run.scores["Q1"][known], truth.phenotypes["Q2"][known], covariates)
    error = np.sqrt(unequal * (1 + 1.5 * rho**2) / (known.sum() - 3 - 3))
    low, high = np.tanh(stats.norm.interval(0.95, np.arctanh(r), error))
    p = 2 * stats.norm.sf(abs(np.arctanh(r)) / error)
    expected = {"n": known.sum(), "r": r, "r_low": low, "r_high": high, "r2": r**2, "p": p}
    assert dict(row[list(expected)]) == pytest.approx(expected, rel=1e-3)


def test_files_threads_and_batches_change_no_score(small, tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "MOST_TRAITS_A_BATCH", 1)
    monkeypatch.setattr(tasks, "GENOTYPES_A_SCORING_TASK", 1)
    write_cohort(
        Design(**SMALL, most_unmeasured=0.2, split_by_chromosome=True), tmp_path / "cohort"
    )
    split = cross_predict(tmp_path, **files_of(tmp_path / "cohort"), **CT, threads=2)
    pd.testing.assert_frame_equal(split.scores, small[2].scores, atol=1e-4)


def test_published_folds_repeat_the_run_and_another_seed_does_not(small, tmp_path):
    folder, _, run = small
    again = cross_predict(
        tmp_path, **files_of(folder / "cohort"), methods="ct", fold_file=run.folder / "folds.tsv"
    )
    pd.testing.assert_frame_equal(again.scores, run.scores, check_dtype=False)
    other = cross_predict(tmp_path, **files_of(folder / "cohort"), **CT, seed=99)
    assert (other.scores["fold"] == run.scores["fold"]).mean() < 0.4


def test_filters_are_counted_and_may_not_take_most_variants(small, tmp_path):
    inputs = files_of(small[0] / "cohort") | CT
    run = cross_predict(tmp_path, **inputs, maf=0.05, max_missing=0.03, save_gwas=True)
    calls = np.unpackbits(np.fromfile(inputs["beds"][0], np.uint8)[3:], bitorder="little").reshape(
        600, -1, 2
    )
    dosage = np.array([2, np.nan, 1, 0])[calls[..., 0] + 2 * calls[..., 1]]
    frequency, gaps = np.nanmean(dosage, axis=1) / 2, np.isnan(dosage).mean(axis=1) > 0.03
    rare = (np.minimum(frequency, 1 - frequency) < 0.05) & ~gaps
    counted = {count.what: count.count for count in run.notes.counts}
    assert counted["left out: minor allele frequency under --maf 0.05"] == rare.sum()
    assert counted["left out: missing in more than --max_missing 0.03 of people"] == gaps.sum()
    assert len(run.table("gwas/Q1.fold1.glm.linear")) == 600 - rare.sum() - gaps.sum()
    with pytest.raises(InputError, match=r"most of the 600 variants.*--max_missing 0.001"):
        cross_predict(tmp_path, **inputs, max_missing=0.001)


def test_most_variants_may_be_rare_as_in_imputed_files(small, tmp_path):
    run = cross_predict(tmp_path, **files_of(small[0] / "cohort") | CT, maf=0.4)
    counted = {count.what: count.count for count in run.notes.counts}
    assert counted["left out: minor allele frequency under --maf 0.4"] > 300
    assert 0 < counted["used for training"] < 300 and run.scores["Q1"].std() > 0


def test_a_minority_has_the_same_mean_score_in_every_half(tmp_path):
    truth = write_cohort(
        Design(**SMALL | {"people": 3000, "causal": 300}, minority=0.2), tmp_path / "cohort"
    )
    minority = truth.people["minority"].to_numpy(bool)

    def spread(**options):
        scores = cross_predict(tmp_path, **files_of(tmp_path / "cohort"), **CT, **options).scores
        return scores[minority].groupby(["fold", "half"])[["Q1", "Q2"]].mean().abs().max().max()

    assert spread() < 0.3 < spread(pcs="none")


def test_null_traits_hold_their_error_rate_unless_stacked(tmp_path):
    traits = 320
    write_cohort(
        Design(people=1000, variants=1500, traits=0, null_traits=traits, pcs=1), tmp_path / "null"
    )
    inputs = files_of(tmp_path / "null") | {"methods": "ct"}
    some = ",".join(f"N{number}" for number in range(1, 61))
    split = cross_predict(tmp_path, **inputs).metrics
    stack = cross_predict(tmp_path, **inputs, validation="stack", traits=some).metrics
    assert len(split) == traits
    assert stats.binomtest(int((split["p"] < 0.05).sum()), traits, 0.05, "greater").pvalue > 0.05
    assert abs(stats.ttest_1samp(split["r"], 0).statistic) < 3
    assert stats.ttest_1samp(stack["r"], 0).statistic > 5
    assert (stack["validation"] == "stack_overfits").all()


def test_mice_cd8(public_data, tmp_path):
    run = cross_predict(tmp_path, **mice(tmp_path, public_data) | AS_PLINK, methods="ct")
    assert np.isfinite(run.scores["CD8"]).sum() == 1940
    assert run.metrics.loc["CD8", "r2"] == pytest.approx(0.314, abs=0.01)


def test_the_negative_control_is_reported_and_changes_no_score(small, tmp_path):
    folder, _, run = small
    control = run.notes.facts["control"]
    assert control["trait"] == "Q1" and control["low"] < 0 < control["high"]
    assert len(list(run.folder.glob("clumps/*"))) == 2 * 3
    without = cross_predict(tmp_path, **files_of(folder / "cohort"), **CT, negative_control=False)
    assert "control" not in without.notes.facts
    pd.testing.assert_frame_equal(without.scores, run.scores)


def test_scores_from_weights_get_the_usual_test(small, tmp_path):
    folder, truth, run = small
    outside = run.scores[["FID", "IID"]].assign(pgs=1000 + truth.genetic["Q1"].to_numpy())
    files = files_of(folder / "cohort")
    rows = evaluate(scores=outside, pheno=files["pheno"], covar=files["covar"]).metrics
    assert rows["trait"].tolist() == ["Q1", "Q2"]
    width = np.arctanh(rows["r_high"]) - np.arctanh(rows["r"])
    unequal = [
        naive.robust_ratio(outside["pgs"], values, truth.covariates)
        for _, values in truth.phenotypes.items()
    ]
    np.testing.assert_allclose(width, 1.96 * np.sqrt(unequal / (rows["n"] - 6)), rtol=1e-3)
