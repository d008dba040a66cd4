"""Corrects the tests that the normal approximation would get wrong, as with few cases or carriers.

Both corrections work on a small table of people, by dosage and by kind of residual.
"""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from crosspgs.association.null_models import NullModel
from crosspgs.genotypes.block_kinds import GenotypeBlock
from crosspgs.kernels.association import (
    LEVELS_A_COPY,
    firth_effects,
    tabulate_calls,
    tabulate_dosages,
)
from crosspgs.kernels.saddlepoint import tail_z

LEAST_Z = 2  # nearer to 0, nothing is corrected
LEAST_ERROR = 0.005  # nor is a linear model's deviate, if it is wrong by less than this share
MANY_COPIES = 2000  # so many carriers have everybody's mix of risks, and need not be looked up
NON_CARRIER = 0.25  # a dosage below this
FEWEST_NON_CARRIERS = 0.1  # for each carrier, so that a table always has some variance
# A count of cases moves in whole steps. Spreading each over a step gives the mid-p value, and keeps
# the tail finite where all carriers are cases, or none is.
BLUR = 1 / 12


class Tails:
    """The corrections for one null model, whose people lie in so many `slots`."""

    def __init__(self, model: NullModel, slots: int) -> None:
        self.model = model
        self.noise = noise = model.noise
        places = np.flatnonzero(model.seen)
        self.kinds, self.trials = np.zeros(slots, np.uint8), np.zeros(slots)
        self.kinds[places], self.trials[places] = noise.kinds, noise.trials
        self.everybody = np.bincount(noise.kinds, noise.trials)
        self.variances = (noise.chances * noise.values**2).sum(axis=1)

    def correct(
        self,
        found: np.ndarray,
        block: GenotypeBlock,
        score: np.ndarray,
        information: np.ndarray,
        first: np.ndarray,
        second: np.ndarray,
        copies: np.ndarray,
    ) -> None:
        """Give `found` the saddlepoint's `z`, and a disease Firth's `beta` and an `se` to match.

        `first` and `second` are the weighted sums of the dosages and their squares, and `copies`
        counts the minor allele.
        """
        chosen = np.flatnonzero(self._in_doubt(np.abs(found["z"]), information))
        if not len(chosen):
            return
        if block.FRACTIONAL:
            dosages, tables = self._tables_of_dosages(block, chosen, copies)
        else:
            dosages, tables = self._tables_of_calls(block, chosen, first, second, copies)
        dosages, tables = dosages[:, :-1].copy(), tables[:, :-1].copy()  # the last have no call
        self._confine(dosages, tables, first[chosen] ** 2 / (second - information)[chosen])
        weights = tables @ self.variances
        dosages -= (np.vecdot(dosages, weights) / weights.sum(axis=1))[:, None]
        variance = np.vecdot(dosages**2, weights)

        # A table knows little of covariates and nothing of relatives, so it gives only the
        # factor by which the plain deviate is wrong.
        scores, (_, levels, kinds) = score[chosen] / self.noise.unit, tables.shape
        cells = dosages.repeat(kinds, axis=1), tables.reshape(len(chosen), -1)
        noise = np.tile(np.arange(kinds), levels), self.noise.values, self.noise.chances
        z = self._two_sided(tail_z(scores, *cells, *noise, BLUR), tables[:, 1:].sum(axis=1))
        factor = z * np.sqrt(variance) / scores
        found["z"][chosen] *= factor
        if self.model.freedom is None:
            effects = np.empty(len(chosen))
            firth_effects(scores, dosages, tables, self.noise.chances[:, 1].copy(), effects)
            found["beta"][chosen] = effects * variance / information[chosen]
            found["se"][chosen] = np.abs(found["beta"][chosen] / found["z"][chosen])

    def _confine(self, dosages: np.ndarray, tables: np.ndarray, group: np.ndarray) -> None:
        """Thin the non-carriers, until each table's people have the total weight `group`.

        An allele of one ancestry is compared only within it, where it may be common, and its score
        is then far less skewed than a rare allele's. `group` is the size of a population that holds
        all the carriers, and leaves the variant the information that the covariates do.
        """
        weights, is_low = tables @ self.variances, dosages < NON_CARRIER
        low, carriers = (weights * is_low).sum(axis=1), (weights * ~is_low).sum(axis=1)
        wanted = np.maximum(group - carriers, FEWEST_NON_CARRIERS * carriers)
        kept = np.where((carriers > 0) & (group > 0) & (wanted < low), wanted / low, 1)
        tables *= np.where(is_low, kept[:, None], 1)[..., None]

    def _two_sided(self, z: np.ndarray, carriers: np.ndarray) -> np.ndarray:
        """Count a tail only once where the other cannot be as small, as in Blaker's test.

        No result among 20 `carriers` (variants x kinds) could show that they are spared a rare
        disease, so doubling the tail would halve the rate of errors, and lose power.
        """
        of_lowest, of_highest = (carriers @ np.log(self.noise.chances[:, [0, -1]])).T
        far_end = np.where(z > 0, of_lowest, of_highest) - np.log(2)  # its mid-p value
        tail = log_ndtr(-np.abs(z))
        return np.where(tail < far_end, np.copysign(ndtri_exp(tail - np.log(2)), z), z)

    def _in_doubt(self, z: np.ndarray, information: np.ndarray) -> np.ndarray:
        if self.model.freedom is None:  # a log ratio is not linear in the score either
            return z > LEAST_Z
        # The next terms of the series of Cornish and Fisher, at their largest.
        values, chances = self.noise.values[0], self.noise.chances[0]
        skewness, kurtosis = chances @ values**3, chances @ values**4 - 3
        tilt = z / np.sqrt(information)
        error = abs(skewness) * tilt / 6 + abs(kurtosis) * tilt**2 / 24
        return (z > LEAST_Z) & (error > LEAST_ERROR)

    def _tables_of_calls(
        self,
        block: GenotypeBlock,
        chosen: np.ndarray,
        first: np.ndarray,
        second: np.ndarray,
        copies: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each level's dosage (variants x levels), and its carriers (variants x levels x kinds)."""
        two = (second - first)[chosen].clip(0) / 2
        by_copies = np.zeros((len(chosen), 4))
        by_copies[:, 1], by_copies[:, 2] = first[chosen] - 2 * two, two
        tables = by_copies[..., None] * (self.everybody / self.model.gram[0, 0])
        few = copies[chosen] < MANY_COPIES
        looked_up = np.zeros_like(tables[few])
        tabulate_calls(block.words, chosen[few], self.kinds, self.trials, looked_up)
        tables[few] = looked_up
        tables[:, 0] = (self.everybody - tables[:, 1:].sum(axis=1)).clip(0)
        return np.tile([0.0, 1, 2, np.nan], (len(chosen), 1)), tables

    def _tables_of_dosages(
        self, block: GenotypeBlock, chosen: np.ndarray, copies: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same. For a common allele, an even sample of the tiles stands for everybody."""
        tables = np.zeros((len(chosen), 2 * LEVELS_A_COPY + 2, len(self.everybody)))
        totals = np.zeros(tables.shape[:2])
        # Where many lack the trait, a sample of the tiles could miss all those who have it.
        can_sample = self.model.seen.mean() > 0.5
        strides = 1 + (copies[chosen] // MANY_COPIES * can_sample).astype(np.int64)
        tiles = block.words.view(np.uint16)
        tabulate_dosages(tiles, chosen, strides, self.kinds, self.trials, tables, totals)
        by_level = tables.sum(axis=2)
        tables *= (self.everybody.sum() / by_level.sum(axis=1))[:, None, None]
        return np.nan_to_num(totals / by_level), tables
