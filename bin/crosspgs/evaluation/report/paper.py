"""The report's sections on the highest scores, on which score is better, and on who was tested."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cells import is_small, show_people, show_share
from crosspgs.evaluation.quantiles import MIDDLE
from crosspgs.evaluation.report.parts import in_units, large_enough, short_p
from crosspgs.evaluation.table_one import EVERYBODY, PEOPLE
from crosspgs.report.render import intervals, render, show
from crosspgs.report.withholding import has_few, hidden_parts

MOST_ROWS = 300  # of a table; the files have them all


def paper_sections(
    metrics: pd.DataFrame,
    quantiles: pd.DataFrame,
    differences: pd.DataFrame,
    described: pd.DataFrame,
    _plots: Path,
) -> dict[str, str]:
    """Return the HTML of the three sections, from the rows of the tables that the run publishes."""
    sections = {"table1": render("table1.html", rows=_table_one(described))}
    if len(quantiles):
        tops = _top_against_rest(quantiles)
        sections["quantiles"] = render("quantiles.html", **_by_group(tops))
    if len(differences):
        shown = metrics.loc[large_enough(metrics), ["score", "trait", "group"]]
        compared = _differences(differences.merge(shown))
        sections["differences"] = render("differences.html", **_by_group(compared))
    return sections


def _by_group(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    overall = table["group"] == "all"
    return {
        "overall": table[overall].drop(columns="group")[:MOST_ROWS],
        "groups": table[~overall][:MOST_ROWS],
    }


def _top_against_rest(quantiles: pd.DataFrame) -> pd.DataFrame:
    """A row for each score, trait and group, with a column for each top share."""
    tops = quantiles[quantiles["reference"] != "{}-{}".format(*MIDDLE)]
    cases = tops.reindex(columns=["cases", "reference_cases"]).astype(float)
    withheld = has_few(tops["n"], cases["cases"])
    withheld |= has_few(tops["reference_n"], cases["reference_cases"])
    is_ratio = cases["cases"].notna()
    estimates = tops[["effect", "effect_low", "effect_high"]].to_numpy()
    differences = [in_units(*row) for row in estimates]
    cells = np.where(is_ratio, intervals(tops, "effect", 2), differences)
    tops = tops.assign(
        measure=np.where(is_ratio, "odds ratio", "difference"),
        top=[f"top {100 - low}%" for low in tops["from_percentile"]],
        cell=np.where(withheld | tops["effect"].isna(), "too few", cells),
    )
    keys = ["trait", "score", "group", "measure"]
    wide = tops.pivot(index=keys, columns="top", values="cell")[tops["top"].unique()]
    return tops[keys].drop_duplicates().merge(wide.reset_index())


def _differences(differences: pd.DataFrame) -> pd.DataFrame:
    table = differences[["trait", "group", "score"]].assign(against=differences["other_score"])
    table["measure"] = differences["measure"].replace({"auc": "AUC"})
    table["difference (95% interval)"] = intervals(differences, "difference", 3)
    return table.assign(p=short_p(differences["p"]))


def _table_one(described: pd.DataFrame) -> pd.DataFrame:
    """The whole cohort's column of table1.tsv, without any small count."""
    everybody = described[(described["group"] == "all") & (described["among"] == EVERYBODY)]
    rows = []
    for name, levels in everybody.groupby("characteristic", sort=False):
        first = levels.iloc[0]
        if name == PEOPLE and pd.isna(first["missing"]):
            rows.append((name, show_people(first["n"])))
        elif levels["level"].isna().all():
            summary = f"{show(first['mean'])} ({show(first['sd'])})"
            rows.append((f"{name}, mean (SD)", "withheld" if is_small(first["n"]) else summary))
        else:
            counts = levels["count"].fillna(0).to_numpy(int)
            unlisted = [first["n"] - counts.sum(), first["missing"]]
            hidden = hidden_parts(np.r_[counts, unlisted])
            for level, count, is_hidden in zip(levels["level"], counts, hidden, strict=False):
                share = f"{show_people(count)} ({show_share(count, first['n'], digits=1)})"
                rows.append((f"{name}: {level}", "withheld" if is_hidden else share))
    return pd.DataFrame(rows[:MOST_ROWS], columns=["characteristic", "everybody"])
