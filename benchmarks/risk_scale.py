"""CPU time and peak memory of the whole risk step: 3 models, 2 horizons and all subgroups.

`everything` adds gaps, sampling weights, an effect by age, recalibration and the age for screening.
"""

import argparse
import json
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import fields
from pathlib import Path

import numpy as np

from crosspgs.risk.settings import Staged
from crosspgs.simulation.gera import ANCESTRIES, MODELS, GeraPopulation, example_rates, lose
from crosspgs.tables.write import write_tsv

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from risk_examples import parameters

STEP = Path(__file__).resolve().parents[1] / "bin" / "crosspgs_validate_risk.py"
EVERYTHING = {
    "sampling_weights": "w",
    "recalibrate": "slope",
    "to_age": "80",
    "screening_risk": "0.005",
    "risk_threshold": "0.01",
}


def write_inputs(folder, people, everything):
    rng, population = np.random.default_rng(1), GeraPopulation(example_rates())
    followup = lose(rng, population.cohort(rng, rng.normal(size=people)))
    followup["ancestry"] = rng.choice(list(ANCESTRIES), people)
    followup["endoscopy"] = followup["endoscopy"].mask(rng.random(people) < 0.1)
    followup["w"] = np.where(followup["status"] == 1, 1, 2)
    write_tsv(followup, folder / "followup" / "followup.tsv")
    write_tsv(population.case_control(rng, 50_000), folder / "development" / "development.tsv")
    write_tsv(population.rates, folder / "rates" / "rates.tsv")
    (folder / "risk_models").mkdir()
    (folder / "risk_models" / "models.yaml").write_text(MODELS + "  by_age: [score]\n" * everything)


def measure(folder, label, options):
    files = sorted(folder.glob("inputs/*/*"))
    staged = {
        field.name: [k for k, path in enumerate(files) if path.parent.name == field.name]
        for field in fields(Staged)
    }
    given = parameters(horizon="5,10", ancestry="ancestry", code="", staged=staged, **options)
    os.chdir(folder)
    command = [sys.executable, STEP, "--settings", json.dumps(given)]
    process = os.posix_spawn(sys.executable, command, os.environ)
    _, status, usage = os.wait4(process, 0)
    assert status == 0
    print(f"{label}: {usage.ru_utime + usage.ru_stime:.1f} CPU s, {usage.ru_maxrss / 1e6:.2f} GB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[500_000])
    parser.add_argument("design", choices=["developed", "internal", "everything"])
    arguments = parser.parse_args()
    everything = arguments.design == "everything"
    for people in arguments.people:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            with ProcessPoolExecutor(1) as pool:  # a child inherits its parent's peak memory
                pool.submit(write_inputs, folder / "inputs", people, everything).result()
            if arguments.design == "internal":
                (folder / "inputs" / "development" / "development.tsv").unlink()
            measure(
                folder, f"{people:,} people, {arguments.design}", EVERYTHING if everything else {}
            )


if __name__ == "__main__":
    main()
