"""Joins the workflows' sections and notes into one page."""

from dataclasses import fields
from pathlib import Path

import pandas as pd

from crosspgs.io.results import write_tsv
from crosspgs.notes import Count, Notes
from crosspgs.report.render import render


def write_report(notes: list[Path], sections: list[Path], out: Path = Path()) -> None:
    """Write report.html and counts.tsv."""
    told = Notes.load(
        sorted(notes, key=lambda path: (not path.name.startswith("prepare"), path.name))
    )
    counts = sorted(
        told.counts, key=lambda count: (count.scope != "cohort", count.scope, count.unit)
    )
    write_tsv(
        pd.DataFrame(counts, columns=[field.name for field in fields(Count)]), out / "counts.tsv"
    )
    fragments = [path.read_text(encoding="utf-8") for path in sorted(sections)]
    page = render("page.html", warnings=told.warnings, counts=counts, sections=fragments)
    (out / "report.html").write_text(page, encoding="utf-8")
