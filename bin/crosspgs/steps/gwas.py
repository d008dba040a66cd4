"""Runs the GWAS of one genotype file and batch of traits, for every fold at once."""

from pathlib import Path

import numpy as np

from crosspgs.io.cohort import Cohort
from crosspgs.io.genotypes import Bed
from crosspgs.io.work import load_split, load_statistics, save_gwas
from crosspgs.prediction.effects import Gwas
from crosspgs.prediction.linear import linear_gwas
from crosspgs.steps.choices import logistic_traits
from crosspgs.task import Settings


def run_gwas(
    settings: Settings,
    cohort: Path,
    split: Path,
    statistics: Path,
    bed: Path,
    file: int,
    traits: list[int],
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write fold<k>.*.npz, the GWAS that leaves out fold k, and everyone.*.npz."""
    prepared, folds, known = Cohort(cohort), load_split(split), load_statistics(statistics)
    genotypes = Bed(bed, prepared, file)
    held = np.array(genotypes.variants)
    tested = held[known["usable"].to_numpy()[held]]
    mean = known["mean"].to_numpy()[tested]
    names = prepared.layout.traits
    logistic = [t for t in traits if names[t] in logistic_traits(prepared.layout, settings)]
    models = [(linear_gwas, [t for t in traits if t not in logistic])]
    if logistic:
        from crosspgs.prediction.logistic import logistic_gwas  # compiled only where needed

        models.append((logistic_gwas, logistic))

    results: dict[int, Gwas] = {}
    for model, own in models:
        if own:
            values = prepared.phenotypes([names[trait] for trait in own])
            gwas = model(genotypes, tested, mean, values, prepared.covariates, folds.fold, threads)
            results |= {trait: gwas[:, column] for column, trait in enumerate(own)}

    for index, name in enumerate([*(f"fold{k + 1}" for k in range(folds.folds)), "everyone"]):
        path = out / f"{name}.traits{traits[0]}.file{file}.npz"
        save_gwas(path, genotypes.variants, tested, {t: own[index] for t, own in results.items()})
