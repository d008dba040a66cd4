"""Writes people/, with a page for each person of --people."""

import hashlib
import re
from pathlib import Path

import pandas as pd

from crosspgs import store
from crosspgs.graph import Step
from crosspgs.notes import Notes
from crosspgs.personal.page import render_page
from crosspgs.personal.person import persons, shown_model
from crosspgs.risk.inputs.load import PEOPLE_SCOPE
from crosspgs.risk.predictions import Assessed
from crosspgs.tables.names import file_stem
from crosspgs.tables.write import write_tsv

DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")  # Windows has no such files


@Step(
    "WRITE_PAGES",
    "Writes a page for each person, with their percentile and absolute risk.",
    workflow="USE_SCORES",
    when=lambda run: run.person_reports,
    publishes=["people"],
    personal=["people/*"],
    shares="ending",
    labels=["tables"],
)
def write_pages(assessed: Path, out: Path = Path()) -> None:
    """Write the pages, and index.tsv, which says whose each is."""
    results = store.load(assessed, Assessed)
    name = shown_model(results)
    ids = results.people.filter(items=["FID", "IID"])
    index = ids.assign(file=file_names(ids))
    write_tsv(index, out / "people" / "index.tsv")
    for file, person in zip(index["file"], persons(results, name), strict=True):
        (out / "people" / file).write_text(render_page(person), encoding="utf-8")

    notes = Notes()
    notes.count(PEOPLE_SCOPE, "people", f"have a page, from the model {name}", len(index))
    if not results.applied[name].model.disease:
        notes.warn('The pages in people/ say only "the disease". Name it with --disease.')
    notes.save(out / "pages.notes.json")


def file_names(ids: pd.DataFrame) -> list[str]:
    """Return a safe name for each row's page, which differs from the others in any letter case."""
    rows = list(ids.itertuples(index=False, name=None))
    stems = pd.Series([file_stem("_".join(row)) for row in rows])
    is_shared = stems.str.lower().duplicated(keep=False)
    names = []
    for row, stem, shared in zip(rows, stems, is_shared, strict=True):
        if shared or DEVICE.fullmatch(stem):
            digest = hashlib.sha256("\t".join(row).encode()).hexdigest()[:8]
            stem = f"{stem.replace('.', '_')}~{digest}"
        names.append(f"{stem}.html")
    return names
