"""Figures of how well the scores predict. Their tables have rows of metrics.tsv."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosspgs.cells import show_people
from crosspgs.methods import BLENDS, METHODS
from crosspgs.report.figures import COLOURS, GREY
from crosspgs.report.panels import MOST_PANELS, label, panel_each, row_each

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The colour and line of each source that serves the whole cohort.
SOURCE_STYLES = {
    "cohort": (COLOURS[0], "-"),
    "external": (COLOURS[1], ":"),
    "meta": (COLOURS[2], "--"),
}
MARKERS = dict(zip(BLENDS, "*PD", strict=True)) | {
    name: method.marker for name, method in METHODS.items()
}
MOST_GROUPS = 20  # ancestry groups in one panel
THRESHOLD_TICKS = {1e-20: "1e-20", 1e-10: "1e-10", 0.01: "0.01", 0.25: "0.25", 0.5: "0.5", 1: "1"}
CORRELATION = "covariate-adjusted correlation with the trait"


def overview(
    recommended: pd.DataFrame, supplied: pd.DataFrame, by_fold: Mapping[str, np.ndarray]
) -> Figure:
    """Draw each trait's r: of its `recommended` score, also `by_fold`, and of `supplied` scores."""
    traits = list(recommended["trait"])
    rows = np.arange(len(traits))
    figure, panel = row_each(traits, CORRELATION, 0.32 if len(traits) < 25 else 0.17)
    panel.axvline(0, color="black", linewidth=0.7)
    if by_fold:
        folds = [by_fold.get(trait, np.empty(0)) for trait in traits]
        heights = np.repeat(rows, list(map(len, folds)))
        r = np.concatenate(folds)
        panel.plot(r, heights, "|", color=GREY, markersize=9, label="single folds")
    panel.hlines(rows, recommended["r_low"], recommended["r_high"], color=COLOURS[0], linewidth=2)
    panel.plot(recommended["r"], rows, "o", color=COLOURS[0], label="everyone, with 95% interval")
    supplied = supplied[supplied["trait"].isin(traits)]
    if len(supplied):
        heights = supplied["trait"].map(traits.index)
        panel.plot(supplied["r"], heights, "x", color=COLOURS[1], label="other scores")
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def by_ancestry(groups: pd.DataFrame, ensembles: pd.DataFrame) -> Figure:
    """Draw the r of the recommended scores in the ancestry `groups`, with a panel for each trait.

    `ensembles` has the rows of any ensembles that a blend by ancestry has replaced.
    """
    traits = list(groups["trait"].unique())[:MOST_PANELS]
    figure, panels = panel_each(traits, CORRELATION, "")
    for panel, trait in zip(panels, traits, strict=True):
        shown = groups[groups["trait"] == trait].nlargest(MOST_GROUPS, "n").sort_values("group")
        rows = np.arange(len(shown))
        panel.axvline(0, color="black", linewidth=0.7)
        panel.hlines(rows, shown["r_low"], shown["r_high"], color=COLOURS[0], linewidth=2)
        keys = panel.plot(shown["r"], rows, "o", color=COLOURS[0], label="first score")
        r = ensembles[ensembles["trait"] == trait].set_index("group")["r"].reindex(shown["group"])
        keys += panel.plot(r, rows + 0.2, "d", color=GREY, mfc="none", label="one blend for all")
        sizes = shown[["group", "n"]].to_numpy()
        names = [f"{label(group, 16)} ({show_people(n)})" for group, n in sizes]
        panel.set_yticks(rows, names, fontsize=8 if len(shown) < 13 else 6)
        panel.set_ylim(len(shown) - 0.4, -0.6)
    if len(ensembles):
        figure.legend(handles=keys, loc="outside upper right", ncols=2)
    figure.set_figwidth(1.15 * figure.get_figwidth())
    return figure


def side_by_side(scores: pd.DataFrame) -> Figure:
    """Draw the r of `scores`, which have a `trait`, a `source` and a `method`.

    Each trait and source has a named row, so there may be any number of sources.
    """
    row, pairs = pd.factorize(pd.MultiIndex.from_frame(scores[["trait", "source"]]))
    names = [f"{label(trait, 24)}: {label(source, 24)}" for trait, source in pairs]
    figure, panel = row_each(names, CORRELATION, 0.3 if len(names) < 25 else 0.17)
    panel.set_yticklabels(names)  # each half has been shortened by itself
    panel.grid(axis="y", color="#F0F0F0")
    for number, (method, marker) in enumerate(MARKERS.items()):
        of_method = (scores["method"] == method).to_numpy()
        if of_method.any():
            colour = COLOURS[number % len(COLOURS)]
            filling = colour if method in BLENDS else "none"
            r = scores["r"][of_method]
            panel.plot(r, row[of_method], marker, color=colour, mfc=filling, label=method)
    figure.legend(loc="outside upper right", ncols=len(MARKERS), fontsize=8, columnspacing=1)
    return figure


def thresholds(tried: pd.DataFrame) -> Figure:
    """Draw r against the p-value threshold, from the candidates of clumping and thresholding."""
    traits = list(tried["trait"].unique())[:MOST_PANELS]
    figure, panels = panel_each(traits, "p-value threshold", "correlation with the trait")
    ticks = np.searchsorted(tried["threshold"].unique(), list(THRESHOLD_TICKS))
    keys = {}
    for panel, trait in zip(panels, traits, strict=True):
        shown = tried[(tried["trait"] == trait) & tried["source"].isin(SOURCE_STYLES)]
        for source, candidates in shown.groupby("source"):
            colour, line = SOURCE_STYLES[source]
            mean_r = candidates.groupby("candidate")["r"].mean()
            (keys[source],) = panel.plot(mean_r, line, color=colour, label=source)
            chosen = candidates[candidates["coefficient"] != 0]
            panel.plot(chosen["candidate"], chosen["r"], "o", color=colour, markersize=3, alpha=0.6)
        panel.axhline(0, color=GREY, linewidth=0.6)
        panel.set_xticks(ticks, THRESHOLD_TICKS.values(), fontsize=7)
    figure.legend(handles=list(keys.values()), loc="outside upper right", ncols=3)
    return figure
