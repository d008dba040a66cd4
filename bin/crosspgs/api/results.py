"""What `cross_predict`, `score` and `predict_risk` return."""

import os
import shutil
import warnings
from pathlib import Path

import pandas as pd

from crosspgs.api.wiring import Run
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.settings import call_step
from crosspgs.steps import find_step
from crosspgs.tables.write import read_tsv

FOLDERS = (
    "weights",
    "model",
    "risk",
    "loco",
    "matching",
    "text/gwas",
    "fitted*/clumps",
    "plots",
    "provenance",
)


class Results:
    """Each published table is an attribute, such as `scores`, `metrics` or `folds`.

    The run's warnings are raised as Python warnings, and listed in `warnings`. `verdicts` lists the
    checks that it passed.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._files = {path.stem: path for path in run.found("risk/*.tsv") + run.found("*.tsv")}
        # The halves of --correlate repeat what the folds say.
        self._notes = [
            own for own in run.found("**/*.notes.json") if "halves" not in own.parent.name
        ]
        notes = Notes.load(self._notes)
        self.counts, self.warnings = notes.table(), notes.warnings
        self.verdicts = notes.verdicts
        for message in self.warnings:
            warnings.warn(message, stacklevel=4)

    @property
    def tables(self) -> list[str]:
        return sorted({"counts", *self._files})

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name.startswith("_") or name not in self.tables:
            raise AttributeError(f"this run has no table {name!r}")
        setattr(self, name, table := read_tsv(self._files[name]))
        return table

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        return f"Results({', '.join(self.tables)})"

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write what the pipeline would, the report too, into a new or empty folder."""
        target, run = Path(folder), self._run
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InputError(f"{target} is in use. Name a new or empty folder.")
        given = {"notes": self._notes, "sections": run.found("**/*.section"), "out": run.folder}
        call_step(find_step("report"), run.values, **given)
        target.mkdir(parents=True, exist_ok=True)
        for path in [*run.found("*.tsv"), run.folder / "report.html"]:
            shutil.copy(path, target)
        for path in (path for pattern in FOLDERS for path in run.found(pattern)):
            shutil.copytree(path, target / path.name, dirs_exist_ok=True)
        return target
