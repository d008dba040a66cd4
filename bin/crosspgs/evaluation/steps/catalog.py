"""Fills the PGS Catalog's sheets of samples and performance, as far as a run can."""

from pathlib import Path

import pandas as pd

from crosspgs.evaluation.catalog import Sheets
from crosspgs.evaluation.tested import Tested
from crosspgs.graph import Step
from crosspgs.tables.write import read_tsv, write_tsv


@Step(
    "FILL_CATALOG",
    "Writes the rows of a submission to the PGS Catalog.",
    workflow="USE_SCORES",
    when=lambda run: run.tests,
    publishes=["pgs_catalog"],
    shares="ending",
    labels=["tables"],
)
def fill_catalog(tested: Path, metrics: Path, effects: list[Path], out: Path = Path()) -> None:
    """Write pgs_catalog/. `effects` has the tables of everybody and of each ancestry."""
    data = Tested(tested)
    if data.mark or not effects:  # scores that overfit must not be submitted
        return
    added = pd.concat([pd.DataFrame({"group": "all"} | dict(read_tsv(path))) for path in effects])
    results = read_tsv(metrics).merge(added, on=["score", "trait", "group"])
    sheets = Sheets(data, results)
    if len(sheets.performance):
        write_tsv(sheets.samples, out / "pgs_catalog/samples.tsv")
        write_tsv(sheets.performance, out / "pgs_catalog/performance.tsv")
