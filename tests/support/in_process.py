"""Whole runs through the Python API, with their work files left to look at."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from crosspgs.cells import settle
from crosspgs.cohort.cohort import Cohort
from crosspgs.notes import Notes
from crosspgs.report.sections import draw_sections
from preparing import OpenRun, new_run, notes_of

AS_PLINK = {"maf": 0, "max_missing": 1, "pcs": "none"}


@dataclass(frozen=True)
class Run:
    folder: Path  # holds what a run publishes, and its work files
    cohort: Cohort
    notes: Notes
    steps: OpenRun

    @property
    def scores(self):
        return pd.read_parquet(self.folder / "cross_predicted.parquet")

    def table(self, name):
        return pd.read_csv(self.path(name), sep="\t", dtype={"FID": str, "IID": str})

    def path(self, name):
        return next(self.folder.glob(f"**/{name}"))

    def section(self, name):
        return section(self.folder, name)

    @property
    def metrics(self):
        """The recommended scores' rows, by trait."""
        metrics = self.table("metrics.tsv").query("score == trait and group == 'all'")
        return metrics.set_index("trait")


def files_of(prefix):
    """The options that name a simulated cohort's files."""
    beds = sorted(prefix.parent.glob(f"{prefix.name}.*bed"))
    return {
        "beds": beds,
        "pheno": Path(f"{prefix}.pheno.tsv"),
        "covar": Path(f"{prefix}.covar.tsv"),
    }


def section(folder, name):
    return settle(draw_sections(folder.glob(f"**/{name}.section"), folder / "plots")[name], "&lt;")


def cross_predict(parent, beds, without=(), **options):
    """`without` names steps to leave out, on which no later step depends."""
    run = new_run(parent, beds, **options).everything(without)
    return Run(run.folder, Cohort(run.folder / "final_cohort"), notes_of(run), run)


def surveyed(parent, beds, **options):
    """Run as far as the folds. Return the folder of results, and the notes."""
    run = new_run(parent, beds, **options).survey()
    return run.folder, notes_of(run)


def run_weights(parent, beds, weights, **options):
    """Return the scores, the notes and the folder of the other outputs."""
    run = new_run(parent, beds, weights=list(weights), **options).everything()
    return pd.read_parquet(run.folder / "weights_scores.parquet"), notes_of(run), run.folder
