"""Which nearby variants are in LD: one graph that serves the clumping of every fold and trait."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from crosspgs.genotypes.blocks import Sample
from crosspgs.kernels.ld import bit_planes, find_links
from crosspgs.parallel import chunks, in_threads

VARIANTS_A_BLOCK = 4096  # one thread's work at a time, which bounds its memory


@dataclass(frozen=True)
class LdGraph:
    """Variant v is in LD with `partners[starts[v]:starts[v + 1]]`."""

    starts: np.ndarray
    partners: np.ndarray


def linked_pairs(
    samples: Sequence[Sample],
    variants: np.ndarray,
    positions: np.ndarray,
    r2: float,
    kb: float,
    threads: int,
) -> np.ndarray:
    """Return, as two rows, the pairs under `kb` apart with r2 above `r2`, on one chromosome.

    `samples` hold the `variants`, and stand in their order. A pair may span two of them.
    """
    # Each variant is compared with the `reach` variants that follow it.
    following = np.arange(1, len(variants) + 1)
    reach = (np.searchsorted(positions, positions + kb * 1000) - following).clip(0)

    def links_from(part: slice) -> np.ndarray:
        last = part.stop + reach[part.stop - 1]
        planes = bit_planes(_packed_rows(samples, variants[part.start : last]))
        # The comparisons of all the part's variants stand in one row, one variant after another.
        ends = np.cumsum(reach[part])
        starts = ends - reach[part]
        linked = np.empty(ends[-1], np.bool_)
        find_links(planes, reach[part], r2, linked)
        comparison = np.flatnonzero(linked)
        first = np.searchsorted(ends, comparison, side="right")
        second = first + 1 + comparison - starts[first]
        return variants[part.start + np.array([first, second])].astype(np.int32)

    return np.hstack(in_threads(links_from, chunks(len(variants), VARIANTS_A_BLOCK), threads))


def _packed_rows(samples: Sequence[Sample], variants: np.ndarray) -> np.ndarray:
    rows = []
    for sample in samples:
        first, stop = np.searchsorted(variants, [sample.variants.start, sample.variants.stop])
        rows.append(sample.rows[variants[first:stop] - sample.variants.start])
    return np.concatenate(rows)


def ld_graph(pairs_by_chromosome: Iterable[np.ndarray], variants: int) -> LdGraph:
    """Join the chromosomes' `linked_pairs` into a graph over so many `variants`.

    The chromosomes come in the order of their variants.
    """
    links = np.zeros(variants, np.int64)
    partners = []
    for pairs in pairs_by_chromosome:
        # Each pair is listed under both of its variants.
        variant = pairs.ravel()
        partner = pairs[::-1].ravel()
        links += np.bincount(variant, minlength=variants)
        partners.append(partner[np.argsort(variant, kind="stable")])
    return LdGraph(np.r_[0, np.cumsum(links)], np.concatenate(partners))
