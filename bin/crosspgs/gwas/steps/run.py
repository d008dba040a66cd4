"""Runs the GWAS of one genotype file and batch of traits, for every fold at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crosspgs.cohort.cohort import Cohort
from crosspgs.genotypes.formats.source import GenotypeReader
from crosspgs.graph import Size, Step, each
from crosspgs.gwas.effects import Gwas, joined
from crosspgs.gwas.files import save_gwas
from crosspgs.gwas.linear import linear_gwas
from crosspgs.gwas.logistic.scan import logistic_gwas
from crosspgs.kernels.solve import MAX_VIF
from crosspgs.stats.adjust import orthonormal_basis, residuals

REGRESSIONS = {"linear": linear_gwas, "logistic": logistic_gwas}


@dataclass(frozen=True)
class GwasSettings:
    """`regression` is linear, logistic or auto.

    `maf` and `max_missing` filter nothing here. If both are off, so is the test of missing calls.
    """

    regression: str
    maf: float
    max_missing: float


@Step(
    "GWAS",
    "One pass over a genotype file gives every fold's training GWAS.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    jobs=lambda plan: each(file=plan.files, traits=plan.batches()),
    size=lambda plan: Size(plan.gwas_gigabytes, plan.genotypes, thread_gigabytes=0.4),
    takes={"cohort": "final_cohort"},
    makes={"training_gwas": "fold{fold}.*.gwas", "whole_gwas": "everyone.*.gwas"},
    shares="gwas",
    labels=["array"],
    number=2,
    script="crosspgs_gwas.py",
)
@Step(
    "HALF_GWAS",
    "Runs the GWAS of each half of the cohort, for --correlate.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    when=lambda run: run.correlate,
    jobs=lambda plan: each(file=plan.files, traits=plan.batches(), by_half=[True]),
    size=lambda plan: Size(plan.gwas_gigabytes, plan.genotypes, thread_gigabytes=0.4),
    takes={"cohort": "final_cohort"},
    makes={"half_gwas": "fold{fold}.*.gwas"},
    shares="halves",
)
def run_gwas(
    settings: GwasSettings,
    cohort: Path,
    genotypes: Path,
    file: int,
    traits: list[int],
    by_half: bool = False,
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write the GWAS that leaves out each fold, or else each half, and that of everyone."""
    prepared = Cohort(cohort)
    split = prepared.split.by_half() if by_half else prepared.split
    source = prepared.open(genotypes, file)
    names = prepared.layout.trained
    mean = prepared.statistics["mean"].to_numpy()
    held = np.array(source.variants)
    usable = held[prepared.statistics["usable"].to_numpy()[held]]
    analyses = list(_analyses(prepared, source, usable))

    by_regression: dict[str, list[int]] = {}
    for trait in traits:
        suited = prepared.training_kind(names[trait]).regression
        regression = suited if settings.regression == "auto" else settings.regression
        by_regression.setdefault(regression, []).append(trait)

    results: dict[int, Gwas] = {}
    for regression, its_traits in by_regression.items():
        regress = REGRESSIONS[regression]
        values = prepared.training_values([names[trait] for trait in its_traits])
        parts = []
        for variants, covariates, included in analyses:
            seen = np.where(included[:, None], values, np.nan)
            parts.append(
                regress(source, variants, mean[variants], seen, covariates, split.fold, threads)
            )
        gwas = joined(parts)
        if settings.maf == 0 and settings.max_missing == 1:  # no filters, as in PLINK
            gwas = replace(gwas, missingness=np.zeros_like(gwas.z))
        results |= {trait: gwas[:, column] for column, trait in enumerate(its_traits)}

    tested = np.concatenate([variants for variants, _, _ in analyses])
    for training, fold in enumerate([*range(1, split.folds + 1), None]):
        by_trait = {trait: gwas[training] for trait, gwas in results.items()}
        save_gwas(out, fold, source.variants, tested, by_trait)


def _analyses(
    cohort: Cohort, genotypes: GenotypeReader, tested: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The variants, covariates and people of the GWAS off chromosome X, and of that on it."""
    on_x = genotypes.on_x[tested - genotypes.variants.start]
    present = genotypes.places < genotypes.file.people
    if not on_x.any() or not on_x.all():
        yield tested[~on_x], cohort.covariates, present
    if on_x.any():
        male, female = cohort.people[["male", "female"]].to_numpy().T
        covariates, complete = adjust_for_sex(cohort.covariates, male, female)
        yield tested[on_x], covariates, present & complete


def adjust_for_sex(
    covariates: np.ndarray, male: np.ndarray, female: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Add sex to `covariates` (people x covariates) unless they explain it, as plink2 does on X.

    `male` and `female` are masks of the people. Returns the covariates, and a mask of the people
    who have them all.
    """
    known = male | female
    if male.any() and female.any():
        sex = male[known].astype(np.float64)
        if residuals(sex, orthonormal_basis(covariates[known])).var() * MAX_VIF > sex.var():
            return np.column_stack([covariates, male]), known
    return covariates, np.ones(len(male), bool)
