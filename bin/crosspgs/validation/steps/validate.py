"""Split-validates one fold's candidates, for a batch of traits."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.methods import ENSEMBLE, preference, recommended
from crosspgs.methods.candidates import Candidates, ScoreName, load_candidates
from crosspgs.scoring.scored import Scored, add_up
from crosspgs.stats.adjust import orthonormal_basis, standardise
from crosspgs.stats.tuning import Tuning, choose_one, other_halves
from crosspgs.validation.validated import Validated


@dataclass(frozen=True)
class ValidateSettings:
    validation: str
    ensemble: bool


@dataclass(frozen=True)
class Models:
    """One score's model for each of the two halves."""

    scores: np.ndarray  # halves x all the fold's people, standardised
    weights: np.ndarray  # halves x variants, which give those scores once the PCs are taken out
    tried: pd.DataFrame  # a row per half and candidate; `r` is its correlation in the other half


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

    scores, weights, tables = {}, {}, []
    for trait in dict.fromkeys(name.trait for name in offered):
        choosers = other_halves(half, cohort.phenotypes([trait])[people, 0], covariates)
        models = {}
        for name in (name for name in offered if name.trait == trait):
            standardised, scale = standardise(add_up(parts, name, offered[name]), ancestry)
            models[name] = _choose(offered[name], standardised, scale, choosers, variants)
            if stacked:
                scores[name] = standardised.astype(np.float32)
        if not stacked:
            if settings.ensemble and len(models) > 1:
                models[ScoreName(trait, recommended(models).source, ENSEMBLE)] = _blend(
                    models, choosers
                )
            for name, own in models.items():
                scores[name] = np.where(half == 0, *own.scores).astype(np.float32)
            weights[trait] = models[recommended(models)].weights
        tables += [own.tried.assign(**vars(name), fold=fold) for name, own in models.items()]
    return Validated(fold, scores, weights, pd.concat(tables))


def _choose(
    offered: Candidates,
    standardised: np.ndarray,
    scale: np.ndarray,
    choosers: list[Tuning],
    variants: int,
) -> Models:
    choice = choose_one(standardised, choosers)
    weights = np.zeros((2, variants), np.float32)
    for half, best in enumerate(choice.best):
        offered.add_weights(best, scale[best], weights[half])
    count = np.arange(len(scale))
    tried = offered.settings.iloc[np.tile(count, 2)]
    tried = tried.assign(
        half=np.repeat([1, 2], len(count)),
        candidate=np.tile(count, 2),
        r=choice.correlations.ravel(),
        coefficient=(count == choice.best[:, None]).ravel().astype(float),
    )
    return Models(standardised[choice.best], weights, tried)


def _blend(members: Mapping[ScoreName, Models], choosers: list[Tuning]) -> Models:
    """The ensemble. Each member's table gains its `ensemble_weight`."""
    from crosspgs.validation.ensemble import blend  # SciPy's optimisers are slow to import

    models = [members[name] for name in sorted(members, key=preference)]
    scores, weights, shares, r = [], [], [], []
    for half, tuning in enumerate(choosers):
        own = np.array([model.scores[half] for model in models])
        shares.append(blend(own, tuning))
        scores.append(shares[half] @ own)
        weights.append(shares[half] @ np.array([model.weights[half] for model in models]))
        r.append(tuning.correlations(scores[half][None])[0])
    for model, share in zip(models, np.transpose(shares), strict=True):
        model.tried["ensemble_weight"] = share[model.tried["half"] - 1] * model.tried["coefficient"]
    sizes = np.count_nonzero(weights, axis=1)
    tried = pd.DataFrame(
        {"variants": sizes, "half": [1, 2], "candidate": 0, "r": r, "coefficient": 1.0}
    )
    return Models(np.array(scores), np.array(weights, np.float32), tried)
