"""The report's sections on the external GWAS and their overlap with the cohort."""

from __future__ import annotations

import math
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

MOST_POINTS = 3000  # in each plot; more would only make it slower and larger
MOST_DRAWN = 6  # only the first studies get plots


@dataclass(frozen=True)
class Review:
    """What the report shows of one study."""

    trait: str  # with the study's name, if it has one
    origin: Origin
    used: int  # the number of its variants that passed the checks
    size: int  # its effective sample size
    size_source: str  # where that size came from, in words
    points: pd.DataFrame  # some variants' frequency, study_frequency, sd, study_sd and kept
    frequency_gap: float  # the typical gap between its allele frequencies and the cohort's
    ancestry: str = ""  # which of the cohort's ancestries it is of, if there are several
    source: str = "external"  # the source that it is part of

    def for_methods(self) -> dict[str, object]:
        """Return what the report's methods paragraph says of the study."""
        return {
            "label": self.trait,
            "file": self.origin.name,
            "size": round(self.size),
            "variants": int(self.used),
            "ancestry": self.ancestry,
            "related": self.source.startswith("related"),
        }


def thinned(points: dict[str, np.ndarray]) -> pd.DataFrame:
    """Return a table of these columns, with at most MOST_POINTS evenly spaced rows."""
    table = pd.DataFrame(points)
    step = math.ceil(len(table) / MOST_POINTS)
    return table[::step].copy()


def external_section(reviews: Sequence[Review], plots: Path) -> str:
    """Return the HTML on how each study was read, and save its figure in the folder `plots`."""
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
    """Return the HTML for `checks`, which is the table of external_checks.tsv."""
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
        in_cohort = some[column]
        in_study = some[f"study_{column}"]
        panel.plot(
            in_cohort, in_study, ".", color=colour, markersize=2, label=name, rasterized=True
        )
    if points.empty:
        panel.text(0.05, 0.9, "not given in the file", transform=panel.transAxes)
    else:
        panel.legend(markerscale=4, loc="upper left")
    panel.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
    panel.set(title=f"{review.trait}: {label}", xlabel="cohort", ylabel="external GWAS")
