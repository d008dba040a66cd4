"""The genotypes of the people in whom LD is measured, and their correlations."""

from dataclasses import dataclass

import numpy as np

from crosspgs.genotypes.blocks import DOSAGES_OF_BYTE, Sample, Slots, dosages
from crosspgs.genotypes.matrix import ByteColumns, GenotypeMatrix, MatrixReader, round_to_bytes
from crosspgs.kernels.byte_products import STEPS
from crosspgs.stats.adjust import orthonormal_directions, residuals

LEAST_VARIANCE = 1e-5  # less is rounding
FEW_BYTES = 64  # of four people each


@dataclass(frozen=True)
class Strip:
    """Some variants of an `AdjustedSample`, ready to be correlated with others."""

    dosages: GenotypeMatrix
    columns: ByteColumns  # the dosages less 1
    sums: np.ndarray  # of the dosages
    ancestry: np.ndarray  # variants x directions: the dosages' projections on the PCs
    inverse_length: np.ndarray  # of what the PCs leave; 0 if that is nothing

    def products(self, other: "Strip") -> np.ndarray:
        """These variants x the `other`'s: the sums of products of what the PCs leave."""
        raw = other.dosages.products(self.columns)[: len(self.sums)] / STEPS + other.sums
        return raw - self.ancestry @ other.ancestry.T

    def correlations(self, other: "Strip") -> np.ndarray:
        """These variants x the `other`'s, given the PCs."""
        return self.products(other) * self.inverse_length[:, None] * other.inverse_length


class AdjustedSample:
    """Ancestry is taken out, as it is in the GWAS; else it would look like LD at any distance."""

    def __init__(self, samples: list[Sample], mean: np.ndarray, pcs: np.ndarray) -> None:
        """`samples` has one for each genotype file. A missing call takes its variant's `mean`."""
        self.samples, self.mean, self.people = samples, mean, len(pcs)
        self.reader = MatrixReader(samples, Slots([np.arange(self.people)]).people)
        # The PCs are rounded to bytes, and it is their rounded values that are taken out exactly.
        whole = np.vstack([np.ones(self.people), round_to_bytes((pcs - pcs.mean(axis=0)).T)[0]])
        self.pcs = ByteColumns.of(whole)
        self.directions = orthonormal_directions(whole.T)
        self.basis = whole.T @ self.directions
        self.freedom = max(1, self.people - self.basis.shape[1])
        # For the variants seen so far: the SD that ancestry leaves, and its share of the variance.
        self.sd, self.share_left = np.zeros((2, len(mean)))

    def strip(self, variants: np.ndarray) -> Strip:
        """Read these variants of the cohort."""
        matrix = self.reader.read(variants, self.mean)
        products = matrix.products(self.pcs)[: len(self.directions)].astype(np.float64)
        sums, ancestry = products[0], products.T @ self.directions
        strip = Strip(matrix, matrix.as_columns(), sums, ancestry, np.zeros(len(variants)))
        left = strip.products(strip).diagonal()
        varies = left > LEAST_VARIANCE * self.people
        strip.inverse_length[varies] = left[varies] ** -0.5

        whole = left + np.vecdot(ancestry, ancestry) - sums**2 / self.people
        variance = left * varies / self.freedom
        self.sd[variants] = np.sqrt(variance)
        self.share_left[variants] = variance / np.where(varies, whole / self.people, 1)
        return strip

    def rows(self, variants: np.ndarray) -> np.ndarray:
        """Variants x people: what the PCs leave, at length 1, or zeros for a constant."""
        centred = centred_dosages(self.samples, variants, self.mean)
        rows = residuals(centred, self.basis.astype(np.float32))
        left = np.vecdot(rows, rows)
        return rows / np.sqrt(np.where(left > LEAST_VARIANCE * self.people, left, np.inf))[:, None]


def centred_dosages(samples: list[Sample], variants: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Variants x people, with 0 for a missing call."""
    centred = np.empty((len(variants), samples[0].width), np.float32)
    for sample in samples:
        held = (variants >= sample.variants.start) & (variants < sample.variants.stop)
        if held.any():
            centred[held] = dosages(sample, variants[held])
    centred -= mean[variants, None].astype(np.float32)
    centred[np.isnan(centred)] = 0
    return centred


def few_calls(samples: list[Sample]) -> np.ndarray:
    """Variants x a few hundred people from all over the sample, as int8, with -1 for missing."""
    of_byte = np.nan_to_num(DOSAGES_OF_BYTE, nan=-1).astype(np.int8).view(np.int32)[:, 0]
    filled = max(1, samples[0].width // 4)
    chosen = np.arange(0, filled, -(-filled // FEW_BYTES))
    calls = np.empty((samples[-1].variants.stop, len(chosen)), np.int32)
    for sample in samples:
        packed = np.asarray(sample.rows).view(np.uint8)[:, chosen]
        calls[sample.variants.start : sample.variants.stop] = of_byte[packed]
    return calls.view(np.int8)
