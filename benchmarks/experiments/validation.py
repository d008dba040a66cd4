"""What split-validation costs beside choosing one threshold on everybody."""

from itertools import product
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from crosspgs.report.figures import COLOURS, new_figure
from experiments.common import mean_and_error, recommended, run, simulate

HERITABILITIES, SIZES, RUNS = (0.1, 0.5), (1000, 10_000, 100_000), 10


def measure(folder: Path) -> pd.DataFrame:
    tables = []
    for h2, people in product(HERITABILITIES, SIZES):
        cohort = simulate(folder, people=people, variants=10_000, traits=RUNS, h2=h2, causal=2000)
        for validation in ("split", "stack"):
            scores, metrics = run(folder, validation=validation)
            table = recommended(metrics)[["trait", "r"]]
            truth = scores[table["trait"]].corrwith(cohort.genetic[table["trait"]])
            table["honest_r"] = truth.to_numpy() * h2**0.5
            tables.append(table.assign(h2=h2, people=people, validation=validation))
    return pd.concat(tables)


def draw(table: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    figure, axes = new_figure(1, 2, (8, 3.2))
    for panel, (h2, own) in zip(axes[0], table.groupby("h2"), strict=True):
        for offset, (validation, marker) in enumerate({"split": "o", "stack": "^"}.items()):
            runs = own[own["validation"] == validation]
            place = runs["people"].map(SIZES.index) + 0.24 * offset - 0.12
            panel.plot(
                place,
                runs["r"],
                marker,
                color=COLOURS[offset],
                alpha=0.6,
                markersize=4,
                label=validation,
            )
        panel.set_xticks(range(len(SIZES)), [f"{size:,}" for size in SIZES])
        panel.set(
            title=f"heritability {h2}", xlabel="people", ylabel="correlation of score and trait"
        )
    axes[0, 0].legend()
    wide = table.pivot(
        index=["h2", "people", "trait"], columns="validation", values=["r", "honest_r"]
    )
    columns = {
        "split": wide["r", "split"],
        "stack": wide["r", "stack"],
        "apparent loss": wide["r", "stack"] - wide["r", "split"],
        "true loss": wide["honest_r", "stack"] - wide["honest_r", "split"],
    }
    summary = pd.DataFrame(columns).groupby(["h2", "people"]).agg(mean_and_error).reset_index()
    return figure, summary.rename(columns={"h2": "h²"})
