"""What --borrow gains, loses and costs.

python benchmarks/borrowing.py gain | useless | null
python benchmarks/borrowing.py real --genotypes cohort.bed --pheno pheno.tsv [--covar covar.tsv]
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from borrowing_experiments import Sharing
from crosspgs.graph.declared import STEPS
from in_process import cross_predict
from preparing import new_run

QUICK = {"negative_control": False, "without": ["save_model"], "methods": "ct,bayes"}


def gain(folder):
    """Six weak traits (h2 0.1), with a relative (h2 0.5, genetic correlation 0.8) or a score."""
    for people in (3000, 10_000):
        made = Sharing(folder, people=people, variants=people // 3)
        for k in range(6):
            made.add_pair(k)
            made.add_trait(f"helped{k}", 0.1, effects := made.effects())
            made.weights[f"given{k}"] = made.effects(effects, 0.7)
        run = cross_predict(folder, **made.inputs(), **QUICK, borrow="traits,weights")
        scores = run.table("scores.tsv")
        for trait, lender in (("weak", "strong{}.cohort.ensemble"), ("helped", "given{}")):
            r2 = pd.DataFrame(made.r2(scores, f"{trait}{k}", [lender.format(k)]) for k in range(6))
            share = r2["borrowed"] / r2["best"]
            print(people, trait, r2.mean().round(3).to_dict(), end=" ")
            print(f"share of the best {share.mean():.3f}, least {share.min():.3f}")


def useless(folder):
    """Fifty unrelated traits, of h2 from 0.05 to 0.5, and 200 scores of yet others."""
    made = Sharing(folder, people=4000, variants=2000, causal=0.5)
    for k, h2 in enumerate(np.repeat([0.05, 0.1, 0.2, 0.3, 0.5], 10)):
        made.add_trait(f"h{h2 * 100:.0f}_{k}", h2)
    made.weights = {f"given{k}": made.effects() for k in range(200)}
    scores = cross_predict(folder, **made.inputs(), **QUICK, borrow="traits,weights").scores
    r2 = pd.DataFrame({trait: made.r2(scores, trait) for trait in made.traits}).T
    r2["ratio"] = r2["borrowed"] / r2["own"]
    print(r2.groupby(r2.index.str.partition("_").get_level_values(0))["ratio"].agg(["mean", "min"]))


def null(folder):
    """Null traits whose environments correlate at 0.6 with a heritable one's, and null outcomes."""
    found = []
    for seed in range(1, 13):
        made = Sharing(folder, seed=seed, people=1500, variants=500)
        for k in range(2):
            made.add_trait(f"strong{k}", 0.5, noise=(noise := made.noise()))
            for j in range(10):
                made.add_trait(f"null{k}_{j}", 0, noise=made.noise(noise, 0.6))
            made.add_trait(f"outcome{k}", 0, noise=noise)
        outcomes = [name for name in made.traits if name.startswith("outcome")]
        names = {"traits": ",".join(n for n in made.traits if n not in outcomes)}
        names["outcomes"] = ",".join(outcomes)
        options = QUICK | names | {"methods": "bayes", "borrow": "traits"}
        found.append(cross_predict(folder, **made.inputs(), **options).table("metrics.tsv"))
    tests = pd.concat(found).query("score.str.contains('cohort') and trait.str.match('null|out')")
    tests = tests.assign(kind=tests["trait"].str[:4], method=tests["score"].str.split(".").str[-1])
    by_kind = tests.assign(significant=tests["p"] < 0.05).groupby(["kind", "method"])
    print(by_kind.agg(tests=("r", "size"), r=("r", "mean"), significant=("significant", "mean")))


def real(folder, genotypes, **tables):
    """A default run that borrows traits: each trait's r2, and the CPU time of the steps."""
    run, spent = new_run(folder, [genotypes], **tables, borrow="traits"), Counter()
    for step in STEPS:
        start = time.process_time()
        run.everything(without=set(STEPS) - {step})
        spent[step.lower()] = time.process_time() - start
    metrics = pd.read_csv(run.folder / "metrics.tsv", sep="\t")
    metrics["method"] = metrics["score"].str.split(".").str[-1]
    blends = metrics.query("method in ['ensemble', 'borrowed']")
    r2 = blends.pivot(index="trait", columns="method", values="r2")
    clear = r2[r2["ensemble"] > 0.01]
    ratios = (clear["borrowed"] / clear["ensemble"]).describe().round(3).to_dict()
    print(f"{len(r2)} traits: r2 {r2['ensemble'].mean():.4f} to {r2['borrowed'].mean():.4f}")
    print("ratios where r2 is over 0.01:", ratios)
    print(f"CPU seconds: {spent['borrow']:.1f} of {spent.total():.1f} to borrow")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (gain, useless, null, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    for name in ("genotypes", "pheno", "covar"):
        parser.add_argument(f"--{name}", type=Path, default=argparse.SUPPRESS)
    arguments = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as scratch:
        parts[arguments.pop("part")](Path(scratch), **arguments)
