"""Scores every fold's candidates for a batch of traits, on a group of genotype files."""

from pathlib import Path

import numpy as np

from crosspgs.cohort.cohort import Cohort
from crosspgs.genotypes.formats.source import open_genotypes
from crosspgs.scoring.sparse import Terms, score, step_terms
from crosspgs.work import dense_weights, has_dense, load_paths, load_split, load_statistics

NO_TERMS = Terms(0, np.empty(0, np.int32), np.empty(0, np.int32), np.empty((0, 4), np.float32))


def score_files(
    cohort: Path,
    split: Path,
    statistics: Path,
    candidates: list[Path],
    beds: list[Path],
    files: list[int],
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write fold<k>.*.npy, candidates x the fold's people, from each fold's folder in turn.

    The row of a candidate on a path holds what it adds to the one before.
    """
    prepared, folds, known = Cohort(cohort), load_split(split), load_statistics(statistics)
    mean, groups = known["mean"].to_numpy(), [folds.members(k) for k in range(folds.folds)]
    sources = [open_genotypes(bed, prepared, file) for bed, file in zip(beds, files, strict=True)]
    terms = [step_terms(p.values(), mean) if p else NO_TERMS for p in map(load_paths, candidates)]
    dense = None
    if has_dense(candidates[0]):
        from crosspgs.scoring.dense import DenseScorer  # compiled only where needed

        dense = DenseScorer(
            groups,
            # Mapped anew for each block, so that what has been read is let go.
            lambda k, variants: dense_weights(candidates[k], len(mean)).take(variants, axis=1),
            len(dense_weights(candidates[0], len(mean))),
            np.flatnonzero(known["usable"]),
            mean,
        )
    scores = score(sources, groups, terms, threads, dense)
    for k, people in enumerate(groups):
        own = scores.pop(0)
        rows = own.columns() if terms[k].columns else np.empty((0, len(people)), np.float32)
        path = out / f"fold{k + 1}.file{files[0]:04}.npy"
        np.save(path, np.vstack([rows, dense.scores(k)]) if dense else rows)
