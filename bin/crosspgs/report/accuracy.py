"""The report's section on how well the scores predict."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crosspgs.progress import chunks
from crosspgs.report.figures import COLOURS, GREY, new_figure, save_figure
from crosspgs.report.render import render

COLUMNS = 3
MOST_PANELS = 12
SOURCE_STYLES = {
    "cohort": (COLOURS[0], "-"),
    "external": (COLOURS[1], ":"),
    "meta": (COLOURS[2], "--"),
}
TICKS = {1e-20: "1e-20", 1e-12: "1e-12", 1e-4: "1e-4", 0.25: "0.25", 0.5: "0.5", 1: "1"}


def accuracy_section(metrics: pd.DataFrame, tried: pd.DataFrame, overfit: bool, plots: Path) -> str:
    traits = list(tried["trait"].unique())
    figure, axes = new_figure(
        len(chunks(min(len(traits), MOST_PANELS), COLUMNS)), min(len(traits), COLUMNS)
    )
    figure.set_size_inches(min(9, 2 + 3 * axes.shape[1]), 0.5 + 2.3 * axes.shape[0])
    for panel, trait in zip(axes.flat, traits, strict=False):
        _draw_thresholds(panel, tried[tried["trait"] == trait])
        panel.set_title(trait)
    for panel in axes.flat[len(traits) :]:
        panel.remove()
    figure.supxlabel("p-value threshold", fontsize=9)
    figure.supylabel("correlation with the trait", fontsize=9)
    if overfit:
        figure.suptitle("--validation stack: these results overfit")
    return render(
        "accuracy.html",
        recommended=metrics[metrics["score"] == metrics["trait"]].drop(columns="score"),
        others=metrics[metrics["score"] != metrics["trait"]],
        thresholds=save_figure(figure, plots, "accuracy_by_threshold"),
        hidden=max(0, len(traits) - MOST_PANELS),
    )


def _draw_thresholds(panel: Axes, tried: pd.DataFrame) -> None:
    for source, own in tried.groupby("source"):
        colour, line = SOURCE_STYLES[str(source)]
        panel.plot(own.groupby("candidate")["r"].mean(), line, color=colour, label=source)
        chosen = own[own["coefficient"] != 0]
        panel.plot(chosen["candidate"], chosen["r"], "o", color=colour, markersize=3, alpha=0.6)
    if tried["source"].nunique() > 1:
        panel.legend(fontsize=8)
    panel.axhline(0, color=GREY, linewidth=0.6)
    panel.set_xticks(
        np.searchsorted(tried["threshold"].unique(), list(TICKS)), TICKS.values(), fontsize=7
    )
