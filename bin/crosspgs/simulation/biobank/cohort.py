"""A cohort like a real biobank, in memory or as files.

It has coalescent LD at an array's density, minorities, admixture, siblings, assortative mating,
a region like the MHC, untyped causal variants and missing calls.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.genotypes.formats.source import BED_MAGIC
from crosspgs.kernels.haplotypes import add_effects, pack_bed
from crosspgs.simulation.bed import MISSING_DOSAGE
from crosspgs.simulation.biobank.design import Biobank
from crosspgs.simulation.biobank.founders import Stretch, draw_genome, list_variants
from crosspgs.simulation.biobank.inheritance import Generations, cohort_haplotypes, draw_generations
from crosspgs.simulation.biobank.traits import draw_allele_effects, draw_biobank_phenotypes
from crosspgs.tables.write import write_tsv

MISSING_SHARE = 0.005  # of each variant's calls
FOLDS = 5
PC_NOISE = 0.002  # the SD of the error in a PC, which is otherwise a true share of ancestry
DOSAGE_OF_BED_CODE = np.array([2, MISSING_DOSAGE, 1, 0], np.int8)


@dataclass(frozen=True)
class SimulatedBiobank:
    """All of a simulated biobank but its genotypes. The tables of people have the same rows."""

    people: pd.DataFrame  # FID IID sex group family african_share asian_share fold half
    variants: pd.DataFrame  # chrom id pos a1 a2
    covariates: pd.DataFrame  # sex PC1 PC2
    phenotypes: pd.DataFrame  # a column a trait; `disease` is 0 or 1
    genetic: pd.DataFrame  # true genetic values, with mean 0 and SD 1 in the largest group
    heritability: pd.DataFrame  # trait h2


def simulate_biobank(design: Biobank) -> tuple[SimulatedBiobank, np.ndarray]:
    """Return a cohort and its dosages of `a1`: variants x people, int8, with -1 for missing."""
    blocks = []

    def unpack(_: Stretch, bed_rows: np.ndarray) -> None:
        codes = bed_rows[:, :, None] >> np.arange(0, 8, 2, dtype=np.uint8) & 3
        blocks.append(DOSAGE_OF_BED_CODE[codes.reshape(len(bed_rows), -1)[:, : design.people]])

    cohort = _simulate(design, unpack)
    return cohort, np.vstack(blocks)


def write_biobank(design: Biobank, prefix: Path | str) -> SimulatedBiobank:
    """Write the same cohort as files, without ever holding its genotypes in memory.

    They are PREFIX.bed/.bim/.fam (or PREFIX.chr1.bed, ...), .pheno.tsv, .covar.tsv, .folds.tsv,
    .truth.tsv (genetic values, group, family and ancestry) and, last of all, .h2.tsv.
    """
    Path(prefix).parent.mkdir(parents=True, exist_ok=True)
    chromosomes_by_stem: dict[str, set[str]] = {}

    def append_to_bed(stretch: Stretch, bed_rows: np.ndarray) -> None:
        stem = f"{prefix}.chr{stretch.chromosome}" if design.split_by_chromosome else str(prefix)
        if stem not in chromosomes_by_stem:
            Path(f"{stem}.bed").write_bytes(BED_MAGIC)
        chromosomes_by_stem.setdefault(stem, set()).add(str(stretch.chromosome))
        with open(f"{stem}.bed", "ab") as bed:
            bed.write(bed_rows.data)

    cohort = _simulate(design, append_to_bed)

    ids = cohort.people[["FID", "IID"]]
    fam = ids.assign(father=0, mother=0, sex=cohort.people["sex"], phenotype=-9)
    fam_text = fam.to_csv(sep="\t", header=False, index=False)
    bim = cohort.variants.assign(cm=0)[["chrom", "id", "cm", "pos", "a1", "a2"]]
    for stem, chromosomes in chromosomes_by_stem.items():
        Path(f"{stem}.fam").write_text(fam_text)
        in_file = bim["chrom"].isin(chromosomes)
        bim[in_file].to_csv(f"{stem}.bim", sep="\t", header=False, index=False)

    origins = cohort.people[["group", "family", "african_share", "asian_share"]]
    tables = {
        "pheno": cohort.phenotypes,
        "covar": cohort.covariates,
        "folds": cohort.people[["fold", "half"]],
        "truth": cohort.genetic.join(origins),
    }
    for name, table in tables.items():
        short_floats = dict.fromkeys(table.select_dtypes(float), np.float32)
        write_tsv(ids.join(table.astype(short_floats)), Path(f"{prefix}.{name}.tsv"))
    write_tsv(cohort.heritability.round(4), Path(f"{prefix}.h2.tsv"))
    return cohort


def _simulate(design: Biobank, keep: Callable[[Stretch, np.ndarray], None]) -> SimulatedBiobank:
    """Hand each stretch and its rows of a .bed file to `keep`, and return everything else."""
    genome = draw_genome(design)
    effects = draw_allele_effects(design, genome)
    generations = draw_generations(design, genome, effects["height"])
    rng = np.random.default_rng([design.seed, 3])
    people = _describe_people(design, generations, rng)

    values = {name: np.zeros(2 * design.people, np.float32) for name in effects}
    for number, words in enumerate(cohort_haplotypes(design, genome, generations)):
        for name in effects:
            add_effects(words, effects[name][number], values[name])
        keep(genome[number], _call_genotypes(words, genome[number].typed, rng))

    genetic = pd.DataFrame({name: values[name].reshape(2, -1).sum(0, float) for name in values})
    largest_group = genetic[generations.group == 0]
    genetic = (genetic - largest_group.mean()) / largest_group.std()
    phenotypes, heritability = draw_biobank_phenotypes(design, genetic, people)
    if "disease" in phenotypes:
        genetic["disease"] = genetic["immune"]

    covariates = people[["sex"]].copy()
    for number in range(1, design.pcs + 1):
        noise = rng.normal(0, PC_NOISE, design.people)
        covariates[f"PC{number}"] = generations.ancestry[:, number] + noise
    return SimulatedBiobank(
        people=people.join(_draw_folds(generations.family, phenotypes, rng)),
        variants=list_variants(design),
        covariates=covariates,
        phenotypes=phenotypes,
        genetic=genetic[design.trait_names],
        heritability=heritability,
    )


def _describe_people(
    design: Biobank, generations: Generations, rng: np.random.Generator
) -> pd.DataFrame:
    ids = [f"s{design.seed}_{number + 1}" for number in range(design.people)]
    return pd.DataFrame(
        {
            "FID": ids,
            "IID": ids,
            "sex": rng.integers(1, 3, design.people),
            "group": np.array(list(design.history.groups))[generations.group],
            "family": generations.family + 1,
            "african_share": generations.ancestry[:, 1],
            "asian_share": generations.ancestry[:, 2],
        }
    )


def _draw_folds(
    family: np.ndarray, phenotypes: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """Return `fold half`. Full siblings stay together, and cases are spread evenly."""
    cases = np.bincount(family, phenotypes.get("disease", np.zeros(len(family))))
    dealing_order = np.lexsort([rng.random(len(cases)), cases])
    half_fold = np.argsort(dealing_order)[family] % (2 * FOLDS)
    return pd.DataFrame({"fold": half_fold // 2 + 1, "half": half_fold % 2 + 1})


def _call_genotypes(words: np.ndarray, typed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the typed variants' rows of a .bed file, with some calls missing."""
    people = words.shape[1] // 2
    row_bytes = math.ceil(people / 4)
    # A .bed row ends in zero bits, which are the code for two copies.
    padded = np.full((len(words), 2, 4 * row_bytes), 0xFFFF, np.uint16)
    padded[:, :, :people] = words.reshape(len(words), 2, people)
    quartets = padded.reshape(len(words), -1).view(np.uint64)
    uncalled_shape = len(typed), math.ceil(MISSING_SHARE * people)
    uncalled = rng.integers(people, size=uncalled_shape, dtype=np.int32)
    bed_rows = np.empty((len(typed), row_bytes), np.uint8)
    pack_bed(quartets, typed, uncalled, bed_rows)
    return bed_rows
