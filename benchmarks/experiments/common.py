"""What the experiments share."""

import shutil
from pathlib import Path

import pandas as pd

from crosspgs.simulation.cohort import Design, SimulatedCohort, write_cohort
from in_process import cross_predict, files_of

# As the paper did. The simulated people are unrelated, and of one ancestry.
PAPER = {
    "methods": "ct",
    "regression": "linear",
    "balance_cases": False,
    "relatives": "ignore",
    "negative_control": False,
}


def simulate(folder: Path, **design: float) -> SimulatedCohort:
    return write_cohort(Design(**{"pcs": 2, "chromosomes": 10} | design), folder / "cohort")


def run(folder: Path, **options: object) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores and metrics of the cohort in `folder`."""
    done = cross_predict(folder, **files_of(folder / "cohort") | PAPER | options)
    found = done.scores, done.table("metrics.tsv")
    shutil.rmtree(done.folder)
    return found


def recommended(metrics: pd.DataFrame) -> pd.DataFrame:
    return metrics.loc[metrics["score"] == metrics["trait"], ["trait", "n", "r", "r2", "p"]]


def mean_and_error(values: pd.Series, digits: int = 3) -> str:
    return f"{values.mean():.{digits}f} ± {values.sem():.{digits}f}"
