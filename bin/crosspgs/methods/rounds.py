"""Approximate message passing, with the sampler on summary statistics as its inner step.

For standardised genotypes X of n people, the trait y and the band R, a round is:

    e        = y - X b + shrunk * e     one pass; the last term undoes the fit to noise (Onsager)
    marginal = X'e / n + R b            another, with the size n / var(e)
    b        = the posterior mean, given those
    shrunk   = the posterior variance of X b, over var(e)
"""

from collections.abc import Sequence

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


class _Messages:
    """What one regression carries from round to round. Every decision is its own."""

    def __init__(self, regression: Regression, seed: int) -> None:
        self.fit, self.band = regression, regression.ld.band
        self.residuals, self.noise = regression.values, regression.variance
        self.marginal, self.size = regression.marginal, regression.size
        self.shrunk, self.settled, self.diverged = 0.0, False, False
        self.sound: np.ndarray | None = None  # the last effects that made the residuals smaller
        self.worst = self.noise
        regression.chain = chain_on_band(
            regression.ld, self.marginal, self.size, seed, FIRST_BURN_IN, KEPT
        )
        self._take_stock(last=False)

    def subtract(self, weights: np.ndarray, scores: np.ndarray) -> None:
        residuals = self.fit.adjusted(self.fit.values - scores + self.shrunk * self.residuals)
        noise = self.fit.spread(residuals)
        if noise < WORSE * self.noise:
            self.worst = noise if self.sound is None else self.worst
            self.residuals, self.noise = residuals, noise
            self.fit.effects = self.sound = weights * self.fit.sd  # as they were rounded
            return
        # Near their end the rounds may swing. They have diverged if they undo all their gain.
        self.settled, self.diverged = True, not noise < self.worst
        if self.sound is not None:
            self.fit.effects = self.sound

    def refit(self, products: np.ndarray, last: bool) -> None:
        fit, own_size = self.fit, self.fit.own * np.float32(self.fit.people / self.noise)
        own = products / np.where(fit.own, fit.sd * fit.people, np.inf) + self.band.times(
            fit.effects
        )
        self.size = own_size + fit.outside_size
        pooled = own_size * own + fit.outside_size * fit.outside_marginal
        self.marginal = pooled / np.where(self.size > 0, self.size, 1)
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
        if going := unsettled():
            weights = np.array(
                [own.fit.effects / np.where(own.fit.sd > 0, own.fit.sd, np.inf) for own in going]
            )
            for own, rounded, scores in zip(going, weights, matrix.times(weights), strict=True):
                own.subtract(rounded, scores)
        if going := unsettled():
            products = matrix.transposed_times(np.array([own.residuals for own in going]))
            jobs = [
                (own, row, number == MOST_ROUNDS) for own, row in zip(going, products, strict=True)
            ]
            in_threads(lambda job: _Messages.refit(*job), jobs, context.threads)
    diverged = [own.fit for own in everything if own.diverged]
    for regression in diverged:
        regression.chain = None  # what it learnt cannot be trusted
    return diverged
