"""Clumping and thresholding, on one LD graph that serves every fold and trait."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from crosspgs.genotypes.blocks import Sample
from crosspgs.gwas.effects import Gwas
from crosspgs.kernels.ld import bit_planes, find_links, take_greedily
from crosspgs.methods.candidates import THRESHOLDS, Candidates
from crosspgs.parallel import chunks, in_threads

VARIANTS_A_BLOCK = 4096


@dataclass(frozen=True)
class LdGraph:
    """Variant v is in LD with `partners[starts[v]:starts[v + 1]]`."""

    starts: np.ndarray
    partners: np.ndarray


def linked_pairs(
    sample: Sample, variants: np.ndarray, positions: np.ndarray, r2: float, kb: float, threads: int
) -> np.ndarray:
    """Return, as two rows, the pairs under `kb` apart with r2 above `r2`, on one chromosome."""
    following = np.arange(1, len(variants) + 1)
    reach = (np.searchsorted(positions, positions + kb * 1000) - following).clip(0)

    def links_from(part: slice) -> np.ndarray:
        last = part.stop + reach[part.stop - 1]
        planes = bit_planes(sample.rows[variants[part.start : last] - sample.variants.start])
        ends = np.cumsum(reach[part])
        linked = np.empty(ends[-1], np.bool_)
        find_links(planes, reach[part], r2, linked)
        pair = np.flatnonzero(linked)
        first = np.searchsorted(ends, pair, side="right")
        second = first + 1 + pair - (ends - reach[part])[first]
        return variants[part.start + np.array([first, second])].astype(np.int32)

    return np.hstack(in_threads(links_from, chunks(len(variants), VARIANTS_A_BLOCK), threads))


def ld_graph(pairs_by_chromosome: Iterable[np.ndarray], variants: int) -> LdGraph:
    """Join the chromosomes' pairs, which come in the order of their variants."""
    links, partners = np.zeros(variants, np.int64), []
    for pairs in pairs_by_chromosome:
        links += np.bincount(pairs.ravel(), minlength=variants)
        partners.append(pairs[::-1].ravel()[np.argsort(pairs.ravel(), kind="stable")])
    return LdGraph(np.r_[0, np.cumsum(links)], np.concatenate(partners))


def clump(z: np.ndarray, graph: LdGraph) -> np.ndarray:
    """Return the index variants, strongest first; of equals, the earlier variant leads."""
    order = np.argsort(-np.abs(z), kind="stable")[: np.count_nonzero(~np.isnan(z))]
    is_index = np.zeros(len(z), np.bool_)
    take_greedily(order, graph.starts, graph.partners, is_index)
    return order[is_index[order]]


def threshold_candidates(gwas: Gwas, graph: LdGraph) -> Candidates:
    """One candidate per p-value threshold, each holding the index variants that pass it."""
    index = clump(gwas.z, graph)
    smallest_z = np.array([-NormalDist().inv_cdf(p / 2) for p in THRESHOLDS])
    first_passed = np.searchsorted(-smallest_z, -np.abs(gwas.z[index]))
    return Candidates(
        THRESHOLDS, index.astype(np.int32), first_passed.astype(np.int16), gwas.beta[index]
    )
