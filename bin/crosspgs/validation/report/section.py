"""The report's sections on how well each trait is predicted: the opening one, and the details."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosspgs.methods import BY_ANCESTRY, ENSEMBLE
from crosspgs.methods.candidates import ScoreName
from crosspgs.report.panels import MOST_PANELS, label
from crosspgs.report.render import render, show
from crosspgs.traits.kind import EFFECT_COLUMNS
from crosspgs.traits.plots import ScorePlot, draw_figure
from crosspgs.validation.report import plots as draw
from crosspgs.validation.report.parts import (
    intervals,
    large_enough,
    ranked_scores,
    readable,
    save_figures,
    unborrowed_column,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 2000  # in the table of every score
MOST_COMPARED = 150  # rows of the figure of methods and sources
MOST_ANCESTRIES = 6  # in the opening table; more columns would not fit a narrow window
MANY_TRAITS = 10  # more than can be taken in at a glance, so a sentence sums them up
MEASURE_TITLES = {"r2": "R²", "auc": "AUC"}


@dataclass
class Details:
    """Summaries of the recommended scores, by trait, that only the figures use."""

    by_fold: dict[str, np.ndarray] = field(default_factory=dict)  # r within each fold
    plots: dict[str, dict[str, ScorePlot]] = field(default_factory=dict)  # by figure, then trait


def answer_section(
    metrics: pd.DataFrame,
    added: pd.DataFrame,
    tried: pd.DataFrame,
    details: Details,
    overfit: bool,
    plots: Path,
) -> dict[str, str]:
    """Return the HTML of the opening section, and of what the scores add to the covariates.

    `added` has the rows of effects.tsv: each trait's recommended score, and its best given scores.
    `overfit` says that the run had --validation stack.
    """
    shown = metrics[large_enough(metrics)]
    everybody = shown[shown["group"] == "all"]
    headline = added.merge(everybody, on=["score", "trait"])
    is_recommended = headline["score"] == headline["trait"]
    recommended = headline[is_recommended]
    supplied = headline[~is_recommended]
    ranked = ranked_scores(tried)

    table = readable(headline)
    table["score"] = (headline["score"].map(label) + " (given)").mask(is_recommended, "recommended")
    names = table[["trait", "score"] if len(supplied) else ["trait"]]
    answer = names.join(table.drop(columns=["trait", "score", "group", "p"]))
    unborrowed = headline["trait"].map(lambda trait: unborrowed_column(ranked[trait]))
    if (unborrowed != headline["trait"]).any():
        r2 = everybody.set_index(["score", "trait"])["r2"]
        before = r2[zip(unborrowed, headline["trait"], strict=True)]
        cells = np.where(is_recommended, before.map("{:.3f}".format).replace("nan", "NA"), "")
        answer.insert(answer.columns.get_loc("r²") + 1, "r² before borrowing", cells)

    groups = shown[(shown["score"] == shown["trait"]) & (shown["group"] != "all")]
    opening = render(
        "answer.html",
        overview=_overview(recommended),
        tables=_by_kind_of_trait(answer, headline),
        by_ancestry=_by_ancestry(groups),
        smaller_groups=groups["group"].nunique() > MOST_ANCESTRIES,
        supplied=metrics.loc[metrics["of"].isna(), "score"].nunique(),
        most_supplied=supplied.groupby("trait").size().max(),
        overfit=overfit,
    )

    full_names = headline["trait"].map(lambda trait: str(ranked[trait][0]))
    effects = table[["trait"]].assign(score=full_names.where(is_recommended, table["score"]))
    effects = effects.join(table["p"]).join(_added_value(headline))
    figure = draw.overview(recommended, supplied, details.by_fold)
    picture = save_figures({"accuracy": figure}, overfit, plots)["accuracy"]
    added_value = render("added_value.html", added=effects, picture=picture)
    return {"answer": opening, "added_value": added_value}


def _by_kind_of_trait(answer: pd.DataFrame, headline: pd.DataFrame) -> list[pd.DataFrame]:
    """The rows of `answer` in two tables, since binary traits have further measures."""
    is_binary = headline.reindex(columns=["cases"])["cases"].notna()
    tables = []
    for binary, rows in answer.groupby(is_binary):
        table = rows.loc[:, rows.ne("").any()]
        if binary:
            cases = headline["cases"][is_binary].astype(int)
            table.insert(table.columns.get_loc("people") + 1, "cases", cases)
        tables.append(table)
    return tables


def _overview(recommended: pd.DataFrame) -> dict[str, object] | None:
    """The figures of a sentence that sums up many traits."""
    scored = recommended.dropna(subset="r2")
    if len(recommended) <= MANY_TRAITS or scored.empty:
        return None
    return {
        "traits": len(recommended),
        "predicted": (scored["r_low"] > 0).sum(),
        "median": f"{scored['r2'].median():.3f}",
        "highest": f"{scored['r2'].max():.3f}",
        "best": scored["trait"][scored["r2"].idxmax()],
    }


def _by_ancestry(groups: pd.DataFrame) -> pd.DataFrame:
    """A row for each trait, with its r in each of the largest ancestry groups."""
    largest = groups.groupby("group")["n"].max().nlargest(MOST_ANCESTRIES).index
    cells = groups.assign(r=intervals(groups, "r", 2))
    table = cells.pivot(index="trait", columns="group", values="r")
    table = table.reindex(index=groups["trait"].unique(), columns=largest).fillna("NA")
    return table.reset_index(allow_duplicates=True)


def _added_value(headline: pd.DataFrame) -> pd.DataFrame:
    """The columns of effects.tsv that any row has, as text."""
    effects = headline[EFFECT_COLUMNS].dropna()
    texts = ["{} ({} to {})".format(*map(show, row)) for row in effects.to_numpy()]
    columns = {"effect per SD (95% interval)": pd.Series(texts, effects.index)}
    for column in headline.filter(regex="_without$"):
        measure = column.removesuffix("_without")
        name = MEASURE_TITLES.get(measure, measure)
        for model in ("without", "with"):
            values = headline[f"{measure}_{model}"].dropna()
            columns[f"{name} {model} the score"] = values.map("{:z.3f}".format)
    filled = {heading: column for heading, column in columns.items() if len(column)}
    return pd.DataFrame(filled, headline.index).fillna("")


def accuracy_section(
    metrics: pd.DataFrame, tried: pd.DataFrame, details: Details, overfit: bool, plots: Path
) -> str:
    """Return the HTML on accuracy by quantile, ancestry, method and source; save its figures."""
    names = tried[["trait", "source", "method"]].drop_duplicates()
    names["score"] = [str(ScoreName(*name)) for name in names.to_numpy()]
    shown = metrics[large_enough(metrics)]
    of_methods = names.merge(shown, on=["score", "trait"])
    in_everybody = of_methods[of_methods["group"] == "all"]
    traits = in_everybody["trait"].nunique()
    is_recommended = shown["score"] == shown["trait"]
    groups = shown[is_recommended & (shown["group"] != "all")]

    figures: dict[str, Figure] = {}
    captions = {}
    for name, by_trait in details.plots.items():
        figures[name] = draw_figure(by_trait)
        captions[name] = next(iter(by_trait.values())).caption
    if groups["r"].notna().any():
        varies = (names["method"] == BY_ANCESTRY).any()
        ensembles = of_methods[(of_methods["method"] == ENSEMBLE) & varies]
        figures["accuracy_by_ancestry"] = draw.by_ancestry(groups, ensembles)
    compared = _first_traits(in_everybody)
    if len(in_everybody) > traits:
        figures["methods_and_sources"] = draw.side_by_side(compared)
    if (names["method"] == "ct").any():
        figures["accuracy_by_threshold"] = draw.thresholds(tried[tried["method"] == "ct"])

    others = shown[~is_recommended & ((shown["of"] == shown["trait"]) | shown["of"].isna())]
    return render(
        "accuracy.html",
        pictures=save_figures(figures, overfit, plots),
        captions=captions,
        groups=readable(groups).drop(columns="score"),
        compared=compared["trait"].nunique() if len(compared) < len(in_everybody) else None,
        others=readable(others[:MOST_ROWS]),
        more=len(others[MOST_ROWS:]),
        withheld=len(shown) < len(metrics),
        panels=MOST_PANELS if traits > MOST_PANELS else None,
    )


def _first_traits(scores: pd.DataFrame) -> pd.DataFrame:
    """The scores of as many traits as have room in the figure of methods and sources."""
    rows = scores[["trait", "source"]].drop_duplicates()
    return scores[scores["trait"].isin(rows["trait"][:MOST_COMPARED])]
