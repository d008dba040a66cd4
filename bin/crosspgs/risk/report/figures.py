"""The figures of the risk sections. Each takes rows of one table, after `withhold`."""

from collections.abc import Iterator
from itertools import cycle
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from crosspgs.report.figures import COLOURS, GREY, new_figure
from crosspgs.risk import ALL
from crosspgs.risk.measures.policy import BY_AGE
from crosspgs.risk.models.model import AGE

GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": "--", "zorder": 0}
POINTS: dict[str, Any] = {"fmt": "o", "markersize": 3.5, "linewidth": 1}
# Models differ in these as well as in colour, so that they can be told apart in grey print.
MARKERS = "osD^v"
LINES = ("-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1)))
BOX = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": GREY}


def forest(calibration: pd.DataFrame) -> Figure:
    """Draw each model's E/O in each subgroup, with a panel for each horizon."""
    names = calibration["group"].str.replace("_", " ") + ": " + calibration["level"]
    names = names.mask(calibration["group"] == "all", "everybody")
    place, labels = pd.factorize(names)
    calibration = calibration.assign(place=place)
    models = calibration["model"].nunique()
    height = min(1.2 + len(labels) * (0.12 + 0.07 * models), 60)
    figure, panels = _panels(calibration, "horizon", height, sharex=True, sharey=True)
    for axes, horizon, rows in panels:
        for k, (model, ratios) in enumerate(rows.groupby("model", sort=False)):
            y = ratios["place"] + 0.7 * ((k + 0.5) / models - 0.5)
            style: dict[str, Any] = POINTS | {"fmt": MARKERS[k % len(MARKERS)]}
            axes.errorbar(ratios["eo"], y, xerr=_arms(ratios, "eo"), label=f" {model}", **style)
        axes.axvline(1, **GUIDE)
        axes.set(title=f"{horizon:g} years", xlabel="Expected / observed", xscale="log")
        axes.set_xlim(_ratio_axis(axes.xaxis, calibration[["eo_low", "eo_high"]]))
        axes.set_yticks(range(len(labels)), [_short(label) for label in labels])
        axes.set_ylim(len(labels) - 0.5, -0.5)
    return _with_legend(figure)


def deciles(table: pd.DataFrame) -> Figure:
    """Draw observed against predicted risk by decile, for one horizon; a panel for each model."""
    figure, panels = _panels(table, "model", 2.7, sharex=True, sharey=True)
    top = 1.05 * np.nanmax(table[["predicted", "observed_high"]])
    for k, (axes, model, rows) in enumerate(panels):
        arms = _arms(rows, "observed")
        colour = COLOURS[k % len(COLOURS)]
        axes.errorbar(rows["predicted"], rows["observed"], arms, color=colour, **POINTS)
        axes.axline((0, 0), slope=1, **GUIDE)
        axes.set(title=_short(model), xlim=(0, top), ylim=(0, top))
        years = f"{rows['horizon'].iloc[0]:g}-year risk"
        axes.set(xlabel=f"Mean predicted {years}", ylabel=f"Observed {years}")
        _percent(axes.xaxis, axes.yaxis)
        _note_gaps(axes, rows)
    return figure


def calibration_curves(table: pd.DataFrame) -> Figure:
    """Draw the smooth calibration curves of one horizon, with a panel for each model."""
    figure, panels = _panels(table, "model", 2.7, sharex=True, sharey=True)
    top = min(1.05 * max(table["predicted"].max(), table["observed"].max()), 1)
    for k, (axes, model, rows) in enumerate(panels):
        x = rows["predicted"]
        colour = COLOURS[k % len(COLOURS)]
        axes.fill_between(
            x, rows["observed_low"], rows["observed_high"], color=colour, alpha=0.2, lw=0
        )
        axes.plot(x, rows["observed"], color=colour)
        axes.vlines(x, 0, 0.03 * top, color=GREY, linewidth=0.5)
        axes.axline((0, 0), slope=1, **GUIDE)
        years = f"{rows['horizon'].iloc[0]:g}-year risk"
        axes.set(title=_short(model), xlim=(0, top), ylim=(0, top))
        axes.set(xlabel=f"Predicted {years}", ylabel=f"Observed {years}")
        _percent(axes.xaxis, axes.yaxis)
    return figure


def distribution(table: pd.DataFrame) -> Figure:
    """Draw box plots of the risks of --people, from their percentiles alone."""
    titles = table["horizon"].map(
        lambda horizon: (
            f"Risk {horizon} years of age" if "to" in horizon else f"{horizon}-year risk"
        )
    )
    height = 1.2 + 0.3 * table["model"].nunique()
    figure, panels = _panels(table.assign(panel=titles), "panel", height, sharey=True)
    place, models = pd.factorize(table["model"])
    for axes, title, rows in panels:
        y = pd.Series(place, table.index)[rows.index]
        axes.hlines(y, rows["p5"], rows["p95"], color=GREY)
        axes.hlines(y, rows["p25"], rows["p75"], color=COLOURS[0], linewidth=9)
        axes.plot(rows["p50"], y, "|", color="white", markersize=9, markeredgewidth=2)
        axes.set_yticks(range(len(models)), [_short(model) for model in models])
        axes.set(xlabel=title, xlim=(0, None), ylim=(len(models) - 0.5, -0.5))
        _percent(axes.xaxis)
    return figure


def relative_risks(table: pd.DataFrame) -> Figure:
    """Draw one model's observed against expected relative risks, with a panel for each ancestry."""
    figure, panels = _panels(table, "ancestry", 2.7, sharex=True, sharey=True)
    for axes, ancestry, rows in panels:
        axes.errorbar(rows["expected"], rows["observed"], _arms(rows, "observed"), **POINTS)
        axes.set(title=_short(ancestry), xscale="log", yscale="log")
        axes.set(xlabel="Expected relative risk", ylabel="Observed hazard ratio")
        span = _ratio_axis(axes.xaxis, table[["expected"]])
        axes.plot(span, span, **GUIDE)
        axes.set_xlim(span)
        _note_gaps(axes, rows)
        axes.set_ylim(_ratio_axis(axes.yaxis, table[["expected", "observed_low", "observed_high"]]))
    return figure


def risk_by_age(table: pd.DataFrame) -> Figure:
    """Draw one model's risk by age and score percentile, with a panel for each horizon and sex."""
    years = table["horizon"].map("{:g}-year risk".format)
    table = table.assign(panel=years.where(table["sex"] == "all", years + ", " + table["sex"]))
    figure, panels = _panels(
        table, "panel", 2.6, sharey="row" if table["sex"].nunique() > 1 else False, across=2
    )
    for axes, title, rows in panels:
        for (percentile, curve), line in zip(rows.groupby("percentile"), cycle(LINES)):
            axes.plot(curve["age"], curve["risk"], linestyle=line, label=f"percentile {percentile}")
        axes.set(title=title, xlabel="Age", ylabel="Absolute risk")
        _percent(axes.yaxis)
    return _with_legend(figure)


def decision_curves(table: pd.DataFrame) -> Figure:
    """Draw each model's net benefit against the threshold, with a panel for each horizon."""
    figure, panels = _panels(table, "horizon", 3.0)
    for axes, horizon, rows in panels:
        for (model, curve), line in zip(rows.groupby("model", sort=False), cycle(LINES)):
            axes.plot(
                curve["threshold"], 1000 * curve["net_benefit"], linestyle=line, label=f" {model}"
            )
        axes.plot(curve["threshold"], 1000 * curve["treat_all"], label="act on all", **GUIDE)
        axes.axhline(0, color=GREY, linewidth=0.8, label="act on none")
        top = 1000 * max(rows["net_benefit"].max(), 1e-6)
        axes.set(title=f"{horizon:g} years", ylim=(-0.15 * top, 1.1 * top))
        axes.set(xlabel="Risk threshold", ylabel="Net benefit per 1,000 people")
        _percent(axes.xaxis)
    return _with_legend(figure)


def roc_curves(table: pd.DataFrame) -> Figure:
    """Draw each model's ROC curve, with a panel for each horizon."""
    figure, panels = _panels(table, "horizon", 4.1, sharey=True)
    for axes, horizon, rows in panels:
        for (model, curve), line in zip(rows.groupby("model", sort=False), cycle(LINES)):
            x = np.r_[0, 1 - curve["specificity"], 1]
            axes.plot(x, np.r_[0, curve["sensitivity"], 1], linestyle=line, label=f" {model}")
        axes.axline((0, 0), slope=1, **GUIDE)
        axes.set(title=f"{horizon:g} years", xlim=(0, 1), ylim=(0, 1))
        axes.set(xlabel="1 - specificity", ylabel="Sensitivity")
        _percent(axes.xaxis, axes.yaxis)
    return _with_legend(figure)


def incidence(table: pd.DataFrame) -> Figure:
    """Draw the cumulative incidence in each group of the score, with a panel for each scale."""
    figure, panels = _panels(table, "scale", 3.3)
    groups = sorted(table["score_percentiles"].unique(), key=lambda name: int(name.split("-")[0]))
    for axes, scale, rows in panels:
        for k, name in enumerate(groups):
            curve = rows[rows["score_percentiles"] == name]
            low, high = curve[["observed_low", "observed_high"]].fillna(0).to_numpy().T
            axes.fill_between(curve["time"], low, high, color=COLOURS[k], alpha=0.15, lw=0)
            style: dict[str, Any] = {"color": COLOURS[k], "linestyle": LINES[k]}
            axes.plot(curve["time"], curve["observed"], label=f"percentiles {name}", **style)
        axes.set(xlabel="Age" if scale == AGE else "Years since entry", ylim=(0, None))
        axes.set(ylabel="Cumulative incidence")
        _percent(axes.yaxis)
    return _with_legend(figure)


def screening_policies(table: pd.DataFrame) -> Figure:
    """Draw the cases covered against the people screened, with a panel for each horizon."""
    table = table[table["group"] == ALL]
    figure, panels = _panels(table, "horizon", 3.7, sharey=True)
    for axes, horizon, rows in panels:
        policies = ("by " + rows["model"].astype(str)).mask(
            rows["policy"] == BY_AGE, "by age alone"
        )
        for k, (policy, points) in enumerate(rows.groupby(policies, sort=False)):
            colour = COLOURS[(k - 1) % len(COLOURS)] if k else GREY
            style: dict[str, Any] = POINTS | {
                "fmt": MARKERS[k % len(MARKERS)] + "-",
                "color": colour,
            }
            arms = np.nan_to_num(_arms(points, "covered"))
            axes.errorbar(points["screened"], points["covered"], arms, label=policy, **style)
        for point in rows[rows["policy"] == BY_AGE].to_dict("records"):
            place = (point["screened"], point["covered"])
            axes.annotate(
                f"{point['from_age']:g}+", place, (4, -11), textcoords="offset points", fontsize=7
            )
        axes.axline((0, 0), slope=1, **GUIDE)
        axes.set(title=f"{horizon:g} years", xlim=(0, 1), ylim=(0, 1.02))
        axes.set(xlabel="People screened", ylabel="Cases covered")
        _percent(axes.xaxis, axes.yaxis)
    return _with_legend(figure)


def flow(table: pd.DataFrame) -> Figure:
    """Draw who was left out and how follow-up ended. The column `people` is text."""
    height = 2.6 + 0.17 * (table["stage"] == "left out").sum() / table["horizon"].nunique()
    figure, panels = _panels(table, "horizon", height + 0.6, across=2)
    for axes, horizon, rows in panels:
        lines = rows["what"].map(_short) + ": " + rows["people"]
        text = lines.groupby(rows["stage"]).agg("\n".join)
        axes.set(title=f"{horizon:g} years", xlim=(0, 1), ylim=(0, 1))
        axes.axis("off")
        axes.plot([0.08, 0.08], [0.94, 0.15], color=GREY, zorder=0)
        places = {"start": (0.02, 0.94), "analysed": (0.02, 0.44), "end": (0.02, 0.17)}
        if "left out" in text:
            text["left out"] = "Left out for\n" + text["left out"]
            places["left out"] = (0.16, 0.69)
            axes.plot([0.08, 0.16], [0.69, 0.69], color=GREY, zorder=0)
        for stage, (x, y) in places.items():
            axes.text(x, y, text[stage], va="center", fontsize=8, bbox=BOX, in_layout=False)
    return figure


def _panels(
    table: pd.DataFrame, by: str, height: float, across: int = 3, **options: Any
) -> tuple[Figure, Iterator[tuple[Axes, Any, pd.DataFrame]]]:
    """A figure with a panel for each value of `by`."""
    parts = list(table.groupby(by, sort=False))
    columns = 2 if len(parts) == 4 else min(len(parts), across)
    rows = ceil(len(parts) / columns)
    size = (4.5 if columns == 1 else 7.5, min(rows * height, 100))
    figure, grid = new_figure(rows, columns, size, **options)
    for unused in grid.flat[len(parts) :]:
        unused.remove()
    return figure, ((axes, *part) for axes, part in zip(grid.flat, parts, strict=False))


def _arms(rows: pd.DataFrame, column: str) -> np.ndarray:
    """2 x rows: how far each interval reaches below and above its estimate."""
    return np.abs(rows[[f"{column}_low", f"{column}_high"]].to_numpy().T - rows[column].to_numpy())


def _ratio_axis(axis: Axis, values: pd.DataFrame) -> tuple[float, float]:
    """Put plain numbers on a log axis, and return limits that hold `values` and 1."""
    shown = np.append(values.to_numpy()[values.to_numpy() > 0], [0.8, 1.25])
    low = shown.min() / 1.1
    high = shown.max() * 1.1
    if high / low < 3:
        ticks = np.array([0.5, 0.65, 0.8, 1, 1.25, 1.5, 2])
    elif high / low < 7:
        ticks = np.array([0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5])
    else:
        ticks = (2.0 if high / low < 200 else 10.0) ** np.arange(-12, 13)
    axis.set_major_locator(FixedLocator(ticks.tolist()))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.3g}"))
    return low, high


def _note_gaps(axes: Axes, rows: pd.DataFrame) -> None:
    gaps = rows["observed"].isna().sum()
    if gaps:
        text = f"{'all' if gaps == len(rows) else 'some'} points withheld or NA"
        axes.text(0.04, 0.94, text, transform=axes.transAxes, fontsize=7, color=GREY)


def _percent(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:.4g}%"))
        axis.axes.locator_params(nbins=5)


def _with_legend(figure: Figure) -> Figure:
    """Names need a leading space: Matplotlib skips a label that starts with an underscore."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    columns = 5 if figure.get_figwidth() > 5 and max(map(len, labels), default=0) < 20 else 3
    figure.legend(handles, list(map(_short, labels)), loc="outside lower center", ncols=columns)
    return figure


def _short(text: object) -> str:
    text = str(text)
    return text if len(text) <= 40 else text[:39] + "…"
