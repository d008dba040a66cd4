"""The band of LD and what is fitted on it, against plain dense algebra and known truth."""

from functools import partial
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal

from bands import as_band, sample_of
from crosspgs.gwas.effects import Gwas
from crosspgs.kernels.band import UNIT
from crosspgs.kernels.gibbs import sweep_band
from crosspgs.kernels.sweeps import EXPECTED
from crosspgs.ld.band import build_band, choose_windows, padded, share_outside
from crosspgs.ld.reference import Ld
from crosspgs.methods import bayes as settings
from crosspgs.methods.lassosum import GRID
from crosspgs.methods.lassosum import lassosum as side_by_side
from crosspgs.methods.training import Source, Training
from crosspgs.scoring.dense import DenseScorer
from crosspgs.scoring.sparse import score_groups, step_terms
from crosspgs.simulation.cohort import Design, simulate_cohort


def centred(calls, mean):
    return np.where(calls < 0, 0, calls - mean[:, None])


def as_matrix(band):
    matrix = np.eye(len(band.variants))
    for row, first, values in zip(
        matrix, band.first, np.split(band.values, band.starts[1:-1]), strict=True
    ):
        row[first : first + len(values)] += values[: len(row) - first] / UNIT
    return matrix


def lassosum(band, marginal, size):
    return next(side_by_side(band, [(marginal, size)]))


def bayes(band, marginal, size):
    ld = Ld(band, *np.ones((2, len(size))), False, len(size))
    return settings.sample_effects(ld, marginal, size, 1)


@pytest.fixture(scope="module")
def world():
    _, calls = simulate_cohort(Design(people=1500, variants=1100, traits=0, pcs=0))
    calls[7] = 1
    sample = sample_of(calls)
    band = build_band(sample, [np.arange(550), np.arange(550, 1100)])
    matrix = as_matrix(band)
    sizes, directions = np.linalg.eigh(matrix)
    root = directions * np.sqrt(sizes.clip(0))
    return SimpleNamespace(**locals())


def study(world, causal, h2, size, seed=1):
    """True effects, and marginal ones with the noise of `size` people."""
    rng = np.random.default_rng(seed)
    true = rng.standard_normal(1100) * (rng.permutation(1100) < causal)
    true *= np.sqrt(h2 / (true @ world.matrix @ true))
    size = np.broadcast_to(size, 1100).astype(np.float32)
    noise = world.root @ rng.standard_normal(1100) / np.sqrt(size.clip(1))
    return true, np.where(size > 0, world.matrix @ true + noise, 0).astype(np.float32), size


def accuracy(world, effects, true):
    product = world.matrix @ effects
    return (true @ product) ** 2 / (effects @ product) / (true @ world.matrix @ true)


def test_the_band_is_the_correlation_matrix_faded_and_positive_definite(world):
    varying = np.arange(1100) != 7
    plain = np.corrcoef(centred(world.calls, world.sample.mean)[varying])
    found = world.matrix[np.ix_(varying, varying)]
    assert np.allclose(found, found.T, atol=1e-4)
    assert np.allclose(np.diag(found, 1)[:540], np.diag(plain, 1)[:540], atol=2e-3)
    # A missing call takes its variant's mean to within 1/128 of an allele.
    assert (found * plain >= -1e-6).all() and (np.abs(found) <= np.abs(plain) + 1e-3).all()
    assert not world.matrix[:550, 550:].any() and world.matrix[7].sum() == 1
    assert world.sizes.min() > -1e-3
    assert np.linalg.eigvalsh(np.where(found != 0, plain, 0)).min() < -1e-3  # why it is faded
    vector = np.random.default_rng(1).standard_normal(1100)
    assert np.allclose(world.band.times(vector), world.matrix @ vector, atol=1e-4)


def test_windows_follow_the_reach_of_ld():
    rng = np.random.default_rng(1)
    rows = rng.standard_normal((2048, 500))
    for variant in range(1, 2048):
        kept = 0.97 if variant < 700 else 0.3
        rows[variant] = kept * rows[variant - 1] + np.sqrt(1 - kept**2) * rows[variant]
    calls = np.digitize(rows, [-0.6, 0.6]).astype(np.int8)
    windows = choose_windows(sample_of(calls), np.arange(2048), 1024)
    reach = np.log(1 / 500) / np.log(0.97**2)
    assert 1.5 * reach < windows[300] < 5 * reach
    assert windows[1500] == 32


def test_ancestry_is_distant_ld_unless_the_pcs_take_it_out():
    design = Design(people=800, variants=1600, chromosomes=8, minority=0.4, fst=0.4, traits=0)
    cohort, calls = simulate_cohort(design)
    shares = []
    for pcs in (None, cohort.people[["minority"]].to_numpy(float)):
        sample = sample_of(calls, pcs)
        band = build_band(sample, np.split(np.arange(1600), 8))
        shares.append(share_outside(band, sample))
    assert shares[0] > 0.5 and shares[1] < 0.1


def test_lassosum_meets_the_conditions_of_its_optimum(world):
    size = np.random.default_rng(2).choice([0, 3000, 12_000], 1100, p=[0.1, 0.3, 0.6])
    _, marginal, size = study(world, 30, 0.3, size)
    fits, diverged = lassosum(world.band, marginal, size)
    tested = size > 0
    assert not diverged.any() and not fits[:, ~tested].any() and fits.any(axis=1).all()
    for effects, (penalty, threshold) in zip(fits, GRID, strict=True):
        shrinking = penalty * np.sqrt(size.max() / size.clip(1)) * effects
        pull = (marginal - world.matrix @ effects - shrinking) * np.sqrt(size)
        assert np.abs(pull - threshold * np.sign(effects))[effects != 0].max() < 0.1
        assert np.abs(pull[tested]).max() < threshold + 0.1


SHARES, VARIANCES, SCALE = np.array([0.2, 0.05]), np.array([0.001, 0.02]), np.array([1, 2, 0.5])


BOOSTS, WIDENING = [0.2, 3, 1], [1, 0.5, 2]  # what annotations do to the odds and the variances


def exact_posterior_mean(matrix, marginal, n):
    odds = np.array([np.r_[1 - SHARES.sum(), SHARES * boost] for boost in BOOSTS])
    weights, means = [], []
    for kinds in map(list, product(range(3), repeat=3)):
        prior = np.diag(np.r_[0, VARIANCES][kinds] * SCALE * WIDENING)
        spread = matrix @ prior @ matrix + matrix / n
        chance = odds[range(3), kinds].prod()
        weights.append(chance * multivariate_normal(cov=spread).pdf(marginal))
        means.append(prior @ matrix @ np.linalg.solve(spread, marginal))
    return np.average(means, 0, weights)


def sampled_mean(sweep, repeats):
    prior, features = np.r_[SHARES, VARIANCES, 1].astype(np.float32), padded(np.log([SCALE]))
    annotated = padded(np.vstack([np.log([BOOSTS, WIDENING]), np.zeros((2, 3))]))
    state, tallies = np.zeros((4, 16), np.float32), np.zeros((5, 16), np.float32)
    for keys in np.random.default_rng(1).integers(2**32, size=(60_000 // repeats, repeats)):
        sweep(prior, features, annotated, keys, state, tallies)
    return state[EXPECTED, :3] / 60_000


@pytest.mark.parametrize(("repeats", "least"), [(1, 1000), (5, 1000), (5, 200)])
def test_the_sampler_finds_the_exact_posterior_mean(repeats, least):
    matrix = np.array([[1, 0.7, 0.3], [0.7, 1, 0.5], [0.3, 0.5, 1]])
    marginal, n = np.array([0.1, 0.09, 0.02]), np.array([1000, least, 1000])
    gaps = padded(1 - n / 1000)[: 16 * (least < 1000)]
    data = *as_band(matrix).rows, padded(marginal), padded(n), gaps, 1.0
    found = sampled_mean(partial(sweep_band, *data), repeats)
    exact = exact_posterior_mean(matrix * np.minimum.outer(n, n) / 1000, marginal * n / 1000, 1000)
    assert found == pytest.approx(exact, abs=1e-3)


def test_correlations_given_the_pcs_are_those_of_the_residuals(world):
    pcs = np.random.default_rng(1).standard_normal((1500, 3)) + world.calls[30:33].T
    dosages = centred(world.calls, world.sample.mean)[10:210]
    design = np.column_stack([np.ones(1500), pcs])
    left = dosages - (design @ np.linalg.lstsq(design, dosages.T)[0]).T
    sample = sample_of(world.calls, pcs)
    fast = sample.strip(np.arange(10, 60)).correlations(sample.strip(np.arange(60, 210)))
    assert np.abs(fast - np.corrcoef(left)[:50, 50:]).max() < 0.003
    assert sample.sd[10:210] == pytest.approx(left.std(axis=1, ddof=4), rel=0.003)


def test_stretches_of_the_band_keep_their_own_ld_alone(world):
    stretches = [slice(32, 256), slice(256, 320), slice(1008, 1100)]
    expected = block_diag(*(world.matrix[part, part] for part in stretches))
    assert np.array_equal(as_matrix(world.band.within(stretches)), expected)
    weights, sd = padded(np.random.default_rng(1).random((2, 1100)))
    rows, whole = np.array([0, 600, 1099]), world.matrix @ (weights * sd)[:1100]
    assert world.band.rows_times(rows, weights, sd) == pytest.approx(whole[rows], abs=1e-4)


@pytest.mark.parametrize(("covered", "has_h2"), [(0.9, True), (0.4, False)])
def test_bayes_is_steady_where_a_large_study_lacks_variants(world, covered, has_h2):
    true, large, _ = study(world, 60, 0.4, 30_000)
    rng = np.random.default_rng(5)
    small = world.matrix @ true + world.root @ rng.standard_normal(1100) / np.sqrt(1500)
    outside = 30_000 * (rng.random(1100) < covered)
    size = 1500.0 + outside
    chain = bayes(world.band, (1500 * small + outside * large) / size, size)
    error = chain.mean[0] - true
    assert chain.trust == 1 and error @ world.matrix @ error < (0.06 if has_h2 else 0.15)
    assert (settings.mean_lacking(chain) < settings.MOST_LACKING) == has_h2
    assert chain.h2 == pytest.approx(0.4, abs=0.04) or not has_h2


def test_the_prior_learns_that_effects_are_smaller_where_ld_is_strong(world):
    slopes = []
    for power in (-0.8, 0.8):
        rng = np.random.default_rng(1)
        true = rng.standard_normal(1100) * (rng.random(1100) < 0.3)
        true *= world.band.ld_scores ** (power / 2)
        true *= np.sqrt(0.4 / (true @ world.matrix @ true))
        marginal = world.matrix @ true + world.root @ rng.standard_normal(1100) / np.sqrt(1e5)
        chain = bayes(world.band, marginal, np.full(1100, 1e5))
        slopes.append(chain.prior.values[-1])
    assert slopes == pytest.approx([-0.8, 0.8], abs=0.35)


@pytest.mark.parametrize("causal", [15, 400])
def test_bayes_learns_heritability_and_polygenicity(world, causal):
    true, marginal, size = study(world, causal, 0.3, 30_000)
    found = bayes(world.band, marginal, size)
    assert found.trust == 1 and found.h2 == pytest.approx(0.3, abs=0.02)
    assert 0.5 < found.prior.polygenicity * 1100 / causal < 2
    ridged = np.linalg.solve(world.matrix + np.eye(1100) * 1100 / 30_000 / 0.3, marginal)
    assert accuracy(world, found.mean[0], true) > accuracy(world, ridged, true)


def test_bayes_uses_each_variants_own_sample_size(world):
    true, marginal, size = study(world, 30, 0.2, np.where(np.arange(1100) < 550, 50_000, 500))
    right, wrong = (
        bayes(world.band, marginal, n).mean[0] for n in (size, np.full_like(size, 50_000))
    )
    assert accuracy(world, right, true) > accuracy(world, wrong, true) + 0.1


def test_bayes_is_the_same_whichever_allele_is_counted():
    matrix, sign = np.array([[1, 0.6], [0.6, 1]]), np.array([1, -1], np.float32)
    marginal, size = np.array([[0.08, 0.06], [2000, 2000]], np.float32)
    plain = bayes(as_band(matrix), marginal, size)
    swapped = bayes(as_band(matrix * np.outer(sign, sign)), marginal * sign, size)
    assert np.array_equal(plain.mean[0] * sign, swapped.mean[0])


def test_reversed_alleles_are_met_by_shrinking_ld(world):
    true, marginal, size = study(world, 30, 0.5, 200_000)
    marginal[::9] *= -1
    found = bayes(world.band, marginal, size)
    assert 0 < found.trust < 1 and accuracy(world, found.mean[0], true) > 0.2


def test_fits_that_diverge_are_empty_and_marked():
    impossible = as_band(np.array([[1, -0.9, -0.9], [-0.9, 1, -0.9], [-0.9, -0.9, 1]]))
    fits, diverged = lassosum(impossible, *np.full((2, 3), [[0.2], [10_000]], np.float32))
    assert diverged.tolist() == [penalty < 0.8 for penalty, _ in GRID]
    assert not fits[diverged].any() and fits[~diverged].all()


def test_a_gwas_without_statistics_gives_no_weights(world):
    nothing, untested = np.zeros(1100, np.float32), Gwas(*np.full((4, 1100), np.nan))
    assert not lassosum(world.band, nothing, nothing)[0].any()
    source = Source(untested, Ld(world.band, *np.ones((2, 1100)), False, 1100))
    training = Training("trait", {"cohort": source}, nothing, 1)
    assert not settings.fit([training], SimpleNamespace(threads=1))[0]["cohort"].weights.any()


@pytest.mark.parametrize(("people", "variants", "columns"), [(300, 33, 1), (7000, 600, 21)])
def test_dense_scores_are_the_matrix_product(people, variants, columns):
    rng = np.random.default_rng(people)
    calls = rng.integers(-1, 3, (variants, people), np.int8)
    sample, used = sample_of(calls), np.delete(np.arange(variants), 5)
    groups = np.split(rng.permutation(people), [people // 20])
    weights = rng.standard_normal((2, columns, variants)).astype(np.float32)
    found = []
    for threads in (1, 2):
        dense = DenseScorer(groups, lambda k, v: weights[k][:, v], [columns] * 2, used, sample.mean)
        score_groups(sample.samples, groups, [step_terms([], sample.mean)] * 2, threads, dense)
        found.append(np.hstack([dense.scores(0), dense.scores(1)]))
    x = centred(calls, sample.mean)[used]
    exact = np.hstack([weights[k][:, used] @ x[:, groups[k]] for k in (0, 1)])
    assert np.allclose(found[0], exact, atol=1e-3) and np.array_equal(*found)
