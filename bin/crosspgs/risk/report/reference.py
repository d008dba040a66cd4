"""Tables that describe the models and nobody, so that a run for one person can show them too."""

import numpy as np
import pandas as pd

from crosspgs.cells import show_people
from crosspgs.report.render import show, show_interval
from crosspgs.risk.report.tables import WITHHELD
from crosspgs.risk.report.view import View
from crosspgs.risk.report.withholding import Tables
from crosspgs.risk.screening import ALREADY_REACHED

YEARS_APART = 10  # of the ages whose risks are listed
UNKNOWN = (np.nan, np.nan, np.nan)  # an estimate with its interval


def reference_tables(view: View) -> Tables:
    """Return the risks and ages for screening by percentile, and the saved validations, as text."""
    tables = {"validated": _validations(view)}
    if "risk_by_age" in view.tables:
        risks = view.tables["risk_by_age"]
        risks = risks[
            (risks["age"] % YEARS_APART == 0) & (risks["horizon"] == risks["horizon"].min())
        ]
        cells = (100 * risks["risk"]).map(show) + "%"
        tables["risks_by_score"] = _by_percentile(
            risks[["model", "horizon", "sex", "age"]], risks, cells
        )
    if "screening_by_score" in view.tables:
        ages = view.tables["screening_by_score"]
        cells = ages["age"].map("{:.0f}".format).replace("nan", "never")
        cells = cells.mask(ages["note"].astype(str).str.contains(ALREADY_REACHED), "by " + cells)
        rule = (100 * ages["risk"]).map(show) + "%"
        if "screening_age" in ages:
            like_age = ", as at age " + ages["screening_age"].map(show)
            rule += like_age.where(ages["screening_age"].notna(), "")
        keys = ages[["model", "horizon", "sex"]].assign(**{"from a risk of": rule})
        tables["screening_by_score"] = _by_percentile(keys, ages, cells)
    return {name: table for name, table in tables.items() if len(table)}


def _by_percentile(keys: pd.DataFrame, rows: pd.DataFrame, cells: pd.Series) -> pd.DataFrame:
    """Give each percentile a column, and each combination of the `keys` a row."""
    keys = keys.rename(columns={"horizon": "years"})
    long = keys.assign(percentile=rows["percentile"], cell=cells)
    wide = long.pivot_table("cell", list(keys), "percentile", aggfunc="first", sort=False)
    return wide.add_prefix("percentile ").fillna("NA").reset_index()


def _validations(view: View) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "model": name,
            "validation": "internal" if validated.internal else "external",
            "years": row.horizon,
            "ancestry": row.ancestry,
            "people": WITHHELD if row.people is None else show_people(row.people),
            "cases": WITHHELD if row.cases is None else show_people(row.cases),
            "E/O": show_interval(*(row.eo or UNKNOWN), 2),
            "AUC within age and sex": show_interval(*(row.auc_within or UNKNOWN), 3),
        }
        for name, validated in view.validated.items()
        if validated
        for row in validated.evidence
    )
