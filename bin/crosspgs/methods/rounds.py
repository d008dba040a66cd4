"""Approximate message passing, with the sampler on summary statistics as its inner step.

For standardised genotypes X of n people, the trait y and the band R, a round is:

    e        = y - X b + shrunk * e     one pass; the last term undoes the fit to noise (Onsager)
    marginal = X'e / n + R b            another, with the size n / var(e)
    b        = the posterior mean, given those
    shrunk   = the posterior variance of X b, over var(e)
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from crosspgs.genotypes.matrix import GenotypeMatrix
from crosspgs.methods.chain import Diverged, chain_on_band
from crosspgs.methods.regression import Regression
from crosspgs.methods.training import Context
from crosspgs.parallel import in_threads

FIRST_BURN_IN, BURN_IN, KEPT, LAST_KEPT = 40, 5, 10, 20  # passes over the band
MOST_ROUNDS = 5
SETTLED = 0.03  # the variance of what a round adds to the score, over the residuals'
WORSE = 1.03  # residuals that grow by this much end the rounds


class Messages:
    """What one regression carries from round to round. Every decision is its own."""

    def __init__(self, regression: Regression, people: int) -> None:
        self.fit, self.people, self.shrunk = regression, people, 0.0
        self.residuals, self.noise = regression.values, regression.variance
        self.marginal, self.size = regression.marginal, regression.size

    def subtract(self, weights: np.ndarray, scores: np.ndarray) -> None:
        residuals = self.fit.adjusted(self.fit.values - scores + self.shrunk * self.residuals)
        if self.accepts(noise := self.fit.spread(residuals)):
            self.residuals, self.noise = residuals, noise
            self.fit.effects = weights * self.fit.sd  # as they were rounded

    def accepts(self, noise: float) -> bool:
        """Whether the rounds may go on from residuals of this variance."""
        raise NotImplementedError

    def take(self, products: np.ndarray) -> None:
        """Pool the residuals' associations with any external GWAS."""
        fit, own_size = self.fit, self.fit.own * np.float32(self.people / self.noise)
        own = products / np.where(fit.own, fit.sd * self.people, np.inf)
        own += fit.ld.band.times(fit.effects)
        self.size = own_size + fit.outside_size
        pooled = own_size * own + fit.outside_size * fit.outside_marginal
        self.marginal = pooled / np.where(self.size > 0, self.size, np.inf)


def subtract_scores(going: Sequence[Messages], matrix: GenotypeMatrix) -> None:
    """A round's first pass."""
    if going:
        fits = [own.fit for own in going]
        weights = np.array([fit.effects / np.where(fit.sd > 0, fit.sd, np.inf) for fit in fits])
        for own, rounded, scores in zip(going, weights, matrix.times(weights), strict=True):
            own.subtract(rounded, scores)


def take_associations(going: Sequence[Messages], matrix: GenotypeMatrix, threads: int) -> None:
    """And its second."""
    if going:
        products = matrix.transposed_times(np.array([own.residuals for own in going]))
        in_threads(lambda job: Messages.take(*job), zip(going, products, strict=True), threads)


class _Messages(Messages):
    """Those of the whole cohort, with their chain."""

    def __init__(self, regression: Regression, seed: int) -> None:
        super().__init__(regression, regression.people)
        self.band, self.settled, self.diverged = regression.ld.band, False, False
        self.sound: np.ndarray | None = None  # the last effects that made the residuals smaller
        self.worst = self.noise
        regression.chain = chain_on_band(
            regression.ld, self.marginal, self.size, seed, FIRST_BURN_IN, KEPT
        )
        self._take_stock(last=False)

    def accepts(self, noise: float) -> bool:
        if noise < WORSE * self.noise:
            self.worst = noise if self.sound is None else self.worst
            return True
        # Near their end the rounds may swing. They have diverged if they undo all their gain.
        self.settled, self.diverged = True, not noise < self.worst
        if self.sound is not None:
            self.fit.effects = self.sound
        return False

    def refit(self, last: bool) -> None:
        self.sound = self.fit.effects
        self._run(BURN_IN, KEPT)
        self._take_stock(last)

    def _run(self, burn_in: int, kept: int) -> None:
        assert self.fit.chain
        try:
            self.fit.chain.run_on_band(self.marginal, self.size, burn_in, kept)
        except Diverged:
            self.diverged = True

    def _take_stock(self, last: bool) -> None:
        if self.diverged or (chain := self.fit.chain) is None:
            self.diverged = True
            return
        mean, change = chain.mean, chain.mean - self.fit.effects
        self.shrunk = max(0, chain.h2 - mean @ self.band.times(mean)) / self.noise
        self.settled = last or change @ self.band.times(change) < SETTLED * self.noise
        if self.settled:
            self._run(0, LAST_KEPT)
        self.fit.effects = mean if self.diverged else chain.mean


def pass_messages(
    regressions: Sequence[Regression], matrix: GenotypeMatrix, context: Context
) -> list[Regression]:
    """Fit the regressions, and return those that diverged, which keep their last sound effects."""
    everything = in_threads(lambda own: _Messages(own, context.seed), regressions, context.threads)

    def unsettled() -> list[_Messages]:
        return [own for own in everything if not (own.settled or own.diverged)]

    for number in range(1, MOST_ROUNDS + 1):
        subtract_scores(unsettled(), matrix)
        take_associations(unsettled(), matrix, context.threads)
        in_threads(
            partial(_Messages.refit, last=number == MOST_ROUNDS), unsettled(), context.threads
        )
    diverged = [own.fit for own in everything if own.diverged]
    for regression in diverged:
        regression.chain = None  # what it learnt cannot be trusted
    return diverged
