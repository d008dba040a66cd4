"""Accuracy and cost against the number of folds."""

import time
from itertools import product
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from crosspgs.report.figures import new_figure
from experiments.common import mean_and_error, recommended, run, simulate

FOLDS, RUNS = (2, 5, 10, 20, 50), 10
METHODS = {"ct": "ct", "all methods": "ct,lassosum,bayes"}
CASE = ["people", "methods"]


def measure(folder: Path) -> pd.DataFrame:
    tables = []
    for people in (2000, 20_000):
        simulate(folder, people=people, variants=10_000, traits=RUNS, h2=0.3, causal=2000)
        run(folder, traits="Q1", methods=METHODS["all methods"])  # compiles, outside the timing
        for name, folds in product(METHODS, FOLDS):
            start = time.process_time()
            table = recommended(run(folder, folds=folds, methods=METHODS[name])[1])[["trait", "r2"]]
            cpu = time.process_time() - start
            tables.append(table.assign(people=people, methods=name, folds=folds, cpu=cpu))
    return pd.concat(tables)


def draw(table: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    five = table[table["folds"] == 5].set_index([*CASE, "trait"])["r2"].rename("five")
    table = table.join(five, on=[*CASE, "trait"]).eval("gain = r2 - five")
    figure, ((gain, cost),) = new_figure(1, 2, (8, 3.2))
    cases = table.groupby(CASE, sort=False)
    for ((people, methods), own), line in zip(cases, ("o:", "s:", "o-", "s-"), strict=True):
        by_folds, place = own.groupby("folds"), range(len(FOLDS))
        gain.errorbar(place, by_folds["gain"].mean(), 1.96 * by_folds["gain"].sem(), fmt=line)
        cost.plot(place, by_folds["cpu"].first(), line, label=f"{people:,} people, {methods}")
    for panel, label in ((gain, "r², less that of 5 folds"), (cost, "CPU seconds for 10 traits")):
        panel.set_xticks(range(len(FOLDS)), FOLDS)
        panel.set(xlabel="folds", ylabel=label)
    cost.set_ylim(0)
    cost.legend()
    columns = {"r²": ("r2", mean_and_error), "less that of 5 folds": ("gain", mean_and_error)}
    columns["CPU s"] = ("cpu", lambda seconds: f"{seconds.mean():.0f}")
    return figure, table.groupby([*CASE, "folds"], sort=False).agg(**columns).reset_index()
