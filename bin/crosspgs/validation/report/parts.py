"""What the sections on accuracy share.

In these sections, `metrics` has the rows of metrics.tsv, with each test's `z` and the trait that
its score is `of`. `tried` has a row for each candidate score of each half-fold.
"""

from __future__ import annotations

from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosspgs.cells import min_cell
from crosspgs.methods import BORROWED, preference
from crosspgs.methods.candidates import ScoreName
from crosspgs.report.figures import save_figure
from crosspgs.report.render import show_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def ranked_scores(tried: pd.DataFrame) -> dict[str, list[ScoreName]]:
    """Return the names of each trait's scores, with the recommended one first."""
    names = tried[["trait", "source", "method"]].drop_duplicates()
    return {
        trait: sorted((ScoreName(*name) for name in rows.to_numpy()), key=preference)
        for trait, rows in names.groupby("trait", sort=False)
    }


def unborrowed_column(ranked: list[ScoreName]) -> str:
    """Return the column in scores.tsv of the first of a trait's scores that borrowed nothing."""
    methods = [name.method for name in ranked]
    return str(ranked[methods.index(BORROWED) + 1]) if BORROWED in methods else ranked[0].trait


def short_p(texts: pd.Series) -> pd.Series:
    """Round p-values to two figures. They are text, since they may be too small for a float."""
    return texts.map(
        lambda p: f"{Decimal(p):.2g}" if float(p) > 1e-3 else f"{Decimal(p):.1e}",
        na_action="ignore",
    )


def save_figures(figures: dict[str, Figure], overfit: bool, plots: Path) -> dict[str, str]:
    """Save `figures` under their names, stamped if the scores `overfit`, and return their URIs."""
    if overfit:
        for figure in figures.values():
            figure.text(0.5, 0.5, "--validation stack: overfits", size=20, alpha=0.25, ha="center")
    return {name: save_figure(figure, plots, name) for name, figure in figures.items()}


def large_enough(metrics: pd.DataFrame) -> pd.Series:
    """Mask the rows that have enough people, cases and controls to be shown."""
    smallest = metrics["n"]
    if "cases" in metrics:
        smallest = np.minimum(metrics["cases"], smallest - metrics["cases"]).fillna(smallest)
    return smallest >= min_cell()


def intervals(table: pd.DataFrame, measure: str, digits: int) -> list[str]:
    """Return each row's `measure` as text, with the interval in its `_low` and `_high` columns."""
    rows = table[[measure, f"{measure}_low", f"{measure}_high"]].to_numpy(float)
    return [show_interval(estimate, low, high, digits) for estimate, low, high in rows]


def readable(metrics: pd.DataFrame) -> pd.DataFrame:
    """Return rows of `metrics` for the page: rounded, with intervals, under plain headings."""
    table = metrics[["score", "trait", "group"]].assign(people=metrics["n"])
    table["r²"] = metrics["r2"].map("{:.3f}".format, na_action="ignore")
    table["r (95% interval)"] = intervals(metrics, "r", 3)
    table["p"] = short_p(metrics["p"])
    if "auc" in metrics and metrics["cases"].notna().any():
        for_binary_traits = {
            "adjusted AUC": intervals(metrics, "auc", 3),
            "OR per SD": intervals(metrics, "or_per_sd", 2),
            "liability r²": metrics["r2_liability"].map("{:.3f}".format).replace("nan", "NA"),
        }
        for heading, column in for_binary_traits.items():
            table[heading] = np.where(metrics["cases"].notna(), column, "")
    return table
