"""The noise that two external GWAS share, because they share people. It sees no phenotype."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from crosspgs.external.meta import ExternalGwas
from crosspgs.external.overlap.sample import Windows
from crosspgs.external.overlap.scan import scan_overlap

STRANGERS = 10**12  # as the cohort's size: none of the LD sample is in either study


def shared_noise(
    studies: Sequence[ExternalGwas], windows: Windows, people: np.ndarray
) -> np.ndarray:
    """The correlations of the studies' errors: 0 unless one is found, and NaN without power.

    They are of the ancestry of `people`.
    """
    pairs = np.array(list(combinations(range(len(studies)), 2)))
    z = np.array([study.well_measured()[windows.variants] for study in studies])
    overlaps = scan_overlap(*windows.sample(people), STRANGERS, z[pairs[:, 0]], z[pairs[:, 1]])
    correlations, sizes = np.eye(len(studies)), np.array([study.size for study in studies])
    for pair, overlap in zip(pairs, overlaps, strict=True):
        most = np.sqrt(sizes[pair].min() / sizes[pair].max())  # if one holds all of the other
        unseen = 0 if overlap.smallest_seen <= most else np.nan
        correlations[pair, pair[::-1]] = min(overlap.estimate, most) if overlap.found else unseen
    return correlations
