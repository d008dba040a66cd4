"""The report's sections on interactions, siblings and Mendelian randomisation.

Each takes the rows of its published table, with the deviates `z` that its p-values come from.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosspgs.downstream.mendelian import WEAK_F
from crosspgs.evaluation.report.parts import save_figures, short_p
from crosspgs.report.figures import COLOURS, GREY
from crosspgs.report.panels import label, row_each
from crosspgs.report.render import render, show_interval
from crosspgs.report.withholding import has_few
from crosspgs.stats.inference import Z_95
from crosspgs.stats.p_values import p_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 25


def interactions_section(rows: pd.DataFrame, overfit: bool, plots: Path) -> str:
    """Return the HTML on --interactions, and save its figure."""
    tested = rows[rows["z"].notna()]
    shown = _strongest(tested, tested["z"].abs())
    contrast = (shown["level"] + " against " + shown["reference"]).fillna("per unit")
    table = shown[["score", "trait", "modifier"]].assign(contrast=contrast)
    table["score's effect"] = shown["main"]
    table["change in it (95% interval)"] = _intervals(shown, "beta", "")
    table = table.assign(p=_p(shown["z"]), FDR=_p(shown["fdr_z"]))

    # The units differ from row to row, so the figure has each change in its standard errors.
    in_errors = shown[["beta", "low", "high"]].div(shown["se"], axis=0)
    names = _names(shown["score"], " on ", shown["trait"], " by ", _with_level(shown))
    figure = _forest(names, in_errors, "Change in the score's effect, in standard errors")
    return render(
        "interactions.html",
        rows=table,
        tests=len(tested),
        untested=len(rows) - len(tested),
        significant=_discoveries(tested["fdr_z"]),
        pictures=save_figures({"interactions": figure} if len(shown) else {}, overfit, plots),
    )


def siblings_section(rows: pd.DataFrame, overfit: bool, plots: Path) -> str:
    """Return the HTML on the effects within and between families, and save its figure."""
    tested = rows[rows["difference_z"].notna()]
    # A comparison tells most where there is an effect to explain.
    shown = _strongest(tested, tested["between_z"].abs().mask(tested["own"], np.inf))
    table = shown[["score", "trait"]].assign(siblings=shown["n"])
    for effect in ("within", "between", "ratio"):
        table[f"{effect} (95% interval)"] = _intervals(shown, effect, f"{effect}_")
    table["p of difference"] = _p(shown["difference_z"])

    bounded = shown[shown["ratio"].notna()]
    names = _names(bounded["score"], " on ", bounded["trait"])
    ratios = bounded[["ratio", "ratio_low", "ratio_high"]]
    figure = _forest(names, ratios, "Effect within families, over that between them", null=1)
    return render(
        "siblings.html",
        rows=table,
        tests=len(tested),
        pictures=save_figures({"siblings": figure} if len(bounded) else {}, overfit, plots),
    )


def mendelian_section(rows: pd.DataFrame, instruments: pd.DataFrame, plots: Path) -> str:
    """Return the HTML on --instrument_p, and save its figure.

    `instruments` has each `exposure` and its `f`.
    """
    tested = rows[rows["z"].notna()]
    shown = _strongest(tested, tested["z"].abs())
    table = shown[["exposure", "outcome"]].assign(people=shown["n"])
    effects = pd.Series(_intervals(shown, "estimate", ""), shown.index, dtype="str")
    table["effect (95% interval)"] = effects.mask(shown["estimate"].isna(), "too weak to tell")
    table = table.assign(p=_p(shown["z"]), FDR=_p(shown["fdr_z"]))

    bounded = shown[shown["estimate"].notna()]
    in_errors = bounded[["estimate", "low", "high"]].div(bounded["se"], axis=0)
    names = _names(bounded["exposure"], " on ", bounded["outcome"])
    figure = _forest(names, in_errors, "Causal effect, in standard errors")
    strength = np.where(instruments["f"] >= WEAK_F, "no", "yes")
    return render(
        "mendelian.html",
        instruments=instruments.rename(columns={"f": "F"}).assign(weak=strength),
        weak_f=WEAK_F,
        rows=table,
        tests=len(tested),
        significant=_discoveries(tested["fdr_z"]),
        pictures=save_figures({"mendelian": figure} if len(bounded) else {}, False, plots),
    )


def _strongest(rows: pd.DataFrame, strength: pd.Series) -> pd.DataFrame:
    """The strongest of the rows that have enough people to be shown, in the table's order."""
    may_show = ~has_few(rows["n"], rows["cases"])
    return rows.loc[strength[may_show].nlargest(MOST_ROWS).index].sort_index()


def _discoveries(fdr_z: pd.Series) -> int:
    return int((fdr_z > Z_95).sum())


def _p(z: pd.Series) -> pd.Series:
    return short_p(p_text(z.to_numpy(float)).to_pandas().set_axis(z.index))


def _intervals(rows: pd.DataFrame, estimate: str, prefix: str) -> list[str]:
    """Each row's estimate and interval, to two figures of the interval's width."""
    texts = []
    for value, low, high in rows[[estimate, f"{prefix}low", f"{prefix}high"]].to_numpy(float):
        digits = max(0, 1 - int(np.floor(np.log10(high - low)))) if high > low else 2
        texts.append(show_interval(value, low, high, digits))
    return texts


def _with_level(rows: pd.DataFrame) -> pd.Series:
    return (rows["modifier"] + " = " + rows["level"]).fillna(rows["modifier"])


def _names(*parts: pd.Series | str) -> list[str]:
    table = pd.DataFrame(dict(enumerate(parts)))
    return ["".join(label(part, 24) for part in row) for row in table.to_numpy()]


def _forest(names: list[str], estimates: pd.DataFrame, x_label: str, null: float = 0) -> Figure:
    """A row for each name, with the estimate and the two limits in that row of `estimates`."""
    figure, panel = row_each(names, x_label, row_height=0.22)
    figure.set_figwidth(9)
    figure.set_layout_engine("constrained", w_pad=0.15)  # or long names lose their first letter
    panel.set_yticklabels(names)
    panel.axvline(null, color=GREY, linewidth=1)
    estimate, low, high = estimates.to_numpy(float).T
    panel.hlines(range(len(names)), low, high, color=COLOURS[0])
    panel.plot(estimate, range(len(names)), "o", color=COLOURS[0], markersize=4)
    return figure
