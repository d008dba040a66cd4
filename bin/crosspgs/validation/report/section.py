"""The report's opening answer, and its section on the scores in detail."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosspgs.methods import BY_ANCESTRY, ENSEMBLE
from crosspgs.methods.candidates import ScoreName
from crosspgs.report.panels import MOST_PANELS, label
from crosspgs.report.render import render, show
from crosspgs.traits.kind import EFFECT_COLUMNS
from crosspgs.traits.plots import ScorePlot, draw_figure
from crosspgs.validation.report import plots as draw
from crosspgs.validation.report.parts import (
    large_enough,
    own_column,
    ranked_scores,
    readable,
    saved,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 2000
MEASURE_TITLES = {"r2": "R²", "auc": "AUC"}


@dataclass
class Details:
    """Summaries of the recommended scores, by trait, that only the figures use."""

    by_fold: dict[str, np.ndarray] = field(default_factory=dict)
    plots: dict[str, dict[str, ScorePlot]] = field(default_factory=dict)  # by figure, then trait


def answer_section(
    metrics: pd.DataFrame,
    added: pd.DataFrame,
    tried: pd.DataFrame,
    details: Details,
    overfit: bool,
    plots: Path,
) -> str:
    """`added` has the rows to show: each trait's recommended score, and the best supplied ones."""
    ranked, everybody = ranked_scores(tried), metrics[large_enough(metrics)].query("group == 'all'")
    answer = added.merge(everybody, on=["score", "trait"])
    ours = answer["score"] == answer["trait"]
    best = answer["trait"].map(
        lambda trait: f"{ranked[trait][0].source}, {ranked[trait][0].method}"
    )
    table = readable(answer).drop(columns=["score", "group"])
    table.insert(1, "score", best.where(ours, answer["score"].map(label) + " (given)"))
    own = answer["trait"].map(lambda trait: own_column(ranked[trait]))
    if borrowed := (own != answer["trait"]).any():
        r2 = everybody.set_index(["score", "trait"])["r2"][zip(own, answer["trait"], strict=True)]
        column = np.where(ours, r2.map("{:.3f}".format).replace("nan", "NA"), "")
        table.insert(table.columns.get_loc("r²") + 1, "own r²", column)
    figure = draw.overview(answer[ours], answer[~ours], details.by_fold)
    return render(
        "answer.html",
        answer=table,
        added=table[["trait", "score"]].join(_added_value(answer)),
        supplied=metrics.loc[metrics["of"].isna(), "score"].nunique(),
        most_supplied=answer[~ours].groupby("trait").size().max(),
        borrowed=borrowed,
        pictures=saved({"accuracy": figure}, overfit, plots),
    )


def _added_value(answer: pd.DataFrame) -> pd.DataFrame:
    effects = answer[EFFECT_COLUMNS].dropna()
    columns = {
        "effect per SD (95% interval)": pd.Series(
            ["{} ({} to {})".format(*map(show, row)) for row in effects.to_numpy()], effects.index
        )
    }
    for column in answer.filter(regex="_without$"):
        measure = column.removesuffix("_without")
        name = MEASURE_TITLES.get(measure, measure)
        for end in ("without", "with"):
            values = answer[f"{measure}_{end}"].dropna()
            columns[f"{name} {end} the score"] = values.map("{:z.3f}".format)
    filled = {name: own for name, own in columns.items() if len(own)}
    return pd.DataFrame(filled, answer.index).fillna("")


def accuracy_section(
    metrics: pd.DataFrame, tried: pd.DataFrame, details: Details, overfit: bool, plots: Path
) -> str:
    names = tried[["trait", "source", "method"]].drop_duplicates()
    names["score"] = [str(ScoreName(*name)) for name in names.to_numpy()]
    shown = metrics[large_enough(metrics)]
    compared = names.merge(shown[shown["group"] == "all"], on=["score", "trait"])
    traits, own_trait = compared["trait"].nunique(), shown["score"] == shown["trait"]
    groups = shown[own_trait & (shown["group"] != "all")]

    figures: dict[str, Figure] = {}
    if groups["r"].notna().any():
        fixed = names[(names["method"] == ENSEMBLE) & (names["method"] == BY_ANCESTRY).any()]
        fixed = fixed.merge(shown, on=["score", "trait"])
        figures["accuracy_by_ancestry"] = draw.by_ancestry(groups, fixed)
    if len(compared) > traits:
        figures["methods_and_sources"] = draw.side_by_side(compared)
    if (names["method"] == "ct").any():
        figures["accuracy_by_threshold"] = draw.thresholds(tried[tried["method"] == "ct"])
    captions = {}
    for name, by_trait in details.plots.items():
        figures[name] = draw_figure(by_trait)
        captions[name] = next(iter(by_trait.values())).caption
    others = shown[~own_trait & ((shown["of"] == shown["trait"]) | shown["of"].isna())]
    return render(
        "accuracy.html",
        pictures=saved(figures, overfit, plots),
        captions=captions,
        groups=readable(groups).drop(columns="score"),
        others=readable(others[:MOST_ROWS]),
        more=len(others[MOST_ROWS:]),
        withheld=len(shown) < len(metrics),
        panels=MOST_PANELS if traits > MOST_PANELS else None,
    )
