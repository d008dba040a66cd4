"""Reads the --sumstats sheet, so that the workflow can stage the files that it names."""

import json
from dataclasses import asdict
from pathlib import Path

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.external.sheet import read_sheet
from crosspgs.notes import Notes
from crosspgs.tables.header import listing
from crosspgs.task import Settings


def plan_studies(settings: Settings, cohort: Path, sheet: Path, out: Path = Path()) -> None:
    """Write studies.json: the studies of this run's traits, and those declared free of overlap."""
    traits, notes = Cohort(cohort).layout.traits, Notes()
    studies, declared = read_sheet(sheet, traits)
    strangers = [study.trait for study in studies if study.trait not in traits]
    # One sheet may serve several runs that each choose some of its traits.
    if strangers and (len(strangers) == len(studies) or not settings.get("traits")):
        raise InputError(
            f"{sheet.name}: it names {listing(strangers)}, but this run's traits are "
            f"{listing(traits)}. Use the column names of --pheno."
        )
    if strangers:
        notes.warn(f"{sheet.name}: not in --traits, and so not read: {listing(strangers)}.")
    used = [asdict(study) for study in studies if study.trait in traits]
    (out / "studies.json").write_text(json.dumps({"studies": used, "no_overlap": declared}))
    notes.save(out / "sheet.notes.json")
