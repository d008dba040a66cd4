"""The LD sample's genotypes, as the rows whose products are correlations."""

from dataclasses import dataclass

import numpy as np

from crosspgs.genotypes.blocks import DOSAGES_OF_BYTE, Sample, dosages
from crosspgs.parallel import chunks
from crosspgs.stats.adjust import NEGLIGIBLE, residuals, sums_of_squares

VARIANTS_AT_ONCE = 256
ROUNDING = 1e4 * NEGLIGIBLE  # in float32
FEW_BYTES = 64  # of four people each


@dataclass(frozen=True)
class AdjustedSample:
    """Ancestry is taken out, as it is in the GWAS; else it would look like LD at any distance."""

    samples: list[Sample]  # one for each genotype file
    mean: np.ndarray  # by the cohort's variants: a missing call takes it
    ancestry: np.ndarray  # an orthonormal basis over the sample's people, in float32

    @property
    def freedom(self) -> int:
        return max(1, len(self.ancestry) - self.ancestry.shape[1])

    def rows(self, variants: np.ndarray) -> np.ndarray:
        return self.rows_and_scales(variants)[0]

    def spread(self, variants: np.ndarray) -> np.ndarray:
        """The SD of each variant's dosage."""
        parts = chunks(len(variants), VARIANTS_AT_ONCE)
        scale = np.concatenate([self.rows_and_scales(variants[part])[1] for part in parts])
        return 1 / np.where(scale > 0, scale, np.inf) / np.sqrt(self.freedom)

    def rows_and_scales(self, variants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows of length 1, or of zeros for a constant, and what each dosage was multiplied by."""
        centred = centred_dosages(self.samples, variants, self.mean)
        rows = residuals(centred, self.ancestry)
        left = sums_of_squares(rows)
        scale = 1 / np.sqrt(np.where(left > ROUNDING * sums_of_squares(centred), left, np.inf))
        rows *= scale[:, None]
        return rows, scale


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
