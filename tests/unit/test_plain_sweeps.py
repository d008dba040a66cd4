"""The fast samplers make the draws of the plain ones, given the same random numbers."""

from types import SimpleNamespace

import numpy as np
import pytest

from bands import as_band
from crosspgs.kernels import plain_sweeps
from crosspgs.kernels.sweeps import NORMAL, NORMAL_BITS
from crosspgs.ld.band import padded
from crosspgs.methods.chain import Chain, JointChain, Statistics

VARIANTS, SWEEPS = 230, 3  # more than one stretch of the kernels, and not a whole panel


def scramble(bits):
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EB_CA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2_AE35)
    return bits ^ (bits >> 16)


def random_numbers(key):
    bits = scramble(np.arange(VARIANTS, dtype=np.uint32) * np.uint32(0x9E37_79B9) ^ np.uint32(key))
    return ((bits >> 9) + 0.5) / 2**23, NORMAL[scramble(bits) >> 32 - NORMAL_BITS]


def problem(ancestries, seed):
    """Statistics with gaps, and a prior with a feature and annotations."""
    rng = np.random.default_rng(seed)
    lags = np.abs(np.subtract.outer(np.arange(VARIANTS), np.arange(VARIANTS)))
    ld = np.array([rng.uniform(0.3, 0.8) ** lags for _ in range(ancestries)])
    true = rng.normal(0, 0.06, VARIANTS) * (rng.random(VARIANTS) < 0.1)
    lacking = rng.choice([0, 0.7, 1], (ancestries, VARIANTS), p=[0.8, 0.15, 0.05])
    size = 2000 * (1 - lacking)
    marginal = ld @ true + rng.normal(0, 0.02, size.shape)
    relative_sd = rng.uniform(0.6, 1.3, size.shape)
    feature, log_odds, log_variance = rng.normal(0, 0.5, (3, VARIANTS))
    shares, variances, slope = np.array([0.15, 0.05]), np.array([0.0005, 0.005]), 0.7
    prior = SimpleNamespace(
        values=np.r_[shares, variances, slope].astype(np.float32),
        features=padded(feature[None]),
        annotated=padded(np.array([log_odds, log_variance, 0 * feature, 0 * feature])),
        sharing=SimpleNamespace(parts=rng.uniform(0.2, 1, (ancestries, 2)).astype(np.float32)),
    )
    slabs = plain_sweeps.Slabs(
        np.outer(np.exp(log_odds), shares / (1 - shares.sum())),
        np.outer(np.exp(slope * feature + log_variance), variances),
    )
    statistics = Statistics(list(map(as_band, ld)), marginal, size, lacking, relative_sd)
    return ld, statistics, prior, slabs


@pytest.mark.parametrize("ancestries", [1, 2, 4])
@pytest.mark.parametrize("seed", [1, 2])
def test_the_fast_sweep_is_the_plain_one(ancestries, seed):
    ld, known, prior, slabs = problem(ancestries, seed)
    chain = (Chain if ancestries == 1 else JointChain)(known, prior, np.random.default_rng(seed))
    chain.run(SWEEPS)

    effects, means = np.zeros((2, ancestries, VARIANTS))
    for key in np.random.default_rng(seed).integers(2**32, size=SWEEPS):
        uniform, normal = random_numbers(key)
        data = ld, known.marginal, known.size, known.lacking
        if ancestries == 1:
            means += plain_sweeps.sweep(*(x[0] for x in data), slabs, uniform, normal, effects[0])
        else:
            normals = np.array([random_numbers(key + k)[1] for k in range(ancestries + 1)])
            means += plain_sweeps.sweep_ancestries(
                *data, known.relative_sd, prior.sharing.parts, slabs, uniform, normals, effects
            )
    assert 20 < np.count_nonzero(effects[0]) < 100
    np.testing.assert_allclose(chain.draws, effects, atol=1e-4)
    np.testing.assert_allclose(chain.mean, means / SWEEPS, atol=1e-4)
