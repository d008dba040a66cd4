"""What the genotypes say by themselves: call counts, and the sample that LD comes from."""

from dataclasses import dataclass

import numpy as np

from crosspgs.genotypes.blocks import Dosages, Genotypes, Sample, Slots, strips
from crosspgs.genotypes.tilers import Tiler
from crosspgs.kernels.layout import (
    LOW_BITS,
    MISSING,
    NO_A1,
    ONE_A1,
    TWO_A1,
    WORD,
    people_mask,
    row_words,
)
from crosspgs.kernels.tiles import count_calls
from crosspgs.parallel import chunks, in_threads, shares
from crosspgs.progress import Progress

VARIANTS_SAMPLED_AT_ONCE = 32 * WORD  # by one thread


def sample_rows(
    genotypes: Genotypes,
    variants: np.ndarray,
    people: np.ndarray,
    threads: int = 1,
    counts: np.ndarray | None = None,
) -> np.ndarray:
    """Return the packed calls of `people` alone, as `variants` x words.

    If there are `counts` (variants x 4), the whole cohort's calls are counted into them on the way.
    """
    in_cohort = people_mask(genotypes.places, row_words(genotypes.width))
    tiler = Tiler(genotypes, Slots([people]).people)
    rows = np.empty((len(variants), row_words(len(people))), np.uint64)
    progress = Progress("Sampling", len(variants))

    def copy_block(part: slice) -> None:
        def count(strip: slice, calls: np.ndarray) -> None:
            if counts is not None:
                count_calls(calls, in_cohort, counts[part][strip])

        size = part.stop - part.start
        block = tiler.empty_block(size)
        tiler.fill(variants[part], block, visit=count)
        rows[part] = block.words[:, :size].transpose(1, 0, 2).reshape(size, -1)
        progress.advance(size)

    in_threads(copy_block, chunks(len(variants), VARIANTS_SAMPLED_AT_ONCE), threads)
    padding = ~people_mask(np.arange(len(people)), rows.shape[1]) & LOW_BITS
    rows &= ~(padding << 1)  # from "no a1" to "missing"
    return rows


def survey(genotypes: Genotypes, people: np.ndarray, threads: int = 1) -> tuple[np.ndarray, Sample]:
    """Return the cohort's count of each call (variants x 4), and the genotypes of `people`."""
    counts = np.zeros((len(genotypes.variants), 4), np.int32)
    rows = sample_rows(genotypes, np.array(genotypes.variants), people, threads, counts)
    return counts, Sample(rows, genotypes.variants, len(people))


@dataclass(frozen=True)
class VariantStatistics:
    """Per variant, in the whole cohort; NaN where nobody has a call."""

    mean: np.ndarray  # of the a1 dosage
    sd: np.ndarray
    missing: np.ndarray  # the share without a call, of the people who are in the file
    info: np.ndarray  # the imputation's r2; 1 for hard calls


@np.errstate(invalid="ignore", divide="ignore")
def frequencies(counts: np.ndarray, genotypes: Genotypes | None = None) -> VariantStatistics:
    """Return each variant's mean, SD, missing share and imputation quality.

    `counts` (variants x 4) is from the `survey` of `genotypes`. Any dosages of theirs are used.
    """
    absent = genotypes.absent if genotypes else 0
    missing = (counts[:, MISSING] - absent) / (counts.sum(axis=1) - absent)
    if isinstance(genotypes, Dosages):
        called, total, squares, _, whole = genotypes.sums(np.array(genotypes.variants))
        haploid_share = genotypes.haploid_share
    else:
        two = counts[:, TWO_A1]
        one = counts[:, ONE_A1]
        called = two + one + counts[:, NO_A1]
        total = 2.0 * two + one
        squares = 4.0 * two + one
        whole = np.ones(len(counts))
        haploid_share = np.zeros(len(counts))
    mean = total / called
    variance = (squares / called - mean**2).clip(0)
    # MaCH's r2: the variance, as a share of what it would be if every genotype were known.
    info = np.where(whole, 1, variance / (mean * (1 - mean / 2) * (1 + haploid_share)))
    return VariantStatistics(mean, np.sqrt(variance), missing, info)


def called_counts(
    genotypes: Genotypes, variants: np.ndarray, threads: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The people of the cohort with 0, 1 and 2 copies of a1 (variants x 3), and sums of squares.

    In the counts, a dosage is shared between the calls on either side of it.
    """
    in_cohort = people_mask(genotypes.places, row_words(genotypes.width))
    counts = np.zeros((len(variants), 4), np.int32)

    def count(share: slice) -> None:
        for part, rows in strips(genotypes, variants[share]):
            count_calls(rows, in_cohort, counts[share][part])

    in_threads(count, shares(len(variants), threads), threads)
    if isinstance(genotypes, Dosages):
        sums = genotypes.sums(variants)
        one = sums.total - 2 * sums.beyond_one
        none = sums.people - one - sums.beyond_one
        return np.column_stack([none, one, sums.beyond_one]), sums.squares
    return counts[:, [NO_A1, ONE_A1, TWO_A1]], counts[:, ONE_A1] + 4 * counts[:, TWO_A1]
