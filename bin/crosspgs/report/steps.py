"""Joins the workflows' sections and notes into one page."""

import platform
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import pandas as pd

from crosspgs.graph import Step
from crosspgs.notes import FOLLOWUP, Notes
from crosspgs.report.render import render
from crosspgs.report.sections import draw_sections
from crosspgs.tables.write import write_tsv

LIBRARIES = ("python", "numpy", "scipy", "pandas", "numba", "pyarrow", "matplotlib")
UNFOLDED_WARNINGS = 4


@Step(
    "REPORT",
    "Draws the sections, and joins them and the notes into one page.",
    workflow="USE_SCORES",
    publishes=["report.html", "counts.tsv", "provenance", "plots"],
    reports=False,
    shares="ending",
    labels=["medium"],
)
def write_report(
    settings: dict[str, Any], notes: list[Path], sections: list[Path], out: Path = Path()
) -> None:
    """Write report.html, plots/, counts.tsv and the versions of what tasks ran with."""
    told = Notes.load(notes)
    write_tsv(told.table(), out / "counts.tsv")
    described = (own.metadata for own in distributions())
    packages = {own["Name"].lower(): own["Version"] for own in described}
    installed = {"python": platform.python_version()} | dict(sorted(packages.items()))
    write_tsv(
        pd.DataFrame(installed.items(), columns=["name", "version"]),
        out / "provenance/versions.tsv",
    )
    page = render(
        "page.html",
        warnings=told.warnings,
        unfolded=max(UNFOLDED_WARNINGS, len(told.first)),
        verdicts=told.verdicts,
        sections=draw_sections(sections, out / "plots"),
        # The risk section has these, rounded where a small one would follow by subtraction.
        counts=[row for row in told.in_order() if row.scope != FOLLOWUP],
        facts=told.facts,
        run=settings,
        parameters={
            name: settings[name] for name in settings["parameters"] if settings[name] is not None
        },
        versions=settings["versions"]
        | {name: installed[name] for name in LIBRARIES if name in installed},
    )
    (out / "report.html").write_text(page, encoding="utf-8")
