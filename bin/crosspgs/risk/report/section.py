"""The report's sections on absolute risk."""

from pathlib import Path

import pandas as pd

from crosspgs.report.figures import COLOURS, save_figure
from crosspgs.report.render import render, show
from crosspgs.risk import ALL
from crosspgs.risk.report import figures as draw
from crosspgs.risk.report.reference import reference_tables
from crosspgs.risk.report.tables import page_tables
from crosspgs.risk.report.view import View
from crosspgs.risk.report.withholding import Tables, withhold
from crosspgs.tables.names import file_stem

# Each has a template of its name, which is empty if the run has nothing for it.
SECTIONS = (
    "calibration",
    "risks",
    "risk_calibration",
    "risk_discrimination",
    "risk_thresholds",
    "screening_policy",
    "risk_models",
    "risk_cohort",
)
# The tables that are drawn: by what function, and any column whose values each get a figure.
FIGURES = {
    "flow": (draw.flow, None),
    "calibration": (draw.forest, None),
    "deciles": (draw.deciles, "horizon"),
    "calibration_curve": (draw.calibration_curves, "horizon"),
    "distribution": (draw.distribution, None),
    "relative_risk": (draw.relative_risks, "model"),
    "risk_by_age": (draw.risk_by_age, "model"),
    "decision_curves": (draw.decision_curves, None),
    "roc": (draw.roc_curves, None),
    "incidence": (draw.incidence, None),
    "screening_policy": (draw.screening_policies, None),
}


def risk_sections(view: View, plots: Path) -> dict[str, str]:
    """Return the HTML of each of the SECTIONS, and save their figures in `plots`."""
    shown = withhold(view.tables, view.screening_age)
    stamp = view.caveats + ["Internal validation"] * bool(view.internal)
    values = {
        "view": view,
        "tables": page_tables(shown, view.ancestry) | reference_tables(view),
        "figures": {name: _save_figures(name, shown, stamp, plots) for name in FIGURES},
        "too_few_cases": _groups_without_relative_risks(view.tables, shown),
    }
    return {name: render(f"{name}.html", **values) for name in SECTIONS}


def _save_figures(name: str, shown: Tables, stamp: list[str], plots: Path) -> dict[object, str]:
    """Draw one table, with the lines of `stamp` on top. Return the URIs by model or horizon."""
    if name not in shown or (name == "distribution" and shown[name]["p25"].isna().all()):
        return {}
    function, column = FIGURES[name]
    parts = shown[name].groupby(column, sort=False) if column else [(None, shown[name])]
    stem = "risk_" + name.removeprefix("risk_")
    pictures = {}
    for key, rows in parts:
        figure = function(rows)
        if stamp:
            figure.suptitle("\n".join(stamp), fontsize=7, color=COLOURS[1])
        file = f"{stem}_{file_stem(show(key))}" if column else stem
        pictures[key] = save_figure(figure, plots, file)
    return pictures


def _groups_without_relative_risks(tables: Tables, shown: Tables) -> list[str]:
    """The ancestries that have too few cases for a panel of relative risks."""
    nothing = pd.DataFrame(columns=["ancestry"])
    drawn = set(shown.get("relative_risk", nothing)["ancestry"])
    groups = tables.get("relative_risk", nothing)["ancestry"].unique()
    return ["this cohort" if group == ALL else group for group in groups if group not in drawn]
