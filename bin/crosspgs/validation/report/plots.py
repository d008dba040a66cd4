"""Figures of how well the scores predict."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosspgs.methods import BLENDS, METHODS
from crosspgs.report.figures import COLOURS, GREY
from crosspgs.report.panels import MOST_PANELS, label, panel_each, row_each

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LINES = {"cohort": "-", "external": ":", "meta": "--", "related": "-."}
MARKERS = dict(zip(BLENDS, "*PD", strict=True)) | {
    name: own.marker for name, own in METHODS.items()
}
MOST_GROUPS = 20
TICKS = {1e-20: "1e-20", 1e-10: "1e-10", 0.01: "0.01", 0.25: "0.25", 0.5: "0.5", 1: "1"}
CORRELATION = "covariate-adjusted correlation with the trait"


def overview(
    recommended: pd.DataFrame, supplied: pd.DataFrame, by_fold: Mapping[str, np.ndarray]
) -> Figure:
    traits, rows = list(recommended["trait"]), np.arange(len(recommended))
    figure, panel = row_each(traits, CORRELATION, 0.32 if len(traits) < 25 else 0.17)
    panel.axvline(0, color="black", linewidth=0.7)
    folds = [by_fold[trait] for trait in traits]
    heights = np.repeat(rows, list(map(len, folds)))
    panel.plot(np.concatenate(folds), heights, "|", color=GREY, markersize=9, label="single folds")
    panel.hlines(rows, recommended["r_low"], recommended["r_high"], color=COLOURS[0], linewidth=2)
    panel.plot(recommended["r"], rows, "o", color=COLOURS[0], label="everyone, with 95% interval")
    if len(supplied):
        heights = supplied["trait"].map(traits.index)
        panel.plot(supplied["r"], heights, "x", color=COLOURS[1], label="given scores")
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def by_ancestry(groups: pd.DataFrame, fixed: pd.DataFrame) -> Figure:
    """`fixed` has the rows of any ensembles that gave way to a blend by ancestry."""
    traits = list(groups["trait"].unique())[:MOST_PANELS]
    figure, panels = panel_each(traits, CORRELATION, "")
    for panel, trait in zip(panels, traits, strict=True):
        own = groups[groups["trait"] == trait].nlargest(MOST_GROUPS, "n").sort_values("group")
        rows = np.arange(len(own))
        panel.axvline(0, color="black", linewidth=0.7)
        panel.hlines(rows, own["r_low"], own["r_high"], color=COLOURS[0], linewidth=2)
        keys = panel.plot(own["r"], rows, "o", color=COLOURS[0], label="recommended")
        r = fixed[fixed["trait"] == trait].set_index("group")["r"].reindex(own["group"])
        keys += panel.plot(r, rows + 0.2, "d", color=GREY, mfc="none", label="one ensemble for all")
        names = [f"{label(group, 16)} ({n:,})" for group, n in own[["group", "n"]].to_numpy()]
        panel.set_yticks(rows, names, fontsize=8 if len(own) < 13 else 6)
        panel.set_ylim(len(own) - 0.4, -0.6)
    if len(fixed):
        figure.legend(handles=keys, loc="outside upper right", ncols=2)
    figure.set_figwidth(1.15 * figure.get_figwidth())
    return figure


def _colours(sources: Iterable[str]) -> dict[str, str]:
    """The three usual sources keep theirs from run to run."""
    usual, spare = ("cohort", "external", "meta"), cycle(COLOURS[3:])
    return {own: COLOURS[usual.index(own)] if own in usual else next(spare) for own in sources}


def side_by_side(scores: pd.DataFrame) -> Figure:
    """`scores` has a row per trait, source and method. Each source has its own line in a row."""
    traits, sources = list(scores["trait"].unique()), list(scores["source"].unique())
    figure, panel = row_each(
        traits, CORRELATION, 0.12 + 0.16 * len(sources) / (1 + len(traits) / 50)
    )
    colours, step = _colours(sorted(sources)), min(0.25, 0.8 / len(sources))
    for (source, method), own in scores.groupby(["source", "method"], sort=False):
        offset = (sources.index(source) - (len(sources) - 1) / 2) * step
        colour = colours[source]
        filling = colour if method in BLENDS else "none"
        heights = own["trait"].map(traits.index) + offset
        panel.plot(own["r"], heights, MARKERS[method], color=colour, mfc=filling)
    keys = [panel.plot([], [], color=colours[own], lw=4, label=label(own))[0] for own in sources]
    for method in scores["method"].unique():
        filling = GREY if method in BLENDS else "none"
        keys += panel.plot([], [], MARKERS[method], color=GREY, mfc=filling, label=method)
    figure.legend(handles=keys, loc="outside upper right", ncols=5, fontsize=8)
    figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(keys) // 5))
    return figure


def thresholds(tried: pd.DataFrame) -> Figure:
    traits = list(tried["trait"].unique())[:MOST_PANELS]
    figure, panels = panel_each(traits, "p-value threshold", "correlation with the trait")
    colours = _colours(sorted(tried["source"].unique()))
    ticks = np.searchsorted(tried["threshold"].unique(), list(TICKS))
    for panel, trait in zip(panels, traits, strict=True):
        for source, own in tried[tried["trait"] == trait].groupby("source"):
            colour, line = colours[source], LINES[source.partition("_")[0]]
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
