"""The score `onset`, in a simulated disease whose --incidence is a multiple of colorectal cancer's.

`accuracy` sets it against case-control scores that are adjusted for age and sex: `ever` has all
cases, and `incident` leaves out the prevalent ones. The figures are squared correlations with the
genetic value. `strangers` goes on to model/ and other people's risks, with some variants absent.
"""

import argparse
import sys
import warnings
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from crosspgs import Design

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from onset_experiments import accuracies, calibration_in_strangers


def accuracy(designs, incidence):
    table = pd.DataFrame(each(accuracies, designs, incidence)).eval("gain = onset - ever")
    return table.agg(["mean", "sem"])


def strangers(designs, incidence):
    designs = [replace(own, minority=0.3, spacing=100_000, chromosomes=10) for own in designs]
    table = pd.concat(each(calibration_in_strangers, designs, incidence, (0, 0.2, 0.5)))
    table = table.eval("eo = expected / observed")[["eo", "slope"]]
    return table.groupby(["absent", "level"]).agg(["mean", "sem"])


def each(experiment, designs, *arguments):
    for design in designs:
        with TemporaryDirectory() as folder:
            yield experiment(design, Path(folder), *arguments)


def main():
    known = {own.__name__: own for own in (accuracy, strangers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=known)
    parser.add_argument("--incidence", type=float, nargs="+", default=[1, 8, 30])
    parser.add_argument("--people", type=int, default=12_000)
    parser.add_argument("--runs", type=int, default=8)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    design = Design(given.people, 1000, causal=50, pcs=0)
    designs = [replace(design, seed=seed, panel_seed=seed) for seed in range(1, given.runs + 1)]
    for incidence in given.incidence:
        print(f"Incidence {incidence:g}\n{known[given.experiment](designs, incidence).round(3)}")


if __name__ == "__main__":
    main()
