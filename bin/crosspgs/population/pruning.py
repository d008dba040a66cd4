"""Chooses variants for kinship and PCs, so that no stretch of LD outweighs the others."""

import numpy as np
import pandas as pd

from crosspgs.genotypes.blocks import Sample, dosages
from crosspgs.genotypes.counts import sample_rows
from crosspgs.parallel import chunks
from crosspgs.population.pca import StandardisedVariants
from crosspgs.stats.adjust import sums_of_squares

# LD is measured in samples of these sizes, for pruning and for LD scores.
PRUNING_PEOPLE = 2000
LD_SCORE_PEOPLE = 500
# Pruning allows more r2 between variants that are far apart, where ancestry itself gives 0.2.
NEAR_BP = 1_000_000
MOST_R2_NEAR = 0.2
MOST_R2_FAR = 0.5
# A variant is compared with this many kept ones: some 50 Mb of a human panel, more than any
# inversion.
WINDOW = 512
LD_SCORE_BLOCK = 128  # an LD score covers a variant's block of this many, and one on either side
MOST_LD_SCORE = 3  # an LD score above this many times the median shows long-range LD


def evenly(count: int, most: int) -> np.ndarray:
    """Return at most `most` indices, evenly spread over `count`."""
    return np.arange(min(count, most)) * count // max(1, min(count, most))


def independent_variants(
    genotypes: StandardisedVariants, sites: pd.DataFrame, sample: Sample, people: np.ndarray
) -> np.ndarray:
    """Return the indices of the `genotypes` to fit PCs to: outside long-range LD, and pruned.

    `sites` has the `chrom` and `pos` of each. LD is measured in some of the `sample`'s `people`.
    """
    if not len(sites):
        return np.arange(0)
    few = people[evenly(len(people), PRUNING_PEOPLE)]
    rows = sample_rows(sample, np.array(sample.variants), few)
    few_calls = Sample(rows, sample.variants, len(few))
    ordinary = np.flatnonzero(~in_long_range_ld(few_calls, genotypes.variants))
    return ordinary[prune(genotypes.take(ordinary), sites.iloc[ordinary], few_calls)]


def in_long_range_ld(sample: Sample, variants: np.ndarray) -> np.ndarray:
    """Mask the `variants` with far more LD than is usual, as in the MHC or an inversion.

    A variant's LD score is the sum of its r2 with its neighbours. Ancestry and chance add as much
    to its r2 with the rest of the genome, which is therefore subtracted.
    """
    people = min(sample.width, LD_SCORE_PEOPLE)
    rows = sample_rows(sample, variants, evenly(sample.width, people))
    calls = dosages(Sample(rows, range(len(rows)), people), np.arange(len(rows)))
    missing = np.isnan(calls)
    calls[missing] = 0
    calls -= calls.sum(axis=1, keepdims=True) / (~missing).sum(axis=1, keepdims=True).clip(1)
    calls[missing] = 0
    varies = _normalise(calls)

    scattered = np.arange(0, len(calls), max(1, len(calls) // (2 * LD_SCORE_BLOCK)))
    nearby = np.empty(len(calls))
    background = np.empty(len(calls))
    for block in chunks(len(calls), LD_SCORE_BLOCK):
        start = max(0, block.start - LD_SCORE_BLOCK)
        stop = block.stop + LD_SCORE_BLOCK
        near = calls[start:stop]
        far = calls[scattered[(scattered < start) | (scattered >= stop)]]
        nearby[block] = sums_of_squares(calls[block] @ near.T)
        background[block] = sums_of_squares(calls[block] @ far.T) * len(near) / max(1, len(far))
    ld_scores = nearby - background
    usual = np.median(ld_scores[varies].clip(1)) if varies.any() else 1
    return ld_scores > MOST_LD_SCORE * usual


def _normalise(centred: np.ndarray) -> np.ndarray:
    """Scale rows to length 1 in place, and mask those that vary."""
    length = np.linalg.norm(centred, axis=1)
    centred /= length.clip(0.1)[:, None]
    return length > 0.1


def prune(genotypes: StandardisedVariants, sites: pd.DataFrame, sample: Sample) -> np.ndarray:
    """Mask the `genotypes` that vary in the `sample`, and are in LD with no earlier one kept.

    `sites` has the `chrom` and `pos` of each.
    """
    kept = np.zeros(len(sites), bool)
    position = sites["pos"].to_numpy()

    def in_ld(r: np.ndarray, these: np.ndarray, those: np.ndarray) -> np.ndarray:
        near = np.abs(position[these, None] - position[those]) < NEAR_BP
        return r**2 > np.where(near, MOST_R2_NEAR, MOST_R2_FAR)

    for chromosome in sites.groupby("chrom").indices.values():
        recent = chromosome[:0]
        recent_calls = np.empty((0, sample.width), np.float32)
        for part, block in genotypes.take(chromosome).blocks(sample.rows, sample.width):
            places = chromosome[part]
            block = block - block.mean(axis=1, keepdims=True)
            free = _normalise(block)
            free &= ~in_ld(block @ recent_calls.T, places, recent).any(axis=1)
            linked = np.triu(in_ld(block @ block.T, places, places), 1)
            for variant in np.flatnonzero(linked.any(axis=1)):
                if free[variant]:
                    free &= ~linked[variant]
            kept[places] = free
            recent = np.r_[recent, places[free]][-WINDOW:]
            recent_calls = np.vstack([recent_calls, block[free]])[-WINDOW:]
    return kept
