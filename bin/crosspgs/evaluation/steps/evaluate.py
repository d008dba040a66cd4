"""Measures each score against its trait and the outcomes, and makes the tables of a paper."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.evaluation.metrics import UNPUBLISHED, measure, with_p_values
from crosspgs.evaluation.paper import PaperTables
from crosspgs.evaluation.report.accuracy import accuracy_section, answer_section
from crosspgs.evaluation.report.outcomes import outcomes_section
from crosspgs.evaluation.report.paper import paper_sections
from crosspgs.evaluation.table_one import table_one
from crosspgs.evaluation.tested import Tested
from crosspgs.graph import Step
from crosspgs.notes import Notes
from crosspgs.parallel import in_threads
from crosspgs.report.sections import save_section
from crosspgs.stats.inference import VARIANCE_FACTOR
from crosspgs.tables.header import listing
from crosspgs.tables.write import write_tsv
from crosspgs.traits.prevalence import read_prevalence

KEYS = ["score", "other_score", "trait", "group"]  # they come first in any table that has them


@dataclass(frozen=True)
class EvaluateSettings:
    """The parameters that `evaluate` depends on."""

    prevalence: str | None
    min_cases: int


@Step(
    "EVALUATE",
    "Measures each score against its trait and the outcomes.",
    workflow="USE_SCORES",
    when=lambda run: run.tests,
    makes={"metrics": "metrics.tsv", "effects": "effects*.tsv", "table1": "table1.tsv"},
    publishes=["*.tsv"],
    shares="ending",
    labels=["regressions"],
)
def evaluate(
    settings: EvaluateSettings,
    tested: Path,
    candidates: Path | None,
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write metrics.tsv, the other tables and the report's sections.

    `candidates` has what each half-fold tried, if this run trained the scores.
    """
    data = Tested(tested)
    layout = data.cohort.layout
    metrics = _metrics(data, settings, threads)
    paper = PaperTables(data, metrics)
    described = table_one(data)
    overall = paper.effects["group"] == "all"
    tables = {
        "metrics": metrics.drop(columns=UNPUBLISHED),
        "effects": paper.effects[overall].drop(columns="group"),
        "effects_by_group": paper.effects[~overall],
        "quantiles": paper.quantiles,
        "differences": paper.differences,
        "table1": described,
    }
    for name, table in tables.items():
        if len(table):
            _write(table, data.mark, out / f"{name}.tsv")

    overfits = bool(data.mark)
    scores = data.scores
    if overall.any():
        tried = pd.read_parquet(candidates) if candidates else None
        details = paper.details
        effects = paper.effects[overall]
        save_section(out, "answer", answer_section, metrics, effects, scores, details, overfits)
        save_section(out, "accuracy", accuracy_section, metrics, scores, tried, details, overfits)
    if "fdr" in metrics:
        save_section(out, "outcomes", outcomes_section, metrics, scores, layout.outcomes, overfits)
    save_section(out, "tables", paper_sections, metrics, paper.quantiles, paper.compared, described)
    notes = Notes(facts={"tested": _facts(data, metrics, paper)})
    _warn_of_idle_scores(metrics, notes)
    notes.save(out / "evaluate.notes.json")


def _warn_of_idle_scores(metrics: pd.DataFrame, notes: Notes) -> None:
    has_result = metrics[metrics["of"].isna()].groupby("score", sort=False)["r"].count() > 0
    if not has_result.all():
        notes.warn(
            f"Nothing could be measured of {listing(has_result.index[~has_result])}. Either the "
            "covariates explain all of the score, or too few people have both it and a phenotype."
        )


def _metrics(tested: Tested, settings: EvaluateSettings, threads: int) -> pd.DataFrame:
    cohort = tested.cohort
    prevalences = read_prevalence(settings.prevalence, cohort.kinds)
    tables = in_threads(
        lambda name: measure(tested, name, prevalences.get(name), settings.min_cases),
        list(cohort.kinds),
        threads,
    )
    metrics = pd.concat(tables, ignore_index=True)
    if "z" not in metrics:
        raise InputError(
            f"Too few people have a score, a phenotype and all {len(cohort.layout.covariates)} "
            f"covariates to test anything: at most {max(metrics.get('n', [0])):,} do. Check that "
            "the tables are of the same people."
        )
    return with_p_values(metrics, cohort.layout.outcomes)


def _facts(tested: Tested, metrics: pd.DataFrame, paper: PaperTables) -> dict[str, object]:
    """Return what the report needs to describe the tests."""
    cohort = tested.cohort
    layout = cohort.layout
    return {
        "covariates": layout.covariate_columns,
        "pcs": len(layout.pcs),
        "variance_factor": VARIANCE_FACTOR if any(s.trained for s in tested.scores) else None,
        "relatives": len(tested.pairs) > 0,
        "diseases": "cases" in metrics,
        "outcomes": len(layout.outcomes),
        "quantiles": len(paper.quantiles) > 0,
        "differences": len(paper.differences) > 0,
    }


def _write(table: pd.DataFrame, mark: dict[str, str], path: Path) -> None:
    """Write the `table` in single precision, with its KEYS in front."""
    first = [column for column in KEYS if column in table]
    short = table.astype(dict.fromkeys(table.select_dtypes(float), np.float32))
    write_tsv(short[[*first, *table.columns.drop(first)]].assign(**mark), path)
