"""The report's section on absolute risk. Nothing in it rests on fewer than five people's events."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from crosspgs.notes import SMALLEST_SHOWN_COUNT
from crosspgs.report.figures import COLOURS, save_figure
from crosspgs.report.render import render, show, show_people
from crosspgs.risk import ALL
from crosspgs.risk.measures.calibration import REFERENCE_STRATUM
from crosspgs.risk.measures.description import FOLLOW_UP
from crosspgs.risk.report import figures as risk_figures
from crosspgs.risk.report.view import View
from crosspgs.tables.names import file_stem

GROUP = ["horizon", "group", "level"]
WITHHELD = "withheld"
FEWEST_FOR_CURVE = 250  # people, so that five lie between its points


def risk_section(view: View, plots: Path) -> str:
    shown = withhold(view.tables)

    def save(figure: Figure, name: str) -> str:
        if stamp := view.caveats + ["Internal validation"] * bool(view.internal):
            figure.suptitle("\n".join(stamp), fontsize=7, color=COLOURS[1])
        return save_figure(figure, plots, f"risk_{name}")

    figures: dict[str, dict[object, str]] = {}
    for name, by, draw in (
        ("flow", None, risk_figures.flow),
        ("calibration", None, risk_figures.forest),
        ("deciles", "horizon", risk_figures.deciles),
        ("calibration_curve", "horizon", risk_figures.calibration_curves),
        ("distribution", None, risk_figures.distribution),
        ("relative_risk", "model", risk_figures.relative_risks),
        ("risk_by_age", "model", risk_figures.risk_by_age),
        ("decision_curves", None, risk_figures.decision_curves),
    ):
        stem = name.removeprefix("risk_")
        if name not in shown or (name == "distribution" and shown[name]["p25"].isna().all()):
            figures[name] = {}
        elif by is None:
            figures[name] = {None: save(draw(shown[name]), stem)}
        else:
            figures[name] = {
                key: save(draw(rows), f"{stem}_{file_stem(show(key))}")
                for key, rows in shown[name].groupby(by, sort=False)
            }
    off = []
    if "calibration" in shown:
        rows = shown["calibration"].query("group == @ALL and (eo_low > 1 or eo_high < 1)")
        off = list(rows[["model", "horizon", "eo"]].itertuples(index=False))
    return render(
        "risk.html", view=view, figures=figures, tables=_readable(shown), miscalibrated=off
    )


def withhold(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Blank whatever shows a count of 1 to 4, or would give one away by subtraction."""
    shown = _withhold_validation(tables) if "flow" in tables else dict(tables)
    for name in {"distribution", "screening_distribution"} & set(tables):
        table = tables[name].copy()
        for column in table.filter(regex=r"^p\d"):  # a percentile needs five people on each side
            beyond = table["n"] * min(int(column[1:]), 100 - int(column[1:])) / 100
            table.loc[beyond < SMALLEST_SHOWN_COUNT, column] = np.nan
        shown[name] = table[table["n"] >= 2 * SMALLEST_SHOWN_COUNT]
    return {name: table for name, table in shown.items() if len(table)}


def _withhold_validation(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    tables = dict(tables, deciles=tables["deciles_pooled"])
    shown = dict(tables, flow=_flow_text(tables["flow"]))
    calibration = tables["calibration"]
    hidden = _to_hide(calibration, "cases", ["model", "horizon", "group"])
    groups = pd.MultiIndex.from_frame(calibration.loc[hidden, GROUP])
    for name in {"calibration", "slopes", "discrimination", "auc_differences"} & set(tables):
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
    for name in {"classification", "reclassification", "decision_curves"} & set(tables):
        shown[name] = tables[name][~tables[name]["horizon"].isin(too_few)]
    everybody = calibration[calibration["group"] == ALL].groupby("horizon")[["n", "cases"]].first()
    if (table := shown.get("calibration_curve")) is not None:
        shown["calibration_curve"] = table[table["horizon"].map(everybody["n"]) >= FEWEST_FOR_CURVE]
    if (table := shown.get("reclassification")) is not None:
        few = np.zeros(len(table), bool)
        for who, count in (
            ("cases", everybody["cases"]),
            ("noncases", everybody["n"] - everybody["cases"]),
        ):
            moved = table[[f"{who}_up", f"{who}_down"]].mul(table["horizon"].map(count), axis=0)
            few |= ((moved > 0) & (moved < SMALLEST_SHOWN_COUNT)).any(axis=1).to_numpy()
        shown["reclassification"] = _blank(table, few, ["horizon", "threshold"])
    if (table := shown.get("score_effects")) is not None:
        table = table[
            (table.groupby("group")["level"].transform("nunique") > 1) | (table["group"] == ALL)
        ]
        shown["score_effects"] = _blank(table, _to_hide(table, "cases", ["group"]), [])
    cohort = tables["cohort"]
    small = _small(cohort["n"]) | _small(cohort["n"].max() - cohort["n"])
    small |= cohort["median"].notna() & (cohort["n"] < 4 * SMALLEST_SHOWN_COUNT)
    shown["cohort"] = _blank(cohort, small.groupby(cohort["what"]).transform("any"), [])
    return shown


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
    percentiles = {
        "p5": "5th percentile",
        "p25": "25th",
        "p50": "median",
        "p75": "75th",
        "p95": "95th",
    }
    headings = {
        "calibration": {
            "n": "people",
            "observed": "cases",
            "expected": "expected",
            "eo": "E/O",
            "eo_gera": "E/O, GERA form",
        },
        "deciles": {"n": "people", "predicted": "predicted risk", "observed": "observed risk"},
        "discrimination": {
            "auc": "AUC",
            "c_index": "C-index",
            "brier": "Brier score",
            "scaled_brier": "scaled Brier score",
        },
        "slopes": {"slope": "calibration slope", "intercept": "calibration intercept"},
        "score_effects": {"hr": "hazard ratio per SD"},
        "auc_differences": {"difference": "gain in AUC", "p": "p"},
        "classification": {
            "threshold": "threshold",
            "flagged": "share at or above it",
            "sensitivity": "sensitivity",
            "specificity": "specificity",
            "ppv": "positive predictive value",
            "npv": "negative predictive value",
        },
        "reclassification": {
            "threshold": "threshold",
            "nri_cases": "net gain in cases",
            "nri_noncases": "in non-cases",
            "nri": "NRI",
        },
        "coefficients": {
            "hr": "hazard ratio",
            "reference": "reference",
            "log_rr": "log",
            "se": "SE",
        },
        "distribution": {"n": "people"} | percentiles,
        "screening_distribution": {"risk": "risk", "n": "people"} | percentiles,
    }
    readable = {"cohort": _cohort_text(shown["cohort"])} if "cohort" in shown else {}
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


def _cohort_text(cohort: pd.DataFrame) -> pd.DataFrame:
    def cell(row: dict) -> str:
        if row["withheld"]:
            return WITHHELD
        if row["what"] == "people":
            return f"{int(row['n']):,}, with {row['person_years']:,.0f} person-years"
        if row["what"] == FOLLOW_UP or np.isfinite(row["median"]):
            return "{} ({} to {})".format(*(show(row[own]) for own in ("median", "q1", "q3")))
        return f"{int(row['n']):,} ({row['share']:.1%})"

    names = cohort["what"] + (": " + cohort["level"].astype(str)).where(cohort["level"].notna(), "")
    cells = list(map(cell, cohort.to_dict("records")))
    return pd.DataFrame({"": names, "people (share), or median (quartiles)": cells})


def _cells(table: pd.DataFrame, column: str) -> list[str]:
    def cell(row: dict) -> str:
        value, low, high = (row.get(column + end, np.nan) for end in ("", "_low", "_high"))
        if row.get("withheld"):
            return WITHHELD
        if column == "reference":
            return value if isinstance(value, str) else ""
        if column == "n" or (column == "observed" and "eo" in row):
            return show_people(round(value))
        if np.isnan(low):
            return show(value)
        digits = {"eo": 2, "eo_gera": 2, "slope": 2, "intercept": 2, "observed": 4, "brier": 4}.get(
            column, 3
        )
        return f"{value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"

    return list(map(cell, table.to_dict("records")))
