"""How often the evaluation's tests reject a true null, and its intervals cover the truth.

The cohort is hard on purpose. Most people have a sibling who shares their home, and a minority has
other allele frequencies, a higher mean and more varied traits.
"""

import numpy as np
import pandas as pd
from scipy.stats import norm

import crosspgs
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.stats.adjust import orthonormal_basis, residuals, standardise

MINORITY_SD = 1.6  # of the traits' noise


def hard_design(people, **traits):
    return Design(
        people=people,
        variants=600,
        causal=100,
        pcs=1,
        minority=0.25,
        fst=0.2,
        sibling_pairs=people * 2 // 5,
        **traits,
    )


def noise(cohort, columns, rng):
    """People x `columns`, of which siblings share half."""
    home = rng.standard_normal((len(cohort.people), columns))
    home[cohort.siblings[:, 1]] = home[cohort.siblings[:, 0]]
    values = np.sqrt(0.5) * (home + rng.standard_normal(home.shape))
    minority = cohort.people["minority"].to_numpy(bool)[:, None]
    return np.where(minority, 0.5 + MINORITY_SD * values, values)


def tables(cohort):
    ids = cohort.people[["FID", "IID"]]
    one, other = (ids["IID"].to_numpy()[side] for side in cohort.siblings.T)
    return {
        "covar": ids.join(cohort.covariates[["PC1"]]),
        "relatives": pd.DataFrame({"ID1": one, "ID2": other, "Kinship": 0.25}),
        "transform": "none",
        "progress": False,
    }


def with_ids(cohort, values, prefix):
    return cohort.people[["FID", "IID"]].join(pd.DataFrame(values).add_prefix(prefix))


def cross_predicted(folder, cohort, pheno, **options):
    settings = {"methods": "ct,lassosum", "pc_count": 0, "negative_control": False}
    settings |= {"save_model": False, "save_gwas": False}
    return crosspgs.cross_predict(
        genotypes=folder / "c.bed", pheno=pheno, **tables(cohort), **settings, **options
    )


def given_scores_under_the_null(people, scores, outcomes, prevalence, seed=1, **options):
    """Return metrics.tsv for real polygenic scores and outcomes that only run in families."""
    rng = np.random.default_rng(seed)
    cohort, dosages = simulate_cohort(hard_design(people, seed=seed, missing=0))
    values = dosages.T @ rng.standard_normal((len(dosages), scores))
    measured = noise(cohort, outcomes, rng)
    ill = measured > np.quantile(measured, 1 - prevalence, axis=0)
    pheno = with_ids(cohort, measured, "q").join(pd.DataFrame(1 * ill).add_prefix("b"))
    given = {"scores": with_ids(cohort, values, "s"), "pheno": pheno, "outcomes": "*"}
    return crosspgs.evaluate(**given, **tables(cohort) | options).metrics


def null_rates(folder, people, traits, seed=1):
    """Return the share of each test's p-values under 5%, for traits that no variant affects."""
    cohort = write_cohort(hard_design(people, seed=seed), folder / "c")
    values = noise(cohort, traits, np.random.default_rng(seed))
    half = traits // 2
    pheno = with_ids(cohort, values[:, :half], "q")
    pheno = pheno.join(pd.DataFrame(1 * (values[:, half:] > 1)).add_prefix("b"))
    run = cross_predicted(folder, cohort, pheno)
    tops = run.quantiles[run.quantiles["reference"] != "40-60"]
    tests = {
        "score": run.metrics.query("score == trait"),
        "tenths": run.quantiles.drop(tops.index),
        "top shares": tops,
        "differences": run.differences,
    }
    rates = {}
    for name, table in tests.items():
        for kind, rows in table.dropna(subset="p").groupby(table["trait"].str[0]):
            rates[name, kind] = (rows["p"] < 0.05).mean(), len(rows)
    for kind, gain in {"q": "r2_gain", "b": "auc_gain"}.items():
        lower = run.effects[f"{gain}_low"].dropna()
        rates["gain", kind] = (lower > 0).mean(), len(lower)
    return pd.DataFrame(rates, ["rejected", "tests"]).T


def coverage(folder, people, traits, seed=1):
    """Return the share of intervals that hold what the same scores achieve on fresh traits."""
    cohort = write_cohort(hard_design(people, seed=seed, traits=traits), folder / "c")
    rng = np.random.default_rng(seed)
    genetic = cohort.genetic.to_numpy() / cohort.genetic.to_numpy().std(axis=0) * 0.7
    run = cross_predicted(
        folder, cohort, with_ids(cohort, genetic + noise(cohort, traits, rng), "q")
    )
    basis = orthonormal_basis(cohort.covariates[["PC1"]].to_numpy())
    metrics = run.metrics.query("score == trait").set_index("trait")
    effects = run.effects.set_index("trait")
    tops = run.quantiles.query("from_percentile == 95").set_index("trait")
    differences = run.differences[run.differences["other_score"].str.endswith(".ct")]
    differences = differences.set_index("trait")

    held = []
    for number, trait in enumerate(metrics.index):
        fresh = (genetic[:, [number]] + noise(cohort, 200, rng)).T
        columns = run.scores[[trait, f"{trait}.cohort.ct"]].to_numpy().T
        score, clumped = standardise(columns, basis)[0]
        adjusted = standardise(fresh, basis)[0]
        top = residuals(1.0 * (run.percentiles[f"{trait}.percentile"].to_numpy() >= 95), basis)
        slopes = fresh @ score / people
        truths = {
            "r": (adjusted @ score / people, metrics),
            "effect_per_sd": (slopes, effects),
            "r2_gain": (slopes**2 / fresh.var(axis=1), effects),
            "effect": (fresh @ top / (top @ top), tops),
            "difference": (adjusted @ (score - clumped) / people, differences),
        }
        held.append(
            {
                name: table[f"{name}_low"][trait] <= values.mean() <= table[f"{name}_high"][trait]
                for name, (values, table) in truths.items()
                if trait in table.index
            }
        )
    return pd.DataFrame(held).astype(float).mean().rename({"effect": "top 5%"})


def deviates(metrics):
    return norm.isf(metrics["p"].dropna() / 2)
