"""The tables of the risk sections: estimates joined with their intervals, under plain headings."""

import numpy as np
import pandas as pd

from crosspgs.cells import show_people, show_share
from crosspgs.report.render import show, show_interval
from crosspgs.risk import ALL
from crosspgs.risk.measures.description import FOLLOW_UP
from crosspgs.risk.report.withholding import GROUP, Tables

WITHHELD = "withheld"
PERCENTILES = {
    "p5": "5th percentile",
    "p25": "25th",
    "p50": "median",
    "p75": "75th",
    "p95": "95th",
}
# For each table, the columns that the page shows and their headings.
HEADINGS = {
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
        "auc_within": "AUC within age and sex",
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
        "nri_cases": "NRI in cases",
        "nri_noncases": "NRI in non-cases",
        "nri": "NRI",
    },
    "coefficients": {
        "hr": "hazard ratio",
        "reference": "reference",
        "log_rr": "log hazard ratio",
        "se": "SE",
    },
    "distribution": {"n": "people"} | PERCENTILES,
    "screening_distribution": {"risk": "risk", "n": "people"} | PERCENTILES,
    "screening_policy": {
        "screened": "share screened",
        "threshold": "from a risk of",
        "covered": "share of cases covered",
        "gain": "gain over age",
        "per_case": "people screened for each case",
    },
}
ROW_NAMES = ("model", "against", "term", *GROUP, "decile", "screening_age", "from_age", "by")
ROW_HEADINGS = {"horizon": "years", "screening_age": "like age", "from_age": "as from age"}
# Decimal digits of the estimates that do not take three.
DIGITS = {
    "eo": 2,
    "eo_gera": 2,
    "slope": 2,
    "intercept": 2,
    "observed": 4,
    "brier": 4,
    "per_case": 1,
}
MAY_NOT_APPLY = ("threshold", "gain", "risk")  # their cells are empty if they have no value


def page_tables(shown: Tables, ancestry: str | None) -> Tables:
    """Return the page's tables, as text, from those that `withhold` has left to be `shown`.

    A table's rows for subgroups become `<name>_by_group`. The report opens with `overview` and, if
    the subgroup `ancestry` has several levels, with `by_ancestry`.
    """
    tables = {}
    for name in HEADINGS.keys() & shown.keys():
        table = shown[name]
        if name == "screening_policy":
            table = table.assign(by=table["model"].fillna("age alone")).drop(columns="model")
        text = table[[column for column in ROW_NAMES if column in table]].copy()
        for column, heading in HEADINGS[name].items():
            text[heading] = [_cell(row, column) for row in table.to_dict("records")]
        if "screening_age" in text:
            text["screening_age"] = text["screening_age"].map(show).replace("NA", "")
        text = text.rename(columns=ROW_HEADINGS)
        if "group" in table:
            overall = table["group"] == ALL
            tables[f"{name}_by_group"] = text[~overall]
            text = text[overall].drop(columns=["group", "level"])
        tables[name] = text
    if "cohort" in shown:
        tables["cohort"] = _description(shown["cohort"])
    if "calibration" in tables:
        tables["overview"] = _overview(tables, shown["calibration"])
        in_ancestries = tables["calibration_by_group"].query("group == @ancestry")
        if len(in_ancestries):
            tables["by_ancestry"] = _by_ancestry(in_ancestries)
    return tables


def _overview(tables: Tables, calibration: pd.DataFrame) -> pd.DataFrame:
    """A row for each model and horizon, with what its E/O means in words."""
    keys = ["model", "years"]
    overall = calibration[calibration["group"] == ALL]
    overview = tables["calibration"][[*keys, "people", "cases", "E/O"]].copy()
    overview["cases predicted"] = np.select(
        [overall["eo_low"] > 1, overall["eo_high"] < 1, overall["eo_low"] <= 1],
        ["too many", "too few", "within chance"],
        default="",
    )
    for name, heading in (("slopes", "calibration slope"), ("discrimination", "AUC")):
        overview = overview.merge(tables[name][[*keys, heading]], "left", on=keys)
    return overview


def _by_ancestry(calibration: pd.DataFrame) -> pd.DataFrame:
    """A row for each ancestry and horizon, with each model's E/O in a column."""
    table = calibration.rename(columns={"level": "ancestry"})
    keys = ["ancestry", "years"]
    ratios = table.pivot(index=keys, columns="model", values="E/O")[table["model"].unique()]
    counts = table.groupby(keys)[["people", "cases"]].first()
    return pd.concat([counts, ratios], axis=1).reset_index(allow_duplicates=True)


def _cell(row: dict, column: str) -> str:
    value = row.get(column, np.nan)
    low = row.get(f"{column}_low", np.nan)
    if row.get("withheld"):
        return WITHHELD
    if column == "reference":
        return value if isinstance(value, str) else ""
    if column == "n" or (column == "observed" and "eo" in row):
        return show_people(round(value))
    if column in MAY_NOT_APPLY and np.isnan(value):
        return ""
    if np.isnan(low):
        return show(value)
    return show_interval(value, low, row[f"{column}_high"], DIGITS.get(column, 3))


def _description(cohort: pd.DataFrame) -> pd.DataFrame:
    levels = (": " + cohort["level"].astype(str)).where(cohort["level"].notna(), "")
    cells = [_description_cell(row, cohort["n"].max()) for row in cohort.to_dict("records")]
    return pd.DataFrame(
        {"": cohort["what"] + levels, "people (share), or median (quartiles)": cells}
    )


def _description_cell(row: dict, people: int) -> str:
    if row["withheld"]:
        return WITHHELD
    if row["what"] == "people":
        return f"{show_people(row['n'])}, with {row['person_years']:,.0f} person-years"
    if row["what"] == FOLLOW_UP or np.isfinite(row["median"]):
        return f"{show(row['median'])} ({show(row['q1'])} to {show(row['q3'])})"
    return f"{show_people(row['n'])} ({show_share(row['share'] * people, people, digits=1)})"
