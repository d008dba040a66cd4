"""The joint sampler of several ancestries, against exact posteriors and known truth."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from bands import as_band
from crosspgs.kernels.joint import MOST_BANDS
from crosspgs.kernels.sweeps import SLOPES
from crosspgs.ld import MOST_ANCESTRIES
from crosspgs.ld.reference import Ld
from crosspgs.methods.chain import JointChain, Statistics
from crosspgs.methods.prior import Prior
from crosspgs.methods.sharing import Sharing

MATRICES = np.array(
    [[[1, 0.8, 0.3], [0.8, 1, 0.4], [0.3, 0.4, 1]], [[1, 0.1, -0.5], [0.1, 1, 0], [-0.5, 0, 1]]]
)
MARGINAL = np.array([[0.07, 0.06, 0.01], [0.09, 0, -0.08]], np.float32)
SIZE = np.array([[2000] * 3, [600] * 3], np.float32)
RATIO = np.array([[1, 1.1, 0.9], [0.7, 1, 1.2]])


def chain_of(matrices=MATRICES, marginal=MARGINAL, ratio=RATIO):
    whole = Ld(as_band(np.eye(3)), np.ones(3), np.ones(3), False, 3)
    prior = Prior(0.01, np.ones(3, bool), whole).shared(Sharing(2, anchor=0))
    statistics = Statistics(list(map(as_band, matrices)), marginal, SIZE, 0 * SIZE, ratio)
    return JointChain(statistics, prior, np.random.default_rng(1))


def test_the_chain_finds_the_exact_posterior_mean():
    ratio = RATIO * [[1, 1, 1], [1, 0, 1]]  # the second ancestry lacks a variant
    chain, shares, variances = chain_of(ratio=ratio), [0.65, 0.25, 0.1], np.array([0, 0.001, 0.01])
    chain.prior.values[:SLOPES] = [*shares[1:], *variances[1:]]
    chain.prior.sharing.values[:] = [0, -0.3, 2, 0.5]
    loading, specific = chain.prior.sharing.parts.T
    between = np.outer(loading, loading) + np.diag(specific)

    size, ratio = SIZE.ravel(), ratio.ravel()
    ld = np.block([[MATRICES[0], np.zeros((3, 3))], [np.zeros((3, 3)), MATRICES[1]]])
    design, noise = ld * ratio, ld / size
    weights, means = [], []
    for slabs in map(list, product(range(3), repeat=3)):
        prior = np.kron(between, np.diag(variances[slabs]))
        spread = design @ prior @ design.T + noise
        likelihood = multivariate_normal.pdf(MARGINAL.ravel(), cov=spread)
        weights.append(np.prod(np.take(shares, slabs)) * likelihood)
        means.append(prior @ design.T @ np.linalg.solve(spread, MARGINAL.ravel()))

    chain.run(4000, 5)
    found = chain.mean.ravel()
    assert found == pytest.approx(np.average(means, axis=0, weights=weights), abs=0.001)
    assert np.abs(found).min() > 0.003


def test_the_chain_is_the_same_whichever_allele_is_counted():
    sign = np.array([1, -1, -1], np.float32)
    plain, swapped = chain_of(), chain_of(MATRICES * np.outer(sign, sign), MARGINAL * sign)
    for chain in (plain, swapped):
        chain.run(40, learn=True)
    assert plain.mean[1].any() and np.array_equal(plain.mean * sign, swapped.mean)


def test_only_the_ancestry_whose_statistics_contradict_its_ld_is_blamed():
    """Its second variant has the wrong allele."""
    tight, marginal = 0.9 + 0.1 * np.eye(3), np.array([[0.08, -0.08, 0.08], MARGINAL[1]])
    chain = chain_of([tight, MATRICES[1]], marginal.astype(np.float32))
    chain.run(40, learn=True)
    assert chain.cancelling(chain.explained()).tolist() == [True, False]


@pytest.mark.parametrize("common", [[0.5, 0.5, 0.5], [0.98, 0.98, 0.3]])
def test_correlations_and_scales_are_learnt_from_noisy_effects(common):
    rng, scales, common = np.random.default_rng(1), np.array([1, 0.7, 1.3]), np.array(common)
    shared, own = np.split(rng.standard_normal((6000, 4)), [1], axis=1)
    effects = scales * (shared * np.sqrt(common) + own * np.sqrt(1 - common))
    precision = np.array([10, 8, 3]) * (rng.random(effects.shape) < 0.9)
    evidence = precision * effects + np.sqrt(precision) * rng.standard_normal(effects.shape)
    sharing = Sharing(3, anchor=0)
    for _ in range(30):
        sharing.learn(evidence, precision, np.ones(len(effects)))
    assert sharing.correlations == pytest.approx(np.corrcoef(effects.T), abs=0.08)
    assert np.exp(sharing.values[:3]) == pytest.approx(scales, rel=0.08)


def test_the_kernel_takes_as_many_ancestries_as_a_cohort_may_have():
    assert MOST_BANDS >= MOST_ANCESTRIES
