"""Split-validates one fold's candidates, for a batch of traits."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.io.cohort import Cohort
from crosspgs.io.work import load_candidates, load_split
from crosspgs.prediction.adjust import orthonormal_basis, standardise
from crosspgs.prediction.candidates import Candidates, ScoreName
from crosspgs.prediction.validation import Choice, choose_one, other_halves
from crosspgs.task import Settings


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
    """Write the fold's scores, and how each candidate did.

    With `--validation stack` the choice is made later, so all candidates are written.
    """
    prepared, folds = Cohort(cohort), load_split(split)
    people = folds.members(fold - 1)
    half, covariates = folds.half[people], prepared.covariates[people]
    ancestry = orthonormal_basis(prepared.pcs[people])
    paths = load_candidates(candidates)
    scores, tables = {}, []
    for trait, own in groupby(_summed(paths, partial_scores), key=lambda pair: pair[0].trait):
        choosers = other_halves(half, prepared.phenotypes([trait])[people, 0], covariates)
        for name, raw in own:
            standardised, _ = standardise(raw, ancestry)
            choice = choose_one(standardised, choosers)
            stacked = settings["validation"] == "stack"
            kept = standardised if stacked else choice.apply(standardised, half)
            scores[str(name)] = kept.astype(np.float32)
            tables.append(_describe(name, fold, paths[name], choice))
    stem = out / f"fold{fold}.batch{batch}"
    np.savez(f"{stem}.npz", allow_pickle=False, **scores)
    pd.concat(tables).to_parquet(f"{stem}.parquet", index=False)


def _summed(
    paths: Mapping[ScoreName, Candidates], partial_scores: list[Path]
) -> Iterator[tuple[ScoreName, np.ndarray]]:
    """Yield each path's candidates x people, added up over the files and along the path."""
    parts = [np.load(path, mmap_mode="r") for path in sorted(partial_scores)]
    start = 0
    for name, path in paths.items():
        total = np.zeros((len(path.settings), parts[0].shape[1]))
        for part in parts:
            total += part[start : start + len(total)]
        for step in range(1, len(total)):
            total[step] += total[step - 1]
        start += len(total)
        yield name, total


def _describe(name: ScoreName, fold: int, path: Candidates, choice: Choice) -> pd.DataFrame:
    """A row per half and candidate; `r` is its correlation in the other half."""
    count = len(path.settings)
    columns = {
        "half": np.repeat([1, 2], count),
        "candidate": np.tile(np.arange(count), 2),
        "threshold": np.tile(path.settings, 2),
        "variants": np.tile(path.sizes(), 2),
        "r": choice.correlations.ravel(),
        "coefficient": choice.coefficients.ravel(),
    }
    return pd.DataFrame(vars(name) | {"fold": fold} | columns)
