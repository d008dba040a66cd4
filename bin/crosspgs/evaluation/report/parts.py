"""What the sections on accuracy share.

In these sections, `metrics` has the rows of metrics.tsv, with each test's `z` and the trait that
its score is `of`.
"""

from __future__ import annotations

from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosspgs.cells import min_cell
from crosspgs.report.figures import save_figure
from crosspgs.report.render import intervals, show_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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


def in_units(estimate: float, low: float, high: float) -> str:
    """Format an effect on any scale, with the digits that give its interval's width two figures."""
    width = high - low
    digits = 1 - int(np.floor(np.log10(width))) if width > 0 else 2
    return show_interval(estimate, low, high, max(digits, 0))


def readable(metrics: pd.DataFrame) -> pd.DataFrame:
    """Return rows of `metrics` for the page: rounded, with intervals, under plain headings."""
    table = metrics[["score", "trait", "group"]].assign(people=metrics["n"])
    if "cases" in metrics and metrics["cases"].notna().any():
        table["cases"] = [f"{n:,}" if pd.notna(n) else "" for n in metrics["cases"].astype(object)]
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
