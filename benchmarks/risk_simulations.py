"""Error rates of the risk validation, on populations simulated from given rates.

The rates file has `sex race age_from age_to crc_total competing_hazard`, as do the SEER figures of
the US National Cancer Institute's colorectal risk tool. Without it, made-up rates are used.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from crosspgs.simulation.gera import GeraPopulation, example_rates
from crosspgs.stats.inference import VARIANCE_FACTOR

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
import risk_experiments as experiments


def calibration(rng, rates, runs, rises=True):
    population = GeraPopulation(rates, endoscopy_rises=rises)
    table = pd.concat(experiments.calibration(rng, population, 60_000, 10_000) for _ in range(runs))
    by = table.groupby(["model", "level"])
    summary = by[["observed", "covered"]].mean()
    for form in ("expected", "expected_gera"):
        summary[f"{form} / observed"] = by[form].sum() / by["observed"].sum()
    print(summary.round(3).to_string())


def constant_endoscopy(rng, rates, runs):
    calibration(rng, rates, runs, rises=False)


def inflation(rng, rates, runs):
    table = pd.concat(
        experiments.inflation(rng, GeraPopulation(rates), 10_000) for _ in range(runs)
    )
    print(table.groupby("model").agg(["mean", "sem"]).round(3))


def censoring(rng, rates, runs):
    table = pd.concat(
        experiments.censoring(rng, GeraPopulation(rates), 60_000) for _ in range(runs)
    )
    truth = table.loc[table["follow-up"] == "complete", "auc"].mean()
    table["covered"] = (table["auc_low"] <= truth) & (truth <= table["auc_high"])
    print(table.groupby("follow-up")[["lost", "auc", "brier", "covered"]].agg(["mean", "sem"]).T)


def screening(rng, rates, runs):
    population = GeraPopulation(rates.assign(incidence=10 * rates["incidence"]))
    table = pd.concat(
        experiments.screening(rng, population, 10_000, scheme)
        for scheme in experiments.SCREENING
        for _ in range(runs)
    )
    table["observed / expected"] = 1 / table.pop("eo")
    print(table.groupby(["scheme", "what"]).mean().round(3).to_string())


def added_auc(rng, rates, runs):
    population = GeraPopulation(rates.assign(incidence=15 * rates["incidence"]))
    for heritable, folds in ((False, 5), (False, 20), (True, 5)):
        table = pd.DataFrame(
            experiments.added_auc(rng, population, 8000 if heritable else 4000, heritable, folds)
            for _ in range(runs if folds == 5 and not heritable else runs // 4)
        )
        p, gain = table["p"], table["difference"] > 0
        unwidened = 2 * ndtr(ndtri(p / 2) * VARIANCE_FACTOR**0.5)
        significant = {
            "gain": gain & (p < 0.05),
            "gain or loss": p < 0.05,
            "gain, without the factor": gain & (unwidened < 0.05),
            "gain or loss, without the factor": unwidened < 0.05,
            "coefficient": table["z"].abs() > 1.96,
        }
        print(f"Heritable: {heritable}; {folds} folds; {len(table)} runs. Share significant:")
        print(pd.DataFrame(significant).mean().to_string())


def sampling(rng, rates, runs):
    """15,000 people with a disease made common enough, and their cases with a tenth of the rest."""
    population = GeraPopulation(rates.assign(incidence=5 * rates["incidence"]))
    table = pd.concat(experiments.sampling(rng, population, 15_000, 0.1) for _ in range(runs))
    print(experiments.coverage(table).unstack().round(3).to_string())


def main():
    simulations = (
        calibration,
        constant_endoscopy,
        inflation,
        censoring,
        screening,
        added_auc,
        sampling,
    )
    known = {f.__name__: f for f in simulations}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("simulation", choices=known)
    parser.add_argument("--seer", type=Path)
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    rates = example_rates()
    if arguments.seer:
        seer = pd.read_csv(arguments.seer, sep="\t").query("race == 'White'")
        rates = seer.rename(columns={"crc_total": "incidence", "competing_hazard": "mortality"})
        rates["sex"] = rates["sex"].str.lower()
    known[arguments.simulation](np.random.default_rng(1), rates, arguments.runs)


if __name__ == "__main__":
    main()
