"""What `cross_predict`, `score` and `predict_risk` return."""

import json
import os
import shutil
import warnings
from pathlib import Path

import pandas as pd

from crosspgs.api.run import Run
from crosspgs.cells import exactly
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.tables.write import read_tsv

LAST_STEP = "REPORT"  # it waits for `save`, so that a caller who wants no report pays nothing


class Results:
    """Each published table is an attribute, such as `scores`, `metrics` or `folds`.

    The run's warnings are raised as Python warnings, and listed in `warnings`. `verdicts` lists the
    checks that it passed.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        results = run.paths("result")
        of_risk = [path for folder in results if folder.name == "risk" for path in folder.iterdir()]
        tables = [path for path in of_risk + results if path.name.endswith((".tsv", ".tsv.gz"))]
        self._files = {path.name.partition(".")[0]: path for path in tables}
        notes = Notes.load(run.paths("notes"))
        self.counts = notes.table()
        self.warnings = list(map(exactly, notes.warnings))
        self.verdicts = list(map(exactly, notes.verdicts))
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
        target = Path(folder)
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InputError(f"{target} is in use. Name a new or empty folder.")
        self._run.proceed()
        target.mkdir(parents=True, exist_ok=True)
        for path in self._run.paths("result"):
            if path.is_dir():  # several jobs may each write a part of one folder
                shutil.copytree(path, target / path.name, dirs_exist_ok=True)
            else:
                shutil.copy(path, target)
        # By this list, a later run of the command knows which files to move aside.
        files = sorted(path.relative_to(target) for path in target.rglob("*") if path.is_file())
        listed = {file.as_posix(): True for file in files}
        (target / "provenance/files.json").write_text(json.dumps(listed, indent=4))
        return target
