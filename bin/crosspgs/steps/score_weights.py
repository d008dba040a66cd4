"""Sums the matched terms of every score over one genotype file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.io.cohort import Cohort
from crosspgs.io.genotypes import open_genotypes
from crosspgs.io.scoring_file import VALUES
from crosspgs.weights.sums import raw_sums

TERMS_A_PASS = 5_000_000


def score_weights(
    cohort: Path, bed: Path, index: int, terms: Path, threads: int, out: Path
) -> None:
    """Save the numbers of the `scores` that use this file, their `sums` and `uncalled` terms."""
    genotypes = open_genotypes(bed, Cohort(cohort), index)
    paths = sorted(terms.glob("*.parquet"))
    sums, uncalled = [], []
    for batch in _batches(paths):
        column = np.repeat(np.arange(len(batch)), [len(score) for score in batch])
        joined = pd.concat(batch)
        variant, values = joined.variant.to_numpy(), joined[VALUES].to_numpy()
        part, no_calls = raw_sums(genotypes, column, variant, values, threads)
        sums.append(part)
        uncalled.append(np.bincount(column[no_calls], minlength=len(batch)))
    scores = [int(path.stem) for path in paths]
    np.savez(out, scores=scores, sums=np.concatenate(sums), uncalled=np.concatenate(uncalled))


def _batches(paths: list[Path]) -> Iterator[list[pd.DataFrame]]:
    batch: list[pd.DataFrame] = []
    for path in paths:
        batch.append(pd.read_parquet(path))
        if sum(map(len, batch)) >= TERMS_A_PASS or path == paths[-1]:
            yield batch
            batch = []
