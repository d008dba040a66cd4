"""Whole runs with ten times the people, variants or traits. Draws docs/figures/scaling.png."""

import argparse
from pathlib import Path

import pandas as pd

from crosspgs.report.figures import GREY, new_figure
from measure import ROOT, cohort, run_pipeline

BASE = {"people": 35_000, "variants": 10_000, "traits": 6}
FACTORS = (1, 10)


def measure(folder: Path) -> pd.DataFrame:
    rows = []
    for grown in (None, *BASE):
        size = {name: count * (10 if name == grown else 1) for name, count in BASE.items()}
        cost = run_pipeline(cohort(folder, **size))
        rows.append({"grown": grown or "none", **size, "cpu": cost.cpu, "memory": cost.memory_gb})
        print(rows[-1], flush=True)
    return pd.DataFrame(rows).set_index("grown")


def draw(table: pd.DataFrame, path: Path) -> None:
    figure, axes = new_figure(1, 2, (8, 3.3))
    labels = {"cpu": "CPU seconds, whole run", "memory": "largest task, GB"}
    for panel, (column, label) in zip(axes[0], labels.items(), strict=True):
        base = table.loc["none", column]
        panel.plot(FACTORS, [base, 10 * base], ":", color=GREY, label="in step with the job")
        for grown, marker in zip(BASE, "os^", strict=True):
            name = f"{grown}: {BASE[grown]:,} to {10 * BASE[grown]:,}"
            panel.plot(FACTORS, [base, table.loc[grown, column]], marker=marker, label=name)
        panel.set(xlabel="size, relative to the smallest run", ylabel=label, xticks=FACTORS)
        panel.set_ylim(0)
    axes[0, 0].legend()
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "work/benchmark", help="needs 5 GB")
    draw(measure(parser.parse_args().folder.resolve()), ROOT / "docs/figures/scaling.png")
