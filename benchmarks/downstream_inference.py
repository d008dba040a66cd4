"""Error rates of the tests of interactions, siblings and instruments, and what they recover.

Usage: PYTHONPATH=bin:tests/support python benchmarks/downstream_inference.py
"""

import numpy as np
import pandas as pd

from crosspgs.stats.inference import VARIANCE_FACTOR, threshold_variance_factor
from downstream_experiments import (
    Families,
    causal_estimates,
    error_rates,
    interaction_nulls,
    mendelian_nulls,
    sibling_nulls,
)

REPLICATES = 2000


def rates(nulls, factor, **design):
    """In percent, without and with the widening for cross-prediction."""
    factors = {"not widened": 1, "as published": factor}
    by_factor = {
        name: error_rates(nulls, value, REPLICATES, seed=1, variants=100, **design)
        for name, value in factors.items()
    }
    return (100 * pd.DataFrame(by_factor)).round(1)


def planted_in_families(rng, replicates=200):
    """The parents' mean genotype acts with `indirect` times the effect of the child's own.

    A sibship's mean genotype carries 2/3 of its parents', so the ratio is 1 / (1 + 2 indirect / 3).
    """
    rows = []
    for _ in range(replicates):
        cohort = Families(rng, variants=100)
        effects = cohort.effects(0.5)
        for indirect in (0, 0.75, 1.5):
            trait = (cohort.dosages + indirect * cohort.midparent) @ effects + cohort.noise()
            row = cohort.siblings(cohort.score(trait), trait, trait, VARIANCE_FACTOR)
            truth = 1 / (1 + 2 * indirect / 3)
            row |= {"indirect": indirect, "truth": truth, "found": row["difference_z"] > 1.96}
            rows.append(row | {"covers": row["ratio_low"] < truth < row["ratio_high"]})
    columns = ["within", "between", "truth", "ratio", "covers", "found"]
    return pd.DataFrame(rows).groupby("indirect")[columns].mean()


if __name__ == "__main__":
    print("Interactions", rates(interaction_nulls, VARIANCE_FACTOR), sep="\n")
    print("Siblings", rates(sibling_nulls, VARIANCE_FACTOR), sep="\n")
    print(
        "50 sibships of 4", rates(sibling_nulls, VARIANCE_FACTOR, families=50, children=4), sep="\n"
    )
    for folds in (5, 20):
        factor = threshold_variance_factor(folds)
        print(f"Instruments, {folds} folds", rates(mendelian_nulls, factor, folds=folds), sep="\n")
    generator = np.random.default_rng(1)
    for p in (0.05, 0.001):
        print(
            f"An effect of 0.3, at p < {p}", causal_estimates(generator, 500, p).round(3), sep="\n"
        )
    print(planted_in_families(generator).round(3))
