"""Runs the PREPARE step outside Nextflow, on files staged as the process stages them."""

import tempfile
from pathlib import Path

from crosspgs.io.cohort import Cohort
from crosspgs.notes import Notes
from crosspgs.steps.prepare import prepare

FILE_OPTIONS = ("pheno", "covar", "keep", "remove", "extract", "exclude", "fold_file")


def run_prepare(parent, beds, **options):
    """Return the cohort and its notes. `options` are the pipeline's, files and settings alike."""
    work = Path(tempfile.mkdtemp(dir=parent))

    def stage(folder, path):
        (work / "inputs" / folder).mkdir(parents=True)
        (work / "inputs" / folder / path.name).symlink_to(path.resolve())

    for number, bed in enumerate(beds):
        stage(f"bim/{number:04}", bed.with_suffix(".bim"))
        stage(f"fam/{number:04}", bed.with_suffix(".fam"))
    for option in FILE_OPTIONS:
        if path := options.pop(option, None):
            stage(option, path)
    files = [{"name": bed.name, "bytes": bed.stat().st_size} for bed in beds]
    notes = work / "prepare.notes.json"
    prepare(options | {"genotype_files": files}, work / "inputs", work / "cohort", notes)
    return Cohort(work / "cohort"), Notes.load([notes])


def counts(notes, scope="cohort", unit=None):
    return {c.what: c.count for c in notes.counts if c.scope == scope and unit in (None, c.unit)}
