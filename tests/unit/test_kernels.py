"""The packed kernels against their naive twins, over awkward shapes."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import naive
from crosspgs.genotypes.blocks import dosages
from crosspgs.genotypes.counts import frequencies, survey
from crosspgs.gwas import linear
from crosspgs.gwas.effects import normal_deviate
from crosspgs.ld.graph import ld_graph, linked_pairs
from crosspgs.methods.clumping import clump
from crosspgs.scoring import sparse as scoring
from crosspgs.scoring.sparse import Terms, score_groups


def gwas_of(calls, traits, covariates, fold, threads=1):
    variants, mean = np.arange(len(calls)), np.nan_to_num(np.nansum(calls, 1) / calls.shape[1])
    return linear.linear_gwas(
        naive.as_sample(calls), variants, mean, traits, covariates, fold, threads
    )


def assert_is_least_squares(gwas, calls, traits, covariates, fold):
    for k, t, v in np.ndindex(gwas.beta.shape):
        training = fold != k
        beta, se, n = naive.regression(
            calls[v, training], traits[training, t], covariates[training]
        )
        estimate = gwas[k, t, v]
        assert estimate.n == n
        assert estimate.beta == pytest.approx(beta, abs=1e-4 * np.nan_to_num(se), nan_ok=True)
        assert estimate.se == pytest.approx(se, rel=1e-4, nan_ok=True)


@pytest.mark.parametrize(
    ("people", "covariates", "traits", "folds"),
    [(257, 0, 1, 2), (511, 3, 13, 3), (700, 15, 2, 5), (900, 16, 17, 2), (1025, 45, 3, 4)],
)
def test_gwas_is_complete_case_least_squares(people, covariates, traits, folds):
    rng = np.random.default_rng(people)
    calls = naive.random_dosages(rng, 34, people)
    x, fold = rng.standard_normal((people, covariates)), rng.integers(folds, size=people)
    y = rng.standard_normal((people, traits)) + x.sum(axis=1, keepdims=True)
    y[rng.random(y.shape) < np.resize([0.7, 0, 0.2, 0.5, 0], traits)] = np.nan
    assert_is_least_squares(gwas_of(calls, y, x, fold)[..., -4:], calls[-4:], y, x, fold)


def test_gwas_survives_awkward_variants_traits_and_covariates():
    rng = np.random.default_rng(1)
    people = 600
    fold, sex = np.arange(people) % 3, rng.integers(2, size=people)
    calls = naive.random_dosages(rng, 7, people)
    calls[0] = 2  # constant
    calls[1] = np.where(fold == 0, calls[6], 0)  # constant once fold 0 is left out
    calls[2] = 2 - (np.arange(people) == 4)  # a singleton of the other allele
    calls[3, rng.random(people) < 0.8] = np.nan
    calls[4] = 1
    centre = (fold == 1) & (rng.random(people) < 0.1)  # a level that one training set lacks
    x = np.column_stack([sex, centre, rng.normal(1950, 8, people)])
    y = rng.standard_normal((people, 3)) * [1e-9, 1e7, 1] + [0, 1e11, 0]
    y[sex == 1, 2] = np.nan  # sex is constant among those who have it
    assert_is_least_squares(gwas_of(calls, y, x, fold), calls, y, x, fold)


def test_variant_never_called_or_explained_by_covariates_has_no_statistic():
    rng = np.random.default_rng(2)
    calls = naive.random_dosages(rng, 3, 300, missing=0)
    x = (calls[1] + rng.normal(0, 0.01, 300))[:, None]
    calls[0] = np.nan
    gwas = gwas_of(calls, rng.standard_normal((300, 1)), x, np.arange(300) % 2)
    assert np.isnan(gwas.z[..., :2]).all() and np.isfinite(gwas.z[..., 2]).all()


def test_gwas_is_the_same_whatever_the_threads_and_blocks(monkeypatch):
    rng = np.random.default_rng(3)
    calls, fold = naive.random_dosages(rng, 150, 13_000 * 2), np.arange(26_000) % 2
    x, y = rng.standard_normal((2, 26_000, 2))
    whole = gwas_of(calls, y, x, fold)
    assert_is_least_squares(whole[..., :2], calls, y, x, fold)  # folds longer than a span
    monkeypatch.setattr(linear, "BLOCK_BYTES", 1)
    np.testing.assert_array_equal(gwas_of(calls, y, x, fold, threads=3).z, whole.z)


def test_normal_deviate_keeps_the_p_value():
    t, freedom = np.meshgrid([-30, -4, 0, 0.3, 2, 9.0], [12.0, 40, 900, 300_000])
    expected = -np.sign(t) * stats.norm.ppf(stats.t.sf(np.abs(t), freedom))
    np.testing.assert_allclose(normal_deviate(t, freedom), expected, rtol=1e-4)


@pytest.mark.parametrize("people", [1, 255, 256, 777])
def test_survey_counts_and_samples(people):
    rng = np.random.default_rng(people)
    calls = naive.random_dosages(rng, 1100, people, missing=0.05 * (people > 1))
    chosen = np.sort(rng.permutation(people)[: people // 3 + 1])
    counts, sample = survey(naive.as_sample(calls), chosen, threads=2)
    np.testing.assert_allclose(frequencies(counts).mean, np.nanmean(calls, axis=1))
    np.testing.assert_allclose(frequencies(counts).sd, np.nanstd(calls, axis=1), atol=1e-7)
    np.testing.assert_allclose(frequencies(counts).missing, np.isnan(calls).mean(axis=1))
    np.testing.assert_array_equal(sample.rows, naive.as_sample(calls[:, chosen]).rows)
    np.testing.assert_array_equal(dosages(sample, np.arange(1100)), calls[:, chosen])


@pytest.mark.parametrize("threads", [1, 3])
def test_scores_are_sums_of_their_terms(threads, monkeypatch):
    monkeypatch.setattr(scoring, "MOST_VARIANTS_A_BLOCK", 64)
    rng = np.random.default_rng(4)
    calls = naive.random_dosages(rng, 200, 900)
    groups = np.split(rng.permutation(900)[:850], [1, 258])
    terms = [
        Terms(7, rng.integers(6, size=n), rng.integers(200, size=n), rng.standard_normal((n, 4)))
        for n in (300, 0, 90)
    ]
    by_group = score_groups([naive.as_sample(calls)], groups, terms, threads)
    code = np.select([calls == 2, calls == 1, calls == 0], [0, 2, 3], 1)
    for group, group_terms, scores in zip(groups, terms, by_group, strict=True):
        expected = np.zeros((7, len(group)))
        for column, variant, values in zip(
            group_terms.column, group_terms.variant, group_terms.values, strict=True
        ):
            expected[column] += values[code[variant, group]]
        np.testing.assert_allclose(scores.columns(), expected, atol=1e-4)


@pytest.mark.slow
def test_scoring_without_x86_extensions():
    """The look-up is the one place with a second form, which ARM takes."""
    test = f"{__file__}::test_scores_are_sums_of_their_terms[1]"
    plain = os.environ | {"NUMBA_CPU_NAME": "generic"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", test], env=plain, capture_output=True, text=True
    )
    assert "1 passed" in done.stdout, done.stdout


@pytest.mark.parametrize(("people", "threshold"), [(25, 0.23), (400, 0.2), (400, 0.05)])
def test_links_follow_haplotype_r2_inside_the_window(people, threshold):
    rng = np.random.default_rng(people)
    calls = naive.random_dosages(rng, 60, people)
    calls[5] = 0
    positions = np.cumsum(rng.choice([0, 1000, 2000], 60))
    pairs = linked_pairs([naive.as_sample(calls)], np.arange(60), positions, threshold, 8, 2)
    linked = set(zip(*pairs.tolist(), strict=True))
    assert len(linked) > 20
    for first, second in zip(*np.triu_indices(60, 1), strict=True):
        near = positions[second] - positions[first] < 8000
        r2 = naive.haplotype_r2(calls[first], calls[second]) if near else 0
        if not abs(r2 - threshold) < 1e-3:  # the search's resolution
            assert ((first, second) in linked) == (r2 > threshold)


def test_an_absorbed_variant_absorbs_nothing_and_ties_go_to_the_earlier():
    graph = ld_graph(
        [np.array([[0, 1], [1, 2]], np.int32), np.array([[3, 4], [4, 5]], np.int32)], 7
    )
    z = np.array([-5, 4, 3, 2, -2, np.nan, 0.1])
    assert clump(z, graph).tolist() == [0, 2, 3, 6]
