"""The traits of a simulated biobank: effects, phenotypes and the heritability that results."""

import numpy as np
import pandas as pd

from crosspgs.kernels.haplotypes import WORD_VARIANTS
from crosspgs.simulation.biobank.design import ARCHITECTURES, FOUNDERS, TRAITS, Biobank
from crosspgs.simulation.biobank.founders import TYPED, Stretch

PREVALENCE = 0.03  # of `disease`, whose liability is `immune`
HLA_EFFECT = 0.7  # on `immune`, relative to the norm of all other effects
HLA_FREQUENCY = 0.2
HOME_SHARE = 0.1  # of the environment's variance, which siblings have in common
SEX_EFFECT = 0.3
ANCESTRY_EFFECT = 0.3  # of African ancestry, through the environment


def draw_allele_effects(design: Biobank, genome: list[Stretch]) -> dict[str, list[np.ndarray]]:
    """Return each quantitative trait's effects per allele, as an array for each stretch."""
    ends = np.cumsum([stretch.variants for stretch in genome])
    effects = {}
    for name in design.trait_names:
        if name not in ARCHITECTURES:
            continue
        rng = np.random.default_rng([design.panel_seed, 1, TRAITS.index(name)])
        count = round(ARCHITECTURES[name].causal_share * ends[-1])
        per_allele = np.zeros(ends[-1], np.float32)
        per_allele[rng.choice(ends[-1], count, replace=False)] = rng.normal(size=count)
        effects[name] = np.split(per_allele, ends[:-1])
        if name == "immune":
            stretch, variant = _hla_allele(genome)
            effects[name][stretch][variant] = HLA_EFFECT * np.linalg.norm(per_allele)
    return effects


def draw_biobank_phenotypes(
    design: Biobank, genetic: pd.DataFrame, people: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the phenotypes, and a table `trait h2`.

    `genetic` has the quantitative traits' genetic values, with SD 1 in the largest group.
    `h2` is their share of the whole cohort's variance that sex and ancestry leave. A disease's is
    that of its liability.
    """
    family = people["family"].to_numpy()
    covariates = people[["sex", "african_share", "asian_share"]].assign(intercept=1).to_numpy()
    shift = SEX_EFFECT * people["sex"] + ANCESTRY_EFFECT * people["african_share"]
    phenotypes = pd.DataFrame(index=people.index)
    realised_h2 = {}
    for name in genetic:
        rng = np.random.default_rng([design.seed, 4, TRAITS.index(name)])
        home = np.sqrt(HOME_SHARE) * rng.normal(size=design.people)[family]
        environment = home + np.sqrt(1 - HOME_SHARE) * rng.normal(size=design.people)
        h2 = ARCHITECTURES[name].h2
        inherited = np.sqrt(h2) * genetic[name]
        phenotypes[name] = inherited + np.sqrt(1 - h2) * environment + shift

        both = np.column_stack([inherited, phenotypes[name]])
        residuals = both - covariates @ np.linalg.lstsq(covariates, both)[0]
        realised_h2[name] = residuals[:, 0].var() / residuals[:, 1].var()

    if "disease" in design.trait_names:
        liability = phenotypes["immune"]
        phenotypes["disease"] = (liability > liability.quantile(1 - PREVALENCE)).astype(int)
        realised_h2["disease"] = realised_h2["immune"]
    names = design.trait_names
    heritability = pd.DataFrame({"trait": names, "h2": [realised_h2[name] for name in names]})
    return phenotypes[names], heritability


def _hla_allele(genome: list[Stretch]) -> tuple[int, int]:
    """Return the stretch and place of an untyped variant in the MHC that is common in Europe."""
    mhc = [number for number, stretch in enumerate(genome) if stretch.in_mhc]
    middle = mhc[len(mhc) // 2]
    untyped = np.setdiff1d(np.arange(genome[middle].variants), TYPED)
    word, bit = np.divmod(untyped, WORD_VARIANTS)
    frequency = (genome[middle].words[word, :FOUNDERS] >> bit[:, None] & 1).mean(axis=1)
    return middle, untyped[np.abs(frequency - HLA_FREQUENCY).argmin()]
