"""Haplotypes of three continents, from the model of Gutenkunst et al. (2009). Needs msprime.

python benchmarks/out_of_africa.py pools.npy
"""

import sys

import msprime
import numpy as np

from continents import NAMES

SEGMENTS, LENGTH, PEOPLE = 100, 1_000_000, 1000
TYPED, UNTYPED = 200, 200  # in each segment: an array's density, and as many that it lacks
GENERATION = 25


def demography():
    model = msprime.Demography()
    model.add_population(name="EUR", initial_size=29_725, growth_rate=0.004)
    model.add_population(name="AFR", initial_size=12_300)
    model.add_population(name="EAS", initial_size=54_090, growth_rate=0.0055)
    for pair, rate in {
        ("AFR", "EUR"): 3e-5,
        ("AFR", "EAS"): 1.9e-5,
        ("EUR", "EAS"): 9.6e-5,
    }.items():
        model.set_symmetric_migration_rate(pair, rate)
    split, exodus, growth = np.array([21_200, 140_000, 220_000]) / GENERATION
    model.add_mass_migration(split, source="EAS", dest="EUR", proportion=1)
    model.add_migration_rate_change(split, rate=0)
    model.add_symmetric_migration_rate_change(split, ["AFR", "EUR"], 25e-5)
    model.add_population_parameters_change(
        split, initial_size=2100, growth_rate=0, population="EUR"
    )
    model.add_mass_migration(exodus, source="EUR", dest="AFR", proportion=1)
    model.add_migration_rate_change(exodus, rate=0)
    model.add_population_parameters_change(growth, initial_size=7300, population="AFR")
    return model


def segment(seed):
    """Ancestries x variants x haplotypes. Each variant has a frequency of 5% somewhere."""
    trees = msprime.sim_ancestry(
        dict.fromkeys(NAMES, PEOPLE),
        demography=demography(),
        sequence_length=LENGTH,
        recombination_rate=1.2e-8,
        random_seed=seed,
    )
    mutated = msprime.sim_mutations(trees, 0.6e-8, model="binary", random_seed=seed)
    alleles = mutated.genotype_matrix().astype(np.int8).reshape(-1, len(NAMES), 2 * PEOPLE)
    common = np.flatnonzero((np.abs(alleles.mean(axis=2) - 0.5) < 0.45).any(axis=1))
    chosen = np.random.default_rng(seed).choice(common, TYPED + UNTYPED, replace=False)
    return alleles[np.r_[np.sort(chosen[:TYPED]), chosen[TYPED:]]].swapaxes(0, 1)


if __name__ == "__main__":
    np.save(sys.argv[1], np.stack([segment(1 + seed) for seed in range(SEGMENTS)], axis=1))
