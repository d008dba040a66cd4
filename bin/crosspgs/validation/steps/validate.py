"""Split-validates one fold's candidates, for a batch of traits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.graph import Size, Step, each, folder_of
from crosspgs.ld.ancestry import load_ancestries
from crosspgs.methods import BY_ANCESTRY, ENSEMBLE, METHODS, recommended
from crosspgs.methods.candidates import Candidates, ScoreName, load_candidates
from crosspgs.scoring.scored import Scored, sum_over_files
from crosspgs.stats.adjust import orthonormal_basis, standardise
from crosspgs.stats.shares import ancestry_axes, mixing_shares
from crosspgs.stats.tuning import Choice, choose_one, other_halves
from crosspgs.validation.blending.by_ancestry import (
    ancestry_blends,
    ancestry_tunings,
    ensemble_weights,
)
from crosspgs.validation.validated import Halves, Recommended, Validated


@dataclass(frozen=True)
class ValidateSettings:
    validation: str
    ensemble: bool


@Step(
    "SPLIT_VALIDATE",
    "Each half of a fold takes the candidate that does best in the other half.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    jobs=lambda plan: each(folds=plan.fold_groups()["validation"], traits=plan.batches()),
    size=lambda plan: Size(
        16e-9 * plan.people / plan.folds * plan.candidates * (2 + plan.batch)
        + 1e-9 * plan.variants * (100 + 90 * plan.batch)
    ),
    takes={"cohort": "final_cohort", "fitted": folder_of("fitted"), "scored": folder_of("scored")},
    makes={"validated": "fold{fold}.*.validated"},
    labels=["array"],
    number=4,
    script="crosspgs_validate.py",
)
def validate_folds(
    settings: ValidateSettings,
    cohort: Path,
    fitted: Path,
    scored: Path,
    ancestries: list[Path],
    folds: list[int],
    traits: list[int],
    out: Path = Path(),
) -> None:
    """Write fold<k>.*.validated from the folders `fitted` and `scored`."""
    prepared = Cohort(cohort)
    centres = {}
    shares = np.empty((len(prepared.people), 0))
    if ancestries and settings.ensemble and settings.validation != "stack" and prepared.layout.pcs:
        centres = {ancestry.name: ancestry.centre for ancestry in load_ancestries(ancestries)}
        points = np.array(list(centres.values()))
        axes = ancestry_axes(prepared.pcs, points)
        shares = mixing_shares(prepared.pcs @ axes, points @ axes)
    for fold in folds:
        paths = sorted(scored.glob(f"fold{fold}.*"))
        sums = [store.load(path, Scored, fold=fold) for path in paths]
        candidates = load_candidates(fitted, fold)
        validated = _validate(settings, prepared, fold, candidates, sums, centres, shares)
        store.save(out / f"fold{fold}.from{traits[0]}.validated", validated)


def _validate(
    settings: ValidateSettings,
    cohort: Cohort,
    fold: int,
    candidates: Mapping[ScoreName, Candidates],
    sums: Sequence[Scored],
    ancestries: dict[str, tuple[float, ...]],
    shares: np.ndarray,
) -> Validated:
    people = cohort.split.members(fold - 1)
    half = cohort.split.half[people]
    covariates = cohort.covariates[people]
    pcs = orthonormal_basis(cohort.with_sex(cohort.pcs)[people])
    stacked = settings.validation == "stack"

    scores: dict[ScoreName, np.ndarray] = {}
    tried: dict[ScoreName, pd.DataFrame] = {}
    related: dict[ScoreName, Halves] = {}
    best: dict[str, Recommended] = {}
    for trait in dict.fromkeys(name.trait for name in candidates):
        values = cohort.phenotypes([trait])[:, 0]
        tunings = other_halves(half, values[people], covariates)

        # Each half takes the candidate of each score that does best in the other half.
        members: dict[ScoreName, Halves] = {}
        posterior_sds = {}
        for name in (name for name in candidates if name.trait == trait):
            standardised, scale = standardise(sum_over_files(sums, name, candidates[name]), pcs)
            is_related = name.kind == "related"
            choice = choose_one(standardised, tunings, either_sign=is_related)
            tried[name] = _tried(candidates[name], choice)
            if METHODS[name.method].learns_h2:
                tried[name]["sd"] = 1 / scale[0] if scale[0] else 0.0
            if stacked:
                scores[name] = standardised.astype(np.float32)
                continue
            weights = _chosen_weights(candidates[name], choice, scale, len(cohort.statistics))
            chosen = Halves(standardised[choice.best], weights)
            scores[name] = chosen.column(half)
            (related if is_related else members)[name] = chosen
            if METHODS[name.method].learns_h2 and name.source in ("cohort", "meta") and scale[0]:
                posterior_sds[name] = 1 / scale[0]
        if stacked:
            continue

        # Then it blends those, again by the other half.
        favourite = recommended(members)
        # The SD of a posterior mean, in SDs of the trait, is the accuracy that the fit expects.
        expected = float(posterior_sds[recommended(posterior_sds)]) if posterior_sds else None
        best[trait] = Recommended(members[favourite], [], expected)
        if not settings.ensemble or len(members) == 1:
            continue
        in_ensemble = ensemble_weights(members, tunings)
        for name, by_half in in_ensemble.items():
            rows = tried[name]
            rows["ensemble_weight"] = by_half[rows["half"] - 1] * rows["coefficient"]
        ensemble = Halves.blended(
            [members[name] for name in in_ensemble], np.column_stack(list(in_ensemble.values()))
        )
        best[trait] = Recommended(ensemble, [], expected)
        blends = {ENSEMBLE: ensemble}
        if ancestries:
            by_ancestry = ancestry_tunings(shares[people], half, values[people], covariates)
            parts = ancestry_blends(members, list(ancestries), by_ancestry)
            best[trait] = Recommended(ensemble, parts, expected)
            blends[BY_ANCESTRY] = best[trait].mixed(shares[people])
        for method, blended in blends.items():
            name = replace(favourite, method=method)
            scores[name] = blended.column(half)
            tried[name] = pd.DataFrame(blended.tried(tunings))
    table = pd.concat(rows.assign(**vars(name), fold=fold) for name, rows in tried.items())
    return Validated(fold, scores, ancestries, shares, best, related, table)


def _chosen_weights(
    candidates: Candidates, choice: Choice, scale: np.ndarray, variants: int
) -> np.ndarray:
    """Halves x variants, which give the standardised scores."""
    weights = np.zeros((2, variants), np.float32)
    for half, best in enumerate(choice.best):
        candidates.add_weights(best, scale[best], weights[half])
    return weights


def _tried(candidates: Candidates, choice: Choice) -> pd.DataFrame:
    """One score's rows of `Validated.tried`."""
    numbers = np.arange(len(candidates.settings))
    tried = candidates.settings.iloc[np.tile(numbers, 2)]
    return tried.assign(
        half=np.repeat([1, 2], len(numbers)),
        candidate=np.tile(numbers, 2),
        r=choice.correlations.ravel(),
        coefficient=(numbers == choice.best[:, None]).ravel().astype(float),
    )
