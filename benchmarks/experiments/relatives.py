"""Siblings who share a home, and a trait with no heritability."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from crosspgs.report.figures import GREY, new_figure
from experiments.common import mean_and_error, recommended, run, simulate

RUNS = 100
WAYS = {"ignore": "--relatives ignore", "estimate": "default: families kept together"}


def measure(folder: Path) -> pd.DataFrame:
    family = {"sibling_pairs": 2000, "shared_environment": 0.4, "spacing": 100_000}
    cohort = simulate(folder, people=10_000, variants=10_000, traits=0, null_traits=RUNS, **family)
    tables = []
    for relatives, way in WAYS.items():
        scores, metrics = run(folder, relatives=relatives)
        halves = (2 * scores["fold"] + scores["half"]).to_numpy()
        parted = np.count_nonzero(np.diff(halves[cohort.siblings]))
        tables.append(recommended(metrics).assign(relatives=way, parted=parted))
    return pd.concat(tables)


def draw(table: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    figure, axes = new_figure(size=(7, 2))
    panel, jitter = axes[0, 0], np.linspace(-0.15, 0.15, RUNS)
    for height, (_, own) in enumerate(table.groupby("relatives", sort=False)):
        panel.plot(own["r"], height + jitter, "o", markersize=4)
    panel.axvline(0, color=GREY, linewidth=0.7)
    panel.set_yticks([0, 1], WAYS.values())
    panel.set(xlabel="correlation of score and trait", ylim=(1.5, -0.5))
    columns = {
        "pairs parted": ("parted", "first"),
        "mean r": ("r", mean_and_error),
        "p < 0.05": ("p", lambda p: f"{(p < 0.05).sum()} of {RUNS}"),
    }
    return figure, table.groupby("relatives", sort=False).agg(**columns).reset_index()
