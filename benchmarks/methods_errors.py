"""Error rates and power: of each method's test in metrics.tsv, and of --correlate."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from crosspgs.simulation.cohort import Design, write_cohort
from in_process import cross_predict
from methods_experiments import PLAIN, by_method, shared_noise, with_traits


def score_tests(folder: Path, people: int, null: int, weak: int) -> None:
    """Traits with no heritability, and with 5%."""
    design = Design(people=people, variants=400, traits=weak, h2=0.05, causal=20, pcs=0)
    genetic = write_cohort(design, folder / "tests").genetic.to_numpy()
    values = np.random.default_rng(1).standard_normal((design.people, null + weak))
    values[:, null:] = values[:, null:] * np.sqrt(1 - design.h2) + genetic
    pheno = with_traits(folder / "tests", values)
    run = cross_predict(folder, [folder / "tests.bed"], pheno=pheno, **PLAIN)
    order = [f"T{number}" for number in range(null + weak)]
    p, r = by_method(run, "p").loc[order], by_method(run, "r").loc[order]
    found = {
        "variance of z": (r[:null] ** 2).mean() * design.people,
        "false positives": (p[:null] < 0.05).mean(),
        "power": (p[null:] < 0.05).mean(),
    }
    print(f"{null} null and {weak} weak traits\n{pd.DataFrame(found).round(3)}", flush=True)


def correlations(folder: Path, groups: int, size: int) -> None:
    """Groups of traits whose environments correlate at 0.5. Pairs are taken within a group."""
    kinds = np.resize(["no heritability", "genetic correlation 0"], groups).astype(object)
    kinds[-1] = "genetic correlation 0.5"
    design = Design(
        people=4000,
        variants=6000,
        traits=groups * size + 1,
        causal=300,
        pcs=0,
        seed=3,
        panel_seed=3,
    )
    genetic = write_cohort(design, folder / "pairs").genetic.to_numpy()
    values = genetic[:, :-1] * np.repeat(kinds != "no heritability", size)
    values[:, -size:] = (values[:, -size:] + genetic[:, -1:]) / np.sqrt(2)
    rng = np.random.default_rng(3)
    noise = np.hstack([shared_noise(rng, design.people, size) for _ in kinds])
    pheno = with_traits(folder / "pairs", values + noise * np.sqrt(1 - design.h2))
    options = PLAIN | {"methods": "bayes", "correlate": True, "folds": 2}
    run = cross_predict(folder, [folder / "pairs.bed"], pheno=pheno, **options)
    pairs, plain = run.table("score_correlations.tsv"), run.scores.iloc[:, 4:].corr()
    pairs["plain"] = [plain.loc[a, b] for a, b in zip(pairs.trait_a, pairs.trait_b, strict=True)]
    a, b = (pairs[side].str[1:].astype(int) // size for side in ("trait_a", "trait_b"))
    summary = (
        pairs.assign(significant=pairs["p"] < 0.05, kind=kinds[a])[a == b]
        .groupby("kind")
        .agg({"plain": "mean", "r": ["size", "mean", "std"], "se": "mean", "significant": "mean"})
    )
    print(summary.round(3).to_string(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["scores", "correlate"])
    part = parser.parse_args().part
    with tempfile.TemporaryDirectory() as folder:
        if part == "scores":
            score_tests(Path(folder), people=1000, null=150, weak=20)
        else:
            correlations(Path(folder), groups=41, size=6)


if __name__ == "__main__":
    main()
