"""A Gibbs chain over sparse effects, given summary statistics and a band of LD.

Arrays are populations x variants, in the band's order. An ordinary chain has one population, and
that of the joint fit has one for each ancestry. Effects are per SD of the population's genotypes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crosspgs.kernels.band import EFFECTS, OTHERS
from crosspgs.kernels.gibbs import sweep_band
from crosspgs.kernels.joint import EVIDENCE, MOST_BANDS, sweep_ancestries
from crosspgs.kernels.layout import PANEL
from crosspgs.kernels.sweeps import EXPECTED, UNSEEN
from crosspgs.ld.band import Band, padded
from crosspgs.methods.prior import Prior

REPEATS = 5  # sweeps of a stretch of the band while it is in the cache
LEAST_H2 = 1e-3
FULL_SIZE_QUANTILE = 0.98  # of a study's sample sizes: that of a variant that lacks nobody
NEARLY_ALL = 0.8  # of the people: a variant with so many counts as lacking nobody
# In a true model, the squared effects sum to about the variance that they explain.
MOST_CANCELLING, CANCELLING_BY_CHANCE = 2.0, 0.05


@dataclass(frozen=True)
class Statistics:
    """What a chain is told of each population and variant."""

    bands: Sequence[Band]
    marginal: np.ndarray  # the standardised effect in a regression on that variant alone
    size: np.ndarray  # its precision, in people; 0 if it has no statistic
    lacking: np.ndarray  # the share of the population's people in whom it was not measured
    relative_sd: np.ndarray | None = None  # over the whole cohort's SD; for the joint fit


class Chain:
    """It starts from `draws`, if any. LD is multiplied by `trust`."""

    def __init__(
        self,
        statistics: Statistics,
        prior: Prior,
        random: np.random.Generator,
        draws: np.ndarray | None = None,
        trust: float = 1,
    ) -> None:
        self.statistics, self.prior, self.random, self.trust = statistics, prior, random, trust
        populations, self.variants = statistics.size.shape
        self.state = padded(np.zeros((populations, 1 + UNSEEN, self.variants), np.float32))
        self.sweeps, self.h2_total = 0, np.zeros(populations)
        if draws is not None:
            self.draws[:] = draws
            for state, band, lacking in zip(
                self.state, statistics.bands, statistics.lacking, strict=True
            ):
                band.add_neighbours(state[EFFECTS, : self.variants], state[OTHERS])
                if lacking.any():
                    band.add_neighbours(lacking * state[EFFECTS, : self.variants], state[UNSEEN])
        self._arrange()

    @property
    def draws(self) -> np.ndarray:
        """The present effects."""
        return self.state[:, EFFECTS, : self.variants]

    @property
    def mean(self) -> np.ndarray:
        """The posterior mean, over the sweeps since the last `forget`."""
        return self.state[:, EXPECTED, : self.variants] / np.float32(self.sweeps)

    @property
    def h2(self) -> np.ndarray:
        """The variance that the effects explain in each population, averaged likewise."""
        return self.h2_total / self.sweeps

    def explained(self) -> np.ndarray:
        """The variance of the present effects' score in each population."""
        effects = self.state[:, EFFECTS]
        return np.vecdot(effects, effects + self.state[:, OTHERS])

    def cancelling(self, explained: np.ndarray) -> np.ndarray:
        """In which populations the effects are far too large for what they have `explained`."""
        squares = np.vecdot(self.draws, self.draws)
        return ~(squares <= MOST_CANCELLING * explained + CANCELLING_BY_CHANCE)

    def run(self, rounds: int, repeats: int = 1, learn: bool = False) -> None:
        """Each round is `repeats` sweeps and then, to `learn` the prior, an EM step."""
        for keys in self.random.integers(2**32, size=(rounds, repeats)):
            tallies = np.zeros((len(self.prior.values), PANEL), np.float32)
            self._sweep(keys, tallies)
            self.sweeps += repeats
            self.h2_total += repeats * self.explained()
            if learn:
                self._learn(tallies.sum(axis=1), repeats)

    def forget(self) -> None:
        """End a burn-in: the averages start anew."""
        self.state[:, EXPECTED] = 0
        self.sweeps, self.h2_total = 0, np.zeros_like(self.h2_total)

    def _arrange(self) -> None:
        """Lay the statistics out as the kernel wants them."""
        known = self.statistics
        marginal, size, lacking = padded(np.vstack([known.marginal, known.size, known.lacking]))
        self.evidence = marginal, size, lacking if lacking.any() else lacking[:0]

    def _sweep(self, keys: np.ndarray, tallies: np.ndarray) -> None:
        band, prior = self.statistics.bands[0], self.prior
        sweep_band(
            *band.rows,
            *self.evidence,
            self.trust,
            prior.values,
            prior.features,
            prior.annotated,
            keys,
            self.state[0],
            tallies,
        )

    def _learn(self, tallies: np.ndarray, sweeps: int) -> None:
        self.prior.learn(tallies, sweeps)


class JointChain(Chain):
    """The chain of several ancestries. Its `mean` is per SD of the whole cohort's genotypes."""

    def _arrange(self) -> None:
        known, bands = self.statistics, self.statistics.bands
        assert known.relative_sd is not None
        rows = known.marginal, known.size, known.relative_sd, 0 * known.size, known.lacking
        self.data = padded(np.stack(rows, axis=1))
        self.bands = (
            np.array([band.starts for band in bands]),
            np.array([band.first for band in bands]),
            tuple(bands[number % len(bands)].values for number in range(MOST_BANDS)),
        )
        self.slab_variance = padded(np.abs(self.draws).sum(axis=0))  # any value above 0

    def _sweep(self, keys: np.ndarray, tallies: np.ndarray) -> None:
        prior = self.prior
        assert prior.sharing
        sweep_ancestries(
            *self.bands,
            self.data,
            prior.sharing.parts,
            self.slab_variance,
            prior.values,
            prior.features,
            prior.annotated,
            keys,
            self.state,
            tallies,
        )

    def _learn(self, tallies: np.ndarray, sweeps: int) -> None:
        assert self.prior.sharing
        super()._learn(tallies, sweeps)
        causal = np.flatnonzero(self.slab_variance)
        _, size, relative_sd, evidence = self.data[:, : EVIDENCE + 1, causal].transpose(1, 2, 0)
        self.prior.sharing.learn(evidence, size * relative_sd**2, self.slab_variance[causal])


def full_size(size: np.ndarray) -> float:
    """Of a study's sample sizes by variant, that of a variant that was measured in everybody."""
    return float(np.quantile(size[size > 0], FULL_SIZE_QUANTILE)) if size.any() else 0.0


def share_lacking(size: np.ndarray, full: np.ndarray | float) -> np.ndarray:
    """The share of the `full` sample in whom each variant was not measured; 0 if that is few."""
    share = size / np.maximum(full, 1e-30, dtype=np.float32)
    return np.where(share < NEARLY_ALL, 1 - share, 0)


def moment_h2(band: Band, marginal: np.ndarray, size: np.ndarray) -> float:
    """A first guess at h2: LD score regression with an intercept of 1."""
    excess = (size * marginal**2 - 1)[size > 0].sum(dtype=float)
    per_variant = excess / (size * band.ld_scores).sum(dtype=float)
    return min(max(per_variant * np.count_nonzero(size), LEAST_H2), 1.0)
