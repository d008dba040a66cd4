"""Readies the --weights scores for borrowing."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.weights.sums import raw_sums
from crosspgs.weights.terms import Supplied, load_terms


def offer_weights(
    cohort: Path, published: Path, terms: list[Path], genotypes: list[Path], out: Path = Path()
) -> None:
    """Write weights.supplied. Only dominant and recessive terms need the `genotypes` again."""
    prepared, sums = Cohort(cohort), pd.read_parquet(published).drop(columns=["FID", "IID"])
    mean, sources = prepared.statistics["mean"].to_numpy(), prepared.open_all(genotypes)
    called = prepared.statistics["sd"].to_numpy() > 0
    scores, variants, weights = np.empty(sums.shape[::-1], np.float32), [], []
    for number, name in enumerate(sums):
        own, score = load_terms(prepared, terms, number), sums[name].to_numpy(float, copy=True)
        assert own is not None, "thinning keeps the variants of scores that may be borrowed"
        variant, dominance = own.index.to_numpy(), own["dominance"].to_numpy()
        slope = dominance * (1 - mean[variant])  # of the heterozygote on the dosage
        excess = np.column_stack([0 * slope, dominance - slope, -2 * slope])
        for source in sources:
            held = (variant >= source.variants.start) & (variant < source.variants.stop)
            if (odd := held & (dominance != 0)).any():
                score -= raw_sums(source, np.zeros(odd.sum(), int), variant[odd], excess[odd], 1)[
                    0
                ][0]
        scores[number] = score - score.mean()
        variants.append(variant[called[variant]].astype(np.int32))
        weights.append((own["weight"].to_numpy() + slope)[called[variant]].astype(np.float32))
    store.save(out / "weights.supplied", Supplied(list(sums), scores, variants, weights))
