"""The report's section on --outcomes: a sorted table and a PheWAS plot."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosspgs.report.figures import COLOURS, GREY, new_figure
from crosspgs.report.panels import MOST_PANELS, label
from crosspgs.report.render import render
from crosspgs.stats.p_values import log10_p
from crosspgs.validation.report.parts import (
    large_enough,
    own_column,
    ranked_scores,
    readable,
    saved,
    short_p,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FEWEST_ROWS, MOST_ROWS, MOST_TICKS, MOST_LABELS = 20, 100, 40, 6
LEVEL = 0.05
LETTER, LINE = 0.012, 0.09  # of a label, as shares of a panel's width and height


def outcomes_section(
    metrics: pd.DataFrame, tried: pd.DataFrame, outcomes: list[str], overfit: bool, plots: Path
) -> str:
    own = [own_column(ranked) for ranked in ranked_scores(tried).values()]
    tests = metrics[large_enough(metrics) & metrics["fdr"].notna()]
    tests = tests[tests["score"].isin(own) | tests["of"].isna()]
    tests = tests.assign(
        height=-log10_p(tests["z"].to_numpy()), found=tests["fdr"].astype(float) < LEVEL
    )
    everybody = tests[tests["group"] == "all"]
    order = pd.Index(dict.fromkeys([*own, *tests["score"]]))
    everybody = everybody.sort_values("score", key=order.get_indexer, kind="stable")

    def table(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.nlargest(np.clip(rows["found"].sum(), FEWEST_ROWS, MOST_ROWS), "height")
        shown = readable(rows).rename(columns={"trait": "outcome"}).drop(columns="r²")
        shown.insert(shown.columns.get_loc("p") + 1, "FDR", short_p(rows["fdr"]))
        return shown

    return render(
        "outcomes.html",
        strongest=table(everybody).drop(columns="group"),
        groups=table(tests[tests["group"] != "all"]),
        tests=len(everybody),
        found=everybody["found"].sum(),
        borrowed=not set(own) <= set(tried["trait"]),
        panels=MOST_PANELS if everybody["score"].nunique() > MOST_PANELS else None,
        pictures=saved(
            {"phewas": _phewas(everybody, pd.Index(outcomes))} if len(everybody) else {},
            overfit,
            plots,
        ),
    )


def _phewas(tests: pd.DataFrame, outcomes: pd.Index) -> Figure:
    """A panel for each score, those with the strongest associations if there are too many."""
    strongest = tests.groupby("score", sort=False)["height"].max()
    scores = strongest.index[strongest.rank(method="first", ascending=False) <= MOST_PANELS]
    named = len(outcomes) <= MOST_TICKS
    size = np.clip(3.5 + 0.25 * len(outcomes), 5.5, 8.5), 0.7 + named + 1.8 * len(scores)
    figure, axes = new_figure(len(scores), 1, size, sharex=True)
    for panel, score in zip(axes.flat, scores, strict=True):
        own = tests[tests["score"] == score]
        own = own.assign(x=outcomes.get_indexer(own["trait"]))
        for (found, up), points in own.groupby(["found", own["z"] > 0]):
            colour = COLOURS[int(up)] if found else GREY
            panel.plot(
                points["x"],
                points["height"],
                "v^"[int(up)],
                color=colour,
                markersize=5,
                clip_on=False,
            )
        panel.axhline(-np.log10(LEVEL / len(own)), color=GREY, linestyle="--", linewidth=0.8)
        top = 1.15 * max(own["height"].max(), -np.log10(LEVEL / len(own)))
        panel.set(title=label(score, 60), xlim=(-0.6, len(outcomes) - 0.4), ylim=(0, top))
        _name_points(panel, own[own["found"]], len(outcomes), top)
    ticks = list(map(label, outcomes)) if named else []
    axes[-1, 0].set_xticks(
        range(len(ticks)), ticks, rotation=45, ha="right", rotation_mode="anchor"
    )
    if not named:
        axes[-1, 0].set_xlabel(f"{len(outcomes):,} outcomes, in their given order")
    figure.supylabel("-log10 p", fontsize=9)
    return figure


def _name_points(panel: Axes, points: pd.DataFrame, width: int, top: float) -> None:
    """The highest, but none whose name would run into another's."""
    taken: list[tuple[float, float, float]] = []
    for point in points.nlargest(MOST_LABELS, "height").itertuples():
        name, x, y = label(point.trait), point.x / width, point.height / top
        side, sign = ("left", 1) if x < 0.7 else ("right", -1)
        start, end = sorted([x, x + sign * LETTER * (len(name) + 2)])
        if all(start > b or end < a or abs(y - height) > LINE for a, b, height in taken):
            taken.append((start, end, y))
            place, gap = (point.x, point.height), (5 * sign, -2)
            panel.annotate(name, place, gap, textcoords="offset points", ha=side, fontsize=7)
