"""Split-validates one fold's candidates, for a batch of traits."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.ld.ancestry import load_ancestries
from crosspgs.methods import BY_ANCESTRY, ENSEMBLE, METHODS, preference, recommended
from crosspgs.methods.candidates import Candidates, ScoreName, load_candidates
from crosspgs.scoring.scored import Scored, add_up
from crosspgs.stats.adjust import orthonormal_basis, standardise
from crosspgs.stats.shares import mixing_shares
from crosspgs.stats.tuning import Choice, Tuning, choose_one, other_halves
from crosspgs.traits import TraitKind
from crosspgs.validation.blending.by_ancestry import local_blends, local_choosers
from crosspgs.validation.blending.ensemble import blend
from crosspgs.validation.validated import Halves, Recommended, Validated


@dataclass(frozen=True)
class ValidateSettings:
    validation: str
    ensemble: bool


def validate_folds(
    settings: ValidateSettings,
    cohort: Path,
    fitted: Path,
    scored: Path,
    ancestries: list[Path],
    folds: list[int],
    batch: int,
    out: Path = Path(),
) -> None:
    """Write fold<k>.*.validated from the folders `fitted` and `scored`."""
    prepared = Cohort(cohort)
    blends = settings.ensemble and settings.validation != "stack" and prepared.layout.pcs
    centres = {own.name: own.centre for own in load_ancestries(ancestries) if blends}
    shares = np.empty((len(prepared.people), 0))
    if centres:
        shares = mixing_shares(prepared.pcs, np.array(list(centres.values())))
    for fold in folds:
        parts = [
            store.load(path, Scored, fold=fold) for path in sorted(scored.glob(f"fold{fold}.*"))
        ]
        offered = load_candidates(fitted, fold)
        found = _validate(settings, prepared, fold, offered, parts, centres, shares)
        store.save(out / f"fold{fold}.from{batch}.validated", found)


def _validate(
    settings: ValidateSettings,
    cohort: Cohort,
    fold: int,
    offered: Mapping[ScoreName, Candidates],
    parts: list[Scored],
    ancestries: dict[str, tuple[float, ...]],
    shares: np.ndarray,
) -> Validated:
    people = cohort.split.members(fold - 1)
    half, covariates = cohort.split.half[people], cohort.covariates[people]
    pcs, variants = orthonormal_basis(cohort.pcs[people]), len(cohort.statistics)
    stacked = settings.validation == "stack"

    scores, best, tried = {}, {}, {}
    related: dict[ScoreName, Halves] = {}
    for trait in dict.fromkeys(name.trait for name in offered):
        values = cohort.phenotypes([trait])[:, 0]
        choosers, models, spreads = other_halves(half, values[people], covariates), {}, {}
        for name in (name for name in offered if name.trait == trait):
            standardised, scale = standardise(add_up(parts, name, offered[name]), pcs)
            choice = choose_one(standardised, choosers, either_sign=name.kind == "related")
            models[name] = _chosen(offered[name], choice, standardised, scale, variants)
            tried[name] = _tried(offered[name], choice)
            if METHODS[name.method].learns_h2 and name.source in ("cohort", "meta") and scale[0]:
                spreads[name] = 1 / scale[0]
            if stacked:
                scores[name] = standardised.astype(np.float32)
        if stacked:
            continue
        related |= {name: own for name, own in models.items() if name.kind == "related"}
        members = {
            name: models[name] for name in sorted(models, key=preference) if name not in related
        }
        first, blends = recommended(members), {}
        expected = _expected(spreads, cohort.kind(trait), values[cohort.split.fold != fold - 1])
        best[trait] = Recommended(members[first], [], expected)
        if settings.ensemble and len(members) > 1:
            weights = _ensemble_weights(list(members.values()), choosers)
            for name, weight in zip(members, weights.T, strict=True):
                tried[name]["ensemble_weight"] = (
                    weight[tried[name]["half"] - 1] * tried[name]["coefficient"]
                )
            blends[ENSEMBLE] = fixed = Halves.blended(list(members.values()), weights)
            best[trait] = Recommended(fixed, [], expected)
            if ancestries:
                local = local_choosers(shares[people], half, values[people], covariates)
                best[trait] = Recommended(
                    fixed, local_blends(fixed, members, list(ancestries), local), expected
                )
                blends[BY_ANCESTRY] = best[trait].mixed(shares[people])
        for method, own in blends.items():
            name = replace(first, method=method)
            models[name], tried[name] = own, pd.DataFrame(own.tried(choosers))
        scores |= {name: own.column(half) for name, own in models.items()}
    table = pd.concat(own.assign(**vars(name), fold=fold) for name, own in tried.items())
    return Validated(fold, scores, ancestries, shares, best, related, table)


def _expected(
    spreads: Mapping[ScoreName, float], kind: TraitKind, training: np.ndarray
) -> float | None:
    """A posterior mean's SD is its expected accuracy; that of `meta` in a study with half cases."""
    if not spreads:
        return None
    name = recommended(spreads)
    return float(spreads[name] * np.sqrt(kind.worth(training) if name.source == "meta" else 1))


def _chosen(
    offered: Candidates, choice: Choice, standardised: np.ndarray, scale: np.ndarray, variants: int
) -> Halves:
    weights = np.zeros((2, variants), np.float32)
    for half, best in enumerate(choice.best):
        offered.add_weights(best, scale[best], weights[half])
    return Halves(standardised[choice.best], weights)


def _tried(offered: Candidates, choice: Choice) -> pd.DataFrame:
    count = np.arange(len(offered.settings))
    tried = offered.settings.drop(columns="centre", errors="ignore").iloc[np.tile(count, 2)]
    return tried.assign(
        half=np.repeat([1, 2], len(count)),
        candidate=np.tile(count, 2),
        r=choice.correlations.ravel(),
        coefficient=(count == choice.best[:, None]).ravel().astype(float),
    )


def _ensemble_weights(members: list[Halves], choosers: list[Tuning]) -> np.ndarray:
    """Halves x members."""
    by_half = np.array([own.scores for own in members]).swapaxes(0, 1)
    return np.array([blend(own, tuning) for own, tuning in zip(by_half, choosers, strict=True)])
