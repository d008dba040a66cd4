"""The LD sample's genotypes, as the rows whose products are correlations."""

import numpy as np

from crosspgs.genotypes.blocks import DOSAGES_OF_BYTE, Sample, dosages
from crosspgs.stats.adjust import NEGLIGIBLE, residuals, sums_of_squares

ROUNDING = 1e4 * NEGLIGIBLE  # in float32
FEW_BYTES = 64  # of four people each


class AdjustedSample:
    """Ancestry is taken out, as it is in the GWAS; else it would look like LD at any distance."""

    def __init__(self, samples: list[Sample], mean: np.ndarray, ancestry: np.ndarray) -> None:
        """`samples` has one for each genotype file. A missing call takes its variant's `mean`.

        `ancestry` is an orthonormal basis over the sample's people, in float32.
        """
        self.samples, self.mean, self.ancestry = samples, mean, ancestry
        self.freedom = max(1, len(ancestry) - ancestry.shape[1])
        # For the variants seen so far: the SD that ancestry leaves, and its share of the variance.
        self.spreads = np.zeros((2, len(mean)))

    def rows(self, variants: np.ndarray) -> np.ndarray:
        """Rows of length 1, or of zeros for a constant."""
        centred = centred_dosages(self.samples, variants, self.mean)
        rows, whole = residuals(centred, self.ancestry), sums_of_squares(centred)
        left = sums_of_squares(rows)
        varies = left > ROUNDING * whole
        variance, before = left * varies / self.freedom, whole / len(self.ancestry)
        self.spreads[:, variants] = np.sqrt(variance), variance / np.where(varies, before, 1)
        rows *= 1 / np.sqrt(np.where(varies, left, np.inf))[:, None]
        return rows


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
