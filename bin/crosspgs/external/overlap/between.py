"""The noise that two external GWAS share, because they share people. It sees no phenotype."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from crosspgs.external.meta import ExternalGwas
from crosspgs.external.overlap.sample import Windows
from crosspgs.external.overlap.scan import scan_overlap

# The test takes the LD sample to be part of the first GWAS. Giving that this size makes the part
# nil, as it is when both GWAS are external.
UNLIMITED_PEOPLE = 10**12


def shared_noise(
    studies: Sequence[ExternalGwas], windows: Windows, people: np.ndarray
) -> np.ndarray:
    """Return the correlations (studies x studies) of the errors of `studies`.

    A pair's is 0 if no overlap is found, and NaN if the test has no power. LD is measured in some
    of `people`, who are rows of the cohort and should be of the studies' ancestry.
    """
    pairs = np.array(list(combinations(range(len(studies)), 2)))
    z = np.array([study.well_measured()[windows.variants] for study in studies])
    dosages, covariates = windows.sample(people)
    overlaps = scan_overlap(dosages, covariates, UNLIMITED_PEOPLE, z[pairs[:, 0]], z[pairs[:, 1]])
    sizes = np.array([study.size for study in studies])
    correlations = np.eye(len(studies))
    for pair, overlap in zip(pairs, overlaps, strict=True):
        if_nested = np.sqrt(sizes[pair].min() / sizes[pair].max())  # one holds all of the other
        if overlap.found:
            correlation = min(overlap.estimate, if_nested)
        else:
            correlation = 0 if overlap.smallest_seen <= if_nested else np.nan
        correlations[pair, pair[::-1]] = correlation
    return correlations
