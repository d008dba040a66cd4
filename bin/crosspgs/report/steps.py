"""Joins the steps' sections and notes into one page."""

import json
import platform
from collections import Counter
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import pandas as pd

from crosspgs.cells import settle
from crosspgs.graph import Step
from crosspgs.notes import FOLLOWUP, Notes
from crosspgs.report.render import Citations, render
from crosspgs.report.sections import arrange, draw_sections
from crosspgs.stats.inference import ALARMING_Z
from crosspgs.tables.write import write_tsv

LIBRARIES = ("python", "numpy", "scipy", "pandas", "numba", "pyarrow", "matplotlib")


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
    settings: dict[str, Any],
    notes: list[Path],
    sections: list[Path],
    result_lists: list[Path],
    out: Path = Path(),
) -> None:
    """Write report.html, plots/, counts.tsv and the versions of what tasks ran with.

    The three lists hold what each job has left for the report: its counts and warnings, its
    sections, and the names of the files that it publishes.
    """
    gathered = Notes.load(notes)
    write_tsv(gathered.table(), out / "counts.tsv")
    installed = _installed_versions()
    version_table = pd.DataFrame(installed.items(), columns=["name", "version"])
    write_tsv(version_table, out / "provenance/versions.tsv")

    html = draw_sections(sections, out / "plots")
    other_warnings = [warning for warning in gathered.warnings if warning not in gathered.first]
    html["warnings"] = render("warnings.html", warnings=other_warnings)
    control = gathered.facts.get("control")
    html["control"] = render("control.html", control=control, alarming_z=ALARMING_Z)
    # The risk sections have the follow-up's counts, rounded where a small one would follow by
    # subtraction.
    counts = [row for row in gathered.in_order() if row.scope != FOLLOWUP]
    html["counts"] = render("counts.html", counts=counts)
    html["paper"] = render("paper.html", facts=gathered.facts, run=settings, cite=Citations())
    html["files"] = _files_section(result_lists)
    html["settings"] = _settings_section(settings, installed)
    page = render(
        "page.html",
        alarms=gathered.first,
        verdicts=gathered.verdicts,
        other_warnings=len(other_warnings),
        sections=arrange(html),
    )
    (out / "report.html").write_text(settle(page, less_than="&lt;"), encoding="utf-8")


def _installed_versions() -> dict[str, str]:
    metadata = [distribution.metadata for distribution in distributions()]
    packages = {entry["Name"].lower(): entry["Version"] for entry in metadata}
    return {"python": platform.python_version()} | dict(sorted(packages.items()))


def _settings_section(settings: dict[str, Any], installed: dict[str, str]) -> str:
    parameters = {
        name: settings[name] for name in settings["parameters"] if settings[name] is not None
    }
    libraries = {name: installed[name] for name in LIBRARIES if name in installed}
    return render("settings.html", parameters=parameters, versions=settings["versions"] | libraries)


def _files_section(result_lists: list[Path]) -> str:
    is_personal: dict[str, bool] = {}
    for path in result_lists:
        is_personal |= json.loads(path.read_text())
    personal = [name for name in is_personal if is_personal[name]]
    others = [name for name in is_personal if not is_personal[name]]
    mixed_folders = {name.partition("/")[0] for name in personal}
    mixed_folders &= {name.partition("/")[0] for name in others}
    return render(
        "files.html",
        personal=_by_folder(personal, mixed_folders),
        others=_by_folder([*others, "counts.tsv"], mixed_folders),
    )


def _by_folder(files: list[str], spelt_out: set[str]) -> dict[str, int]:
    """Count `files` by their top folder. Those in none, or in one to spell out, stand alone."""
    entries = []
    for name in sorted(files):
        folder, slash, _ = name.partition("/")
        entries.append(name if folder in spelt_out else folder + slash)
    return Counter(entries)
