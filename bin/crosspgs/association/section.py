"""The report's section on the association."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import chdtri

from crosspgs.association.summary import (
    FREQUENCY_CLASSES,
    LOCUS_GAP,
    AssociationSummary,
    heights_of_bins,
)
from crosspgs.cells import is_small
from crosspgs.genotypes.chromosomes import chromosome_order
from crosspgs.gwas.section import GENOME_WIDE, draw_points
from crosspgs.report.figures import COLOURS, GREY, new_figure, save_figure
from crosspgs.report.panels import label
from crosspgs.report.render import render

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LOCI_SHOWN = 10  # of each trait
LINEAR_UP_TO = 20  # a greater -log10 p is drawn on a logarithmic scale


def association_section(
    summaries: Sequence[AssociationSummary], loci: pd.DataFrame, min_mac: float, plots: Path
) -> str:
    """Return the section's HTML, and save its Manhattan and QQ plots in the folder `plots`."""
    table = pd.DataFrame(
        {
            "trait": summary.trait,
            "variants tested": summary.tested,
            "loci": int((loci["trait"] == summary.trait).sum()),
            "λ": _inflation(summary.histograms.sum(axis=0)),
            "scale of the effects": summary.scale,
        }
        for summary in summaries
    )
    drawn = [summary for summary in summaries if summary.points]
    picture = None
    if drawn:
        size = (9, 0.4 + 2 * len(drawn))
        figure, axes = new_figure(len(drawn), 2, size, width_ratios=(2.8, 1), sharey="row")
        for (manhattan, qq), summary in zip(axes, drawn, strict=True):
            _manhattan(manhattan, summary)
            _qq(qq, summary.histograms)
        axes[-1, 0].set_xlabel("chromosome")
        axes[-1, 1].set_xlabel("expected -log10 p")
        picture = save_figure(figure, plots, "association")
    return render(
        "association.html",
        summary=table,
        scored=any(summary.scored for summary in summaries),
        picture=picture,
        drawn=len(drawn),
        loci=_strongest(loci),
        all_loci=len(loci),
        min_mac=min_mac,
        gap_kb=LOCUS_GAP // 1000,
        linear_up_to=LINEAR_UP_TO,
    )


def _inflation(histogram: np.ndarray) -> float:
    """The genomic control lambda: the median chi-squared over that of no association."""
    if not histogram.any():
        return np.nan
    median = heights_of_bins()[np.searchsorted(histogram.cumsum(), histogram.sum() / 2)]
    return float(chdtri(1, 10**-median) / chdtri(1, 0.5))


def _compressed(heights: np.ndarray) -> np.ndarray:
    """Heights as they are drawn, so that one strong locus does not flatten all the others."""
    beyond = np.log10(heights.clip(LINEAR_UP_TO) / LINEAR_UP_TO)
    return heights.clip(max=LINEAR_UP_TO) + LINEAR_UP_TO / 2 * beyond


def _manhattan(panel: Axes, summary: AssociationSummary) -> None:
    names = sorted(summary.points, key=chromosome_order)
    points = [summary.points[chrom] for chrom in names]
    lengths = np.array([np.ptp(positions) + 1.0 for positions, _ in points])
    starts = np.cumsum(lengths) - lengths
    for number, (positions, heights) in enumerate(points):
        places = starts[number] + positions - positions.min()
        draw_points(panel, places, _compressed(heights), COLOURS[5 * (number % 2)])
    panel.axhline(GENOME_WIDE, color=GREY, linestyle="--", linewidth=0.7)
    labelled = lengths > lengths.sum() / 45
    panel.set_xticks((starts + lengths / 2)[labelled], np.array(names)[labelled], fontsize=7)
    highest = max(GENOME_WIDE, *(heights.max() for _, heights in points))
    ticks = np.array([0, 5, 10, 15, 20, 50, 200, 1000, 5000, 20_000])
    ticks = ticks[ticks <= highest]
    panel.set_yticks(_compressed(ticks), list(map(str, ticks)))
    panel.set(ylabel="-log10 p", ylim=(0, 1.05 * _compressed(np.array(highest))), xmargin=0.01)
    panel.set_title(label(summary.trait), loc="left")


def _qq(panel: Axes, histograms: np.ndarray) -> None:
    heights = _compressed(heights_of_bins())[::-1]
    for name, histogram, colour in zip(FREQUENCY_CLASSES, histograms, COLOURS[1:], strict=False):
        if histogram.any():
            counts = histogram[::-1]
            expected = -np.log10((counts.cumsum() - counts / 2)[counts > 0] / counts.sum())
            legend = f"{name}, λ = {_inflation(histogram):.2f}"
            panel.plot(
                expected,
                heights[counts > 0],
                ".",
                color=colour,
                ms=2.5,
                label=legend,
                rasterized=True,
            )
    panel.axline((0, 0), slope=1, color=GREY, linewidth=0.7)
    panel.legend(
        fontsize=6.5,
        loc="lower left",
        bbox_to_anchor=(0, 0.97),
        handletextpad=0,
        markerscale=2,
        labelspacing=0.1,
        borderpad=0,
    )


def _strongest(loci: pd.DataFrame) -> pd.DataFrame:
    """Each trait's first loci. A rare allele's frequency would tell how few people carry it."""
    z = (loci["beta"] / loci["standard_error"]).abs()
    shown = loci[z.groupby(loci["trait"]).rank(method="first", ascending=False) <= LOCI_SHOWN]
    frequency = shown["effect_allele_frequency"]
    fewest_carriers = np.ceil((0.5 - (frequency - 0.5).abs()) * shown["n"])
    return pd.DataFrame(
        {
            "trait": shown["trait"],
            "lead variant": shown["name"],
            "position": shown["chromosome"] + ":" + shown["base_pair_location"].astype(str),
            "effect allele": shown["effect_allele"],
            "frequency": frequency.astype(object).mask(is_small(fewest_carriers), "withheld"),
            "effect": shown["beta"],
            "SE": shown["standard_error"],
            "p": shown["p_value"].map(_short),
            "significant variants": shown["significant_variants"],
        }
    )


def _short(p: str) -> str:
    """A p-value's text with two figures. As a number it might underflow."""
    return f"{Decimal(p):.1e}"
