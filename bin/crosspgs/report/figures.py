"""The look that all figures share, and how they are saved."""

from __future__ import annotations

import base64
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
GREY = "#8A8A8A"

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a dollar sign in a user's name is text
}


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (6.5, 3.5), **options: Any
) -> tuple[Figure, Any]:
    """Return a figure of `size` inches and its rows x columns array of axes.

    Math text is off, so a log axis needs a plain tick formatter.
    """
    from matplotlib import rcParams  # slow to load, and most tasks draw nothing
    from matplotlib.figure import Figure

    rcParams.update(STYLE)
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def save_figure(figure: Figure, folder: Path, name: str) -> str:
    """Write `name`.png and `name`.pdf, and return the picture as a URI for the offline page."""
    folder.mkdir(exist_ok=True)
    picture = folder / f"{name}.png"
    figure.set_dpi(150)
    layout = figure.get_layout_engine()
    if layout:
        layout.execute(figure)
    figure.set_layout_engine(None)  # or each save would first draw the figure to lay it out
    figure.savefig(picture, dpi="figure")
    figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
    return "data:image/png;base64," + base64.b64encode(picture.read_bytes()).decode()
