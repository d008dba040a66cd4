"""Gives the cohort's own members percentiles that are adjusted for ancestry."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.evaluation.tested import Tested
from crosspgs.graph import Step, first_of, only_if
from crosspgs.model.adjustment import adjust_in_cohort
from crosspgs.notes import Notes
from crosspgs.parallel import chunks
from crosspgs.tables.write import read_tsv, write_tsv

SCORES_AT_ONCE = 20  # bounds the memory

# Some scores' names, their values (people x scores) and, if they are cross-predicted, the halves.
Batch = tuple[list[str], np.ndarray, np.ndarray | None]


@Step(
    "WRITE_PERCENTILES",
    "Adjusts each main score for ancestry, in mean and variance. It reads no phenotype.",
    workflow="USE_SCORES",
    when=lambda run: run.tests or (run.weights and run.covar),
    takes={
        "cohort": first_of("tested", "roster"),
        "untested": only_if(lambda run: not run.tests, "scores"),
    },
    publishes=["percentiles.tsv"],
    personal=["percentiles.tsv"],
    shares="ending",
    labels=["tables"],
)
def write_percentiles(cohort: Path, untested: Path | None, out: Path = Path()) -> None:
    """Write percentiles.tsv. `untested` is the scores.tsv of a run without phenotypes."""
    prepared = Cohort(cohort)
    if untested and not prepared.layout.pcs:  # nobody has looked for ancestry, so it may be there
        return
    notes = Notes()
    columns = {}
    passed = prepared.people["passed"].to_numpy()
    batches = _sums(untested) if untested else _main_scores(Tested(cohort))
    for names, values, halves in batches:
        adjusted, percentiles = adjust_in_cohort(prepared, values, halves)
        for place, name in enumerate(names):
            columns[name] = np.array([adjusted[:, place], percentiles[:, place]], np.float32)
            lost = passed & ~np.isnan(values[:, place]) & np.isnan(adjusted[:, place])
            notes.count(name, "people", "have a score but no percentile", lost.sum())
    table = prepared.people[["FID", "IID"]].join(_side_by_side(columns))
    write_tsv(table[passed], out / "percentiles.tsv")
    notes.save(out / "percentiles.notes.json")


def _main_scores(tested: Tested) -> Iterator[Batch]:
    trained = [score for score in tested.main_scores if score.trained]
    given = [score for score in tested.main_scores if not score.trained]
    for scores, halves in ((trained, tested.halves), (given, None)):
        for part in chunks(len(scores), SCORES_AT_ONCE):
            yield [score.column for score in scores[part]], tested.values(scores[part]).T, halves


def _sums(path: Path) -> Iterator[Batch]:
    """The scores of --weights, whose table has the roster's rows."""
    sums = read_tsv(path).drop(columns=["FID", "IID"])
    for part in chunks(sums.shape[1], SCORES_AT_ONCE):
        yield list(sums.columns[part]), sums.iloc[:, part].to_numpy(float), None


def _side_by_side(by_name: dict[str, np.ndarray]) -> pd.DataFrame:
    columns: dict[str, np.ndarray] = {}
    for name, (adjusted, percentiles) in by_name.items():
        title = f"{name}.percentile"
        while title in by_name:  # another score has that name
            title += "_"
        columns |= {name: adjusted, title: percentiles}
    return pd.DataFrame(columns)
