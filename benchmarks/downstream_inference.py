"""Error rates of the tests of interactions, siblings and instruments, and what they recover.

Usage: PYTHONPATH=bin:tests/support python benchmarks/downstream_inference.py
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.kin.families import find_sibships
from crosspgs.downstream.analysis import Analysis
from crosspgs.downstream.interactions import InteractionModel, Modifier
from crosspgs.downstream.mendelian import Instrument
from crosspgs.downstream.regression import Phenotype
from crosspgs.downstream.siblings import EFFECTS, compare_siblings
from crosspgs.downstream.uncertainty import Uncertainty
from crosspgs.simulation.cohort import Design, write_cohort
from crosspgs.stats.inference import VARIANCE_FACTOR, threshold_variance_factor
from downstream_experiments import (
    Families,
    causal_estimates,
    error_rates,
    interaction_nulls,
    mendelian_nulls,
    sibling_nulls,
)
from in_process import files_of
from preparing import new_run, steps_until

REPLICATES = 2000
RELATED_AND_MIXED = {
    "people": 1500,
    "variants": 300,
    "chromosomes": 10,
    "spacing": 50_000,
    "pcs": 2,
}
RELATED_AND_MIXED |= {"sibling_pairs": 500, "half_sibling_pairs": 100, "shared_environment": 0.4}
RELATED_AND_MIXED |= {"minority": 0.25, "ancestry_effect": 0.5, "pcs": 2}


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


def in_whole_runs(seed, traits=100):
    """Yield each test's z, for traits without heritability that a real run has scored."""
    design = Design(null_traits=traits, traits=0, seed=seed, **RELATED_AND_MIXED)
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        cohort = write_cohort(design, Path(folder, "c"))
        pairs = pd.read_csv(Path(folder, "c.kin0"), sep="\t")
        pairs["InfType"] = np.where(cohort.degree == 1, "FS", "other")
        options = {"methods": "ct,bayes", "instrument_p": 0.01, "relatives": pairs, "pc_count": 0}
        steps = new_run(Path(folder), **files_of(Path(folder, "c")), **options)
        steps.only(*steps_until("WRITE_SCORES"), "INSTRUMENT", "GATHER_SCORES")
        analysis = Analysis(steps.folder / "tested")
        covariates = analysis.cohort.covariates
        sibship = find_sibships(analysis.pairs, design.people)
        ancestry = Modifier("ancestry", cohort.people["minority"].to_numpy(float), ["a", "b"])
        for score in analysis.scores:
            if not (score.recommended or score.column.endswith(".instrument")):
                continue
            trait = analysis.phenotype(score.trait)
            adjusted, values = analysis.standardised(score)
            errors = analysis.uncertainty(score)
            if score.recommended:
                row = compare_siblings(values, trait, covariates, sibship, errors)
                yield from ((effect, row[f"{effect}_z"]) for effect in EFFECTS)
                for modifier in (ancestry, Modifier("exposure", rng.normal(size=design.people))):
                    model = InteractionModel(adjusted, modifier, covariates, errors)
                    yield f"interaction with {modifier.name}", model.test(trait)[0]["z"]
            else:
                outcome = Phenotype("y", trait.values + rng.normal(size=design.people), False)
                row = Instrument(values, covariates, trait, errors).effect_on(outcome)
                yield "causal effect", row["z"]


def whole_run_rates(runs=4):
    z = pd.DataFrame([found for seed in range(runs) for found in in_whole_runs(seed + 1)])
    return (100 * (z[1].abs() > 1.96).groupby(z[0], sort=False).mean()).round(1)


def with_rare_cases(rng, replicates=400, people=20_000, cases=330):
    """The share of interactions with p < 0.05, at the fewest cases that 20 covariates allow."""
    covariates = rng.normal(size=(people, 20))
    score, exposure = rng.normal(size=people), rng.lognormal(0, 0.7, people)
    errors = Uncertainty(np.arange(people), score, 1, [])
    model = InteractionModel(score, Modifier("skewed", exposure), covariates, errors)
    log_odds = 0.4 * score + 0.5 * covariates[:, 0] + 0.1 * exposure
    z = []
    for _ in range(replicates):
        liability = log_odds + rng.logistic(size=people)
        status = liability >= np.sort(liability)[-cases]
        z.append(model.test(Phenotype("y", 1.0 * status, True))[0]["z"])
    return np.mean(np.abs(z) > 1.96)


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
    print("With few cases:", with_rare_cases(np.random.default_rng(1)))
    print("In whole runs", whole_run_rates(), sep="\n")
