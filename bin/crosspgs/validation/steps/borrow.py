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
from crosspgs.methods import BORROWED, recommended
from crosspgs.validation.blending.borrowing import borrow
from crosspgs.validation.blending.by_ancestry import local_blend, local_choosers
from crosspgs.validation.blending.offers import Lenders
from crosspgs.validation.validated import Halves, Loan, Recommended, Validated
from crosspgs.weights.terms import Supplied

MOST_RETUNED = 3  # loans, whose weights an ancestry may set for itself


@dataclass(frozen=True)
class BorrowSettings:
    borrow: list[str]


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
    outside = store.load(supplied[0], Supplied) if supplied else None
    for fold in folds:
        paths = sorted(validated.glob(f"fold{fold}.*"))
        batches = [store.load(path, Validated, fold=fold) for path in paths]
        lenders = Lenders(prepared, batches, "traits" in settings.borrow, outside)
        for path, batch in zip(paths, batches, strict=True):
            store.save(out / path.name, _with_borrowed(batch, lenders))


def _with_borrowed(batch: Validated, lenders: Lenders) -> Validated:
    scores, models, loans, tried = dict(batch.scores), {}, [], []
    for trait, own in batch.models.items():
        choosers = lenders.choosers(trait)
        offers = list(lenders.offers(trait, choosers))
        members = [own, *(model for them in offers for model in them.models.values())]
        weights = np.empty((2, len(members)))
        for half, tuning in enumerate(choosers):
            rows = np.array([model.fixed.scores[half] for model in members])
            hints = [them.hints[half] for them in offers]
            weights[half] = borrow(rows, hints, own.expected, tuning)
        models[trait] = _blended(trait, members, weights, lenders) if weights[:, 1:].any() else own

        best = recommended([name for name in batch.scores if name.trait == trait])
        name = replace(best, method=BORROWED)
        mixed = models[trait].mixed(batch.shares[lenders.people])
        scores[name] = mixed.column(lenders.half)
        tried += mixed.tried(choosers, **vars(name), fold=batch.fold)
        names = [(str(best), "own"), *((one, them.kind) for them in offers for one in them.models)]
        for half, member in zip(*np.nonzero(weights), strict=True):
            score, kind = names[member]
            loans.append(Loan(trait, score, kind, weights[half, member]))
    table, lent = pd.concat([batch.tried, pd.DataFrame(tried)]), pd.DataFrame(loans)
    return replace(batch, scores=scores, models=models, related={}, tried=table, loans=lent)


def _blended(
    trait: str, members: list[Recommended], weights: np.ndarray, lenders: Lenders
) -> Recommended:
    """An ancestry blends its own parts of the `members`, of which any supplied ones come last."""
    fixed = Halves.blended([own.fixed for own in members], weights)
    if not members[0].parts:
        return Recommended(fixed)
    shares, parts = lenders.shares[lenders.people], []
    local = local_choosers(shares, lenders.half, lenders.values(trait), lenders.covariates)
    by_ancestry = np.array([weights] * len(local))
    if lenders.supplied:
        last = slice(-len(lenders.supplied.names), None)
        by_ancestry[..., last] *= lenders.portability(trait, weights[:, last])[..., None]
    largest = 1 + np.argsort(-np.abs(weights[:, 1:]), axis=1, kind="stable")[:, :MOST_RETUNED]
    alone = [np.sign(weights) * (np.arange(len(members)) == k[:, None]) for k in largest.T]
    for ancestry, choosers in enumerate(local):
        theirs = [own.parts[ancestry] if own.parts else own.fixed for own in members]
        favourite, *signed = (
            Halves.blended(theirs, own) for own in [by_ancestry[ancestry], *alone]
        )
        parts.append(local_blend([favourite, theirs[0], *signed], choosers))
    return Recommended(fixed, parts)
