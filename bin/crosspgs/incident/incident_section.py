"""The report's section on the scores' associations with incident disease."""

from pathlib import Path

import pandas as pd

from crosspgs.evaluation.report.outcomes import phewas_figure, rated, strongest_tests
from crosspgs.evaluation.report.parts import large_enough, save_figures, short_p
from crosspgs.report.render import render, show_interval


def incident_section(
    tests: pd.DataFrame,
    labels: dict[str, str],
    washout: float | None,
    has_ages: bool,
    overfit: bool,
    plots: Path,
) -> str:
    """Return the HTML on the hazard ratios, and save its figure. `labels` are by endpoint."""
    tests = tests[tests["z"].notna()]
    shown = rated(tests[large_enough(tests)])
    everybody = shown[shown["group"] == "all"]
    figures = {}
    if len(everybody):
        points = everybody.assign(trait=everybody["endpoint"].map(labels))
        figures["phewas_incident"] = phewas_figure(points, pd.Index(labels.values()))
    return render(
        "incident.html",
        strongest=_readable(everybody).drop(columns="group"),
        groups=_readable(shown[shown["group"] != "all"]),
        tests=len(everybody),
        significant=everybody["significant"].sum(),
        withheld=len(shown) < len(tests),
        washout=washout,
        has_ages=has_ages,
        pictures=save_figures(figures, overfit, plots),
    )


def _readable(tests: pd.DataFrame) -> pd.DataFrame:
    rows = strongest_tests(tests)
    named = ["description"] if rows["description"].notna().any() else []
    table = rows[["score", "endpoint", *named, "group"]].fillna("")
    ratios = rows[["hr_per_sd", "hr_per_sd_low", "hr_per_sd_high"]].to_numpy()
    table["people"] = rows["n"]
    table["new cases"] = rows["cases"]
    table["hazard ratio per SD"] = [show_interval(hr, low, high, 2) for hr, low, high in ratios]
    return table.assign(p=short_p(rows["p"]), FDR=short_p(rows["fdr"]))
