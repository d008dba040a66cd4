"""Runs the overlap test for many traits in one pass over the windows' genotypes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from crosspgs.external.overlap.directions import Directions, find_directions, window_ld
from crosspgs.external.overlap.intercept import UNTESTED, Overlap, estimate_overlap
from crosspgs.stats.adjust import orthonormal_basis

# Traits share their directions if that leaves each of them this share of its variants.
LEAST_SHARED = 0.8
# Windows are cut into blocks, so that each variant of a block has enough people for good
# eigenvectors, and the jackknife has enough blocks. A block's signal still comes from its whole
# window.
PEOPLE_PER_VARIANT = 8
WANTED_BLOCKS = 40
NARROWEST = 64  # variants; a block is not made narrower for either reason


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
