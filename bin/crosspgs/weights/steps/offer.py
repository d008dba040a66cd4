"""Reduces the --weights scores to their additive parts, which trained scores can borrow."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.genotypes.blocks import Genotypes, held_by
from crosspgs.graph import Size, Step
from crosspgs.weights.sums import Observed, score_terms, sum_terms
from crosspgs.weights.terms import Supplied, load_terms


@Step(
    "OFFER_WEIGHTS",
    "Puts the published scores and their weights in the form in which they can be borrowed.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    when=lambda run: run.borrows_weights,
    size=lambda plan: Size(0.8 + (12e-9 * plan.people + 8e-9 * plan.variants) * plan.supplied),
    takes={"cohort": "final_cohort"},
    makes={"supplied": "weights.supplied"},
)
def offer_weights(
    cohort: Path, published: Path, terms: list[Path], genotypes: list[Path], out: Path = Path()
) -> None:
    """Write weights.supplied. Only dominant and recessive terms need the `genotypes` again."""
    prepared = Cohort(cohort)
    sums = pd.read_parquet(published).drop(columns=["FID", "IID"])
    sources = prepared.open_all(genotypes)
    mean = prepared.statistics["mean"].to_numpy()
    varies = prepared.statistics["sd"].to_numpy() > 0
    scores = np.empty(sums.shape[::-1], np.float32)
    variants = []
    weights = []
    for number, name in enumerate(sums):
        table = load_terms(prepared, terms, number)
        assert table is not None, "thinning keeps the variants of scores that may be borrowed"
        variant = table.index.to_numpy()
        dominance = table["dominance"].to_numpy()
        # A heterozygote's extra value has this slope on the dosage, which joins the weight. What is
        # left of it, for 0, 1 and 2 copies, is taken out of the score.
        slope = dominance * (1 - mean[variant])
        not_additive = np.column_stack([0 * slope, dominance - slope, -2 * slope])
        score = sums[name].to_numpy(float, copy=True)
        for source in sources:
            chosen = held_by(source, variant) & (dominance != 0)
            if chosen.any():
                score -= _centred_sum(source, variant[chosen], not_additive[chosen])
        scores[number] = score - score.mean()
        variants.append(variant[varies[variant]].astype(np.int32))
        weights.append((table["weight"].to_numpy() + slope)[varies[variant]].astype(np.float32))
    store.save(out / "weights.supplied", Supplied(list(sums), scores, variants, weights))


def _centred_sum(source: Genotypes, variant: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return each person's sum of the `values` (variants x 3), less the cohort's mean."""
    expected = np.nan_to_num(Observed.at(source, variant).mean_of(values))
    terms = score_terms(variant, values, expected, np.zeros(len(variant)))
    excess, _ = sum_terms([source], [terms], np.arange(len(source.places)))[0]
    return excess
