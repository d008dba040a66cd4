"""Split-validates one fold's candidates, for a batch of traits."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.methods import ENSEMBLE, METHODS, preference, recommended
from crosspgs.methods.candidates import Candidates, ScoreName, load_candidates
from crosspgs.scoring.scored import Scored, add_up
from crosspgs.stats.adjust import orthonormal_basis, standardise
from crosspgs.stats.tuning import Choice, Tuning, choose_one, other_halves
from crosspgs.validation.validated import Halves, Validated


@dataclass(frozen=True)
class ValidateSettings:
    validation: str
    ensemble: bool


def validate_folds(
    settings: ValidateSettings,
    cohort: Path,
    fitted: Path,
    scored: Path,
    folds: list[int],
    batch: int,
    out: Path = Path(),
) -> None:
    """Write fold<k>.*.validated from the folders `fitted` and `scored`."""
    prepared = Cohort(cohort)
    for fold in folds:
        parts = [
            store.load(path, Scored, fold=fold) for path in sorted(scored.glob(f"fold{fold}.*"))
        ]
        found = _validate(settings, prepared, fold, load_candidates(fitted, fold), parts)
        store.save(out / f"fold{fold}.from{batch}.validated", found)


def _validate(
    settings: ValidateSettings,
    cohort: Cohort,
    fold: int,
    offered: Mapping[ScoreName, Candidates],
    parts: list[Scored],
) -> Validated:
    people = cohort.split.members(fold - 1)
    half, covariates = cohort.split.half[people], cohort.covariates[people]
    ancestry, variants = orthonormal_basis(cohort.pcs[people]), len(cohort.statistics)
    stacked = settings.validation == "stack"

    scores, best, expected, tried = {}, {}, {}, {}
    related: dict[ScoreName, Halves] = {}
    for trait in dict.fromkeys(name.trait for name in offered):
        values = cohort.phenotypes([trait])[:, 0]
        choosers, models, spreads = other_halves(half, values[people], covariates), {}, {}
        for name in (name for name in offered if name.trait == trait):
            standardised, scale = standardise(add_up(parts, name, offered[name]), ancestry)
            choice = choose_one(standardised, choosers, either_sign=name.kind == "related")
            models[name] = _chosen(offered[name], choice, standardised, scale, variants)
            tried[name] = _tried(offered[name], choice)
            if METHODS[name.method].learns_h2 and name.source in ("cohort", "meta") and scale[0]:
                spreads[name] = 1 / scale[0]
            if stacked:
                scores[name] = standardised.astype(np.float32)
        if stacked:
            continue
        if spreads:
            # A posterior mean's SD is its expected accuracy; meta's is that with half cases.
            name, training = recommended(spreads), values[cohort.split.fold != fold - 1]
            worth = cohort.kind(trait).worth(training) if name.source == "meta" else 1
            expected[trait] = float(spreads[name] * np.sqrt(worth))
        related |= {name: own for name, own in models.items() if name.kind == "related"}
        members = sorted(models.keys() - related.keys(), key=preference)
        if settings.ensemble and len(members) > 1:
            shares = _shares([models[name] for name in members], choosers)
            for name, share in zip(members, shares.T, strict=True):
                own = tried[name]
                own["ensemble_weight"] = share[own["half"] - 1] * own["coefficient"]
            name = ScoreName(trait, members[0].source, ENSEMBLE)
            models[name] = Halves.blended([models[name] for name in members], shares)
            tried[name] = models[name].tried(choosers)
        scores |= {name: own.column(half) for name, own in models.items()}
        best[trait] = models[recommended(models)]
    table = pd.concat(own.assign(**vars(name), fold=fold) for name, own in tried.items())
    return Validated(fold, scores, best, expected, related, table)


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


def _shares(members: list[Halves], choosers: list[Tuning]) -> np.ndarray:
    """The ensemble's weights, as halves x members."""
    from crosspgs.validation.blending.ensemble import blend  # SciPy's optimisers are slow to import

    by_half = np.array([own.scores for own in members]).swapaxes(0, 1)
    return np.array([blend(own, tuning) for own, tuning in zip(by_half, choosers, strict=True)])
