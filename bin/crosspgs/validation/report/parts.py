"""What the sections on accuracy share."""

from __future__ import annotations

from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosspgs.methods import BORROWED, preference
from crosspgs.methods.candidates import ScoreName
from crosspgs.notes import SMALLEST_SHOWN_COUNT
from crosspgs.report.figures import save_figure
from crosspgs.report.render import show

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def ranked_scores(tried: pd.DataFrame) -> dict[str, list[ScoreName]]:
    """Each trait's, the recommended one first."""
    names = tried[["trait", "source", "method"]].drop_duplicates()
    return {
        trait: sorted((ScoreName(*name) for name in own.to_numpy()), key=preference)
        for trait, own in names.groupby("trait", sort=False)
    }


def own_column(ranked: list[ScoreName]) -> str:
    """The column of a trait's best score that has borrowed nothing."""
    methods = [name.method for name in ranked]
    return str(ranked[methods.index(BORROWED) + 1]) if BORROWED in methods else ranked[0].trait


def short_p(texts: pd.Series) -> pd.Series:
    return texts.map(
        lambda p: f"{Decimal(p):.2g}" if float(p) > 1e-3 else f"{Decimal(p):.1e}",
        na_action="ignore",
    )


def saved(figures: dict[str, Figure], overfit: bool, plots: Path) -> dict[str, str]:
    for figure in figures.values() if overfit else []:
        figure.text(0.5, 0.5, "--validation stack: overfits", size=20, alpha=0.25, ha="center")
    return {name: save_figure(figure, plots, name) for name, figure in figures.items()}


def large_enough(metrics: pd.DataFrame) -> pd.Series:
    smallest = metrics["n"]
    if "cases" in metrics:
        smallest = np.minimum(metrics["cases"], smallest - metrics["cases"]).fillna(smallest)
    return smallest >= SMALLEST_SHOWN_COUNT


def readable(metrics: pd.DataFrame) -> pd.DataFrame:
    def with_interval(name: str, digits: int) -> list[str]:
        rows = metrics[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)
        pattern = "{:.{d}f} ({:.{d}f} to {:.{d}f})"
        return ["NA" if np.isnan(row[0]) else pattern.format(*row, d=digits) for row in rows]

    table = metrics[["score", "trait", "group"]].assign(people=metrics["n"])
    table["r (95% interval)"] = with_interval("r", 3)
    table["r²"] = metrics["r2"].map("{:.3f}".format, na_action="ignore")
    table["p"] = short_p(metrics["p"])
    if "auc" in metrics and metrics["cases"].notna().any():
        binary = {
            "adjusted AUC": with_interval("auc", 3),
            "OR per SD": with_interval("or_per_sd", 2),
            "liability r²": metrics["r2_liability"].map(show),
        }
        for name, column in binary.items():
            table[name] = np.where(metrics["cases"].notna(), column, "")
    return table
