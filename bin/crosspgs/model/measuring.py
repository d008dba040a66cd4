"""One pass over the reference: how each score, and each of its terms, varies with ancestry.

A segment is a run of `SEGMENT_VARIANTS` neighbouring variants of the cohort.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.genotypes.blocks import Sample, dosages
from crosspgs.genotypes.counts import called_counts
from crosspgs.model.ancestry import pc_titles
from crosspgs.model.reference import ReferenceSample
from crosspgs.parallel import chunks
from crosspgs.population.pca import StandardisedVariants
from crosspgs.progress import Progress
from crosspgs.validation.export_weights import SEGMENT_VARIANTS

VARIANTS_A_READ = 16_384  # bounds the memory for the reference's calls


@dataclass(frozen=True)
class Measured:
    """What the pass shows of the variants and the scores."""

    # By variant: `mean`, `heterozygosity`, the call rate `called`, the dosage's slope on each PC,
    # and the `variance` that the PCs leave.
    variants: pd.DataFrame
    sums: np.ndarray  # scores x people
    # Scores x people: the sum of the squares of a score's segments, with ancestry taken out. That
    # is a person's variance with little noise, and without what training adds to a long sum.
    squares: np.ndarray
    covariances: list[np.ndarray]  # for each score, of each term with the sum of its segment


def measure(
    reference: ReferenceSample,
    pcs: np.ndarray,
    scores: Sequence[pd.DataFrame],
    variants: np.ndarray,
) -> Measured:
    """Measure some scores in the reference sample.

    Parameters
    ----------
    reference
        The people and their genotypes.
    pcs
        People x the PCs that are taken out.
    scores
        Each score's `weight` and `dominance`, indexed by some of the `variants`, in order.
    variants
        The cohort's numbers of all the variants to measure, in order.
    """
    people = len(pcs)
    progress = Progress("Measuring the model", len(variants))
    totals = _Totals(pcs, len(scores))
    places = [np.searchsorted(variants, terms.index) for terms in scores]
    products = [np.empty(len(terms), np.float32) for terms in scores]
    tables = []
    for read in chunks(len(variants), VARIANTS_A_READ):
        sample, mean = reference.read(variants[read])
        # For each score: its terms that were read, and their places among the variants read.
        held = [slice(*np.searchsorted(place, [read.start, read.stop])) for place in places]
        columns = [place[part] - read.start for place, part in zip(places, held, strict=True)]
        weight, dominance = np.zeros((2, len(scores), len(mean)), np.float32)
        for number, terms in enumerate(scores):
            weight[number, columns[number]] = terms["weight"].to_numpy()[held[number]]
            dominance[number, columns[number]] = terms["dominance"].to_numpy()[held[number]]

        table, with_segment = totals.add(variants[read], sample, mean, weight, dominance)
        tables.append(table)
        for number, of_terms in enumerate(weight * with_segment):
            products[number][held[number]] = of_terms[columns[number]]
        progress.advance(len(mean))
    covariances = [of_score / people for of_score in products]
    return Measured(pd.concat(tables), totals.sums, totals.squares, covariances)


class _Totals:
    """Adds up `Measured.sums` and `Measured.squares`, one read of variants at a time."""

    def __init__(self, pcs: np.ndarray, scores: int) -> None:
        basis, triangle = np.linalg.qr(pcs)
        self.basis = basis.astype(np.float32)
        self.triangle = triangle.astype(np.float32)
        self.sums = np.zeros((scores, len(pcs)))
        self.squares = np.zeros((scores, len(pcs)))

    def add(
        self,
        variants: np.ndarray,
        sample: Sample,
        mean: np.ndarray,
        weight: np.ndarray,
        dominance: np.ndarray,
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """Add the `variants`, whose calls `sample` holds. The weights are scores x variants.

        Returns their rows of `Measured.variants`, and (as scores x variants) the product of each
        variant's centred dosages with its segment's sum.
        """
        people, pc_count = self.basis.shape
        scores = len(weight)
        rows = np.arange(len(variants))
        counts = called_counts(sample, rows)[0]
        heterozygosity = counts[:, 1] / counts.sum(axis=1).clip(1)
        centred = StandardisedVariants(rows, mean, np.ones(len(rows)))
        with_segment = np.zeros_like(weight)
        with_basis = np.empty((len(rows), pc_count))

        segment_starts = np.flatnonzero(np.diff(variants // SEGMENT_VARIANTS)) + 1
        for segment in np.split(rows, segment_starts):
            for part, block in centred.take(segment).blocks(sample.rows, people):
                in_block = segment[part]
                sums = weight[:, in_block] @ block
                non_additive = in_block[dominance[:, in_block].any(axis=0)]
                if len(non_additive):
                    calls = dosages(sample, non_additive)
                    excess = (calls == 1) - heterozygosity[non_additive, None]
                    sums += dominance[:, non_additive] @ np.where(np.isnan(calls), 0, excess)
                self.sums += sums
                sums -= (sums @ self.basis) @ self.basis.T
                self.squares += sums**2
                products = block @ np.vstack([sums, self.basis.T]).T
                with_segment[:, in_block] = products[:, :scores].T
                with_basis[in_block] = products[:, scores:]

        slopes = np.linalg.solve(self.triangle, with_basis.T).T
        dosage_squares = (counts * (np.arange(3) - mean[:, None]) ** 2).sum(axis=1)
        table = pd.DataFrame(slopes, variants, pc_titles(pc_count), dtype=np.float32).assign(
            mean=mean,
            heterozygosity=heterozygosity,
            called=counts.sum(axis=1) / people,
            variance=(dosage_squares - (with_basis**2).sum(axis=1)).clip(0) / people,
        )
        return table, with_segment
