"""The report's sections on how well each trait is predicted: the opening one, and the details."""

from __future__ import annotations

from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosspgs.evaluation.report import plots as draw
from crosspgs.evaluation.report.parts import in_units, large_enough, readable, save_figures
from crosspgs.evaluation.scores import INSTRUMENT, Score, unborrowed
from crosspgs.methods import BY_ANCESTRY, ENSEMBLE
from crosspgs.report.panels import MOST_PANELS, label
from crosspgs.report.render import intervals, render
from crosspgs.traits.kind import EFFECT_COLUMNS
from crosspgs.traits.plots import ScorePlot, draw_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_GIVEN = 3  # given scores that stand beside each trait in the first table
MOST_ROWS = 2000  # in the table of every score
MOST_COMPARED = 150  # rows of the figure of methods and sources
MOST_ANCESTRIES = 6  # in the opening table; more columns would not fit a narrow window
MANY_TRAITS = 10  # more than can be taken in at a glance, so a sentence sums them up
MEASURE_TITLES = {"r2": "R²", "auc": "AUC"}


@dataclass
class Details:
    """Each trait's first score, and summaries of it that only the figures use."""

    first: dict[str, str] = field(default_factory=dict)  # its column
    by_fold: dict[str, np.ndarray] = field(default_factory=dict)  # r within each fold
    plots: dict[str, dict[str, ScorePlot]] = field(default_factory=dict)  # by figure, then trait


def answer_section(
    metrics: pd.DataFrame,
    added: pd.DataFrame,
    scores: list[Score],
    details: Details,
    overfit: bool,
    plots: Path,
) -> dict[str, str]:
    """Return the HTML of the opening section, and of what the scores add to the covariates.

    `added` has the rows of effects.tsv: each trait's recommended score, and its best other scores.
    `overfit` says that the scores come from --validation stack.
    """
    shown = metrics[large_enough(metrics)]
    everybody = shown[shown["group"] == "all"]
    headline = added.drop(columns="group").merge(everybody, on=["score", "trait"])
    is_recommended = headline["of"] == headline["trait"]
    given_before = (~is_recommended).groupby(headline["trait"]).cumsum()
    headline = headline[given_before <= MOST_GIVEN].reset_index(drop=True)
    if headline.empty:
        return {}
    is_recommended = headline["of"] == headline["trait"]
    is_first = _is_first(headline, details)
    by_column = {score.column: score for score in scores}
    its_score = headline["score"].map(by_column)

    table = readable(headline)
    if is_recommended.any():
        given = headline["score"].map(label) + " (given)"
        table["score"] = given.mask(is_recommended, "recommended")
    answer = table[["trait"] if is_recommended.all() else ["trait", "score"]]
    answer = answer.join(table.drop(columns=["trait", "score", "group", "p"]))
    before = its_score.map(lambda score: unborrowed(scores, score).column)
    if (before != headline["score"])[is_recommended].any():
        r2 = everybody.set_index(["score", "trait"])["r2"]
        r2 = r2.reindex(zip(before, headline["trait"], strict=True))
        cells = np.where(is_recommended, r2.map("{:.3f}".format).replace("nan", "NA"), "")
        answer.insert(answer.columns.get_loc("r²") + 1, "r² before borrowing", cells)

    groups = shown[_is_first(shown, details) & (shown["group"] != "all")]
    supplied = sum(not score.trained for score in scores)
    is_chosen = ~is_recommended & (headline["score"] != headline["trait"])
    most_supplied = max((~is_recommended).groupby(headline["trait"]).sum())
    opening = render(
        "answer.html",
        overview=_overview(headline[is_first]),
        tables=_by_kind_of_trait(answer, headline),
        by_ancestry=_by_ancestry(groups),
        smaller_groups=groups["group"].nunique() > MOST_ANCESTRIES,
        trained=headline["of"].notna().any(),
        supplied=supplied,
        chosen=is_chosen.any() and supplied > most_supplied,
        most_supplied=most_supplied,
        overfit=overfit,
    )

    full_names = its_score.map(lambda score: str(score.trained))
    effects = table[["trait"]].assign(score=full_names.where(is_recommended, table["score"]))
    effects = effects.join(table["p"]).join(_added_value(headline))
    figure = draw.overview(headline[is_first], headline[~is_first], details.by_fold)
    picture = save_figures({"accuracy": figure}, overfit, plots)["accuracy"]
    added_value = render(
        "added_value.html", tables=_by_kind_of_trait(effects, headline), picture=picture
    )
    return {"answer": opening, "added_value": added_value}


def _is_first(rows: pd.DataFrame, details: Details) -> pd.Series:
    """Mask the rows of each trait's first score."""
    return rows["score"] == rows["trait"].map(details.first)


def _by_kind_of_trait(answer: pd.DataFrame, headline: pd.DataFrame) -> list[pd.DataFrame]:
    """The rows of `answer` in two tables, since binary traits have further measures."""
    is_binary = headline.reindex(columns=["cases"])["cases"].notna()
    return [rows.loc[:, rows.ne("").any()] for _, rows in answer.groupby(is_binary)]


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
    texts = [in_units(*row) for row in effects.to_numpy()]
    columns = {"effect per SD (95% interval)": pd.Series(texts, effects.index)}
    for column in headline.filter(regex="_without$"):
        measure = column.removesuffix("_without")
        name = MEASURE_TITLES.get(measure, measure)
        for model in ("without", "with"):
            values = headline[f"{measure}_{model}"].dropna()
            columns[f"{name} {model} the score"] = values.map("{:z.3f}".format)
        if f"{measure}_gain" in headline:
            gains = headline.dropna(subset=f"{measure}_gain")
            texts = intervals(gains, f"{measure}_gain", 3)
            columns[f"gain in {name}"] = pd.Series(texts, gains.index)
    filled = {heading: column for heading, column in columns.items() if len(column)}
    return pd.DataFrame(filled, headline.index).fillna("")


def accuracy_section(
    metrics: pd.DataFrame,
    scores: list[Score],
    tried: pd.DataFrame | None,
    details: Details,
    overfit: bool,
    plots: Path,
) -> str:
    """Return the HTML on accuracy by quantile, ancestry, method and source; save its figures.

    `tried` has a row for each candidate score of each half-fold, if this run trained the scores.
    """
    trained = [
        (score.column, *astuple(score.trained))
        for score in scores
        if score.trained and not score.recommended and score.trained.method != INSTRUMENT
    ]
    names = pd.DataFrame(trained, columns=["score", "trait", "source", "method"], dtype=str)
    shown = metrics[large_enough(metrics)]
    of_methods = names.merge(shown, on=["score", "trait"])
    in_everybody = of_methods[of_methods["group"] == "all"]
    traits = in_everybody["trait"].nunique()
    is_first = _is_first(shown, details)
    groups = shown[is_first & (shown["group"] != "all")]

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
    if tried is not None and (tried["method"] == "ct").any():
        figures["accuracy_by_threshold"] = draw.thresholds(tried[tried["method"] == "ct"])

    is_of_trait = (shown["of"] == shown["trait"]) | shown["of"].isna()
    others = shown[~is_first & is_of_trait & shown["trait"].isin(details.first)]
    return render(
        "accuracy.html",
        pictures=save_figures(figures, overfit, plots),
        captions=captions,
        trained=len(names) > 0,
        groups=readable(groups).drop(columns="score"),
        compared=compared["trait"].nunique() if len(compared) < len(in_everybody) else None,
        others=readable(others[:MOST_ROWS]),
        more=len(others[MOST_ROWS:]),
        withheld=len(shown) < len(metrics),
        panels=MOST_PANELS if len(details.first) > MOST_PANELS else None,
    )


def _first_traits(scores: pd.DataFrame) -> pd.DataFrame:
    """The scores of as many traits as have room in the figure of methods and sources."""
    rows = scores[["trait", "source"]].drop_duplicates()
    return scores[scores["trait"].isin(rows["trait"][:MOST_COMPARED])]
