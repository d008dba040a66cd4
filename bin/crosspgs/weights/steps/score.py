"""Sums the matched terms of every score over one genotype file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.weights.scoring_file import VALUES
from crosspgs.weights.sums import raw_sums
from crosspgs.weights.training import squared_differences

TERMS_A_PASS = 5_000_000


def score_weights(
    roster: Path, genotypes: Path, file: int, terms: Path, threads: int = 1, out: Path = Path()
) -> None:
    """Save the numbers of the `scores` that use this file, their `sums` and `uncalled` terms.

    `lost` is those terms' share of the variance.
    Under each number is how far its frequencies are from those of its training cohort.
    """
    source = Cohort(roster).open(genotypes, file)
    paths = sorted(terms.glob("*.parquet"))
    sums, uncalled, lost = [], [], []
    squares: list[np.ndarray] = []
    for batch in _batches(paths):
        column = np.repeat(np.arange(len(batch)), [len(score) for score in batch])
        joined = pd.concat(batch)
        variant, values = joined.variant.to_numpy(), joined[VALUES].to_numpy()
        part, dosage, variance = raw_sums(source, column, variant, values, threads)
        sums.append(part)
        uncalled.append(np.bincount(column[np.isnan(dosage)], minlength=len(batch)))
        lost.append(np.bincount(column, joined.share * np.isnan(dosage)))
        found = np.array([dosage, variance, joined.trained])
        ends = np.cumsum([len(score) for score in batch])
        squares += (squared_differences(*own) for own in np.split(found, ends[:-1], axis=1))
    scores = [int(path.stem) for path in paths]
    arrays = {"sums": np.concatenate(sums), "uncalled": np.concatenate(uncalled)}
    arrays["lost"] = np.concatenate(lost)
    arrays |= dict(zip(map(str, scores), squares, strict=True))
    np.savez(out / f"part{file:04}.npz", allow_pickle=False, scores=scores, **arrays)


def _batches(paths: list[Path]) -> Iterator[list[pd.DataFrame]]:
    batch: list[pd.DataFrame] = []
    for path in paths:
        batch.append(pd.read_parquet(path))
        if sum(map(len, batch)) >= TERMS_A_PASS or path == paths[-1]:
            yield batch
            batch = []
