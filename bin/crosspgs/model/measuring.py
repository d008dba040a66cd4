"""One pass over the reference: how each score, and each of its terms, varies with ancestry."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.genotypes.blocks import dosages
from crosspgs.genotypes.counts import called_counts
from crosspgs.model.reference import Reference
from crosspgs.parallel import chunks
from crosspgs.population.pca import StandardisedVariants
from crosspgs.progress import Progress
from crosspgs.validation.averaging import STRETCH

VARIANTS_A_READ = 16_384


@dataclass(frozen=True)
class Measured:
    variants: pd.DataFrame  # mean heterozygosity called variance, and a slope on each PC
    sums: np.ndarray  # scores x people
    # The same, of the squares of a score's short stretches once ancestry is taken out. That is a
    # person's variance with little noise, and without what training on them adds to a long sum.
    squares: np.ndarray
    covariances: list[np.ndarray]  # of each term with its stretch


def measure(
    reference: Reference, pcs: np.ndarray, scores: Sequence[pd.DataFrame], variants: np.ndarray
) -> Measured:
    """`scores` have `weight` and `dominance`, indexed by some of the sorted `variants`."""
    people, progress = len(pcs), Progress("Measuring the model", len(variants))
    basis, triangle = (own.astype(np.float32) for own in np.linalg.qr(pcs))
    sums, squares = np.zeros((2, len(scores), people))
    places = [np.searchsorted(variants, own.index) for own in scores]
    covariances = [np.empty(len(own), np.float32) for own in scores]
    tables = []
    for read in chunks(len(variants), VARIANTS_A_READ):
        sample, mean = reference.read(variants[read])
        size, local = len(mean), np.arange(len(mean))
        counts = called_counts(sample, local)[0]
        heterozygosity = counts[:, 1] / counts.sum(axis=1).clip(1)
        held = [slice(*np.searchsorted(own, [read.start, read.stop])) for own in places]
        weight, dominance, products = np.zeros((3, len(scores), size), np.float32)
        for row, (own, part) in enumerate(zip(scores, held, strict=True)):
            at = places[row][part] - read.start
            weight[row, at], dominance[row, at] = own[["weight", "dominance"]][part].to_numpy().T

        centred, along = (
            StandardisedVariants(local, mean, np.ones(size)),
            np.empty((size, pcs.shape[1])),
        )
        for stretch in np.split(local, np.flatnonzero(np.diff(variants[read] // STRETCH)) + 1):
            for part, block in centred.take(stretch).blocks(sample.rows, people):
                own = stretch[part]
                partial = weight[:, own] @ block
                if len(odd := own[dominance[:, own].any(axis=0)]):
                    calls = dosages(sample, odd)
                    excess = np.where(np.isnan(calls), 0, (calls == 1) - heterozygosity[odd, None])
                    partial += dominance[:, odd] @ excess
                sums += partial
                partial -= (partial @ basis) @ basis.T
                squares += partial**2
                both = block @ np.vstack([partial, basis.T]).T
                products[:, own], along[own] = both[:, : len(scores)].T, both[:, len(scores) :]

        for row, part in enumerate(held):
            covariances[row][part] = (weight[row] * products[row])[places[row][part] - read.start]
        total = (counts * (np.arange(3) - mean[:, None]) ** 2).sum(axis=1)
        table = pd.DataFrame(np.linalg.solve(triangle, along.T).T, variants[read], dtype=np.float32)
        tables.append(
            table.rename(columns=lambda k: f"PC{k + 1}").assign(
                mean=mean,
                heterozygosity=heterozygosity,
                called=counts.sum(axis=1) / people,
                variance=(total - (along**2).sum(axis=1)).clip(0) / people,
            )
        )
        progress.advance(size)
    return Measured(pd.concat(tables), sums, squares, [own / people for own in covariances])
