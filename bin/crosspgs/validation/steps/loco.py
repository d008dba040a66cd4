"""Scores that leave out one chromosome at a time, to serve as covariates in a GWAS."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import CONTROL, Cohort
from crosspgs.genotypes.blocks import Genotypes
from crosspgs.genotypes.chromosomes import chromosome_order
from crosspgs.graph import Size, Step, each, first_of
from crosspgs.scoring.dense import DenseScorer
from crosspgs.scoring.sparse import score, step_terms
from crosspgs.stats.adjust import orthonormal_basis, residuals
from crosspgs.tables.names import file_stem
from crosspgs.tables.write import write_gzipped
from crosspgs.validation.validated import Halves, Validated


@Step(
    "LOCO",
    "One more pass gives the recommended scores without each chromosome in turn.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    when=lambda run: run.loco,
    jobs=lambda plan: each(traits=plan.batches()),
    size=lambda plan: Size(
        plan.block_gigabytes
        + plan.batch * (250e-9 * plan.people + 10e-9 * plan.variants * plan.folds),
        plan.genotypes,
    ),
    takes={
        "cohort": "final_cohort",
        "validated": first_of("borrowed", "validated", as_folder=True),
    },
    publishes=["loco"],
    personal=["loco/*"],
)
def leave_out_chromosomes(
    cohort: Path,
    validated: Path,
    genotypes: list[Path],
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write loco/<trait>.tsv.gz for the traits of a batch, in one more pass over the genotypes."""
    prepared = Cohort(cohort)
    folds = [
        store.load(next(validated.glob(f"fold{fold}.*")), Validated, fold=fold)
        for fold in range(1, prepared.split.folds + 1)
    ]
    if not (traits := [trait for trait in folds[0].models if trait != CONTROL]):
        return
    used = prepared.statistics["usable"].to_numpy(copy=True)
    for own in (own for fold in folds for trait in traits for own in _models(fold, trait)):
        used |= own.weights.any(axis=0)  # a borrowed score may use variants that fail the filters
    rows = prepared.variants(["chrom"])[used].groupby("chrom").groups
    names, sources = sorted(rows, key=chromosome_order), prepared.open_all(genotypes)
    parts = np.array(
        [_part(prepared, sources, folds, traits, rows[name].to_numpy(), threads) for name in names]
    )
    for trait, own in zip(traits, parts.transpose(1, 2, 0), strict=True):
        others = (own.sum(axis=1, keepdims=True, dtype=float) - own).astype(np.float32)
        table = prepared.people[["FID", "IID"]].join(
            pd.DataFrame(others, columns=names).add_prefix("chr")
        )
        write_gzipped(table[prepared.people["passed"]], out / "loco" / f"{file_stem(trait)}.tsv.gz")


def _models(fold: Validated, trait: str) -> Sequence[Halves]:
    return fold.models[trait].parts or [fold.models[trait].fixed]


def _part(
    cohort: Cohort,
    sources: Sequence[Genotypes],
    folds: list[Validated],
    traits: list[str],
    variants: np.ndarray,
    threads: int,
) -> np.ndarray:
    """Traits x people: what `variants` add to the recommended scores, once the PCs are out."""
    mean = cohort.statistics["mean"].to_numpy()
    groups = [cohort.split.members(fold) for fold in range(len(folds))]
    models = [[own for trait in traits for own in _models(fold, trait)] for fold in folds]

    def weights(fold: int, chosen: np.ndarray) -> np.ndarray:
        return np.vstack([own.weights[:, chosen] for own in models[fold]])

    scorer = DenseScorer(groups, weights, [2 * len(own) for own in models], variants, mean)
    score(sources, groups, [step_terms([], mean)] * len(groups), threads, scorer)
    found = np.empty((len(traits), len(cohort.people)), np.float32)
    for fold, people in enumerate(groups):
        both = residuals(scorer.scores(fold).astype(float), orthonormal_basis(cohort.pcs[people]))
        rows = np.where(cohort.split.half[people] == 0, both[0::2], both[1::2])
        ends = np.cumsum([len(_models(folds[fold], trait)) for trait in traits])
        for trait, own in enumerate(np.split(rows, ends[:-1])):
            found[trait, people] = (
                (own * folds[fold].shares[people].T).sum(axis=0) if own[1:].size else own
            )
    return found
