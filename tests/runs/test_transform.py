"""Typos and long tails do little harm, and ordinary traits are left alone."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.transform import TRANSFORMS, check_scale, normal_scores
from crosspgs.simulation.cohort import Design, write_cohort
from crosspgs.stats.adjust import orthonormal_basis, partial_correlations
from crosspgs.tables.heaps import suspected_codes
from crosspgs.traits.distributions import histogram
from in_process import cross_predict, files_of, surveyed
from preparing import counts, run_prepare, write_table


def robust(values):
    return TRANSFORMS["robust"](values, np.empty((0, len(values))))


def shapes(size, seed=0):
    """Traits of many shapes that share one normal liability, which comes first."""
    rng = np.random.default_rng(seed)
    z = rng.standard_normal(size)
    rank, male = stats.norm.cdf(z), np.arange(size) % 5 == 0
    return {
        "normal": z,
        "rounded": np.round(170 + 9 * z),
        "scale": np.round(5 + 2.5 * z).clip(0, 10),
        "rare count": stats.poisson.ppf(rank, 0.1),
        "count": stats.poisson.ppf(rank, 3),
        "spread count": stats.nbinom.ppf(rank, 0.7, 0.1),
        "lipid": np.round(np.exp(4.9 + 0.6 * z)),
        "top-coded": np.exp(z).clip(max=12),
        "percent": np.round(96 + 2 * z).clip(max=100),
        "45% zeros": (z + 0.126).clip(0),
        "70% zeros": np.where(rank < 0.7, 0, np.exp(z)),
        "97% zeros": np.where(rank < 0.97, 0, np.exp(z)),
        "zeros and a hump": np.where(rank < 0.3, 0, 20 + 4 * z),
        "hormone": np.where(male, 12 + 3.5 * z, 1.2 + 0.3 * z).clip(0.3),
    }


@pytest.mark.parametrize("size", [10, 20, 100, 400, 35_000])
def test_ordinary_half_folds_are_unchanged_to_the_bit(size):
    samples = np.random.default_rng(size).normal(170, 9, (min(500, 400_000 // size), size))
    changed = sum(robust(sample).tobytes() != sample.tobytes() for sample in samples)
    assert changed <= (5 if size == 10 else 0)


@pytest.mark.parametrize("size", [30, 400])
def test_no_shape_of_trait_is_destroyed(size):
    traits = shapes(12_000)
    for name, values in traits.items():
        cleaned = np.concatenate([robust(half) for half in values.reshape(-1, size)])
        kept = ~np.isnan(cleaned)
        basis = orthonormal_basis(np.arange(12_000)[kept] % 5 == 0)
        before, after = partial_correlations(
            np.array([values[kept], cleaned[kept]]), traits["normal"][kept], basis
        )
        assert kept.mean() > 0.995 and after > before - 0.01, name


@pytest.mark.parametrize("size", [200, 2000, 50_000])
def test_only_zeros_far_from_a_hump_are_asked_about(size):
    for seed in range(min(20, 100_000 // size)):
        for name, values in shapes(size, seed).items():
            # Zeros so far from the rest cannot be told from a BMI of 0, however common they are.
            assert suspected_codes(values) == [0] * (name == "zeros and a hump"), name
            check_scale(name, values, np.array([np.arange(size) % 5 == 0]) * 1.0, "robust")


@pytest.mark.parametrize("sigma", [0.3, 0.5, 0.7, 1, 1.5, 2])
def test_a_log_normal_trait_comes_close_to_its_logarithm(sigma):
    z = np.random.default_rng(1).standard_normal((30, 400))
    cleaned = np.concatenate([robust(np.exp(sigma * half)) for half in z])
    assert pd.Series(cleaned).corr(pd.Series(z.ravel())) > 0.93


def test_normal_scores_are_those_of_scipys_ranks():
    values = shapes(300)["count"]
    assert_allclose(normal_scores(values), stats.norm.ppf((stats.rankdata(values) - 0.5) / 300))


def test_a_histogram_shows_no_individual():
    values = np.r_[shapes(1000)["rounded"], 250]
    counted, edges = histogram(values)
    assert edges[-1] < 210 and counted[counted > 0].min() >= 5
    assert 980 < counted.sum() <= 1000
    assert_array_equal(histogram(np.r_[values[:-1], 900])[1], edges)


@pytest.fixture(scope="module")
def heights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("heights")
    cohort = write_cohort(Design(people=4000, variants=400, causal=40, pcs=2), folder / "c")
    y = cohort.phenotypes["Q1"].to_numpy()
    height = 170 + 9 * y
    traits = {
        "height": height,
        "typo": np.r_[1750, height[1:]],
        "nines": np.r_[[9999] * 3, height[3:]],
        "skewed": np.exp(y),
        "very_skewed": np.exp(2 * y),
    }
    write_table(folder / "c.pheno.tsv", IID=cohort.people["IID"], **traits, outcome=traits["nines"])
    options = files_of(folder / "c") | {"relatives": "ignore", "methods": "ct"}
    run = cross_predict(folder, **options, outcomes="outcome")
    return run, run.scores[list(traits)].corrwith(cohort.genetic["Q1"]), traits, options


def test_typos_and_skew_cost_little_accuracy(heights):
    _, r, _, _ = heights
    assert r["height"] > 0.8
    assert min(r["typo"], r["nines"]) > r["height"] - 0.02
    assert min(r["skewed"], r["very_skewed"]) > 0.93 * r["height"]


def test_metrics_counts_and_report_are_of_the_cleaned_values(heights):
    run, _, traits, _ = heights
    assert_array_equal(run.cohort.measured(["height"])[:, 0], traits["height"])
    assert run.metrics.loc[["height", "typo", "nines"], "n"].tolist() == [4000, 3999, 3997]
    assert run.metrics.loc["nines", "r"] == pytest.approx(run.metrics.loc["height", "r"], abs=0.02)
    assert_array_equal(
        run.cohort.measured(["outcome"])[:, 0], np.r_[[np.nan] * 3, traits["height"][3:]]
    )
    assert counts(run.notes, "nines", "values") == {
        "taken as missing: alone and far from the rest": 3
    }
    changed = (run.cohort.measured(["skewed"])[:, 0] != traits["skewed"]).sum()
    assert sum(counts(run.notes, "skewed", "values").values()) == changed > 0
    assert "very_skewed" in str(run.section("traits"))


def test_the_other_transforms(heights, tmp_path):
    _, _, traits, options = heights

    def cleaned(transform):
        out, _ = surveyed(tmp_path, **options, traits="very_skewed", transform=transform)
        halves = pd.read_csv(out / "folds.tsv", sep="\t")[["fold", "half"]]
        return halves.assign(y=Cohort(out / "final_cohort").measured(["very_skewed"]))

    assert_array_equal(cleaned("none")["y"], traits["very_skewed"])
    assert_allclose(cleaned("log")["y"], np.log(traits["very_skewed"]))
    for _, half in cleaned("rank").groupby(["fold", "half"]):
        assert_allclose(half["y"], normal_scores(traits["very_skewed"][half.index]))


@pytest.mark.parametrize(
    ("bed", "pheno", "options"),
    [
        ("yeast_bloom2013/yeast.bed", "yeast.pheno.tsv", {}),
        ("soynam/soynam.bed", "phenotypes_derived.tsv", {}),
        ("penncath_lite/penncath_lite.bed", "penncath_clinical.csv", {}),
        (
            "mouse_hs1940/mouse_hs1940.bed",
            "bglr_phenotypes.tsv",
            {"traits": "Obesity.BMI,Obesity.BodyLength,Biochem.Albumin-Biochem.Urea"},
        ),
    ],
)
def test_real_traits_are_not_refused(public_data, tmp_path, bed, pheno, options):
    bed = public_data / "genotypes" / bed
    cohort, _ = run_prepare(tmp_path, [bed], pheno=bed.with_name(pheno), **options)
    assert np.isfinite(cohort.phenotypes(cohort.layout.traits)).sum(axis=0).min() > 100


@pytest.mark.parametrize(("mean", "sd"), [(27, 4.5), (120, 24)], ids=["BMI", "glucose"])
def test_a_few_zeros_among_values_that_stay_far_from_zero_are_a_code(mean, sd):
    values = np.random.default_rng(1).normal(mean, sd, 4000).round(1)
    assert suspected_codes(values) == []
    values[:200] = 0
    assert suspected_codes(values) == [0]
