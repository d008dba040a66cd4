"""Layouts for figures with a panel, or a row, for each trait."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil
from typing import TYPE_CHECKING

from crosspgs.report.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS = 12  # as many as fit on a page
COLUMNS = 3
LONGEST_LABEL = 32  # characters


def label(name: str, longest: int = LONGEST_LABEL) -> str:
    """Shorten a name to `longest` characters. The middle goes, since names often differ last."""
    start = longest * 9 // 16
    return name if len(name) <= longest else f"{name[:start]}…{name[start + 1 - longest :]}"


def panel_each(traits: Sequence[str], x_label: str, y_label: str) -> tuple[Figure, list[Axes]]:
    """Return a figure with shared axis labels, and a titled panel for each of the `traits`."""
    columns = min(len(traits), COLUMNS) if len(traits) != 4 else 2
    rows = ceil(len(traits) / columns)
    figure, axes = new_figure(rows, columns, (1.6 + 2.6 * columns, 0.5 + 2.3 * rows))
    for spare in axes.flat[len(traits) :]:
        spare.remove()
    for panel, trait in zip(axes.flat, traits, strict=False):
        panel.set_title(label(trait))
    figure.supxlabel(x_label, fontsize=9)
    figure.supylabel(y_label, fontsize=9)
    return figure, list(axes.flat[: len(traits)])


def row_each(traits: Sequence[str], x_label: str, row_height: float) -> tuple[Figure, Axes]:
    """Return a figure and its panel, in which trait i is at height i and the first at the top.

    `row_height` is in inches.
    """
    figure, axes = new_figure(size=(7.5, 1.1 + row_height * len(traits)))
    panel = axes[0, 0]
    panel.set_yticks(range(len(traits)), [label(trait) for trait in traits])
    panel.set(xlabel=x_label, ylim=(len(traits) - 0.4, -0.6))
    panel.grid(axis="x", color="#E4E4E4")
    panel.set_axisbelow(True)
    return figure, panel
