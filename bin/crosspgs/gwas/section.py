"""The report's section on the whole cohort's GWAS."""

from collections.abc import Mapping
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crosspgs.report.figures import COLOURS, GREY, new_figure, save_figure
from crosspgs.report.panels import label
from crosspgs.report.render import render

GENOME_WIDE = -np.log10(5e-8)
MOST_MANHATTANS = 6
RESOLUTION = (900, 250)  # of the points in a cell of this grid, one is drawn


def inflation(z: np.ndarray) -> float:
    tested = z[~np.isnan(z)]
    return float(np.median(tested**2) / NormalDist().inv_cdf(0.75) ** 2) if len(tested) else np.nan


def gwas_section(
    summary: pd.DataFrame, heights: Mapping[str, np.ndarray], variants: pd.DataFrame, plots: Path
) -> str:
    """`heights` are -log10 p over `variants`, for the traits to draw."""
    chromosome, names = pd.factorize(variants["chrom"])
    extent = variants["pos"].groupby(chromosome).agg(["min", "max"])
    length = (extent["max"] - extent["min"] + 1).to_numpy(float)
    start = np.cumsum(length) - length
    place = (start - extent["min"].to_numpy())[chromosome] + variants["pos"].to_numpy()
    labelled = length > length.sum() / 45

    size = (9, 0.4 + 1.7 * len(heights))
    figure, axes = new_figure(len(heights), 2, size, width_ratios=(3.6, 1))
    for (manhattan, qq), (trait, height) in zip(axes, heights.items(), strict=True):
        tested = ~np.isnan(height)
        for parity, colour in enumerate((COLOURS[0], COLOURS[5])):
            own = tested & (chromosome % 2 == parity)
            _points(manhattan, place[own], height[own], colour)
        manhattan.axhline(GENOME_WIDE, color=GREY, linestyle="--", linewidth=0.7)
        manhattan.set_xticks((start + length / 2)[labelled], names[labelled], fontsize=7)
        manhattan.set(ylabel="-log10 p", ylim=(0, None), xmargin=0.01)
        manhattan.set_title(label(trait), loc="left")
        expected = -np.log10((np.arange(tested.sum()) + 0.5) / max(1, tested.sum()))
        _points(qq, expected, np.sort(height[tested])[::-1], COLOURS[0])
        qq.axline((0, 0), slope=1, color=GREY, linewidth=0.7)
        qq.set_title(f"λ = {summary.set_index('trait').loc[trait, 'inflation']:.2f}")
    axes[-1, 0].set_xlabel("chromosome")
    axes[-1, 1].set_xlabel("expected -log10 p")
    picture = save_figure(figure, plots, "manhattan_qq")
    return render("gwas.html", summary=summary, picture=picture, drawn=len(heights))


def _points(panel: Axes, x: np.ndarray, y: np.ndarray, colour: str) -> None:
    if len(x):
        column, row = (
            np.round(v / (v.max() or 1) * n) for v, n in zip((x, y), RESOLUTION, strict=True)
        )
        kept = ~pd.Index(column * (RESOLUTION[1] + 1) + row).duplicated()
        panel.plot(x[kept], y[kept], ".", color=colour, markersize=2.5, rasterized=True)
