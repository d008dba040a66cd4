"""Scores that leave out one chromosome at a time, to serve as covariates in a GWAS."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import CONTROL, Cohort
from crosspgs.genotypes.blocks import Genotypes
from crosspgs.genotypes.chromosomes import chromosome_order
from crosspgs.scoring.dense import DenseScorer
from crosspgs.scoring.sparse import score, step_terms
from crosspgs.stats.adjust import orthonormal_basis, residuals
from crosspgs.tables.names import file_stem
from crosspgs.tables.write import write_gzipped
from crosspgs.validation.validated import Validated


def leave_out_chromosomes(
    cohort: Path,
    validated: Path,
    batch: int,
    genotypes: list[Path],
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write loco/<trait>.tsv.gz for the traits of a batch, in one more pass over the genotypes."""
    prepared = Cohort(cohort)
    folds = [
        store.load(validated / f"fold{fold}.from{batch}.validated", Validated, fold=fold)
        for fold in range(1, prepared.split.folds + 1)
    ]
    if not (traits := [trait for trait in folds[0].models if trait != CONTROL]):
        return
    halves = [[fold.models[trait].weights for trait in traits] for fold in folds]
    used = prepared.statistics["usable"].to_numpy(copy=True)
    for own in chain(*halves):  # a borrowed score may weight variants that fail the filters
        used |= own.any(axis=0)
    rows = prepared.variants(["chrom"])[used].groupby("chrom").groups
    names, sources = sorted(rows, key=chromosome_order), prepared.open_all(genotypes)
    parts = np.array(
        [_part(prepared, sources, halves, rows[name].to_numpy(), threads) for name in names]
    )
    for trait, own in zip(traits, parts.transpose(1, 2, 0), strict=True):
        others = (own.sum(axis=1, keepdims=True, dtype=float) - own).astype(np.float32)
        table = prepared.people[["FID", "IID"]].join(
            pd.DataFrame(others, columns=names).add_prefix("chr")
        )
        write_gzipped(table[prepared.people["passed"]], out / "loco" / f"{file_stem(trait)}.tsv.gz")


def _part(
    cohort: Cohort,
    sources: Sequence[Genotypes],
    halves: list[list[np.ndarray]],
    variants: np.ndarray,
    threads: int,
) -> np.ndarray:
    """Traits x people: what `variants` add to the recommended scores, once the PCs are out."""
    mean, traits = cohort.statistics["mean"].to_numpy(), len(halves[0])
    groups = [cohort.split.members(fold) for fold in range(len(halves))]

    def weights(fold: int, chosen: np.ndarray) -> np.ndarray:
        return np.vstack([own[:, chosen] for own in halves[fold]])

    scorer = DenseScorer(groups, weights, [2 * traits] * len(groups), variants, mean)
    score(sources, groups, [step_terms([], mean)] * len(groups), threads, scorer)
    found = np.empty((traits, len(cohort.people)), np.float32)
    for fold, people in enumerate(groups):
        both = residuals(scorer.scores(fold).astype(float), orthonormal_basis(cohort.pcs[people]))
        found[:, people] = np.where(cohort.split.half[people] == 0, both[0::2], both[1::2])
    return found
