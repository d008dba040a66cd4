"""Error rates, coverage and power of the tests and intervals for binary traits.

Usage: PYTHONPATH=bin:tests/support python benchmarks/binary_inference.py [SCENARIO ...]
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

from binary_experiments import rates, replicate
from crosspgs.stats.inference import VARIANCE_FACTOR

DISEASES_A_COHORT = 50
SCENARIOS = {
    "null": {"people": 5000, "prevalence": 0.01, "h2": 0},
    "null-ancestries": {"people": 10_000, "prevalence": 0.01, "h2": 0, "minority": 0.2},
    "rare": {"people": 10_000, "prevalence": 0.01, "h2": 0.2, "causal": 20},
    "common": {"people": 3000, "prevalence": 0.2, "h2": 0.06, "causal": 20},
    "null-20-folds": {"people": 20_000, "prevalence": 0.01, "h2": 0, "folds": 20},
}


def run(scenario, seed):
    design = {"variants": 300, "chromosomes": 10, "seed": seed, "panel_seed": seed}
    with tempfile.TemporaryDirectory() as folder:
        return replicate(Path(folder), DISEASES_A_COHORT, **design, **SCENARIOS[scenario])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--cohorts", type=int, default=4)
    options = parser.parse_args()
    for scenario in options.scenarios:
        table = pd.concat(run(scenario, seed + 1) for seed in range(options.cohorts))
        naive_z = table["z"] * VARIANCE_FACTOR**0.5
        found = rates(table).to_dict() | {
            "uncorrected p rejects": (naive_z.abs() > 1.96).mean(),
            "uncorrected z: mean": naive_z.mean(),
            "variance": naive_z.var(),
            "largest": naive_z.abs().max(),
            **table[["auc", "true_auc", "or_per_sd", "true_or_per_sd", "r2_liability"]].mean(),
        }
        figures = ", ".join(f"{name} {value:.3f}" for name, value in found.items())
        print(f"{scenario}, {len(table)} diseases: {figures}", flush=True)


if __name__ == "__main__":
    main()
