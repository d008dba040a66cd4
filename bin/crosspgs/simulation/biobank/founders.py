"""The founders' haplotypes, from a coalescent of three populations that left Africa or stayed.

A genome is a chain of stretches of 1.2 Mb. Each is one of a few simulated regions, with its
haplotypes dealt to the founders anew, so that a whole genome needs only seconds of coalescent.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.kernels.haplotypes import WORD_VARIANTS
from crosspgs.simulation.biobank.design import FOUNDERS, POPULATIONS, Biobank

REGIONS = 24  # simulated by the coalescent, and reused along the genome
STRETCH_WORDS = 25  # a word packs one haplotype's alleles at WORD_VARIANTS variants
SPACING_BP = 4000  # between typed variants
WORD_MORGANS = 0.00048  # the genetic length of a word's 48 kb, at 1 cM a megabase
# The array leaves out every fourth variant.
TYPED = np.flatnonzero(np.arange(STRETCH_WORDS * WORD_VARIANTS) % 4 != 2)
MHC_STRETCHES = 4
MHC_HAPLOTYPES = 12  # in each population
MHC_RECOMBINATION = 0.02  # relative to the rest of the genome


@dataclass(frozen=True)
class Stretch:
    """The founders' haplotypes in up to 1.2 Mb of a chromosome."""

    chromosome: int
    starts_chromosome: bool
    in_mhc: bool
    words: np.ndarray  # words x founders, the populations one after another
    typed: np.ndarray  # the places of the array's variants among those of `words`

    @property
    def variants(self) -> int:
        """The number of its variants, typed or not."""
        return len(self.words) * WORD_VARIANTS

    @property
    def word_morgans(self) -> float:
        """The genetic length of each of its words."""
        return WORD_MORGANS * (MHC_RECOMBINATION if self.in_mhc else 1)

    def switch_chance(self, generations: int) -> float:
        """The chance that so many meioses part this stretch from the one before it."""
        if self.starts_chromosome:
            return 1
        return -math.expm1(-generations * STRETCH_WORDS * self.word_morgans)


def draw_genome(design: Biobank) -> list[Stretch]:
    """Return the stretches in order. The middle of chromosome 1 is like the MHC."""
    rng = np.random.default_rng([design.panel_seed, 0])
    populations = np.arange(len(POPULATIONS) * FOUNDERS).reshape(-1, FOUNDERS)
    mhc_founders = populations[:, :1] + rng.integers(MHC_HAPLOTYPES, size=populations.shape)
    genome = []
    for chromosome, size in enumerate(design.chromosome_sizes, 1):
        starts = range(0, size, len(TYPED))
        for number, start in enumerate(starts):
            typed = TYPED[: size - start]
            region = _coalescent_region(int(rng.integers(REGIONS)) + 1)
            words = region[: typed[-1] // WORD_VARIANTS + 1]
            founders = rng.permuted(populations, axis=1).ravel()
            in_mhc = chromosome == 1 and number in _mhc_stretches(len(starts))
            if in_mhc:
                founders = founders[mhc_founders.ravel()]
            words = words.take(founders, axis=1)
            genome.append(Stretch(chromosome, number == 0, in_mhc, words, typed))
    return genome


def list_variants(design: Biobank) -> pd.DataFrame:
    """Return `chrom id pos a1 a2` of the typed variants."""
    sizes = design.chromosome_sizes
    return pd.DataFrame(
        {
            "chrom": np.repeat(np.arange(1, len(sizes) + 1), sizes).astype(str),
            "id": [f"v{number + 1}" for number in range(design.variants)],
            "pos": np.concatenate([SPACING_BP * np.arange(1, size + 1) for size in sizes]),
            "a1": "A",
            "a2": "G",
        }
    )


def _mhc_stretches(chromosome_stretches: int) -> range:
    """On a short chromosome the MHC shrinks to a quarter of it."""
    count = min(MHC_STRETCHES, math.ceil(chromosome_stretches / 4))
    first = (chromosome_stretches - count) // 2
    return range(first, first + count)


@cache
def _coalescent_region(seed: int) -> np.ndarray:
    """Return words x founders for 1.2 Mb with recombination hotspots, and variants above 2%."""
    try:
        import msprime
    except ImportError:
        raise InputError(
            "a cohort like a biobank needs msprime. Install it with `pip install msprime`."
        ) from None

    demography = msprime.Demography()
    demography.add_population(name="european", initial_size=30_000, growth_rate=0.004)
    demography.add_population(name="african", initial_size=12_300)
    demography.add_population(name="asian", initial_size=54_000, growth_rate=0.0055)
    demography.add_population(name="emigrants", initial_size=2100)
    demography.add_population(name="ancestors", initial_size=12_300)
    demography.add_population_split(848, derived=["european", "asian"], ancestral="emigrants")
    demography.add_population_split(3000, derived=["emigrants", "african"], ancestral="ancestors")

    rng = np.random.default_rng(seed)
    edges = np.arange(0, len(TYPED) * SPACING_BP + 1, 10_000)
    rates = rng.gamma(0.15, 1e-8 / 0.15, len(edges) - 1)  # so skewed that a few are hotspots
    trees = msprime.sim_ancestry(
        dict.fromkeys(POPULATIONS, FOUNDERS // 2),
        demography=demography,
        recombination_rate=msprime.RateMap(position=edges, rate=rates),
        random_seed=seed,
    )
    trees = msprime.sim_mutations(trees, 4e-9, model="binary", random_seed=seed)
    alleles = trees.genotype_matrix()

    frequency = alleles.mean(axis=1)
    common = np.flatnonzero(np.minimum(frequency, 1 - frequency) > 0.02)
    chosen = np.sort(rng.choice(common, STRETCH_WORDS * WORD_VARIANTS, replace=False))
    bits = alleles[chosen].reshape(STRETCH_WORDS, WORD_VARIANTS, -1)
    return (bits << np.arange(WORD_VARIANTS)[:, None]).sum(axis=1).astype(np.uint16)
