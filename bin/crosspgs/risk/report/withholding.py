"""Keeps small counts out of the report: nothing rests on under --min_cell people or cases."""

import numpy as np
import pandas as pd

from crosspgs.cells import is_small, is_strict, min_cell, show_people
from crosspgs.report.withholding import has_few, hidden_parts
from crosspgs.risk import ALL
from crosspgs.risk.measures.policy import BY_AGE

Tables = dict[str, pd.DataFrame]

GROUP = ["horizon", "group", "level"]  # the columns that name the people of a row
CURVE_POINTS = 50  # of a calibration curve; --min_cell people must lie between each two


def withhold(tables: Tables, screening_age: float | None = None) -> Tables:
    """Return the tables of risk/ with whatever shows a small count blanked or left out.

    So is whatever would give such a count away by subtraction. Blanked rows are marked in a column
    `withheld`, and a table with no rows left is left out. Subgroups' screening policies are shown
    only for one starting age, which is the `screening_age` if possible.
    """
    shown = dict(tables)
    if "flow" in tables:
        shown |= _withhold_groups(tables) | _withhold_overall(tables)
        shown["flow"] = _flow_text(tables["flow"])
        shown["deciles"] = _withhold_deciles(tables["deciles_pooled"])
        shown["relative_risk"] = tables.get("relative_risk_pooled", pd.DataFrame())
        shown["cohort"] = _withhold_description(tables["cohort"])
        if "roc" in tables:
            shown["roc"] = _thin_roc(tables["roc"], tables["calibration"])
        if "incidence" in tables:
            shown["incidence"] = _thin_incidence(tables["incidence"])
        if "screening_policy" in tables:
            shown["screening_policy"] = _withhold_policies(tables, screening_age)
    for name in {"distribution", "screening_distribution"} & set(tables):
        shown[name] = _withhold_percentiles(tables[name])
    return {name: table for name, table in shown.items() if len(table)}


def hidden_rows(calibration: pd.DataFrame) -> pd.Series:
    """Mask the rows of calibration.tsv whose numbers the report must not show."""
    return _to_hide(calibration, ["model", "horizon", "group"])


def _hidden_groups(calibration: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(calibration.loc[hidden_rows(calibration), GROUP])


def _withhold_groups(tables: Tables) -> Tables:
    """The tables that have a row for each subgroup."""
    hidden = _hidden_groups(tables["calibration"])
    shown = {}
    for name in {"calibration", "slopes", "discrimination", "auc_differences"} & set(tables):
        table = _without_lone_levels(tables[name])
        shown[name] = _blank(table, pd.MultiIndex.from_frame(table[GROUP]).isin(hidden), GROUP)
    if "score_effects" in tables:
        table = _without_lone_levels(tables["score_effects"])
        shown["score_effects"] = _blank(table, _to_hide(table, ["group"]), [])
    return shown


def _without_lone_levels(table: pd.DataFrame) -> pd.DataFrame:
    """The only level of a subgroup would repeat the row of everybody."""
    levels = table.groupby("group")["level"].transform("nunique")
    return table[(levels > 1) | (table["group"] == ALL)]


def _withhold_overall(tables: Tables) -> Tables:
    """The tables of thresholds and the calibration curves, which are of everybody."""
    calibration = tables["calibration"]
    everybody = calibration[calibration["group"] == ALL].groupby("horizon")[["n", "cases"]].first()
    too_few = [horizon for horizon, group, _ in _hidden_groups(calibration) if group == ALL]
    shown = {}
    for name in {"classification", "reclassification", "decision_curves"} & set(tables):
        shown[name] = tables[name][~tables[name]["horizon"].isin(too_few)]
    if "classification" in shown:
        shown["classification"] = _withhold_classes(shown["classification"], everybody)
    if "reclassification" in shown:
        shown["reclassification"] = _withhold_moves(shown["reclassification"], everybody)
    if "calibration_curve" in tables:
        curves = tables["calibration_curve"]
        people = curves["horizon"].map(everybody["n"])
        shown["calibration_curve"] = curves[people >= CURVE_POINTS * min_cell()]
    return shown


def _clear_points(counts: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Mask the points of curves that can be shown, so that no step between two is a small count.

    `counts` is points x curves, with running totals, and the most wanted points first. `known` is
    the same for points that are shown anyway.
    """
    is_clear = np.zeros(len(counts), bool)
    for place, point in enumerate(counts):
        others = np.vstack([np.zeros_like(point), known, counts[is_clear]])
        is_clear[place] = not is_small(np.abs(point - others)).any()
    return is_clear


def _thin_roc(roc: pd.DataFrame, calibration: pd.DataFrame) -> pd.DataFrame:
    everybody = calibration[calibration["group"] == ALL].set_index(["model", "horizon"])
    curves = []
    for key, points in roc.groupby(["model", "horizon"], sort=False):
        people, cases = everybody.loc[key, ["n", "cases"]]
        counts = np.column_stack([points["cases"], points["n"] - points["cases"]])
        is_clear = _clear_points(counts, np.array([cases, people - cases]))
        curves.append(points[is_clear & (not is_small(cases))])
    return pd.concat(curves)


def _thin_incidence(incidence: pd.DataFrame) -> pd.DataFrame:
    """Each curve keeps its end, since the ends add up to the cohort's cases."""
    curves = [incidence[:0]]
    for _, of_scale in incidence.groupby("scale", sort=False):
        by_group = of_scale.groupby("score_percentiles", sort=False)
        ends = by_group[["n", "cases"]].last()
        for name in ends.index[~hidden_parts(ends["n"], ends["cases"])]:
            points = by_group.get_group(name)
            counts = points[["cases"]].to_numpy()
            curves.append(points[_clear_points(counts, counts[-1])])
    return pd.concat(curves)


def _withhold_policies(tables: Tables, screening_age: float | None) -> pd.DataFrame:
    """Everybody's policies for the ages that can be shown, and the subgroups' for the main one."""
    policies = _without_lone_levels(tables["screening_policy"])
    policies = policies[
        ~pd.MultiIndex.from_frame(policies[GROUP]).isin(_hidden_groups(tables["calibration"]))
    ]
    by_group = tables["calibration"].drop_duplicates(GROUP)
    shown = [policies[:0]]
    for horizon, rows in policies.groupby("horizon", sort=False):
        calibration = by_group[by_group["horizon"] == horizon]
        ages = _clear_ages(rows[rows["group"] == ALL], calibration, screening_age)
        shown.append(rows[(rows["group"] == ALL) & rows["from_age"].isin(ages)])
        of_subgroups = rows[(rows["group"] != ALL) & rows["from_age"].isin(ages[:1])]
        for _, group in of_subgroups.groupby("group", sort=False):
            level, _ = pd.factorize(group["level"])
            counts = group[["n_screened", "cases_screened"]].to_numpy()
            counts = np.hstack([counts, group[["n", "cases"]].to_numpy() - counts])
            hidden = hidden_parts(*counts.reshape(level.max() + 1, -1).T)
            shown.append(group[~hidden[level]])
    return pd.concat(shown)


def _clear_ages(
    everybody: pd.DataFrame, calibration: pd.DataFrame, screening_age: float | None
) -> np.ndarray:
    """Return the starting ages that can be shown, with the main one first."""
    if everybody.empty:
        return np.empty(0)
    by_age = everybody[everybody["policy"] == BY_AGE]
    # Without --screening_age, the main age is the one that screens about half of the people.
    distance = (by_age["screened"] - 0.5).abs().mask(by_age["from_age"] == screening_age, -1)
    order = np.argsort(distance.to_numpy(), kind="stable")
    columns = ["n_screened", "cases_screened"]
    counts = everybody[columns].to_numpy().reshape(len(by_age), -1)[order]
    # The table of calibration has the totals, and the counts from each age group upwards.
    age_groups = calibration.loc[calibration["group"] == "age_group", ["n", "cases"]]
    known = np.tile(age_groups.sum(), (len(age_groups), counts.shape[1] // 2))
    known[:, :2] = age_groups[::-1].cumsum()
    return by_age["from_age"].to_numpy()[order][_clear_points(counts, known)]


def _withhold_classes(classification: pd.DataFrame, everybody: pd.DataFrame) -> pd.DataFrame:
    """Blank the rows in which few cases or non-cases lie on one side of the threshold."""
    totals = {"sensitivity": everybody["cases"], "specificity": everybody["n"] - everybody["cases"]}
    few = np.zeros(len(classification), bool)
    for share, total in totals.items():
        people = classification["horizon"].map(total)
        few |= has_few(people, (classification[share] * people).round()).to_numpy()
    return _blank(classification, few, ["horizon", "threshold"])


def _withhold_moves(reclassification: pd.DataFrame, everybody: pd.DataFrame) -> pd.DataFrame:
    """Blank the rows in which few people cross the threshold in either direction."""
    totals = {"cases": everybody["cases"], "noncases": everybody["n"] - everybody["cases"]}
    few = np.zeros(len(reclassification), bool)
    for who, total in totals.items():
        shares = reclassification[[f"{who}_up", f"{who}_down"]]
        moved = shares.mul(reclassification["horizon"].map(total), axis=0)
        few |= is_small(moved).any(axis=1).to_numpy()
    return _blank(reclassification, few, ["horizon", "threshold"])


def _withhold_deciles(deciles: pd.DataFrame) -> pd.DataFrame:
    hide = _to_hide(deciles, ["model", "horizon"])
    shown = _blank(deciles, hide, ["horizon", "decile", "predicted"])
    shown.loc[is_small(deciles["n"]), "predicted"] = np.nan
    return shown


def _withhold_description(cohort: pd.DataFrame) -> pd.DataFrame:
    """Blank all of a characteristic if few people have, or lack, one of its values."""
    small = is_small(cohort["n"]) | is_small(cohort["n"].max() - cohort["n"])
    small |= cohort["median"].notna() & (cohort["n"] < 4 * min_cell())  # for quartiles
    return _blank(cohort, small.groupby(cohort["what"]).transform("any"), [])


def _withhold_percentiles(distribution: pd.DataFrame) -> pd.DataFrame:
    """A percentile needs --min_cell people on each side."""
    shown = distribution.copy()
    for column in shown.filter(regex=r"^p\d"):
        percentile = int(column[1:])
        beyond = shown["n"] * min(percentile, 100 - percentile) / 100
        shown.loc[beyond < min_cell(), column] = np.nan
    return shown[shown["n"] >= 2 * min_cell()]


def _flow_text(flow: pd.DataFrame) -> pd.DataFrame:
    """The counts as text. Where a stage has a small one, a count that reveals it is rounded."""
    text = flow["people"].map(show_people)
    if is_strict():  # all are rounded already
        return flow.assign(people=text)
    for _, rows in flow.groupby("horizon"):
        # The cases are shown elsewhere, so rounding them would hide nothing.
        other_ends = rows[(rows["stage"] == "end") & (rows["what"] != "diagnosed")]
        row_to_round = {"left out": rows.index[0], "end": other_ends["people"].idxmax()}
        for stage, row in row_to_round.items():
            count = flow["people"][row]
            if is_small(rows.loc[rows["stage"] == stage, "people"]).any() and count >= 10:
                text[row] = f"about {round(count, -1):,}"
    return flow.assign(people=text)


def _to_hide(table: pd.DataFrame, by: list[str]) -> pd.Series:
    """Mask the rows with few people, cases or non-cases, and those that would give them away.

    The rows that agree in the columns `by` add up to a known total.
    """
    hide = pd.Series(False, table.index)
    for _, rows in table.groupby(by):
        hide[rows.index] = hidden_parts(rows["cases"], rows["n"], rows["n"] - rows["cases"])
    return hide


def _blank(table: pd.DataFrame, hide: np.ndarray | pd.Series, keep: list[str]) -> pd.DataFrame:
    """Blank the numbers of the rows in the mask `hide`, but not in the columns to `keep`."""
    numbers = table.select_dtypes("number").columns.difference(keep)
    blanked = {column: table[column].mask(hide) for column in numbers}
    return table.assign(**blanked, withheld=hide)
