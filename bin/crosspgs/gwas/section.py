"""The report's section on the whole cohort's GWAS."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from crosspgs.gwas.effects import Gwas
from crosspgs.report.figures import COLOURS, GREY, new_figure, save_figure
from crosspgs.report.panels import label
from crosspgs.report.render import render
from crosspgs.stats.p_values import log10_p

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GENOME_WIDE = -np.log10(5e-8)
MOST_MANHATTANS = 6  # only the first traits get plots
# A plot is cut into a grid of this size, and only one point is drawn in each cell.
GRID_COLUMNS = 900
GRID_ROWS = 250


@dataclass(frozen=True)
class GwasSummary:
    """What the report shows of one trait's GWAS in the whole cohort."""

    trait: str
    tested: int  # this field and the next two count variants
    biased: int  # left out, since their missing calls go with the trait
    hits: int  # genome-wide significant
    inflation: float  # the genomic control lambda
    heights: np.ndarray | None  # -log10 p over the cohort's variants, if it is to be drawn

    @classmethod
    def of(cls, trait: str, number: int, gwas: Gwas) -> Self:
        """Summarise the `gwas` of the cohort's trait with this `number`."""
        assert gwas.biased is not None
        z = gwas.z[np.isfinite(gwas.z)]
        heights = -log10_p(gwas.z)
        inflation = np.median(z**2) / NormalDist().inv_cdf(0.75) ** 2 if len(z) else np.nan
        return cls(
            trait,
            tested=len(z),
            biased=int(gwas.biased.sum()),
            hits=int((heights > GENOME_WIDE).sum()),
            inflation=float(inflation),
            heights=heights if number < MOST_MANHATTANS else None,
        )


def gwas_section(summaries: Sequence[GwasSummary], variants: pd.DataFrame, plots: Path) -> str:
    """Return the section's HTML, and save its Manhattan and QQ plots in the folder `plots`.

    `variants` has the `chrom` and `pos` of each of the cohort's variants.
    """
    summary = pd.DataFrame(
        [(gwas.trait, gwas.tested, gwas.biased, gwas.hits, gwas.inflation) for gwas in summaries],
        columns=["trait", "variants tested", "differential missingness", "p < 5e-8", "inflation"],
    )
    heights = {gwas.trait: gwas.heights for gwas in summaries if gwas.heights is not None}

    # Lay the chromosomes end to end. Only those with room for it get a label.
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
            in_colour = tested & (chromosome % 2 == parity)
            draw_points(manhattan, place[in_colour], height[in_colour], colour)
        manhattan.axhline(GENOME_WIDE, color=GREY, linestyle="--", linewidth=0.7)
        manhattan.set_xticks((start + length / 2)[labelled], names[labelled], fontsize=7)
        manhattan.set(ylabel="-log10 p", ylim=(0, None), xmargin=0.01)
        manhattan.set_title(label(trait), loc="left")
        expected = -np.log10((np.arange(tested.sum()) + 0.5) / max(1, tested.sum()))
        draw_points(qq, expected, np.sort(height[tested])[::-1], COLOURS[0])
        qq.axline((0, 0), slope=1, color=GREY, linewidth=0.7)
        qq.set_title(f"λ = {summary.set_index('trait').loc[trait, 'inflation']:.2f}")
    axes[-1, 0].set_xlabel("chromosome")
    axes[-1, 1].set_xlabel("expected -log10 p")
    picture = save_figure(figure, plots, "training_gwas")
    return render("gwas.html", summary=summary, picture=picture, drawn=len(heights))


def draw_points(panel: Axes, x: np.ndarray, y: np.ndarray, colour: str) -> None:
    """Draw the points, but for those that others would hide."""
    if len(x):
        column = np.round(x / (x.max() or 1) * GRID_COLUMNS)
        row = np.round(y / (y.max() or 1) * GRID_ROWS)
        kept = ~pd.Index(column * (GRID_ROWS + 1) + row).duplicated()
        panel.plot(x[kept], y[kept], ".", color=colour, markersize=2.5, rasterized=True)
