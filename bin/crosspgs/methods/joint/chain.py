"""One Gibbs chain over the effects of several ancestries. Its prior is that of `bayes`."""

from collections.abc import Sequence

import numpy as np

from crosspgs.kernels.band import EFFECTS, OTHERS
from crosspgs.kernels.gibbs import EXPECTED
from crosspgs.kernels.joint import (
    EVIDENCE,
    LACK,
    MARGINAL,
    MOST_BANDS,
    RATIO,
    SIZE,
    UNSEEN,
    sweep_ancestries,
)
from crosspgs.kernels.layout import PANEL
from crosspgs.ld.band import Band, padded
from crosspgs.ld.reference import Ld
from crosspgs.methods.chain import MOST_CANCELLING, REPEATS, TRUST, Chain, Prior, lacking
from crosspgs.methods.joint.sharing import Sharing


class Strand(Chain):
    """One ancestry's view of a joint chain. Its `mean` is per SD of the whole cohort."""

    def __init__(self, band: Band, prior: Prior, state: np.ndarray, trust: float) -> None:
        self.band, self.prior, self.state, self.trust, self.trace = band, prior, state, trust, []


class JointChain:
    """`marginal` and `size` are ancestries x variants, and may be changed between runs."""

    def __init__(
        self,
        whole: Ld,
        lds: Sequence[Ld],
        marginal: np.ndarray,
        size: np.ndarray,
        h2: float,
        seed: int,
    ) -> None:
        self.whole, self.lds, self.first_h2, self.seed = whole, lds, h2, seed
        ratio = np.array([ld.adjusted_sd for ld in lds]) / np.where(whole.sd > 0, whole.sd, np.inf)
        self.data = padded(np.stack([marginal, size, ratio, *np.zeros((2, *size.shape))], axis=1))
        self.marginal, self.size, self.ratio = (
            self.data[:, row, : size.shape[1]] for row in (MARGINAL, SIZE, RATIO)
        )
        self.bands = (
            np.array([ld.band.starts for ld in lds]),
            np.array([ld.band.first for ld in lds]),
            tuple(lds[k % len(lds)].band.values for k in range(MOST_BANDS)),
        )
        self.doubts, self.sound = np.zeros(len(lds), int), True
        self._start()

    def effects(self, ancestry: int) -> np.ndarray:
        """The posterior mean, per SD of the ancestry's own genotypes."""
        return self.strands[ancestry].mean * self.ratio[ancestry]

    def run(self, burn_in: int, kept: int, burn_in_anew: int) -> None:
        """Make so many passes. If an ancestry diverges, start again with less trust in its LD.

        The chain is no longer `sound` if one diverges however little that is.
        """
        while self.sound and (diverged := self._run(burn_in, kept)).any():
            self.doubts += diverged
            self.sound, burn_in = bool(self.doubts.max() < len(TRUST)), burn_in_anew
            if self.sound:
                self._start()

    def _start(self) -> None:
        largest = int(self.size.sum(axis=1).argmax())
        self.prior = Prior(self.first_h2, (self.size * self.ratio).any(axis=0), self.whole)
        self.sharing, self.keys = Sharing(len(self.lds), largest), np.random.default_rng(self.seed)
        self.state = padded(np.zeros((len(self.lds), 1 + UNSEEN, self.size.shape[1])))
        self.drawn_from = padded(np.zeros(self.size.shape[1]))
        self.strands = [
            Strand(ld.band, self.prior, state, TRUST[doubts])
            for ld, state, doubts in zip(self.lds, self.state, self.doubts, strict=True)
        ]

    def _run(self, burn_in: int, kept: int) -> np.ndarray:
        """Return which ancestries diverged."""
        for strand, data, size in zip(self.strands, self.data, self.size, strict=True):
            own = slice(len(size))
            data[LACK, own] = lack = np.where(size > 0, lacking(size), 1) if size.any() else 0
            strand.state[UNSEEN, own] = strand.band.times(lack * strand.state[EFFECTS, own])
        for number in range(burn_in + kept):
            if (diverged := self._pass(1 if number < burn_in else REPEATS)).any():
                return diverged
            if number + 1 == burn_in:
                for strand in self.strands:
                    strand.state[EXPECTED], strand.trace = 0, []
        return np.zeros(len(self.lds), bool)

    def _pass(self, repeats: int) -> np.ndarray:
        prior, keys = self.prior, self.keys.integers(2**32, size=repeats)
        tallies = np.zeros((len(prior.values), PANEL), np.float32)
        known = np.column_stack([*self.sharing.parts, [own.trust for own in self.strands]])
        given = *self.bands, self.data, known.astype(np.float32), self.drawn_from
        sweep_ancestries(*given, prior.values, prior.tilts, prior.local, keys, self.state, tallies)
        effects = self.state[:, EFFECTS]
        squares = np.vecdot(effects, effects)
        h2 = squares + np.vecdot(effects, self.state[:, OTHERS])
        if (diverged := ~(squares <= MOST_CANCELLING * h2 + 0.05)).any():
            # The others may only have been dragged along.
            return diverged & ~(squares < squares[diverged].max())

        prior.learn(tallies.sum(axis=1) / repeats)
        if prior.enrichment:
            prior.enrichment.learn(prior.polygenicity, repeats)
        held = np.flatnonzero(self.drawn_from)
        _, size, ratio, evidence = self.data[:, : EVIDENCE + 1, held].transpose(1, 2, 0)
        self.sharing.learn(evidence, size * ratio**2, self.drawn_from[held])
        for strand, own in zip(self.strands, h2.tolist(), strict=True):
            strand.trace += [(own, prior.polygenicity)] * repeats
        return diverged
