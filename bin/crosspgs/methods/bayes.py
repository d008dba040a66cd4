"""A Bayesian sparse model of summary statistics, of the kind of LDpred2-auto (Privé et al. 2023).

An effect is 0, or comes from one of two normal slabs, so that a few large effects need not share
a variance with thousands of small ones. A Gibbs sampler draws the effects. Between its sweeps,
an EM step learns the slabs, and how their variance depends on allele frequency.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from crosspgs.kernels.band import (
    COUNT,
    NORMAL_BITS,
    SQUARES,
    TILTED_COUNT,
    TILTED_SQUARES,
    draw_effects,
)
from crosspgs.ld.band import Band

BURN_IN, KEPT = 150, 250  # sweeps
TRUST = (1.0, 0.9, 0.7, 0.4)  # LD is multiplied by the first of these that does not diverge
FIRST_SHARES = np.array([0.03, 0.002])
FIRST_H2_SHARES = np.array([0.7, 0.3])
LEAST_H2 = 1e-3
MOST_CANCELLING = 2.0  # squared effects over the variance that they explain; near 1 in a true model
# A standardised effect's variance goes as (2pq) ** slope: LDpred2's alpha is slope - 1.
FIRST_SLOPE, SLOPES, SLOPE_PRECISION = 0.3, (-0.25, 1.25), 4.0
NORMAL = np.array([NormalDist().inv_cdf((k + 0.5) / 2**NORMAL_BITS) for k in range(2**NORMAL_BITS)])


@dataclass(frozen=True)
class Posterior:
    effects: np.ndarray  # standardised
    h2: float
    polygenicity: float  # the share of variants with an effect
    trust: float  # below 1 if the sampler diverged at first; 0 if it always did


def bayes(
    band: Band, marginal: np.ndarray, size: np.ndarray, sd: np.ndarray, seed: int
) -> Posterior:
    """Posterior mean effects. `sd` is that of each variant's dosage."""
    if not size.any():
        return Posterior(np.zeros_like(marginal), np.nan, np.nan, TRUST[0])
    for trust in TRUST:
        if posterior := _sample(band, marginal, size, sd, seed, trust):
            return posterior
    return Posterior(np.zeros_like(marginal), np.nan, np.nan, 0.0)


class _Prior:
    def __init__(self, h2: float, tested: np.ndarray, sd: np.ndarray) -> None:
        self.variants = np.count_nonzero(tested)
        log_variance = 2 * np.log(np.where(tested, sd, 1).clip(0.01))
        self.tilt = (log_variance - log_variance[tested].mean()).astype(np.float32)
        self.tilt_variance = float(self.tilt[tested].var())
        self.shares, self.slope = FIRST_SHARES, FIRST_SLOPE
        self.variances = self.first_variances = (
            h2 * FIRST_H2_SHARES / (FIRST_SHARES * self.variants).clip(1)
        )

    def arguments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.shares, self.variances, np.exp(np.float32(self.slope) * self.tilt), self.tilt

    def learn(self, tallies: np.ndarray) -> None:
        """The first values count as one more variant, which keeps an empty slab alive."""
        count, squares = tallies[:, COUNT], tallies[:, SQUARES]
        shares = (count + 0.5) / (self.variants + 2)
        variances = (self.variances * squares + self.first_variances) / (count + 1)
        order = np.argsort(variances)
        self.shares, self.variances = shares[order], variances[order]
        gradient = (tallies[:, TILTED_SQUARES] - tallies[:, TILTED_COUNT]).sum() / 2
        gradient -= SLOPE_PRECISION * (self.slope - FIRST_SLOPE)
        step = gradient / (count.sum() * self.tilt_variance / 2 + SLOPE_PRECISION)
        self.slope = min(max(self.slope + step, SLOPES[0]), SLOPES[1])


def _sample(
    band: Band, marginal: np.ndarray, size: np.ndarray, sd: np.ndarray, seed: int, trust: float
) -> Posterior | None:
    """Run one chain; None if it diverges."""
    prior = _Prior(_moment_h2(band, marginal, size), size > 0, sd)
    effects, others, expected = np.zeros((3, len(size)), np.float32)
    data = *band.rows, marginal, size, trust
    trace = []
    for sweep in range(BURN_IN + KEPT):
        if sweep == BURN_IN:
            expected[:] = 0
        tallies, counter = np.zeros((2, 4)), (seed << 32) + sweep * len(size)
        draw_effects(*data, *prior.arguments(), NORMAL, counter, effects, others, expected, tallies)
        squares = float(effects @ effects)
        h2 = squares + float(effects @ others)
        if not squares <= MOST_CANCELLING * h2 + 0.05:
            return None
        prior.learn(tallies)
        trace.append((h2, prior.shares.sum()))
    h2, polygenicity = np.mean(trace[BURN_IN:], axis=0)
    return Posterior(expected / KEPT, h2, polygenicity, trust)


def _moment_h2(band: Band, marginal: np.ndarray, size: np.ndarray) -> float:
    """LD-score regression with an intercept of 1."""
    excess = (size * marginal**2 - 1)[size > 0].sum(dtype=float)
    per_variant = excess / (size * band.ld_scores).sum(dtype=float)
    return min(max(per_variant * np.count_nonzero(size), LEAST_H2), 1.0)
