"""Blends other traits' scores, related GWAS and supplied scores into each trait's own.

It works within a fold and across the batches of traits. A half is tuned on the other half's values
of the models that were made for it, so none of its own phenotypes, of any trait, plays a part.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.graph import Size, Step, each, folder_of
from crosspgs.methods import BORROWED, recommended
from crosspgs.validation.blending.borrowing import borrow
from crosspgs.validation.blending.by_ancestry import ancestry_tunings, blend_halves
from crosspgs.validation.blending.other_scores import FoldScores
from crosspgs.validation.validated import BorrowedWeight, Halves, Recommended, Validated
from crosspgs.weights.terms import Supplied

MOST_RETUNED = 3  # an ancestry may reset the weights of so many of the borrowed scores


@dataclass(frozen=True)
class BorrowSettings:
    """The parameters that `borrow_scores` depends on."""

    borrow: list[str]


@Step(
    "BORROW",
    "Blends other scores into each trait's own, across the batches of traits.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    when=lambda run: run.borrow,
    jobs=lambda plan: each(folds=plan.fold_groups()["validation"]),
    size=lambda plan: Size(
        20e-9 * plan.people * (plan.traits + plan.supplied)
        + 1e-9 * plan.variants * (100 + 60 * plan.batch)
    ),
    takes={"cohort": "final_cohort", "validated": folder_of("validated")},
    makes={"borrowed": "fold{fold}.from{trait}.validated"},
)
def borrow_scores(
    settings: BorrowSettings,
    cohort: Path,
    validated: Path,
    supplied: list[Path],
    folds: list[int],
    out: Path = Path(),
) -> None:
    """Write the files of `validated` anew, with each trait's borrowed score as the recommended."""
    prepared = Cohort(cohort)
    supplied_scores = store.load(supplied[0], Supplied) if supplied else None
    for fold in folds:
        paths = sorted(validated.glob(f"fold{fold}.*"))
        batches = [store.load(path, Validated, fold=fold) for path in paths]
        fold_scores = FoldScores(prepared, batches, "traits" in settings.borrow, supplied_scores)
        for path, batch in zip(paths, batches, strict=True):
            store.save(out / path.name, _with_borrowed(batch, fold_scores))


def _with_borrowed(batch: Validated, fold: FoldScores) -> Validated:
    """Return the `batch` with a borrowed score for each trait, which becomes its model."""
    scores = dict(batch.scores)
    models: dict[str, Recommended] = {}
    borrowed: list[BorrowedWeight] = []
    tried = []
    for trait, model in batch.models.items():
        tunings = fold.tunings(trait)
        others = list(fold.other_scores(trait, tunings))
        members = [model, *(other for group in others for other in group.models.values())]
        weights = np.empty((2, len(members)))
        for half, tuning in enumerate(tunings):
            rows = np.array([member.fixed.scores[half] for member in members])
            priors = [group.priors[half] for group in others]
            weights[half] = borrow(rows, priors, model.expected, tuning)
        models[trait] = _blended(trait, members, weights, fold) if weights[:, 1:].any() else model

        unborrowed = recommended([name for name in batch.scores if name.trait == trait])
        name = replace(unborrowed, method=BORROWED)
        mixed = models[trait].mixed(fold.shares)
        scores[name] = mixed.column(fold.half)
        tried += mixed.tried_rows(tunings, **vars(name), fold=batch.fold)
        labels = [(str(unborrowed), "own")]
        labels += [(label, group.kind) for group in others for label in group.models]
        for half, member in zip(*np.nonzero(weights), strict=True):
            label, kind = labels[member]
            borrowed.append(BorrowedWeight(trait, label, kind, weights[half, member]))
    table = pd.concat([batch.tried, pd.DataFrame(tried)])
    return replace(
        batch,
        scores=scores,
        models=models,
        related={},
        tried=table,
        borrowed=pd.DataFrame(borrowed),
    )


def _blended(
    trait: str, members: list[Recommended], weights: np.ndarray, fold: FoldScores
) -> Recommended:
    """Sum the `members` at their `weights` (halves x members).

    An ancestry starts from the same sum of its own parts of them. Its tuning people may then move
    towards the trait's own score, or towards one of those that weigh most.
    """
    fixed = Halves.blended([member.fixed for member in members], weights)
    if not members[0].parts:
        return Recommended(fixed)
    heaviest = 1 + np.argsort(-np.abs(weights[:, 1:]), axis=1, kind="stable")[:, :MOST_RETUNED]
    # Each of these is halves x members, with 1 or -1 for one of the heaviest.
    one_each = [np.sign(weights) * np.eye(len(members))[member] for member in heaviest.T]

    scores = []
    for ancestry in range(len(members[0].parts)):
        parts = [member.parts[ancestry] if member.parts else member.fixed for member in members]
        alone = [Halves.blended(parts, signs) for signs in one_each]
        scores.append([Halves.blended(parts, weights), parts[0], *alone])
    tunings = ancestry_tunings(fold.shares, fold.half, fold.values(trait), fold.covariates)
    retuned = blend_halves(scores, tunings, candidates=[1] * len(scores[0]))
    return Recommended(fixed, list(map(Halves.blended, scores, retuned)))
