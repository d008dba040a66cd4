"""Joins the workflows' sections and notes into one page."""

from dataclasses import fields
from pathlib import Path

import pandas as pd

from crosspgs.methods.choices import STACK_WARNING
from crosspgs.notes import Count, Notes
from crosspgs.report.render import render
from crosspgs.risk import FOLLOWUP
from crosspgs.stats.inference import VARIANCE_FACTOR
from crosspgs.tables.write import write_tsv
from crosspgs.task import Settings

LIBRARIES = ("python", "numpy", "scipy", "pandas", "numba", "pyarrow", "matplotlib")
NOT_PARAMETERS = ("version", "nextflow", "weights_names", "external")


def write_report(
    settings: Settings, versions: Path, notes: list[Path], sections: list[Path], out: Path = Path()
) -> None:
    """Write report.html and counts.tsv. `settings` also has the `version` and `nextflow`'s."""
    told = Notes.load(sorted(notes, key=lambda path: ("prepare" not in path.name, path.name)))
    counts = sorted(told.counts, key=lambda row: (row.scope != "cohort", row.scope, row.unit))
    table = pd.DataFrame(counts, columns=[field.name for field in fields(Count)])
    write_tsv(table, out / "counts.tsv")
    installed = dict(pd.read_csv(versions, sep="\t", dtype=str).to_numpy())
    page = render(
        "page.html",
        warnings=sorted(told.warnings, key=lambda warning: warning != STACK_WARNING),
        sections=[path.read_text(encoding="utf-8") for path in sorted(sections)],
        # The risk section has these, rounded where a small one would follow by subtraction.
        counts=[row for row in counts if row.scope != FOLLOWUP],
        facts=told.facts,
        run=settings,
        variance_factor=VARIANCE_FACTOR,
        parameters={k: v for k, v in settings.items() if v is not None and k not in NOT_PARAMETERS},
        versions={"crosspgs": settings["version"], "nextflow": settings["nextflow"]}
        | {name: installed[name] for name in LIBRARIES if name in installed},
    )
    (out / "report.html").write_text(page, encoding="utf-8")
