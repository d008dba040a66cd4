"""Scores that leave out one chromosome at a time, to serve as covariates in a GWAS."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import CONTROL, Cohort
from crosspgs.genotypes.blocks import Genotypes
from crosspgs.genotypes.chromosomes import chromosome_order
from crosspgs.graph import Size, Step, each, first_of
from crosspgs.scoring.dense import DenseScorer
from crosspgs.scoring.sparse import score_groups, step_terms
from crosspgs.stats.adjust import orthonormal_basis, residuals
from crosspgs.tables.names import file_stem
from crosspgs.tables.write import write_gzipped
from crosspgs.validation.all_folds import without_own_values
from crosspgs.validation.score_parts import ScoreParts
from crosspgs.validation.validated import Halves, Validated


@dataclass(frozen=True)
class LocoSettings:
    """What the scores are for, and whether other traits have a part in them."""

    loco: bool
    association: bool
    borrow: list[str]


@Step(
    "LOCO",
    "One more pass gives the recommended scores without each chromosome in turn.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    when=lambda run: run.loco or run.association,
    jobs=lambda plan: each(traits=plan.batches()),
    size=lambda plan: Size(
        plan.block_gigabytes
        + plan.batch * (450e-9 * plan.people + 10e-9 * plan.variants * plan.folds),
        plan.genotypes,
    ),
    takes={
        "cohort": "final_cohort",
        "validated": first_of("borrowed", "validated", as_folder=True),
    },
    makes={"score_parts": "trait{trait}.parts", "association_parts": "trait{trait}.best"},
    publishes=["loco"],
    personal=["loco/*"],
)
def leave_out_chromosomes(
    settings: LocoSettings,
    cohort: Path,
    validated: Path,
    genotypes: list[Path],
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write the parts of the scores of a batch of traits, and loco/<trait>.tsv.gz."""
    prepared = Cohort(cohort)
    folds = [
        store.load(next(validated.glob(f"fold{fold}.*")), Validated, fold=fold)
        for fold in range(1, prepared.split.folds + 1)
    ]
    traits = [trait for trait in folds[0].models if trait != CONTROL]
    if not traits:
        return
    used = _used_variants(prepared, folds, traits)
    rows = prepared.variants(["chrom"])[used].groupby("chrom").groups
    chromosomes = sorted(rows, key=chromosome_order)
    sources = prepared.open_all(genotypes)
    parts = np.array(
        [
            _partial_scores(prepared, sources, folds, traits, rows[chrom].to_numpy(), threads)
            for chrom in chromosomes
        ]
    )
    for number, trait in enumerate(traits):
        crossed, mean = (np.ascontiguousarray(parts[:, number, which]) for which in range(2))
        score = ScoreParts(trait, chromosomes, crossed)
        stem = f"trait{prepared.layout.traits.index(trait)}"
        if settings.association:
            store.save(out / f"{stem}.best", _best_for_association(settings, prepared, score, mean))
        if settings.loco:
            store.save(out / f"{stem}.parts", score)
            _publish(score, prepared.people, out / "loco" / f"{file_stem(trait)}.tsv.gz")


def _best_for_association(
    settings: LocoSettings, cohort: Cohort, score: ScoreParts, mean_parts: np.ndarray
) -> ScoreParts:
    """The score of all folds, if the only thing that it knows of a person is their measurement."""
    if "traits" in settings.borrow or not cohort.kind(score.trait).measured:
        return score
    values = cohort.phenotypes([score.trait])[:, 0]
    parts = without_own_values(mean_parts, score.parts, values, cohort.covariates, cohort.pcs)
    return replace(score, parts=parts)


def _publish(score: ScoreParts, people: pd.DataFrame, path: Path) -> None:
    without_each = {f"chr{chrom}": score.without([chrom]) for chrom in score.chromosomes}
    table = people[["FID", "IID"]].join(pd.DataFrame(without_each, dtype=np.float32))
    write_gzipped(table[people["passed"]], path)


def _blends(fold: Validated, trait: str) -> Sequence[Halves]:
    """The trait's blend for each ancestry, or else its one blend."""
    return fold.models[trait].parts or [fold.models[trait].fixed]


def _all_blends(fold: Validated, traits: list[str]) -> list[Halves]:
    return [blend for trait in traits for blend in _blends(fold, trait)]


def _used_variants(cohort: Cohort, folds: list[Validated], traits: list[str]) -> np.ndarray:
    """Mask the variants that pass the filters, and any others that a borrowed score uses."""
    used = cohort.statistics["usable"].to_numpy(copy=True)
    for fold in folds:
        for blend in _all_blends(fold, traits):
            used |= blend.weights.any(axis=0)
    return used


def _partial_scores(
    cohort: Cohort,
    sources: Sequence[Genotypes],
    folds: list[Validated],
    traits: list[str],
    variants: np.ndarray,
    threads: int,
) -> np.ndarray:
    """Traits x 2 x people: what `variants` add to the recommended scores, once the PCs are out.

    The first of the two is cross-predicted, and the second has the mean weights of all half-folds.
    """
    mean = cohort.statistics["mean"].to_numpy()
    groups = [cohort.split.members(fold) for fold in range(len(folds))]
    blends = [_all_blends(fold, traits) for fold in folds]

    def weights(fold: int, chosen: np.ndarray) -> np.ndarray:
        halves = np.array([[blend.weights[:, chosen] for blend in own] for own in blends])
        return np.vstack([halves[fold, :, 0], halves[fold, :, 1], halves.mean(axis=(0, 2))])

    columns = [3 * len(of_fold) for of_fold in blends]
    scorer = DenseScorer(groups, weights, columns, variants, mean)
    score_groups(sources, groups, [step_terms([], mean)] * len(groups), threads, scorer)

    partial = np.empty((len(traits), 2, len(cohort.people)), np.float32)
    for fold, people in enumerate(groups):
        pcs = orthonormal_basis(cohort.pcs[people])
        first, second, of_all = np.split(residuals(scorer.scores(fold).astype(float), pcs), 3)
        crossed = np.where(cohort.split.half[people] == 0, first, second)
        by_blend = np.stack([crossed, of_all], axis=1)
        ends = np.cumsum([len(_blends(folds[fold], trait)) for trait in traits])
        for number, by_ancestry in enumerate(np.split(by_blend, ends[:-1])):
            if len(by_ancestry) == 1:
                partial[number][:, people] = by_ancestry[0]
            else:
                shares = folds[fold].shares[people].T[:, None]
                partial[number][:, people] = (by_ancestry * shares).sum(axis=0)
    return partial
