"""Runs the overlap test for many pairs of GWAS in one pass over the windows' genotypes."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from crosspgs.external.meta import ExternalGwas
from crosspgs.external.overlap.directions import Directions, find_directions, window_ld
from crosspgs.external.overlap.intercept import UNTESTED, Overlap, estimate_overlap
from crosspgs.external.overlap.sample import Windows
from crosspgs.stats.adjust import orthonormal_basis

# Traits share their directions if that leaves each of them this share of its variants.
LEAST_SHARED = 0.8
# Windows are cut into blocks, so that each variant of a block has enough people for good
# eigenvectors, and the jackknife has enough blocks. A block's signal still comes from its whole
# window.
PEOPLE_PER_VARIANT = 8
WANTED_BLOCKS = 40
NARROWEST = 64  # variants; a block is not made narrower for either reason
# The test takes the LD sample to be part of the first GWAS. This size for that GWAS makes the part
# nil, as it is when both are external.
UNLIMITED_PEOPLE = 10**12


class _Projection(NamedTuple):
    """A group of traits along the directions of one block. The last axis is the directions."""

    cohort_z: np.ndarray  # traits x directions, as is the next
    study_z: np.ndarray
    described: np.ndarray  # the fields of `Directions`, as rows
    block: np.ndarray  # a label of the block


def scan_overlap(
    windows: Iterable[np.ndarray],
    covariates: np.ndarray,
    cohort_size: int,
    cohort_z: np.ndarray,
    study_z: np.ndarray,
) -> list[Overlap]:
    """Test each row of `study_z` for people shared with that row of `cohort_z`.

    Parameters
    ----------
    windows
        Each window's dosages in a sample of the cohort: variants x people, NaN without a call.
    covariates
        The sample's people x the covariates of the cohort's GWAS.
    cohort_size
        The number of people in the cohort's GWAS.
    cohort_z, study_z
        Traits x the windows' variants, end to end, with NaN where a GWAS has no estimate.
    """
    basis = orthonormal_basis(covariates).astype(np.float32)
    groups = share_variants(np.isfinite(cohort_z + study_z))
    by_group: list[list[_Projection]] = [[] for _ in groups]
    start = 0
    for dosages in windows:
        ld = window_ld(dosages, basis)
        widest = min(ld.people // PEOPLE_PER_VARIANT, cohort_z.shape[1] // WANTED_BLOCKS)
        blocks = max(1, round(len(dosages) / max(NARROWEST, widest)))
        for block in np.array_split(np.arange(len(dosages)), blocks):
            for (traits, present), projections in zip(groups, by_group, strict=True):
                chosen = block[present[start + block]]
                if len(chosen):
                    vectors, directions = find_directions(ld, chosen, cohort_size)
                    cells = np.ix_(traits, start + chosen)
                    projection = _Projection(
                        cohort_z=cohort_z[cells] @ vectors,
                        study_z=study_z[cells] @ vectors,
                        described=np.array(list(vars(directions).values()), float),
                        block=np.full(vectors.shape[1], start + block[0]),
                    )
                    projections.append(projection)
        start += len(dosages)

    results = [UNTESTED] * len(cohort_z)
    for (traits, _), projections in zip(groups, by_group, strict=True):
        if projections:
            genome = _Projection(*map(np.hstack, zip(*projections, strict=True)))
            directions = Directions(*genome.described)
            for row, trait in enumerate(traits):
                results[trait] = estimate_overlap(
                    genome.cohort_z[row], genome.study_z[row], directions, genome.block
                )
    return results


def share_variants(
    present: Sequence[np.ndarray] | np.ndarray,
) -> list[tuple[list[int], np.ndarray]]:
    """Group the traits that have nearly the same variants. `present` is traits x variants.

    Returns each group's traits, and a mask of the variants that all of them have.
    """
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
