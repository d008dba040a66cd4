"""The report's section on absolute risk. Nothing in it rests on fewer than five people's events."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from crosspgs.notes import SMALLEST_SHOWN_COUNT
from crosspgs.report.figures import COLOURS, save_figure
from crosspgs.report.render import render, show, show_people
from crosspgs.risk import ALL, DEATH
from crosspgs.risk.measures.calibration import REFERENCE_STRATUM
from crosspgs.risk.models.development import INTERNAL
from crosspgs.risk.report import figures as risk_figures
from crosspgs.risk.study import Study
from crosspgs.tables.names import file_stem

GROUP = ["horizon", "group", "level"]
WITHHELD = "withheld"


def risk_section(study: Study, tables: dict[str, pd.DataFrame], plots: Path) -> str:
    shown = withhold(tables)
    off = shown["calibration"].query("group == @ALL and (eo_low > 1 or eo_high < 1)")
    caveats = {
        f"{name}: {text}": None
        for name, applied in study.applied.items()
        for text in (applied.model.warning, applied.label)
        if text and text != INTERNAL
    }
    internal = [name for name, applied in study.applied.items() if applied.label == INTERNAL]

    def save(figure: Figure, name: str) -> str:
        if stamp := list(caveats) + ["Internal validation"] * bool(internal):
            figure.suptitle("\n".join(stamp), fontsize=7, color=COLOURS[1])
        return save_figure(figure, plots, f"risk_{name}")

    figures: dict[str, dict[object, str]] = {}
    for name, by, draw in (
        ("flow", None, risk_figures.flow),
        ("calibration", None, risk_figures.forest),
        ("deciles", "horizon", risk_figures.deciles),
        ("relative_risk", "model", risk_figures.relative_risks),
        ("risk_by_age", "model", risk_figures.risk_by_age),
        ("decision_curves", None, risk_figures.decision_curves),
    ):
        stem = name.removeprefix("risk_")
        if name not in shown:
            figures[name] = {}
        elif by is None:
            figures[name] = {None: save(draw(shown[name]), stem)}
        else:
            figures[name] = {
                key: save(draw(rows), f"{stem}_{file_stem(show(key))}")
                for key, rows in shown[name].groupby(by, sort=False)
            }
    return render(
        "risk.html",
        figures=figures,
        tables=_readable(shown),
        caveats=list(caveats),
        internal=internal,
        miscalibrated=off[["model", "horizon", "eo"]].itertuples(index=False),
        deaths=(study.people["status"] == DEATH).any(),
        cross_predicted=study.plan.cross_predicted,
    )


def withhold(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Blank whatever shows a count of 1 to 4, or would give one away by subtraction."""
    tables = dict(tables, deciles=tables["deciles_pooled"])
    shown = dict(tables, flow=_flow_text(tables["flow"]))
    calibration = tables["calibration"]
    hidden = _to_hide(calibration, "observed", ["model", "horizon", "group"])
    groups = pd.MultiIndex.from_frame(calibration.loc[hidden, GROUP])
    for name in {"calibration", "discrimination", "auc_differences"} & set(tables):
        table = tables[name]
        levels = table.groupby("group")["level"].transform("nunique")
        table = table[(levels > 1) | (table["group"] == ALL)]  # a lone level repeats everybody
        shown[name] = _blank(table, pd.MultiIndex.from_frame(table[GROUP]).isin(groups), GROUP)
    for name, by, keep in (
        ("deciles", ["model", "horizon"], ["horizon", "decile", "predicted"]),
        ("relative_risk", ["model", "ancestry"], ["expected"]),
    ):
        if name in tables:
            table = tables[name]
            hide = _to_hide(table, "cases", by)
            if name == "relative_risk":  # every ratio is to the reference stratum
                reference = _small(table["cases"]) & (table["stratum"] == REFERENCE_STRATUM)
                hide |= reference.groupby([table[column] for column in by]).transform("any")
            shown[name] = _blank(table, hide, keep)
            shown[name].loc[_small(table["n"]), keep[-1]] = np.nan
    too_few = [horizon for horizon, group, _ in groups if group == ALL]
    for name in {"classification", "decision_curves"} & set(tables):
        shown[name] = tables[name][~tables[name]["horizon"].isin(too_few)]
    return {name: table for name, table in shown.items() if len(table)}


def _small(counts: pd.Series) -> pd.Series:
    return counts.between(1, SMALLEST_SHOWN_COUNT - 1)


def _to_hide(table: pd.DataFrame, cases: str, by: list[str]) -> pd.Series:
    """Small cells and, where one stands alone among its fellows, the next smallest too."""
    hide = _small(table["n"]) | _small(table[cases])
    for _, rows in table.groupby(by):
        others = rows.loc[~hide[rows.index] & (rows[cases] > 0), cases]
        if hide[rows.index].sum() == 1 and len(others):
            hide[others.idxmin()] = True
    return hide


def _blank(table: pd.DataFrame, hide: np.ndarray | pd.Series, keep: list[str]) -> pd.DataFrame:
    numbers = table.select_dtypes("number").columns.difference(keep)
    blanked = {column: table[column].mask(hide) for column in numbers}
    return table.assign(**blanked, withheld=hide)


def _flow_text(flow: pd.DataFrame) -> pd.DataFrame:
    text = flow["people"].map(show_people)
    for _, rows in flow.groupby("horizon"):
        ends = rows[rows["stage"] == "end"]
        others = ends[ends["what"] != "diagnosed"]  # the cases are shown elsewhere
        for stage, rounded in (("left out", rows.index[0]), ("end", others["people"].idxmax())):
            count = flow["people"][rounded]
            if _small(rows.loc[rows["stage"] == stage, "people"]).any() and count >= 10:
                text[rounded] = f"about {round(count, -1):,}"
    return flow.assign(people=text)


def _readable(shown: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The tables for the page: estimates joined with their intervals, under plain headings."""
    headings = {
        "calibration": {
            "n": "people",
            "observed": "cases",
            "expected": "expected",
            "eo": "E/O",
            "eo_gera": "E/O, GERA form",
        },
        "deciles": {"n": "people", "predicted": "predicted risk", "observed": "observed risk"},
        "discrimination": {"auc": "AUC", "brier": "Brier score"},
        "auc_differences": {"difference": "gain in AUC", "p": "p"},
        "classification": {
            "threshold": "threshold",
            "flagged": "share at or above it",
            "sensitivity": "sensitivity",
            "specificity": "specificity",
        },
        "coefficients": {"log_rr": "log relative risk", "se": "SE"},
    }
    readable = {}
    for name in headings.keys() & shown.keys():
        table = shown[name]
        keys = [c for c in ("model", "against", "term", *GROUP, "decile") if c in table]
        page = table[keys].assign(
            **{new: _cells(table, old) for old, new in headings[name].items()}
        )
        if "group" in table:
            overall = table["group"] == ALL
            readable[f"{name}_by_group"] = page[~overall]
            page = page[overall].drop(columns=["group", "level"])
        readable[name] = page
    return readable


def _cells(table: pd.DataFrame, column: str) -> list[str]:
    def cell(row: dict) -> str:
        value, low, high = (row.get(column + end, np.nan) for end in ("", "_low", "_high"))
        if row.get("withheld"):
            return WITHHELD
        if column == "n" or (column == "observed" and "eo" in row):
            return show_people(int(value))
        if np.isnan(low):
            return show(value)
        digits = 2 if column.startswith("eo") else 4 if column == "observed" else 3
        return f"{value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"

    return list(map(cell, table.to_dict("records")))
