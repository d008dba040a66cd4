"""Genotypes with LD: every haplotype is a mosaic of founder haplotypes (Li and Stephens)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.simulation.design import Design
from crosspgs.simulation.pedigree import Pedigree

FOUNDER_HAPLOTYPES = 1024
LD_RANGE_BP = 150_000  # the founders' latent correlation falls by 1/e over this distance
SEGMENT_BP = 1_000_000  # mean length copied from one founder
GENOME_MORGANS = 35.0  # whatever the number of variants, so that siblings share about half
ALLELE_PAIRS = np.array([list(pair) for pair in ("AG", "GA", "CT", "TC", "AC", "CA", "GT", "TG")])
BYTE_VARIANTS = 8  # a block's alleles fit one byte, so one look-up copies them all
POOL_SIZE = 16 * FOUNDER_HAPLOTYPES  # a population lists each founder as often as it is common


@dataclass(frozen=True)
class DrawnBlock:
    """Everybody's genotypes at a few variants of one chromosome."""

    rows: np.ndarray  # its variants' places among all variants
    dosages: np.ndarray  # variants x people: copies of `a1`, as int8
    frequencies: np.ndarray  # of `a1` among the founders


def draw_variants(design: Design) -> pd.DataFrame:
    """Return `chrom id pos a1 a2`."""
    panel = np.random.default_rng([design.panel_seed, 0])
    sizes = [len(part) for part in np.array_split(range(design.variants), design.chromosomes)]
    gaps = [1 + panel.exponential(design.spacing, size).astype(np.int64) for size in sizes]
    a1, a2 = ALLELE_PAIRS[panel.integers(len(ALLELE_PAIRS), size=design.variants)].T
    return pd.DataFrame(
        {
            "chrom": np.repeat(np.arange(1, design.chromosomes + 1), sizes).astype(str),
            "id": [f"v{number + 1}" for number in range(design.variants)],
            "pos": np.concatenate([np.cumsum(part) for part in gaps]),
            "a1": a1,
            "a2": a2,
        }
    )


def draw_blocks(design: Design, variants: pd.DataFrame, pedigree: Pedigree) -> Iterator[DrawnBlock]:
    """Yield everyone's genotypes, a few variants at a time."""
    panel = np.random.default_rng([design.panel_seed, 1])
    rng = np.random.default_rng([design.seed, 1])
    # The first haplotype of each of the pedigree's members, then their second.
    population = np.tile(pedigree.population, 2)
    admixture = np.tile(pedigree.admixture, 2)
    shifts = np.arange(BYTE_VARIANTS, dtype=np.uint8)[:, None]

    def draw_founders(pools: np.ndarray, haplotypes: np.ndarray) -> np.ndarray:
        pool = population[haplotypes]
        if design.admixed:
            pool = np.where(rng.random(len(pool)) < admixture[haplotypes], 1, pool)
        return pools[pool * POOL_SIZE + rng.integers(POOL_SIZE, size=len(pool))]

    for _, chromosome in variants.groupby("chrom", sort=False):
        gaps = np.diff(chromosome["pos"], prepend=0)
        founders = _founder_alleles(panel, gaps)
        pools = _founder_pools(design, int(chromosome["chrom"].iloc[0]))
        copied = draw_founders(pools, np.arange(len(population)))
        # Which of its two haplotypes each parent is passing on to each child.
        passed_on = [
            rng.integers(2, size=(len(births.parents), *births.children.shape))
            for births in pedigree.births
        ]
        for start in range(0, len(gaps), BYTE_VARIANTS):
            block_gaps = gaps[start : start + BYTE_VARIANTS]
            moved = poisson_events(rng, block_gaps.sum() / SEGMENT_BP, copied.size)
            copied[moved] = draw_founders(pools, moved)
            morgans = GENOME_MORGANS * len(block_gaps) / design.variants

            alleles = np.array([next(founders) for _ in block_gaps])
            packed = np.packbits(alleles, axis=0, bitorder="little")[0]
            haplotypes = packed.take(copied, mode="clip").reshape(2, -1)
            for births, strand in zip(pedigree.births, passed_on, strict=True):
                strand ^= rng.poisson(morgans, strand.shape) & 1  # an odd number of crossovers
                haplotypes[: len(strand), births.children] = haplotypes[strand, births.parents]
            first, second = (haplotypes[:, None, : design.people] >> shifts[: len(alleles)]) & 1
            rows = chromosome.index[start] + np.arange(len(alleles))
            yield DrawnBlock(rows, (first + second).view(np.int8), alleles.mean(axis=1))


def poisson_events(rng: np.random.Generator, rate: float, size: int) -> np.ndarray:
    """Where, among `size` places, events of a Poisson process fall."""
    return rng.integers(size, size=rng.poisson(rate * size))


def _founder_alleles(panel: np.random.Generator, gaps: np.ndarray) -> Iterator[np.ndarray]:
    """Yield, for each variant, a mask of the founders that carry `a1`.

    The carriers are those at one end of a latent normal value, which drifts slowly along the
    chromosome. That gives neighbouring variants their LD.
    """
    latent = panel.standard_normal((2, FOUNDER_HAPLOTYPES))
    for gap in gaps:
        kept = np.exp(-gap / LD_RANGE_BP * panel.gamma(0.1, 10.0))  # skewed, for hotspots
        latent = kept * latent + np.sqrt(1 - kept**2) * panel.standard_normal(latent.shape)
        carriers = int(np.ceil(FOUNDER_HAPLOTYPES * (0.01 + 0.49 * panel.random() ** 2)))
        track = latent[panel.integers(2)] * (1 if panel.random() < 0.5 else -1)
        yield track < np.partition(track, carriers)[carriers]


def _founder_pools(design: Design, chromosome: int) -> np.ndarray:
    """The founders that each population copies, end to end. Uneven shares are genetic drift."""
    if not design.minority:
        return np.arange(POOL_SIZE) % FOUNDER_HAPLOTYPES
    panel = np.random.default_rng([design.panel_seed, 2, chromosome])
    shares = panel.dirichlet(
        np.full(FOUNDER_HAPLOTYPES, (1 / design.fst - 1) / FOUNDER_HAPLOTYPES), design.populations
    )
    return np.concatenate(
        [panel.choice(FOUNDER_HAPLOTYPES, POOL_SIZE, p=share) for share in shares]
    )
