"""The report's section on how each quantitative phenotype is distributed, showing no individual."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.notes import SMALLEST_SHOWN_COUNT
from crosspgs.report.figures import save_figure
from crosspgs.report.panels import MOST_PANELS, panel_each
from crosspgs.report.render import render

BINS = 30
QUANTILES = {"5%": 0.05, "25%": 0.25, "median": 0.5, "75%": 0.75, "95%": 0.95}


def histogram(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Counts and round edges. Bins of a few people are empty, and the extremes set no limit."""
    from matplotlib.ticker import MaxNLocator  # slow to load

    inner = np.sort(values)[SMALLEST_SHOWN_COUNT - 1 : 1 - SMALLEST_SHOWN_COUNT]
    if not len(inner):
        return np.zeros(1), np.arange(2.0)
    whole, bins = bool((values % 1 == 0).all()), min(BINS, 2 + len(values) // 25)
    edges = np.array(MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(inner[0], inner[-1]))
    if whole:  # bins must not split the values unevenly
        step = max(1, edges[1] - edges[0])
        edges = np.arange(np.floor(edges[0]), edges[-1] + 2 * step, step) - 0.5
    counts = np.histogram(values, edges)[0]
    return np.where(counts < SMALLEST_SHOWN_COUNT, 0, counts), edges


def distributions_section(by_name: Mapping[str, np.ndarray], transform: str, plots: Path) -> str:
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
    ordered, found = np.sort(values), {}
    for name, share in QUANTILES.items():
        start = round(share * len(values) - SMALLEST_SHOWN_COUNT / 2)
        around = ordered[max(start, 0) : start + SMALLEST_SHOWN_COUNT]
        found[name] = around.mean() if len(around) == SMALLEST_SHOWN_COUNT else np.nan
    return found
