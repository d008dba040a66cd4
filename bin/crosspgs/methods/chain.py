"""A Gibbs chain over sparse effects, which learns its own prior.

An effect is 0, or comes from one of two normal slabs, so that a few large effects need not share
a variance with thousands of small ones. Between sweeps, an EM step learns the slabs, and how their
variance depends on a variant's frequency and LD score, and on any annotations.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from crosspgs.kernels.band import EFFECTS, OTHERS
from crosspgs.kernels.gibbs import EXPECTED, SHARES, SLOPES, VARIANCES, sweep_band
from crosspgs.kernels.layout import PANEL
from crosspgs.ld.band import padded
from crosspgs.ld.reference import Ld
from crosspgs.methods.candidates import Dense
from crosspgs.methods.enrichment import Enrichment

TRUST = (1.0, 0.9, 0.7, 0.4)  # LD is multiplied by the first of these that does not diverge
FIRST_SHARES = np.array([0.03, 0.002])
FIRST_H2_SHARES = np.array([0.7, 0.3])
REPEATS = 5  # sweeps in a pass over the band, once the burn-in is over
LEAST_H2 = 1e-3
TOP_SIZE, WHOLE = 0.98, 0.8  # a quantile of the sizes, and the share of it that leaves no gap
MOST_CANCELLING = 2.0  # squared effects over the variance that they explain; near 1 in a true model
# A standardised effect's variance goes as (2pq) ** a x (LD score) ** b; LDpred2's alpha is a - 1.
FIRST_SLOPES, LEAST_SLOPES, MOST_SLOPES = np.array([[0.3, 0], [-0.25, -1], [1.25, 1]])
SLOPE_PRECISION = 4.0
MOST_LACKING = 0.2  # beyond it, effects count both for themselves and through their proxies
MISFIT = 0.03  # the relative error of h2 that a sample of LD leaves in the largest cohort

Sweep = Callable[..., float]  # takes a kernel's last six arguments; returns the draw's variance


class Diverged(Exception):
    """Effects grew and cancelled each other: the statistics and the LD disagree."""


class Prior:
    def __init__(self, h2: float, tested: np.ndarray, ld: Ld) -> None:
        self.variants = np.count_nonzero(tested)
        tilts = np.array([2 * np.log(ld.sd.clip(0.01)), np.log(ld.band.ld_scores)])
        tilts = np.where(tested, tilts - tilts[:, tested].mean(axis=1, keepdims=True), 0)
        self.tilts, self.tilt_covariance = padded(tilts), tilts @ tilts.T / self.variants
        self.first_variances = h2 * FIRST_H2_SHARES / (FIRST_SHARES * self.variants).clip(1)
        self.values = np.r_[FIRST_SHARES, self.first_variances, FIRST_SLOPES].astype(np.float32)
        self.enrichment = ld.annotations and Enrichment(ld.annotations, tested)
        self.local = self.enrichment.local if self.enrichment else self.tilts[:0]

    @property
    def polygenicity(self) -> float:
        return float(self.values[SHARES:VARIANCES].sum())

    def learn(self, tallies: np.ndarray) -> None:
        """The first values count as one more variant, which keeps an empty slab alive."""
        count, squares, pull = tallies[:VARIANCES], tallies[VARIANCES:SLOPES], tallies[SLOPES:]
        variances = (self.values[VARIANCES:SLOPES] * squares + self.first_variances) / (count + 1)
        order = slice(None, None, 1 if variances[0] <= variances[1] else -1)
        self.values[:VARIANCES] = (count[order] + 0.5) / (self.variants + 2)
        self.values[VARIANCES:SLOPES] = variances[order]

        slopes = self.values[SLOPES:]
        gradient = pull / 2 - SLOPE_PRECISION * (slopes - FIRST_SLOPES)
        curvature = count.sum() * self.tilt_covariance.diagonal() / 2 + SLOPE_PRECISION
        slopes[:] = np.minimum(np.maximum(slopes + gradient / curvature, LEAST_SLOPES), MOST_SLOPES)


class Chain:
    """Effects are standardised, and in the band's order. Only `seed` decides the random numbers."""

    def __init__(self, ld: Ld, h2: float, tested: np.ndarray, seed: int, trust: float = 1) -> None:
        self.band, self.trust, self.prior = ld.band, trust, Prior(h2, tested, ld)
        self.state, self.keys = padded(np.zeros((3, len(tested)))), np.random.default_rng(seed)
        self.trace: list[tuple[float, float]] = []

    @property
    def mean(self) -> np.ndarray:
        """The posterior mean, over the sweeps since the last burn-in, as are the next two."""
        return self.state[EXPECTED, : len(self.band.variants)] / np.float32(len(self.trace))

    @property
    def h2(self) -> float:
        return float(np.mean(self.trace, axis=0)[0])

    @property
    def polygenicity(self) -> float:
        return float(np.mean(self.trace, axis=0)[1])

    def run(self, sweep: Sweep, passes: int, repeats: int = 1, burn_in: bool = False) -> None:
        """Each pass is so many sweeps, and then an EM step. A burn-in starts the averages anew."""
        prior = self.prior
        for keys in self.keys.integers(2**32, size=(passes, repeats)):
            tallies = np.zeros((len(self.prior.values), PANEL), np.float32)
            h2 = sweep(prior.values, prior.tilts, prior.local, keys, self.state, tallies)
            prior.learn(tallies.sum(axis=1) / repeats)
            if prior.enrichment:
                prior.enrichment.learn(prior.polygenicity, repeats)
            self.trace += [(h2, prior.polygenicity)] * repeats
        if burn_in:
            self.state[EXPECTED], self.trace = 0, []

    def run_on_band(self, marginal: np.ndarray, size: np.ndarray, burn_in: int, kept: int) -> None:
        """Make so many passes over summary statistics. It raises `Diverged` if they do."""
        effects, (lack, unseen) = self.state[EFFECTS], self._gaps(size)
        data = *self.band.rows, padded(marginal), padded(size), lack, unseen

        def sweep(*arguments: Any) -> float:
            sweep_band(*data, self.trust, *arguments)
            h2 = float(effects @ effects) + float(effects @ self.state[OTHERS])
            self.check(h2)
            return h2

        self.run(sweep, burn_in, burn_in=burn_in > 0)
        self.run(sweep, kept, REPEATS)

    def check(self, h2: float) -> None:
        """Raise `Diverged` if the present effects are far larger than the `h2` they explain."""
        if not self.state[EFFECTS] @ self.state[EFFECTS] <= MOST_CANCELLING * h2 + 0.05:
            raise Diverged

    def _gaps(self, size: np.ndarray) -> np.ndarray:
        """The kernel's `lack` and `unseen`, for variants that part of a meta-analysis lacks."""
        if not (lack := lacking(size)).any():
            return self.state[:2, :0].copy()
        return padded(np.array([lack, self.band.times(lack * self.state[EFFECTS, : len(size)])]))


def lacking(size: np.ndarray) -> np.ndarray:
    """The share of the people in whom each variant was not measured; 0 if that is few, or all."""
    whole = size >= WHOLE * np.quantile(size[size > 0], TOP_SIZE)
    return np.where(whole | (size == 0), 0, 1 - size / size[whole].mean())


def chain_on_band(
    ld: Ld, marginal: np.ndarray, size: np.ndarray, seed: int, burn_in: int, kept: int
) -> Chain | None:
    """A chain that trusts the LD as far as it can; None if it diverges however little that is."""
    for trust in TRUST:
        chain = Chain(ld, moment_h2(ld, marginal, size), size > 0, seed, trust)
        try:
            chain.run_on_band(marginal, size, burn_in, kept)
        except Diverged:
            continue
        return chain
    return None


def describe(chain: Chain | None, size: np.ndarray, h2_scale: float, weights: np.ndarray) -> Dense:
    """The one candidate of a chain, with what it learnt. `size` is by variant, in people."""
    if chain is None:
        return Dense.of(
            weights, h2=np.nan, h2_se=np.nan, polygenicity=np.nan, ld_trust=1.0 - size.any()
        )
    # The error of Haseman-Elston regression, given the number of independent variants.
    people, independent = np.median(size[size > 0]), (1 / chain.band.ld_scores[size > 0]).sum()
    chance = np.sqrt(2 / people * (independent / people + 2 * chain.h2))
    h2 = chain.h2 if lacking(size)[size > 0].mean() < MOST_LACKING else np.nan
    return Dense.of(
        weights,
        h2=h2 * h2_scale,
        h2_se=np.hypot(chance, MISFIT * h2) * h2_scale,
        polygenicity=chain.polygenicity if h2_scale > 0 else np.nan,
        ld_trust=chain.trust,
        **({"enrichment": [enrichment.folds]} if (enrichment := chain.prior.enrichment) else {}),
    )


def moment_h2(ld: Ld, marginal: np.ndarray, size: np.ndarray) -> float:
    """LD score regression with an intercept of 1."""
    excess = (size * marginal**2 - 1)[size > 0].sum(dtype=float)
    per_variant = excess / (size * ld.band.ld_scores).sum(dtype=float)
    return min(max(per_variant * np.count_nonzero(size), LEAST_H2), 1.0)
