"""Bias and coverage of the screening policies and of a person's interval, where truth is known."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.simulation.gera import GeraPopulation, example_rates

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
import screening_experiments as experiments

POPULATION = GeraPopulation(example_rates(4))


def policies(rng, runs):
    truth = experiments.true_policies(rng, POPULATION, 4_000_000)
    table = pd.concat(
        experiments.estimated_policies(rng, POPULATION, 20_000, truth) for _ in range(runs)
    )
    print(table[["lost", "died"]].mean().round(3).to_string())
    columns = ["truth", "estimate", "inside"]
    print(table.groupby(experiments.KEYS)[columns].mean().round(3).to_string())
    print(table.groupby("measure")["inside"].mean().round(3).to_string())


def intervals(rng, runs):
    # If endoscopy rose with age, the cohort would have less of it than the population of the rates.
    population = replace(POPULATION, endoscopy_rises=False)
    table = pd.concat(
        experiments.persons_intervals(rng, population, 20_000, 2_000) for _ in range(runs)
    )
    print(table.groupby(["fit", "person"])[["inside", "width"]].mean().round(3).to_string())
    print(table.groupby("fit")["inside"].mean().round(3).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=["policies", "intervals"])
    parser.add_argument("--runs", type=int, default=200)
    options = parser.parse_args()
    globals()[options.experiment](np.random.default_rng(1), options.runs)
