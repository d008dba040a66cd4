"""Runs the overlap test for many traits in one pass over the windows' genotypes."""

from collections.abc import Iterable, Sequence

import numpy as np

from crosspgs.external.overlap.directions import Directions, find_directions, window_ld
from crosspgs.external.overlap.intercept import UNTESTED, Overlap, estimate_overlap
from crosspgs.stats.adjust import orthonormal_basis

LEAST_SHARED = 0.8  # of its own variants, that a trait keeps in order to share directions
# Windows are cut into blocks if their people are too few for good eigenvectors, or they
# themselves for a jackknife. A block's signal still comes from its whole window.
PEOPLE_PER_VARIANT, LEAST_BLOCKS, NARROWEST = 8, 40, 64


def scan_overlap(
    windows: Iterable[np.ndarray],
    covariates: np.ndarray,
    cohort_size: int,
    own: np.ndarray,
    other: np.ndarray,
) -> list[Overlap]:
    """Test each row of `other` (traits x variants: z, or NaN) against that row of `own`.

    Each window is variants x people, NaN for a missing call. End to end they give the variants.
    """
    basis = orthonormal_basis(covariates).astype(np.float32)
    groups = share_variants(np.isfinite(own + other))
    found: list[list[tuple[np.ndarray, ...]]] = [[] for _ in groups]
    start = 0
    for dosages in windows:
        ld = window_ld(dosages, basis)
        width = max(NARROWEST, min(ld.people // PEOPLE_PER_VARIANT, own.shape[1] // LEAST_BLOCKS))
        for block in np.array_split(np.arange(len(dosages)), max(1, round(len(dosages) / width))):
            for (traits, present), parts in zip(groups, found, strict=True):
                if len(chosen := block[present[start + block]]):
                    vectors, directions = find_directions(ld, chosen, cohort_size)
                    cells = np.ix_(traits, start + chosen)
                    label = np.full(vectors.shape[1], start + block[0])
                    described = np.array(list(vars(directions).values()), float)
                    parts.append((own[cells] @ vectors, other[cells] @ vectors, described, label))
        start += len(dosages)

    results = [UNTESTED] * len(own)
    for (traits, _), parts in zip(groups, found, strict=True):
        if parts:
            ours, theirs, described, label = map(np.hstack, zip(*parts, strict=True))
            for trait, one, two in zip(traits, ours, theirs, strict=True):
                results[trait] = estimate_overlap(one, two, Directions(*described), label)
    return results


def share_variants(
    present: Sequence[np.ndarray] | np.ndarray,
) -> list[tuple[list[int], np.ndarray]]:
    """Group traits that have nearly the same variants, each group with those that all have."""
    counts = [int(mask.sum()) for mask in present]
    groups: list[tuple[list[int], np.ndarray]] = []
    for trait in sorted(range(len(counts)), key=lambda trait: -counts[trait]):
        for traits, shared in groups:
            if (shared & present[trait]).sum() >= LEAST_SHARED * counts[traits[0]]:
                traits.append(trait)
                shared &= present[trait]
                break
        else:
            groups.append(([trait], present[trait].copy()))
    return groups
