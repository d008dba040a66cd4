"""The report's section on --outcomes: a sorted table and a PheWAS plot."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosspgs.evaluation.report.parts import large_enough, readable, save_figures, short_p
from crosspgs.evaluation.scores import Score, unborrowed
from crosspgs.report.figures import COLOURS, GREY, new_figure
from crosspgs.report.panels import MOST_PANELS, label
from crosspgs.report.render import render
from crosspgs.stats.p_values import log10_p

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SIGNIFICANCE = 0.05  # for the false discovery rate, and for Bonferroni's line
# A table has the significant associations, within these limits.
FEWEST_ROWS = 20
MOST_ROWS = 100
MOST_TICKS = 40  # outcomes that can be named along the axis
MOST_LABELS = 6  # points that are named in a panel
LETTER_WIDTH = 0.012  # of a point's name, as a share of the panel's width
LINE_HEIGHT = 0.09  # likewise, of its height


def outcomes_section(
    metrics: pd.DataFrame, scores: list[Score], outcomes: list[str], overfit: bool, plots: Path
) -> str:
    """Return the HTML on the scores' associations with the `outcomes`, and save its figure."""
    main = [score for score in scores if score.recommended or not score.trained] or scores
    order = pd.Index([unborrowed(scores, score).column for score in main]).unique()
    tested = metrics[metrics["fdr"].notna() & metrics["score"].isin(order)]
    tests = rated(tested[large_enough(tested)])
    everybody = tests[tests["group"] == "all"]
    everybody = everybody.sort_values("score", key=order.get_indexer, kind="stable")
    figures = {"phewas": phewas_figure(everybody, pd.Index(outcomes))} if len(everybody) else {}
    return render(
        "outcomes.html",
        strongest=_strongest(everybody).drop(columns="group"),
        groups=_strongest(tests[tests["group"] != "all"]),
        tests=len(everybody),
        significant=everybody["significant"].sum(),
        borrowed=any(score.column not in order for score in main),
        withheld=len(tests) < len(tested),
        panels=MOST_PANELS if everybody["score"].nunique() > MOST_PANELS else None,
        pictures=save_figures(figures, overfit, plots),
    )


def rated(tests: pd.DataFrame) -> pd.DataFrame:
    """The tests with their `height` in the plot, and whether they are `significant`."""
    return tests.assign(
        height=-log10_p(tests["z"].to_numpy()),
        significant=tests["fdr"].astype(float) < SIGNIFICANCE,
    )


def strongest_tests(tests: pd.DataFrame) -> pd.DataFrame:
    """Those of the `rated` tests that a table shows."""
    return tests.nlargest(np.clip(tests["significant"].sum(), FEWEST_ROWS, MOST_ROWS), "height")


def _strongest(tests: pd.DataFrame) -> pd.DataFrame:
    rows = strongest_tests(tests)
    shown = (
        readable(rows)
        .rename(columns={"trait": "outcome"})
        .drop(columns=["r²", "liability r²"], errors="ignore")
    )
    shown.insert(shown.columns.get_loc("p") + 1, "FDR", short_p(rows["fdr"]))
    return shown


def phewas_figure(tests: pd.DataFrame, outcomes: pd.Index) -> Figure:
    """A panel for each score, or for those with the strongest associations if there are many."""
    strongest = tests.groupby("score", sort=False)["height"].max()
    scores = strongest.index[strongest.rank(method="first", ascending=False) <= MOST_PANELS]
    named = len(outcomes) <= MOST_TICKS
    width = np.clip(3.5 + 0.25 * len(outcomes), 5.5, 8.5)
    height = (1.7 if named else 0.7) + 1.8 * len(scores)
    figure, axes = new_figure(len(scores), 1, (width, height), sharex=True)
    for panel, score in zip(axes.flat, scores, strict=True):
        points = tests[tests["score"] == score]
        _draw_score(panel, points.assign(x=outcomes.get_indexer(points["trait"])), len(outcomes))
        panel.set_title(label(score, 60))
    lowest = axes[-1, 0]
    ticks = list(map(label, outcomes)) if named else []
    lowest.set_xticks(range(len(ticks)), ticks, rotation=45, ha="right", rotation_mode="anchor")
    if not named:
        lowest.set_xlabel(f"{len(outcomes):,} outcomes, in their given order")
    figure.supylabel("-log10 p", fontsize=9)
    return figure


def _draw_score(panel: Axes, points: pd.DataFrame, outcomes: int) -> None:
    for (significant, rises), alike in points.groupby(["significant", points["z"] > 0]):
        colour = COLOURS[int(rises)] if significant else GREY
        marker = "^" if rises else "v"
        panel.plot(alike["x"], alike["height"], marker, color=colour, markersize=5, clip_on=False)
    bonferroni = -np.log10(SIGNIFICANCE / len(points))
    panel.axhline(bonferroni, color=GREY, linestyle="--", linewidth=0.8)
    top = 1.15 * max(points["height"].max(), bonferroni)
    panel.set(xlim=(-0.6, outcomes - 0.4), ylim=(0, top))
    _name_points(panel, points[points["significant"]], outcomes, top)


def _name_points(panel: Axes, points: pd.DataFrame, width: int, top: float) -> None:
    """Name the highest points, but none whose name would run into another's."""
    written: list[tuple[float, float, float]] = []  # each name's start, end and height
    for point in points.nlargest(MOST_LABELS, "height").itertuples():
        name = label(point.trait)
        x = point.x / width
        y = point.height / top
        direction = 1 if x < 0.7 else -1  # names near the right edge run to the left
        start, end = sorted([x, x + direction * LETTER_WIDTH * (len(name) + 2)])
        collides = any(
            start <= other_end and end >= other_start and abs(y - other_y) <= LINE_HEIGHT
            for other_start, other_end, other_y in written
        )
        if not collides:
            written.append((start, end, y))
            panel.annotate(
                name,
                (point.x, point.height),
                (5 * direction, -2),
                textcoords="offset points",
                ha="left" if direction > 0 else "right",
                fontsize=7,
            )
