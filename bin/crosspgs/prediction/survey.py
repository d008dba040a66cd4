"""What the genotypes say by themselves: call counts, and the sample that LD comes from."""

from dataclasses import dataclass

import numpy as np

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
from crosspgs.prediction.blocks import Genotypes, Sample, Slots, Tiler
from crosspgs.progress import Progress, chunks, in_threads

VARIANTS_A_BLOCK = 32 * WORD


def sample_rows(
    genotypes: Genotypes,
    variants: np.ndarray,
    people: np.ndarray,
    threads: int = 1,
    counts: np.ndarray | None = None,
) -> np.ndarray:
    """Return the packed rows of `people` alone, counting the whole cohort's calls on the way."""
    in_cohort = people_mask(genotypes.places, row_words(genotypes.width))
    slots = Slots([people])
    tiler = Tiler(genotypes, slots.people)
    rows = np.empty((len(variants), row_words(len(people))), np.uint64)
    progress = Progress("Sampling", len(variants))

    def copy_block(part: slice) -> None:
        def count(strip: slice, calls: np.ndarray) -> None:
            if counts is not None:
                count_calls(calls, in_cohort, counts[part][strip])

        size = part.stop - part.start
        block = slots.empty_block(size)
        tiler.fill(variants[part], block, visit=count)
        rows[part] = block[:, :size].transpose(1, 0, 2).reshape(size, -1)
        progress.advance(size)

    in_threads(copy_block, chunks(len(variants), VARIANTS_A_BLOCK), threads)
    padding = ~people_mask(np.arange(len(people)), rows.shape[1]) & LOW_BITS
    rows &= ~(padding << 1)  # from "no a1" to "missing"
    return rows


def survey(genotypes: Genotypes, people: np.ndarray, threads: int = 1) -> tuple[np.ndarray, Sample]:
    """Return the cohort's count of each call (variants x 4), and the genotypes of `people`."""
    counts = np.zeros((len(genotypes.variants), 4), np.int32)
    rows = sample_rows(genotypes, np.array(genotypes.variants), people, threads, counts)
    return counts, Sample(rows, genotypes.variants, len(people))


@dataclass(frozen=True)
class Frequencies:
    """Per variant, in the whole cohort; NaN where nobody has a call."""

    mean: np.ndarray  # of the a1 dosage
    sd: np.ndarray
    missing: np.ndarray  # the share of people without a call


def frequencies(counts: np.ndarray) -> Frequencies:
    two, one = counts[:, TWO_A1], counts[:, ONE_A1]
    called = two + one + counts[:, NO_A1]
    with np.errstate(invalid="ignore"):
        mean = (2.0 * two + one) / called
        variance = (4.0 * two + one) / called - mean**2
    return Frequencies(mean, np.sqrt(variance.clip(0)), counts[:, MISSING] / counts.sum(axis=1))
