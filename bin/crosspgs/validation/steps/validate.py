"""Split-validates one fold's candidates, for a batch of traits."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.methods.candidates import Candidates, DenseCandidates, ScoreName, recommended
from crosspgs.stats.adjust import orthonormal_basis, standardise
from crosspgs.stats.tuning import Tuning, choose_one, other_halves
from crosspgs.task import Settings
from crosspgs.work import load_dense, load_paths, load_split

AnyCandidates = Candidates | DenseCandidates


@dataclass(frozen=True)
class Models:
    """One score's model for each of the two halves."""

    scores: np.ndarray  # halves x all the fold's people, standardised
    weights: np.ndarray  # halves x variants, which give those scores once the PCs are taken out
    tried: pd.DataFrame  # a row per half and candidate; `r` is its correlation in the other half


def validate_fold(
    settings: Settings,
    cohort: Path,
    split: Path,
    candidates: Path,
    partial_scores: list[Path],
    fold: int,
    batch: int,
    out: Path = Path(),
) -> None:
    """Write the fold's scores, how each candidate did, and the recommended scores' weights.

    With `--validation stack` the choice is made later, so all candidates are written.
    """
    prepared, folds = Cohort(cohort), load_split(split)
    people, variants = folds.members(fold - 1), max(file.stop for file in prepared.layout.files)
    half, covariates = folds.half[people], prepared.covariates[people]
    ancestry = orthonormal_basis(prepared.pcs[people])
    offered: dict[ScoreName, AnyCandidates] = {**load_paths(candidates)}
    offered |= load_dense(candidates, variants)
    raw = _RawScores(offered, partial_scores)
    stacked = settings["validation"] == "stack"

    arrays, tables = {}, []
    for trait in dict.fromkeys(name.trait for name in offered):
        choosers = other_halves(half, prepared.phenotypes([trait])[people, 0], covariates)
        models = {}
        for name in (name for name in offered if name.trait == trait):
            standardised, scale = standardise(raw.of(name), ancestry)
            models[name] = _choose(offered[name], standardised, scale, choosers, variants)
            if stacked:
                arrays[str(name)] = standardised.astype(np.float32)
        if not stacked:
            if settings["ensemble"] and len(models) > 1:
                name = ScoreName(trait, recommended(models).source, "ensemble")
                models[name] = _blend(models, choosers)
            for name, own in models.items():
                arrays[str(name)] = np.where(half == 0, *own.scores).astype(np.float32)
            arrays[f"{trait}.weights"] = models[recommended(models)].weights
        tables += [own.tried.assign(**vars(name), fold=fold) for name, own in models.items()]
    stem = out / f"fold{fold}.batch{batch}"
    np.savez(f"{stem}.npz", allow_pickle=False, **arrays)
    pd.concat(tables).to_parquet(f"{stem}.parquet", index=False)


class _RawScores:
    def __init__(self, offered: Mapping[ScoreName, AnyCandidates], parts: list[Path]) -> None:
        self.offered, self.parts = offered, [np.load(path, mmap_mode="r") for path in sorted(parts)]
        sizes = [len(own.settings) for own in offered.values()]
        self.starts = dict(zip(offered, np.cumsum([0, *sizes]), strict=False))

    def of(self, name: ScoreName) -> np.ndarray:
        """Candidates x people, added up over the files and along a path."""
        total = np.zeros((len(self.offered[name].settings), self.parts[0].shape[1]))
        for part in self.parts:
            total += part[self.starts[name] :][: len(total)]
        if isinstance(self.offered[name], Candidates):
            for step in range(1, len(total)):
                total[step] += total[step - 1]
        return total


def _choose(
    offered: AnyCandidates,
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
    tried = offered.describe().iloc[np.tile(count, 2)]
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

    models = [members[name] for name in sorted(members, key=ScoreName.preference)]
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
