"""The report's section on new people. It shows no individual: only groups of --min_cell."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cells import coarse, min_cell, show_people, show_share
from crosspgs.model.ancestry import ReferenceAncestry
from crosspgs.model.saved import Description
from crosspgs.report.figures import COLOURS, GREY, new_figure, save_figure
from crosspgs.report.panels import MOST_PANELS, panel_each
from crosspgs.report.render import render

LEAST_SUMMARISED = 50  # people; the distribution of fewer could show an individual
SCORE_EDGES = np.linspace(-4, 4, 17)  # of the histograms' bars, in SD


def model_section(
    model: Description, matching: pd.DataFrame, scores: pd.DataFrame, pcs: np.ndarray, plots: Path
) -> str:
    """Return the HTML on people who were scored with a saved `model`; save its figures in `plots`.

    `matching` is the table of found.tsv, and `scores` has the columns of scores.tsv. `pcs` is
    people x up to four of the model's PCs, in SD.
    """
    least = max(LEAST_SUMMARISED, 2 * min_cell())
    names = [score.name for score in model.whole_scores]
    names = [name for name in names if scores[name].count() >= least]
    distribution = pd.DataFrame(
        {
            "Score": name,
            "People": show_people(scores[name].count()),
            "Mean": f"{scores[name].mean():.2f}",
            "SD": f"{scores[name].std():.2f}",
            "Above the 95th percentile": _share(scores[f"{name}.percentile"].dropna() > 95),
        }
        for name in names
    )
    shown = matching.assign(variance_found=matching["variance_found"].map("{:.1%}".format))
    return render(
        "model.html",
        model=model,
        people=len(scores),
        least=least,
        matching=shown.set_axis(["Part", "Variants", "Found", "Variance found"], axis=1),
        distribution=distribution,
        histograms=_draw_scores(scores[names[:MOST_PANELS]], plots) if names else None,
        picture=_draw_pcs(model.ancestry, pcs, plots) if model.ancestry and names else None,
    )


def _share(marked: pd.Series) -> str:
    return show_share(marked.sum(), len(marked), digits=1)


def _draw_scores(scores: pd.DataFrame, plots: Path) -> str:
    figure, panels = panel_each(list(scores), "Score (SD)", "Density")
    grid = np.linspace(SCORE_EDGES[0], SCORE_EDGES[-1], 200)
    for panel, (_, values) in zip(panels, scores.items(), strict=True):
        counts = np.histogram(values.dropna(), SCORE_EDGES)[0]
        density = coarse(counts) / coarse(values.count()) / np.diff(SCORE_EDGES)
        panel.stairs(density, SCORE_EDGES, fill=True, alpha=0.6)
        panel.plot(grid, np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi), color=GREY)
    return save_figure(figure, plots, "new_scores")


def _draw_pcs(ancestry: ReferenceAncestry, pcs: np.ndarray, plots: Path) -> str:
    planes = [[first, first + 1] for first in (0, 2) if first + 1 < pcs.shape[1]]
    figure, (axes,) = new_figure(1, len(planes), (3.8 * len(planes), 3.4))
    centres = ancestry.centres / ancestry.sd
    bins = int(np.clip(np.sqrt(len(pcs)) / 1.5, 6, 60))
    for axis, (x, y) in zip(axes, planes, strict=True):
        # Whole-number limits, which give away nobody's PCs.
        both = np.vstack([pcs[:, [x, y]], centres[:, [x, y]]])
        limits = np.c_[np.floor(both.min(axis=0)), np.floor(both.max(axis=0)) + 1]
        counts, *edges = np.histogram2d(pcs[:, x], pcs[:, y], bins, limits)
        shown = np.ma.log(np.ma.masked_equal(coarse(counts.T), 0))
        axis.pcolormesh(*edges, shown, cmap="Blues", vmin=0)
        area = 10 + 600 * ancestry.sizes / ancestry.sizes.sum()
        axis.scatter(centres[:, x], centres[:, y], area, "none", edgecolors=COLOURS[1], lw=0.8)
        axis.set(xlabel=f"PC{x + 1}", ylabel=f"PC{y + 1}")
    return save_figure(figure, plots, "new_pcs")
