"""A simulated cohort: genotypes with LD and missing calls, covariates, traits and relatives.

The variants and effects depend on `panel_seed` alone, so another `seed` gives an independent
cohort from the same population.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.simulation.bed import MISSING_DOSAGE, BedWriter
from crosspgs.simulation.design import Design
from crosspgs.simulation.genotypes import DrawnBlock, draw_blocks, draw_variants, poisson_events
from crosspgs.simulation.pedigree import draw_pedigree
from crosspgs.simulation.traits import draw_covariates, draw_effects, draw_phenotypes
from crosspgs.tables.write import write_tsv

__all__ = ["Design", "SimulatedCohort", "simulate_cohort", "write_cohort"]


@dataclass(frozen=True)
class SimulatedCohort:
    """All of a simulated cohort but its genotypes. The tables of people have the same rows."""

    people: pd.DataFrame  # FID IID fold half minority population admixture
    variants: pd.DataFrame  # chrom id pos a1 a2
    covariates: pd.DataFrame  # sex PC1 PC2 ...
    phenotypes: pd.DataFrame  # a column a trait
    genetic: pd.DataFrame  # each trait's true genetic value
    relatives: np.ndarray  # pairs x 2 people
    degree: np.ndarray  # of each pair: 1 for siblings, 2 for half-siblings, 3 for cousins
    kinship: np.ndarray  # of each pair, by KING's robust estimator

    @property
    def siblings(self) -> np.ndarray:
        """Pairs x 2 people: the full siblings."""
        return self.relatives[self.degree == 1]


def simulate_cohort(design: Design) -> tuple[SimulatedCohort, np.ndarray]:
    """Return a cohort and its dosages of `a1`: variants x people, int8, with -1 for missing."""
    dosages = np.empty((design.variants, design.people), np.int8)
    cohort = _simulate(design, draw_variants(design), dosages.__setitem__)
    return cohort, dosages


def write_cohort(design: Design, prefix: str | Path) -> SimulatedCohort:
    """Write the same cohort as files, without ever holding its genotypes in memory.

    They are PREFIX.bed/.bim/.fam (or PREFIX.chr1.bed, ...), .pheno.tsv, .covar.tsv, .folds.tsv,
    .truth.tsv and, if there are relatives, .kin0.
    """
    prefix = Path(prefix)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    variants = draw_variants(design)
    with BedWriter(prefix, variants, design.split_by_chromosome) as bed:
        cohort = _simulate(design, variants, bed.append)
        bed.write_people(cohort.people.assign(sex=cohort.covariates["sex"]))

    ids = cohort.people[["FID", "IID"]]
    tables = {
        "pheno": cohort.phenotypes.astype(np.float32),
        "covar": cohort.covariates.astype(np.float32),
        "truth": cohort.genetic.astype(np.float32),
        "folds": cohort.people[["fold", "half"]],
    }
    for name, table in tables.items():
        write_tsv(ids.join(table), Path(f"{prefix}.{name}.tsv"))
    if len(cohort.relatives):
        one, other = ids["IID"].to_numpy()[cohort.relatives.T]
        pairs = {"FID1": one, "ID1": one, "FID2": other, "ID2": other}
        write_tsv(pd.DataFrame(pairs).assign(Kinship=cohort.kinship), Path(f"{prefix}.kin0"))
    return cohort


def _simulate(
    design: Design, variants: pd.DataFrame, keep: Callable[[np.ndarray, np.ndarray], None]
) -> SimulatedCohort:
    """Hand each block's rows and dosages to `keep`, and return everything else."""
    rng = np.random.default_rng([design.seed, 0])
    pedigree = draw_pedigree(design, rng)
    population = pedigree.population[: design.people]
    admixture = pedigree.admixture[: design.people]
    half, fold = np.divmod(rng.permutation(design.people) % (2 * design.folds), design.folds)
    ids = [f"s{design.seed}_{number + 1}" for number in range(design.people)]
    people = pd.DataFrame(
        {"FID": ids, "IID": ids, "fold": fold + 1, "half": half + 1, "minority": population > 0}
    ).assign(population=population + 1, admixture=admixture)

    # Variants differ in their missing rates, by a log-normal factor with mean 1.
    factors = np.random.default_rng([design.panel_seed, 3]).lognormal(-0.5, 1.0, design.variants)
    missing = np.minimum(design.missing * factors, 0.2)
    effects = draw_effects(design)
    values = np.zeros((len(design.trait_names), design.people))
    # The two sums of KING's estimator, for each related pair.
    distance, heterozygous = np.zeros((2, len(pedigree.pairs)))
    for block in draw_blocks(design, variants, pedigree):
        _add_genetic_values(block, effects[block.rows], values)
        pairs = block.dosages[:, pedigree.pairs]
        distance += (np.diff(pairs) ** 2).sum(axis=(0, 2))
        heterozygous += (pairs == 1).sum(axis=(0, 2))
        for dosages, rate in zip(block.dosages, missing[block.rows], strict=True):
            dosages[poisson_events(rng, rate, design.people)] = MISSING_DOSAGE
        keep(block.rows, block.dosages)

    genetic = pd.DataFrame(values.T, columns=design.trait_names)
    minority = np.maximum(population > 0, admixture)
    covariates = draw_covariates(design, minority)
    siblings = pedigree.pairs[pedigree.degree == 1]
    phenotypes = draw_phenotypes(design, genetic, covariates, siblings, minority)
    kinship = 0.5 - 0.5 * distance / np.maximum(heterozygous, 1)
    return SimulatedCohort(
        people, variants, covariates, phenotypes, genetic, pedigree.pairs, pedigree.degree, kinship
    )


def _add_genetic_values(block: DrawnBlock, effects: np.ndarray, values: np.ndarray) -> None:
    """Add the block's `effects` (variants x traits, per SD) to `values` (traits x people)."""
    for variant in np.flatnonzero(effects.any(axis=1)):
        frequency = block.frequencies[variant]
        genotype = block.dosages[variant] - 2 * frequency
        for trait in np.flatnonzero(effects[variant]):
            per_allele = effects[variant, trait] / np.sqrt(2 * frequency * (1 - frequency))
            values[trait] += per_allele * genotype
