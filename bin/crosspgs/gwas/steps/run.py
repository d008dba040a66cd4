"""Runs the GWAS of one genotype file and batch of traits, for every fold at once."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from crosspgs.cohort.cohort import Cohort
from crosspgs.genotypes.formats.source import Source, open_genotypes
from crosspgs.gwas.effects import Gwas
from crosspgs.gwas.linear import linear_gwas
from crosspgs.gwas.sex import adjust_for_sex
from crosspgs.methods.choices import logistic_traits
from crosspgs.task import Settings
from crosspgs.work import load_split, load_statistics, save_gwas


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
    genotypes = open_genotypes(bed, prepared, file)
    held = np.array(genotypes.variants)
    tested = held[known["usable"].to_numpy()[held]]
    mean = known["mean"].to_numpy()
    names = prepared.layout.trained
    logistic = [t for t in traits if names[t] in logistic_traits(prepared.layout, settings)]
    models = [(linear_gwas, [t for t in traits if t not in logistic])]
    if logistic:
        from crosspgs.gwas.logistic.scan import logistic_gwas  # compiled only where needed

        models.append((logistic_gwas, logistic))

    analyses = list(_analyses(prepared, genotypes, tested))
    tested = np.concatenate([variants for variants, _, _ in analyses])
    results: dict[int, Gwas] = {}
    for model, own in models:
        if own:
            values = prepared.phenotypes([names[trait] for trait in own])
            parts = []
            for variants, covariates, included in analyses:
                seen = np.where(included[:, None], values, np.nan)
                parts.append(
                    model(
                        genotypes, variants, mean[variants], seen, covariates, folds.fold, threads
                    )
                )
            gwas = _joined(parts)
            if settings["maf"] == 0 and settings["max_missing"] == 1:  # no filters, as in PLINK
                gwas = replace(gwas, missingness=np.zeros_like(gwas.z))
            results |= {trait: gwas[:, column] for column, trait in enumerate(own)}

    for index, name in enumerate([*(f"fold{k + 1}" for k in range(folds.folds)), "everyone"]):
        path = out / f"{name}.traits{traits[0]}.file{file}.npz"
        save_gwas(path, genotypes.variants, tested, {t: own[index] for t, own in results.items()})


def _analyses(
    cohort: Cohort, genotypes: Source, tested: np.ndarray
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


def _joined(parts: list[Gwas]) -> Gwas:
    if len(parts) == 1:
        return parts[0]
    names = [name for name, own in vars(parts[0]).items() if own is not None]
    return Gwas(**{name: np.concatenate([vars(p)[name] for p in parts], axis=-1) for name in names})
