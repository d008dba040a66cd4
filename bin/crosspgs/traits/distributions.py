"""The report's section on how each quantitative phenotype is distributed, showing no individual."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cells import coarse, min_cell
from crosspgs.report.figures import save_figure
from crosspgs.report.panels import MOST_PANELS, panel_each
from crosspgs.report.render import render

MOST_BINS = 30
QUANTILES = {"5%": 0.05, "25%": 0.25, "median": 0.5, "75%": 0.75, "95%": 0.95}


def histogram(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the count in each bin of `values`, which have no NaN, and the bins' round edges.

    A bin of a few people is shown as empty, and the few most extreme values do not set the range.
    """
    from matplotlib.ticker import MaxNLocator  # slow to load

    inner = np.sort(values)[min_cell() - 1 : max(len(values) + 1 - min_cell(), 0)]
    if not len(inner):
        return np.zeros(1), np.arange(2.0)
    bins = min(MOST_BINS, 2 + len(values) // 25)
    edges = np.array(MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(inner[0], inner[-1]))
    if (values % 1 == 0).all():  # each bin must span as many whole numbers as the next
        step = max(1, edges[1] - edges[0])
        edges = np.arange(np.floor(edges[0]), edges[-1] + 2 * step, step) - 0.5
    counts = np.histogram(values, edges)[0]
    return coarse(counts), edges


def distributions_section(by_name: Mapping[str, np.ndarray], transform: str, plots: Path) -> str:
    """Return the section's HTML, and save its figures in `plots`.

    `by_name` has each phenotype's values after `transform`, with NaN where missing.
    """
    names = list(by_name)
    rows = []
    pictures: list[str] = []
    for start in range(0, len(names), MOST_PANELS):
        shown = names[start : start + MOST_PANELS]
        figure, panels = panel_each(shown, "value, as analysed", "people")
        for name, panel in zip(shown, panels, strict=True):
            values = by_name[name][~np.isnan(by_name[name])]
            panel.stairs(*histogram(values), fill=True)
            rows.append({"phenotype": name} | _quantiles(values))
        pictures.append(save_figure(figure, plots, f"distributions_{len(pictures) + 1}"))
    return render("traits.html", transform=transform, pictures=pictures, summary=pd.DataFrame(rows))


def _quantiles(values: np.ndarray) -> dict[str, float]:
    """Each is the mean of the people around it, so that it is nobody's own value."""
    ordered = np.sort(values)
    quantiles = {}
    for name, share in QUANTILES.items():
        start = round(share * len(values) - min_cell() / 2)
        around = ordered[max(start, 0) : start + min_cell()]
        quantiles[name] = around.mean() if len(around) == min_cell() else np.nan
    return quantiles
