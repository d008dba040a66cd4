"""Holds an external GWAS against the cohort's genotypes: sample size, implied SD, frequency.

Nothing here sees a phenotype, so the variants that it drops cannot leak one into a score.
"""

from dataclasses import dataclass

import numpy as np

from crosspgs.genotypes.matching import LEAST_EVIDENCE

SD_RATIO = 2  # the implied SD may be this many times larger or smaller than the cohort's
FREQUENCY_GAP = 0.2  # always allowed, and more if the study's ancestry differs
TYPICAL_GAPS = 5
MAD_TO_SD = 1.4826


@dataclass(frozen=True)
class Precision:
    share: np.ndarray  # of its stated sample size that each variant's SE bears out; median 1
    log_odds_size: float  # the effective size that the SEs imply if effects are log odds ratios

    @property
    def implausible(self) -> np.ndarray:
        return np.abs(np.log(self.share)) > 2 * np.log(SD_RATIO)


@dataclass(frozen=True)
class Frequencies:
    far: np.ndarray  # mask of the variants whose frequency is not the cohort's
    typical_gap: float  # NaN if the study gives none
    of_other_allele: bool


def compare_precision(se: np.ndarray, n: np.ndarray, sd: np.ndarray) -> Precision:
    """Compare each SE with what the sample size and the cohort's genotype SD predict.

    The trait's variance is n (se x sd)^2 at every variant, in whatever units. `n` may be known
    only up to a factor. A variant with no SE is taken at its word.
    """
    given = np.isfinite(se * n) & (sd > 0)
    share = np.ones(len(se))
    if not given.any():
        return Precision(share, np.nan)
    se, n, sd = se[given].astype(float), n[given], sd[given]
    # Effects per SD of the genotype, not per allele, have the same SE at every frequency.
    per_sd = len(se) >= LEAST_EVIDENCE and (
        spread(np.log(n * se**2)) < spread(np.log(n * (se * sd) ** 2)) / 3
    )
    variance = se**2 if per_sd else (se * sd) ** 2
    share[given] = np.median(n * variance) / (n * variance)
    return Precision(share, float(4 / np.median(variance)))


def compare_frequencies(study: np.ndarray, cohort: np.ndarray, minor_only: bool) -> Frequencies:
    """Compare frequencies of a1. With `minor_only`, the study's are of whichever is the rarer."""
    given = np.isfinite(study + cohort)
    if not given.any():
        return Frequencies(given, np.nan, of_other_allele=False)
    if minor_only:
        study, cohort = np.minimum(study, 1 - study), np.minimum(cohort, 1 - cohort)
    straight, mirrored = (np.abs(values - cohort) for values in (study, 1 - study))
    other = given.sum() >= LEAST_EVIDENCE and np.nanmedian(mirrored) < np.nanmedian(straight) / 2
    gap = mirrored if other else straight
    typical = float(MAD_TO_SD * np.nanmedian(gap))
    return Frequencies(gap > max(FREQUENCY_GAP, TYPICAL_GAPS * typical), typical, bool(other))


def spread(values: np.ndarray) -> float:
    return float(np.median(np.abs(values - np.median(values))))
