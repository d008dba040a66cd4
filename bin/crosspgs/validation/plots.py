"""Figures of how well the scores predict."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosspgs.methods import ENSEMBLE, METHODS
from crosspgs.report.figures import COLOURS, GREY
from crosspgs.report.panels import MOST_PANELS, panel_each, row_each

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SOURCES = {"cohort": (COLOURS[0], "-"), "external": (COLOURS[1], ":"), "meta": (COLOURS[2], "--")}
MARKERS = {ENSEMBLE: "D"} | {name: method.marker for name, method in METHODS.items()}
TICKS = {1e-20: "1e-20", 1e-10: "1e-10", 0.01: "0.01", 0.25: "0.25", 0.5: "0.5", 1: "1"}
CORRELATION = "covariate-adjusted correlation with the trait"


def overview(recommended: pd.DataFrame, by_fold: Mapping[str, np.ndarray]) -> Figure:
    traits, rows = list(recommended["trait"]), np.arange(len(recommended))
    figure, panel = row_each(traits, CORRELATION, 0.32 if len(traits) < 25 else 0.17)
    panel.axvline(0, color="black", linewidth=0.7)
    folds = [by_fold[trait] for trait in traits]
    heights = np.repeat(rows, list(map(len, folds)))
    panel.plot(np.concatenate(folds), heights, "|", color=GREY, markersize=9, label="single folds")
    panel.hlines(rows, recommended["r_low"], recommended["r_high"], color=COLOURS[0], linewidth=2)
    panel.plot(recommended["r"], rows, "o", color=COLOURS[0], label="everyone, with 95% interval")
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def side_by_side(scores: pd.DataFrame) -> Figure:
    """`scores` has a row per trait, source and method. Each source has its own line in a row."""
    traits, sources = list(scores["trait"].unique()), list(scores["source"].unique())
    figure, panel = row_each(
        traits, CORRELATION, 0.12 + 0.16 * len(sources) / (1 + len(traits) / 50)
    )
    for (source, method), own in scores.groupby(["source", "method"], sort=False):
        offset = (sources.index(source) - (len(sources) - 1) / 2) * 0.25
        colour = SOURCES[source][0]
        filling = colour if method == ENSEMBLE else "none"
        heights = own["trait"].map(traits.index) + offset
        name = f"{source}, {method}"
        panel.plot(own["r"], heights, MARKERS[method], color=colour, mfc=filling, label=name)
    figure.legend(loc="outside upper right", ncols=4, fontsize=8)
    figure.set_figheight(figure.get_figheight() + 0.4)
    return figure


def thresholds(tried: pd.DataFrame) -> Figure:
    traits = list(tried["trait"].unique())[:MOST_PANELS]
    figure, panels = panel_each(traits, "p-value threshold", "correlation with the trait")
    ticks = np.searchsorted(tried["threshold"].unique(), list(TICKS))
    for panel, trait in zip(panels, traits, strict=True):
        for source, own in tried[tried["trait"] == trait].groupby("source"):
            colour, line = SOURCES[source]
            panel.plot(own.groupby("candidate")["r"].mean(), line, color=colour, label=source)
            chosen = own[own["coefficient"] != 0]
            panel.plot(chosen["candidate"], chosen["r"], "o", color=colour, markersize=3, alpha=0.6)
        panel.axhline(0, color=GREY, linewidth=0.6)
        panel.set_xticks(ticks, TICKS.values(), fontsize=7)
    lines = {
        line.get_label(): line for panel in panels for line in panel.get_legend_handles_labels()[0]
    }
    figure.legend(handles=list(lines.values()), loc="outside upper right", ncols=3)
    return figure


def quantiles(by_trait: Mapping[str, tuple[pd.DataFrame, bool]]) -> Figure:
    figure, panels = panel_each(list(by_trait), "percentile of the score", "")
    for panel, (table, binary) in zip(panels, by_trait.values(), strict=True):
        panel.plot(table["middle"], table["mean"] * (100 if binary else 1), "o-", markersize=4)
        panel.axhline(0, color=GREY, linewidth=0.6)
        panel.set(xlim=(0, 100), ylabel="cases (%)" if binary else "adjusted mean (SD)")
        if table.empty:
            panel.text(0.5, 0.7, "too few to show", ha="center", transform=panel.transAxes)
    return figure


def roc_curves(by_trait: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Figure:
    figure, panels = panel_each(list(by_trait), "1 - specificity", "sensitivity")
    for panel, curve in zip(panels, by_trait.values(), strict=True):
        panel.plot([0, 1], [0, 1], "--", color=GREY, linewidth=0.8)
        panel.plot(*curve, color=COLOURS[0])
        panel.set(xlim=(0, 1), ylim=(0, 1), aspect=1)
    return figure
