"""The report's opening answer, and its section on the scores in detail."""

from __future__ import annotations

from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosspgs.methods import recommended
from crosspgs.methods.candidates import ScoreName
from crosspgs.notes import SMALLEST_SHOWN_COUNT
from crosspgs.report.figures import save_figure
from crosspgs.report.panels import MOST_PANELS
from crosspgs.report.render import render, show
from crosspgs.validation import plots as draw

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass
class Details:
    """Summaries of the recommended scores, by trait, that only the figures use."""

    by_fold: dict[str, np.ndarray] = field(default_factory=dict)
    quantiles: dict[str, tuple[pd.DataFrame, bool]] = field(default_factory=dict)  # and if binary
    roc: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)


def answer_section(
    metrics: pd.DataFrame, tried: pd.DataFrame, details: Details, overfit: bool, plots: Path
) -> str:
    answer = metrics[_large_enough(metrics)].query("group == 'all' and score == trait")
    keys = [ScoreName(*name) for name in _names(tried).to_numpy()]
    best = [recommended([key for key in keys if key.trait == trait]) for trait in answer["trait"]]
    table = _readable(answer).drop(columns=["score", "group"])
    table.insert(1, "score", [f"{name.source}, {name.method}" for name in best])
    pictures = _saved({"accuracy": draw.overview(answer, details.by_fold)}, overfit, plots)
    return render("answer.html", answer=table, pictures=pictures)


def accuracy_section(
    metrics: pd.DataFrame, tried: pd.DataFrame, details: Details, overfit: bool, plots: Path
) -> str:
    names = _names(tried)
    names["score"] = [str(ScoreName(*name)) for name in names.to_numpy()]
    shown = metrics[_large_enough(metrics)]
    compared = names.merge(shown[shown["group"] == "all"], on=["score", "trait"])
    is_recommended, traits = shown["score"].isin(names["trait"]), compared["trait"].nunique()

    figures: dict[str, Figure] = {}
    if len(compared) > traits:
        figures["methods_and_sources"] = draw.side_by_side(compared)
    if (names["method"] == "ct").any():
        figures["accuracy_by_threshold"] = draw.thresholds(tried[tried["method"] == "ct"])
    figures["trait_by_quantile"] = draw.quantiles(details.quantiles)
    if details.roc:
        figures["roc"] = draw.roc_curves(details.roc)
    own_trait = shown["score"] == shown["trait"]
    return render(
        "accuracy.html",
        pictures=_saved(figures, overfit, plots),
        groups=_readable(shown[own_trait & (shown["group"] != "all")]).drop(columns="score"),
        outcomes=_readable(shown[is_recommended & ~own_trait]),
        others=_readable(shown[~is_recommended]),
        withheld=len(shown) < len(metrics),
        panels=MOST_PANELS if traits > MOST_PANELS else None,
    )


def _names(tried: pd.DataFrame) -> pd.DataFrame:
    return tried[["trait", "source", "method"]].drop_duplicates()


def _saved(figures: dict[str, Figure], overfit: bool, plots: Path) -> dict[str, str]:
    for figure in figures.values() if overfit else []:
        figure.text(0.5, 0.5, "--validation stack: overfits", size=20, alpha=0.25, ha="center")
    return {name: save_figure(figure, plots, name) for name, figure in figures.items()}


def _large_enough(metrics: pd.DataFrame) -> pd.Series:
    smallest = metrics["n"]
    if "cases" in metrics:
        smallest = np.minimum(metrics["cases"], smallest - metrics["cases"]).fillna(smallest)
    return smallest >= SMALLEST_SHOWN_COUNT


def _readable(metrics: pd.DataFrame) -> pd.DataFrame:
    def with_interval(name: str, digits: int) -> list[str]:
        rows = metrics[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)
        pattern = "{:.{d}f} ({:.{d}f} to {:.{d}f})"
        return ["NA" if np.isnan(row[0]) else pattern.format(*row, d=digits) for row in rows]

    table = metrics[["score", "trait", "group"]].assign(people=metrics["n"])
    table["r (95% interval)"] = with_interval("r", 3)
    table["r²"] = metrics["r2"].map("{:.3f}".format, na_action="ignore")
    table["p"] = metrics["p"].map(
        lambda p: f"{Decimal(p):.2g}" if float(p) > 1e-3 else f"{Decimal(p):.1e}",
        na_action="ignore",
    )
    if "auc" in metrics and metrics["cases"].notna().any():
        binary = {
            "adjusted AUC": with_interval("auc", 3),
            "OR per SD": with_interval("or_per_sd", 2),
            "liability r²": metrics["r2_liability"].map(show),
        }
        for name, column in binary.items():
            table[name] = np.where(metrics["cases"].notna(), column, "")
    return table
