import numpy as np
import pytest
from scipy.stats import binom

from crosspgs.external.overlap.directions import Directions, window_ld
from crosspgs.external.overlap.intercept import estimate_overlap
from crosspgs.external.overlap.sample import MOST_TESTED_VARIANTS, choose_people, spread_windows
from crosspgs.external.overlap.scan import scan_overlap, share_variants
from crosspgs.stats.adjust import orthonormal_basis
from overlap_experiments import Trait, World

NULL, USUAL, DISEASE = Trait(0), Trait(0.3), Trait(0.3, prevalence=0.2)
COHORT, STUDY, SHARED = 4500, (4500, 13_500), 1500


@pytest.fixture(scope="module")
def plain():
    return World([0, SHARED, *STUDY], 6000, [NULL, USUAL, DISEASE], replicates=20).test(
        COHORT, STUDY, [0, SHARED]
    )


@pytest.fixture(scope="module")
def two_populations():
    return World([0, SHARED, *STUDY], 6000, [USUAL], replicates=20, minority=0.5)


def detections(results):
    return sum(result.found for result in results)


@pytest.mark.parametrize("trait", [NULL, USUAL, DISEASE])
def test_an_overlap_is_found_and_measured(plain, trait):
    truth, results = plain[trait, SHARED]
    assert detections(results) >= 18
    assert np.mean([result.estimate for result in results]) == pytest.approx(truth, rel=0.12)
    assert np.median([result.smallest_seen for result in results]) < truth


def test_honest_studies_pass_and_their_errors_are_not_understated(plain):
    results = [result for trait in (NULL, USUAL, DISEASE) for result in plain[trait, 0][1]]
    assert detections(results) <= 1
    assert 0.3 < np.sqrt(np.mean([(result.estimate / result.se) ** 2 for result in results])) < 1.25


def test_population_structure(two_populations):
    results = two_populations.test(COHORT, STUDY, [0, SHARED], unadjusted=0.1)
    assert detections(results[USUAL, 0][1]) <= 1 and detections(results[USUAL, SHARED][1]) >= 18


def test_another_ancestry_is_not_taken_for_overlap(two_populations):
    _, results = two_populations.test(COHORT, STUDY, [0], ancestries=((0,), (1,)))[USUAL, 0]
    assert detections(results) <= 1 and min(result.other_ld for result in results) > 0.1


def test_few_variants_with_long_ld_give_few_false_alarms():
    trait = Trait(0.5, causal=100, prevalence=0.25)
    results = World([0, 1500, 4500], 2000, [trait], 150, minority=0.2).test(
        1500, (1500, 4500), [0, 1500]
    )
    assert detections(results[trait, 0][1]) <= binom.ppf(0.95, 150, 0.03)
    assert detections(results[trait, 1500][1]) == 150


def test_families_in_both_studies_are_not_taken_for_overlap():
    """Family effects add to both studies' noise alike, in every direction."""
    rng = np.random.default_rng(1)
    signal, one = rng.exponential(size=20_000), np.ones(20_000)
    genetic, families, *noises = rng.normal(size=(4, 20_000))
    cohort_z, study_z = np.sqrt(0.2 * signal) * genetic + 0.7 * families + noises
    directions = Directions(signal, signal, signal, signal, one, 1 / (signal + 0.1))
    result = estimate_overlap(cohort_z, study_z, directions, np.arange(20_000) // 500)
    assert result.estimate > 10 * result.se and not result.found


@pytest.mark.parametrize("intercept", [0, 0.3])
def test_a_major_locus_takes_no_power(intercept):
    rng = np.random.default_rng(1)
    signal, one = rng.exponential(size=20_000), np.ones(20_000)
    block = np.arange(20_000) // 500
    genetic, shared, *noises = rng.normal(size=(4, 20_000))
    noises = np.sqrt(intercept) * shared + np.sqrt(1 - intercept) * np.array(noises)
    directions = Directions(signal, signal, signal, signal, one, 1 / (signal + 0.1))
    plain, with_locus = (
        estimate_overlap(*np.sqrt(size * signal) * genetic + noises, directions, block)
        for size in (0.2, np.where(block == 7, 300, 0.2))
    )
    assert with_locus.smallest_seen < 1.2 * plain.smallest_seen
    assert with_locus.estimate == pytest.approx(intercept, abs=3 * plain.se)
    assert with_locus.found == bool(intercept)


def test_too_few_variants_give_no_verdict():
    rng = np.random.default_rng(1)
    windows, z = rng.binomial(2, 0.3, (3, 50, 300)).astype("f4"), rng.normal(size=(2, 150))
    z[1] = np.nan
    for result in scan_overlap(windows, np.empty((300, 0)), 300, z, z):
        assert not result.found and np.isnan(result.smallest_seen)


def test_ld_is_of_imputed_and_adjusted_dosages():
    rng = np.random.default_rng(1)
    ancestry = rng.integers(2, size=900)
    dosages = rng.binomial(2, 0.2 + 0.5 * ancestry, (5, 900)).astype("f4")
    dosages[rng.random(dosages.shape) < 0.1] = np.nan
    filled = np.where(np.isnan(dosages), np.nanmean(dosages, axis=1, keepdims=True), dosages)
    for group in (ancestry == 0, ancestry == 1):
        filled[:, group] -= filled[:, group].mean(axis=1, keepdims=True)
    ld = window_ld(dosages, orthonormal_basis(np.column_stack([ancestry, 2 * ancestry])))
    assert ld.matrices.mean(axis=0) == pytest.approx(np.corrcoef(filled), abs=1e-5)


def test_traits_share_directions_only_if_they_keep_most_variants():
    places = np.arange(100)
    groups = share_variants([places < 30, places > 4, places < 95])
    assert [(traits, int(mask.sum())) for traits, mask in groups] == [([1, 2], 90), ([0], 30)]


def test_windows_are_capped_spread_and_the_same_for_split_files():
    chrom = np.repeat(np.arange(22), 33_000)
    usable = np.random.default_rng(1).random(len(chrom)) < 0.9
    windows = spread_windows(chrom, usable, len(chrom))
    places = np.concatenate(windows)
    assert len(places) == pytest.approx(MOST_TESTED_VARIANTS, rel=0.05) and usable[places].all()
    assert np.diff(places).max() < 5000 and all(len(set(chrom[w])) == 1 for w in windows)
    alone = np.concatenate(spread_windows(chrom[:33_000], usable[:33_000], len(chrom)))
    assert np.array_equal(alone, places[places < 33_000])
    dense = spread_windows(chrom[:33_000], np.ones(33_000, bool), 3_000_000)
    assert set(np.diff(dense[0])) == {3}
    assert len(set(choose_people(100_000, 1))) == 15_000
