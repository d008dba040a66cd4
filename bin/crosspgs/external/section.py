"""The report's sections on the external GWAS and their overlap with the cohort."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosspgs.external.files import Origin
from crosspgs.report.figures import COLOURS, GREY, new_figure, save_figure
from crosspgs.report.render import render
from crosspgs.tables.layouts import in_words

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_POINTS = 3000
MOST_DRAWN = 6


@dataclass(frozen=True)
class Review:
    trait: str  # and the study's name, if it has one
    origin: Origin
    used: int
    size: int
    size_source: str
    points: pd.DataFrame  # frequency study_frequency sd study_sd kept
    frequency_gap: float
    ancestry: str = ""  # of the cohort's, if it has several
    source: str = "external"


def thinned(points: dict[str, np.ndarray]) -> pd.DataFrame:
    table = pd.DataFrame(points)
    return table[:: -(-len(table) // MOST_POINTS)].copy()


def external_section(reviews: Sequence[Review], plots: Path) -> str:
    overview = pd.DataFrame(
        {
            "trait": review.trait,
            "file": review.origin.name,
            "read as": review.origin.format,
            "rows": review.origin.rows,
            "used": review.used,
            "effective N": review.size,
            "N from": review.size_source,
            "ancestry": review.ancestry,
            "part of": review.source,
        }
        for review in reviews
    )
    overview = overview.loc[:, ~overview.eq("").all()]
    columns = pd.DataFrame(
        {"trait": review.trait, "columns used": in_words(review.origin.columns)}
        for review in reviews
    )
    drawn = reviews[:MOST_DRAWN]
    figure, axes = new_figure(len(drawn), 2, (6.5, 2.8 * len(drawn)))
    for (left, right), review in zip(axes, drawn, strict=True):
        _draw(left, review, "frequency", "allele frequency")
        _draw(right, review, "sd", "genotype SD")
    picture = save_figure(figure, plots, "external_gwas")
    hidden = reviews[MOST_DRAWN:]
    return render(
        "external.html", overview=overview, columns=columns, picture=picture, hidden=hidden
    )


def overlap_section(checks: pd.DataFrame) -> str:
    headings = {
        "trait": "trait",
        "study": "study",
        "ancestry": "ancestry compared",
        "direction_z": "direction (z)",
        "overlap": "overlap",
        "cohort_people": "people in the cohort",
        "shared_people": "estimated in both",
        "shared_people_se": "SE",
        "smallest_detectable": "smallest overlap detectable",
    }
    shown = checks[list(headings)].astype(object).fillna("NA").rename(columns=headings)
    return render("overlap.html", checks=shown)


def _draw(panel: Axes, review: Review, column: str, label: str) -> None:
    points = review.points.dropna(subset=f"study_{column}")
    for kept, colour, name in ((True, COLOURS[0], "used"), (False, COLOURS[1], "left out")):
        some = points[points.kept == kept]
        values = some[column], some[f"study_{column}"]
        panel.plot(*values, ".", color=colour, markersize=2, label=name, rasterized=True)
    if points.empty:
        panel.text(0.05, 0.9, "not given in the file", transform=panel.transAxes)
    else:
        panel.legend(markerscale=4, loc="upper left")
    panel.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
    panel.set(title=f"{review.trait}: {label}", xlabel="cohort", ylabel="external GWAS")
