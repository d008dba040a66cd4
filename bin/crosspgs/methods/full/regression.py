"""One trait's regression on all the variants, in one training set: its effects and their prior.

For the standardised genotypes X of a block in n people, their LD R, the residuals e and the present
effects b, a visit to the block is:

    marginal = X'e / n + R b      as a GWAS would see it, were the rest of the genome taken out
    b_new    = the posterior mean, from a Gibbs chain on (marginal, R, n / var(e))
    e        = e - step X (b_new - b) + the Onsager term

That term gives back the share of each person's own noise that the block has fitted.
R is only a band, measured in a sample. That slows the fit but does not bias it, since X'e is exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crosspgs.ld.band import Band, padded
from crosspgs.methods.chain import REPEATS, Chain, JointChain, Statistics, full_size, share_lacking
from crosspgs.methods.full.blocks import Block
from crosspgs.methods.prior import Prior

EM_STEPS = 15  # between passes
MOST_ONSAGER = 0.9  # at 1, the fit would reproduce each person's own noise
NOISE_PRIOR = 40  # people of a balanced study, by whom an ancestry's noise is drawn to everybody's
STUDY_DISCOUNT = 0.2  # of an external GWAS's size, each time that it contradicts the LD


@dataclass(frozen=True)
class Population:
    """People who are taken to have the same effects. Arrays are over the band's variants."""

    ancestries: slice  # which of the cohort's it holds
    band: Band
    sd: np.ndarray  # of the dosages, less what covariates explain; `padded`, and 0 if unused
    in_cohort: np.ndarray  # whether the cohort's people speak for a variant
    study_marginal: np.ndarray  # an external GWAS's effects per `sd`
    study_size: np.ndarray  # and their precision; 0 where it has none


@dataclass(frozen=True)
class Evidence:
    """What the residuals say of a block, for each of the cohort's ancestries."""

    associations: np.ndarray  # ancestries x variants: the sums of dosage x residual
    people: np.ndarray  # their total weight
    squares: np.ndarray  # the sum of their squared residuals


class Regression:
    """The pooled regression has one population, and the joint one has one for each ancestry.

    Arrays are populations x the band's variants. Every decision rests on this regression's data
    alone, so that no other fold's phenotypes can reach it.
    """

    def __init__(
        self,
        populations: Sequence[Population],
        unit_sd: np.ndarray,
        prior: Prior,
        variance: float,
        seed: int,
    ) -> None:
        """The `prior` is for effects per `unit_sd`, on a trait of this `variance`."""
        self.populations = populations
        self.unit_sd = unit_sd
        self.prior = prior
        self.variance = variance
        self.random = np.random.default_rng(seed)
        self.full_study_size = np.array([full_size(each.study_size) for each in populations])
        self.study_trust = np.ones(len(populations), np.float32)

        shape = len(populations), len(unit_sd)
        self.weights = np.zeros(shape, np.float32)  # per allele; already out of the residuals
        self.draws = np.zeros(shape, np.float32)  # the chain's last effects
        self.marginal = np.zeros(shape, np.float32)  # the cohort's, from each variant's last visit
        self.people = np.zeros(len(populations))
        self.noise = np.full(len(populations), variance)  # the residuals' variance
        self.onsager = np.zeros(len(populations))  # the share of a residual that the fit absorbs
        self.start_pass()

    @property
    def size(self) -> np.ndarray:
        """Each population's precision of a standardised effect, from the cohort and any study."""
        return self.people / self.noise + self.study_trust * self.full_study_size

    def start_pass(self) -> None:
        """Clear what a pass adds up."""
        self.earlier_onsager = self.onsager.copy()
        self.moved = np.zeros(len(self.populations))  # the variance of the score's changes
        self.unexplained = np.zeros(len(self.populations))  # the genetic values' posterior variance

    def observe(
        self, block: Block, evidence: Evidence, weights: Sequence[np.ndarray]
    ) -> np.ndarray:
        """Record the block's marginal effects, from residuals that these `weights` have left.

        Returns the part of the marginal effects that the weights explain.
        """
        everybodys_noise = max(evidence.squares.sum() / max(evidence.people.sum(), 1), 1e-6)
        prior_people = NOISE_PRIOR * self.variance
        explained = np.empty((len(self.populations), len(block.rows)), np.float32)
        for number, population in enumerate(self.populations):
            people = evidence.people[population.ancestries].sum()
            squares = evidence.squares[population.ancestries].sum()
            self.people[number] = people
            self.noise[number] = (squares + prior_people * everybodys_noise) / (
                people + prior_people
            )

            explained[number] = population.band.rows_times(
                block.rows, weights[number], population.sd
            )
            associations = evidence.associations[population.ancestries].sum(axis=0)
            left = ratio(associations, np.float32(people) * population.sd[block.rows])
            self.marginal[number, block.rows] = left + explained[number]
        return explained

    def propose(self, block: Block, evidence: Evidence, burn_in: int, kept: int) -> np.ndarray:
        """Sample the block's effects given all others, and return the change of its weights.

        The chain makes so many rounds of `burn_in`, and then so many that are `kept`.
        """
        rows, bands = block.rows, [block.part_of(each.band) for each in self.populations]
        sd = padded(np.array([each.sd[rows] for each in self.populations]))
        before = padded(self.weights[:, rows])
        explained_before = _band_times(bands, before, sd)
        from_outside = self.observe(block, evidence, list(self.weights)) - explained_before

        statistics = self._statistics(rows, bands)
        statistics.marginal[:] -= from_outside
        chain = self._chain(statistics, self.prior.of(rows), self.draws[:, rows])
        chain.run(burn_in, REPEATS)
        chain.forget()
        chain.run(kept, REPEATS)
        self.draws[:, rows] = chain.draws

        after = padded(ratio(chain.mean, self.unit_sd[rows]))
        explained_after = _band_times(bands, after, sd)
        before, after, sd = before[:, : len(rows)], after[:, : len(rows)], sd[:, : len(rows)]
        self.expected_move = np.vecdot((after - before) * sd, explained_after - explained_before)
        self.block_unexplained = chain.h2 - np.vecdot(after * sd, explained_after)
        return after - before

    def accept(self, block: Block, change: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """Take as much of the proposed `change` (ancestries x variants) as is safe.

        `squares` has the sum of squares of its score in each ancestry. Returns ancestries x the
        three arguments of `Residuals.accept`.
        """
        factors = np.empty((len(squares), 3))
        for number, population in enumerate(self.populations):
            # LD that the band lacks makes the score move further than the chain expected. The step
            # is then cut in proportion, so it never overshoots, and the fit cannot diverge.
            move = squares[population.ancestries].sum() / max(self.people[number], 1)
            expected = max(self.expected_move[number], 0)
            step = expected / move if move > expected else 1.0
            self.weights[number, block.rows] += np.float32(step) * change[population.ancestries][0]
            self.moved[number] += step**2 * move
            self.unexplained[number] += self.block_unexplained[number]
            factors[population.ancestries] = step, *self._renew_onsager(number, len(block.rows))
        return factors

    def learn(self) -> None:
        """Improve the prior, on any study and the marginal effects that the last pass left.

        A study may lack variants, or have other LD or another trait than the cohort. Its effects
        then grow beyond what they explain in the cohort, so what was learnt is dropped, and the
        study counts for less.
        """
        bands = [each.band for each in self.populations]
        everything = slice(len(bands[0].variants))
        earlier_prior = self.prior.values.copy()
        while True:
            statistics = self._statistics(everything, bands)
            chain = self._chain(statistics, self.prior, self.draws[:, everything])
            chain.run(EM_STEPS, learn=True)
            doubted = chain.cancelling(self._explained_in_cohort(chain))
            doubted &= self.study_trust * self.full_study_size > 1
            if not doubted.any():
                break
            self.study_trust[doubted] *= STUDY_DISCOUNT
            self.prior.values[:] = earlier_prior
        self.draws[:, everything] = chain.draws

    def _explained_in_cohort(self, chain: Chain) -> np.ndarray:
        """By how much the chain's present effects lower the trait's variance, at the most."""
        variance = chain.explained()
        covariance = np.vecdot(chain.draws, self.marginal[:, : chain.variants])
        error = 2 * np.sqrt(variance.clip(0) * self.noise / self.people.clip(1e-9))
        return np.minimum(2 * covariance - variance + 2 * error, variance)

    def _renew_onsager(self, population: int, variants: int) -> tuple[float, float]:
        """Return the shares of itself, and of the residuals, that make the next Onsager term.

        A block's effects have absorbed a share of each residual that they saw: their posterior
        variance over the noise. The term gives that back, in place of the last pass's share.
        """
        total = self.onsager[population]
        replaced = self.earlier_onsager[population] * variants / len(self.unit_sd)
        kept = max(total - replaced, 0)
        absorbed = self.block_unexplained[population] / self.noise[population]
        self.onsager[population] = min(max(kept + absorbed, 0), MOST_ONSAGER)
        return kept / total if total else 0, self.onsager[population] - kept

    def _statistics(self, rows: np.ndarray | slice, bands: Sequence[Band]) -> Statistics:
        """The cohort's evidence on some variants, pooled with that of any external GWAS."""
        populations = self.populations
        cohort_size = np.array([each.in_cohort[rows] for each in populations], np.float32)
        cohort_size *= (self.people / self.noise).astype(np.float32)[:, None]
        study_size = np.array([each.study_size[rows] for each in populations])
        study_size *= self.study_trust[:, None]
        study_marginal = np.array([each.study_marginal[rows] for each in populations])
        size = cohort_size + study_size
        marginal = ratio(cohort_size * self.marginal[:, rows] + study_size * study_marginal, size)

        sd = np.array([each.sd[rows] for each in populations])
        lacking = share_lacking(size, self.size[:, None]) * (sd > 0)
        return Statistics(bands, marginal, size, lacking, ratio(sd, self.unit_sd[rows]))

    def _chain(self, statistics: Statistics, prior: Prior, draws: np.ndarray) -> Chain:
        kind = JointChain if prior.sharing else Chain
        return kind(statistics, prior, self.random, draws)


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """The quotient, with 0 wherever `below` is 0."""
    return above / np.where(below > 0, below, np.inf)


def _band_times(bands: Sequence[Band], weights: np.ndarray, sd: np.ndarray) -> np.ndarray:
    rows = np.arange(len(bands[0].variants))
    return np.array([band.rows_times(rows, weights[k], sd[k]) for k, band in enumerate(bands)])
