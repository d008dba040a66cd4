"""Compares an external GWAS's standard errors and allele frequencies with the cohort's genotypes.

Nothing here sees a phenotype, so the variants that it drops cannot leak one into a score.
"""

from dataclasses import dataclass

import numpy as np

from crosspgs.genotypes.matching import LEAST_EVIDENCE
from crosspgs.stats.outliers import SD_PER_MAD

SD_RATIO = 2  # the genotype SD that an SE implies may differ from the cohort's by this factor
# A variant's frequency may differ from the cohort's by FREQUENCY_GAP, or by TYPICAL_GAPS times the
# study's typical gap if that is more, as it is for a study of another ancestry.
FREQUENCY_GAP = 0.2
TYPICAL_GAPS = 5


@dataclass(frozen=True)
class Precision:
    """What a study's standard errors say about its sample size."""

    share: np.ndarray  # each variant's implied size over its stated one, scaled to a median of 1
    log_odds_size: float  # the effective size that the SEs imply if effects are log odds ratios

    @property
    def implausible(self) -> np.ndarray:
        """A mask of the variants whose standard error does not fit their stated sample size."""
        return np.abs(np.log(self.share)) > 2 * np.log(SD_RATIO)


@dataclass(frozen=True)
class FrequencyComparison:
    """How a study's allele frequencies differ from the cohort's."""

    far: np.ndarray  # a mask of the variants whose frequency is far from the cohort's
    typical_gap: float  # the robust SD of the differences; NaN if the study gives no frequencies
    of_other_allele: bool  # the study's frequencies fit the other allele, and were read so


def compare_precision(se: np.ndarray, n: np.ndarray, sd: np.ndarray) -> Precision:
    """Compare each variant's `se` with what its sample size `n` and genotype `sd` predict.

    The trait's variance is n (se x sd)^2 at every variant, in whatever units. `n` may be known
    only up to a factor. A variant with no SE is taken to have its stated size.
    """
    comparable = np.isfinite(se * n) & (sd > 0)
    share = np.ones(len(se))
    if not comparable.any():
        return Precision(share, np.nan)
    se = se[comparable].astype(float)
    n = n[comparable]
    sd = sd[comparable]
    # Effects per SD of the genotype, not per allele, have the same SE at every frequency.
    is_per_sd = len(se) >= LEAST_EVIDENCE and (
        median_deviation(np.log(n * se**2)) < median_deviation(np.log(n * (se * sd) ** 2)) / 3
    )
    variance = se**2 if is_per_sd else (se * sd) ** 2
    share[comparable] = np.median(n * variance) / (n * variance)
    return Precision(share, log_odds_size=float(4 / np.median(variance)))


def compare_frequencies(
    study: np.ndarray, cohort: np.ndarray, minor_only: bool
) -> FrequencyComparison:
    """Compare each variant's frequency of a1 in a `study` and in the `cohort`. NaN is unknown.

    With `minor_only`, the study's frequency is of whichever allele is the rarer.
    """
    in_both = np.isfinite(study + cohort)
    if not in_both.any():
        return FrequencyComparison(np.zeros_like(in_both), np.nan, of_other_allele=False)
    if minor_only:
        study = np.minimum(study, 1 - study)
        cohort = np.minimum(cohort, 1 - cohort)
    straight_gap = np.abs(study - cohort)
    mirrored_gap = np.abs(1 - study - cohort)
    of_other_allele = bool(
        in_both.sum() >= LEAST_EVIDENCE
        and np.nanmedian(mirrored_gap) < np.nanmedian(straight_gap) / 2
    )
    gap = mirrored_gap if of_other_allele else straight_gap
    typical_gap = float(SD_PER_MAD * np.nanmedian(gap))
    far = gap > max(FREQUENCY_GAP, TYPICAL_GAPS * typical_gap)
    return FrequencyComparison(far, typical_gap, of_other_allele)


def median_deviation(values: np.ndarray) -> float:
    """Return the median absolute deviation from the median."""
    return float(np.median(np.abs(values - np.median(values))))
