"""Scores every fold's candidates for a batch of traits, on a group of genotype files."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.methods.candidates import Candidates, Dense, Nested, ScoreName, load_candidates
from crosspgs.scoring.dense import DenseScorer
from crosspgs.scoring.scored import Scored
from crosspgs.scoring.sparse import score, step_terms

Kind = TypeVar("Kind", Nested, Dense)


def score_files(
    cohort: Path,
    fitted: Path,
    genotypes: list[Path],
    files: list[int],
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write fold<k>.*.scored from the folder `fitted`."""
    prepared = Cohort(cohort)
    mean, folds = prepared.statistics["mean"].to_numpy(), range(1, prepared.split.folds + 1)
    groups = [prepared.split.members(fold - 1) for fold in folds]
    sources = [prepared.open(path, file) for path, file in zip(genotypes, files, strict=True)]

    def offered(fold: int, kind: type[Kind]) -> dict[ScoreName, Kind]:
        everything = load_candidates(fitted, fold)
        return {name: own for name, own in everything.items() if isinstance(own, kind)}

    def weights(group: int, variants: np.ndarray) -> np.ndarray:
        """Mapped anew for each block, so that what has been read is let go."""
        return np.vstack([own.weights[:, variants] for own in offered(group + 1, Dense).values()])

    columns = sum(len(own.settings) for own in offered(1, Dense).values())
    usable = np.flatnonzero(prepared.statistics["usable"])
    dense = DenseScorer(groups, weights, columns, usable, mean) if columns else None
    terms = [step_terms(offered(fold, Nested).values(), mean) for fold in folds]
    sparse = score(sources, groups, terms, threads, dense)
    for fold in folds:
        rows = _by_name(offered(fold, Nested), sparse.pop(0).columns())
        if dense:
            rows |= _by_name(offered(fold, Dense), dense.scores(fold - 1))
        store.save(out / f"fold{fold}.file{files[0]:04}.scored", Scored(fold, rows))


def _by_name(
    offered: Mapping[ScoreName, Candidates], rows: np.ndarray
) -> dict[ScoreName, np.ndarray]:
    ends = np.cumsum([len(own.settings) for own in offered.values()], dtype=int)
    return dict(zip(offered, np.split(np.ascontiguousarray(rows), ends), strict=False))
