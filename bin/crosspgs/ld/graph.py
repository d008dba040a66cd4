"""Which nearby variants are in LD: one graph that serves the clumping of every fold and trait."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from crosspgs.genotypes.blocks import Sample
from crosspgs.kernels.ld import bit_planes, find_links
from crosspgs.parallel import chunks, in_threads

VARIANTS_A_BLOCK = 4096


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
    following = np.arange(1, len(variants) + 1)
    reach = (np.searchsorted(positions, positions + kb * 1000) - following).clip(0)

    def links_from(part: slice) -> np.ndarray:
        last = part.stop + reach[part.stop - 1]
        planes = bit_planes(_packed_rows(samples, variants[part.start : last]))
        ends = np.cumsum(reach[part])
        linked = np.empty(ends[-1], np.bool_)
        find_links(planes, reach[part], r2, linked)
        pair = np.flatnonzero(linked)
        first = np.searchsorted(ends, pair, side="right")
        second = first + 1 + pair - (ends - reach[part])[first]
        return variants[part.start + np.array([first, second])].astype(np.int32)

    return np.hstack(in_threads(links_from, chunks(len(variants), VARIANTS_A_BLOCK), threads))


def _packed_rows(samples: Sequence[Sample], variants: np.ndarray) -> np.ndarray:
    rows = []
    for sample in samples:
        first, stop = np.searchsorted(variants, [sample.variants.start, sample.variants.stop])
        rows.append(sample.rows[variants[first:stop] - sample.variants.start])
    return np.concatenate(rows)


def ld_graph(pairs_by_chromosome: Iterable[np.ndarray], variants: int) -> LdGraph:
    """Join the chromosomes' pairs, which come in the order of their variants."""
    links, partners = np.zeros(variants, np.int64), []
    for pairs in pairs_by_chromosome:
        links += np.bincount(pairs.ravel(), minlength=variants)
        partners.append(pairs[::-1].ravel()[np.argsort(pairs.ravel(), kind="stable")])
    return LdGraph(np.r_[0, np.cumsum(links)], np.concatenate(partners))
