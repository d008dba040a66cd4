"""A simulated cohort: genotypes with LD and missing calls, covariates, traits and siblings.

The variants and effects depend on `panel_seed` alone, so another `seed` gives an independent
cohort from the same population.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.io.results import write_tsv
from crosspgs.simulation.bed import MISSING, BedWriter
from crosspgs.simulation.design import Design
from crosspgs.simulation.genotypes import Block, draw_blocks, draw_variants, pick
from crosspgs.simulation.traits import draw_covariates, draw_effects, draw_phenotypes

__all__ = ["Design", "SimulatedCohort", "simulate_cohort", "write_cohort"]


@dataclass(frozen=True)
class SimulatedCohort:
    people: pd.DataFrame  # FID IID fold half minority
    variants: pd.DataFrame  # chrom id pos a1 a2
    covariates: pd.DataFrame  # sex PC1 PC2 ...
    phenotypes: pd.DataFrame  # a column a trait
    genetic: pd.DataFrame  # each trait's true genetic value
    siblings: np.ndarray  # pairs x 2 people
    kinship: np.ndarray  # of each pair, by KING's robust estimator


def simulate_cohort(design: Design) -> tuple[SimulatedCohort, np.ndarray]:
    """Return a cohort and its dosages of `a1`: variants x people, int8, with -1 for missing."""
    dosages = np.empty((design.variants, design.people), np.int8)
    cohort = _simulate(design, draw_variants(design), dosages.__setitem__)
    return cohort, dosages


def write_cohort(design: Design, prefix: Path) -> SimulatedCohort:
    """Write the same cohort as files, without ever holding its genotypes in memory.

    They are PREFIX.bed/.bim/.fam (or PREFIX.chr1.bed, ...), .pheno.tsv, .covar.tsv, .folds.tsv,
    .truth.tsv and, if there are siblings, .kin0.
    """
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
    if design.sibling_pairs:
        one, other = ids["IID"].to_numpy()[cohort.siblings.T]
        pairs = {"FID1": one, "ID1": one, "FID2": other, "ID2": other}
        write_tsv(pd.DataFrame(pairs).assign(Kinship=cohort.kinship), Path(f"{prefix}.kin0"))
    return cohort


def _simulate(
    design: Design, variants: pd.DataFrame, keep: Callable[[np.ndarray, np.ndarray], None]
) -> SimulatedCohort:
    """Hand each block's rows and dosages to `keep`, and return everything else."""
    rng = np.random.default_rng([design.seed, 0])
    siblings = rng.permutation(design.people)[: 2 * design.sibling_pairs].reshape(-1, 2)
    minority = rng.random(design.people) < design.minority
    minority[siblings[:, 1]] = minority[siblings[:, 0]]
    half, fold = np.divmod(rng.permutation(design.people) % (2 * design.folds), design.folds)
    ids = [f"s{design.seed}_{number + 1}" for number in range(design.people)]
    people = pd.DataFrame(
        {"FID": ids, "IID": ids, "fold": fold + 1, "half": half + 1, "minority": minority}
    )

    spread = np.random.default_rng([design.panel_seed, 3]).lognormal(-0.5, 1.0, design.variants)
    missing = np.minimum(design.missing * spread, 0.2)
    effects = draw_effects(design)
    values = np.zeros((len(design.trait_names), design.people))
    distance, heterozygous = np.zeros((2, len(siblings)))
    for block in draw_blocks(design, variants, minority, siblings):
        _add_genetic_values(block, effects[block.rows], values)
        pairs = block.dosages[:, siblings]
        distance += (np.diff(pairs) ** 2).sum(axis=(0, 2))
        heterozygous += (pairs == 1).sum(axis=(0, 2))
        for dosages, rate in zip(block.dosages, missing[block.rows], strict=True):
            dosages[pick(rng, rate, design.people)] = MISSING
        keep(block.rows, block.dosages)

    genetic = pd.DataFrame(values.T, columns=design.trait_names)
    covariates = draw_covariates(design, minority)
    phenotypes = draw_phenotypes(design, genetic, covariates, siblings)
    kinship = 0.5 - 0.5 * distance / np.maximum(heterozygous, 1)
    return SimulatedCohort(people, variants, covariates, phenotypes, genetic, siblings, kinship)


def _add_genetic_values(block: Block, effects: np.ndarray, values: np.ndarray) -> None:
    for variant in np.flatnonzero(effects.any(axis=1)):
        frequency = block.frequencies[variant]
        genotype = block.dosages[variant] - 2 * frequency
        for trait in np.flatnonzero(effects[variant]):
            per_allele = effects[variant, trait] / np.sqrt(2 * frequency * (1 - frequency))
            values[trait] += per_allele * genotype
