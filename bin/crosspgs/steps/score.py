"""Scores every fold's candidates for a batch of traits, on a group of genotype files."""

from pathlib import Path

import numpy as np

from crosspgs.io.cohort import Cohort
from crosspgs.io.genotypes import Bed
from crosspgs.io.work import load_candidates, load_split, load_statistics
from crosspgs.prediction.scoring import score, step_terms


def score_files(
    cohort: Path,
    split: Path,
    statistics: Path,
    candidates: Path,
    beds: list[Path],
    files: list[int],
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write fold<k>.*.npy: what each candidate adds to the one before, for the fold's people."""
    prepared, folds = Cohort(cohort), load_split(split)
    mean = load_statistics(statistics)["mean"].to_numpy()
    sources = [Bed(bed, prepared, file) for bed, file in zip(beds, files, strict=True)]
    terms = [
        step_terms(load_candidates(candidates / f"fold{k + 1}.ct.npz").values(), mean)
        for k in range(folds.folds)
    ]
    scores = score(sources, [folds.members(k) for k in range(folds.folds)], terms, threads)
    for k in range(folds.folds):
        np.save(out / f"fold{k + 1}.file{files[0]:04}.npy", scores.pop(0).columns())
