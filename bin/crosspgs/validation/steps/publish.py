"""Writes the scores of a run that trained them, and describes that training for the report."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.graph import Size, Step
from crosspgs.gwas.section import GwasSummary, gwas_section
from crosspgs.methods import METHODS
from crosspgs.notes import Notes
from crosspgs.report.sections import save_section
from crosspgs.scoring.table import write_scores
from crosspgs.validation.validated import overfit_mark


@dataclass(frozen=True)
class WriteSettings:
    """The parameters that `write_all_scores` depends on."""

    validation: str


@Step(
    "WRITE_SCORES",
    "Writes the cross-predicted scores, beside any of --weights.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    size=lambda plan: Size(plan.stack_gigabytes),
    takes={
        "cohort": "final_cohort",
        "parts": ("cross_predicted", "further_scores", "published"),
        "gwas": "gwas_summaries",
    },
    makes={"scores": "scores.tsv"},
    publishes=["scores.tsv"],
    personal=["scores.tsv"],
    shares="stacking",
)
def write_all_scores(
    settings: WriteSettings,
    cohort: Path,
    parts: list[Path],
    candidates: Path,
    gwas: list[Path],
    out: Path = Path(),
) -> None:
    """Write scores.tsv from the tables in `parts`. `gwas` has each trait's summary."""
    prepared = Cohort(cohort)
    passed = prepared.people["passed"].to_numpy()
    write_scores(parts, passed, overfit_mark(settings.validation), out / "scores.tsv")
    summaries = [store.load(path, GwasSummary) for path in gwas]
    save_section(out, "gwas", gwas_section, summaries, prepared.variants(["chrom", "pos"]))
    methods = pd.read_parquet(candidates, columns=["method"])["method"].unique().tolist()
    Notes(facts=_facts_of_training(prepared, methods)).save(out / "training.notes.json")


def _facts_of_training(cohort: Cohort, methods: list[str]) -> dict[str, object]:
    """Return what the report needs to describe the run's methods."""
    layout = cohort.layout
    return {
        "people": int(cohort.people["passed"].sum()),
        "folds": cohort.split.folds,
        "trainers": len(cohort.trainers),
        "traits": layout.traits,
        "measured": [int(np.isfinite(cohort.measured([name])).sum()) for name in layout.traits],
        "covariates": layout.covariate_columns,
        "pcs": len(layout.pcs),
        "regressions": {
            kind.name: kind.regression for kind in map(cohort.training_kind, layout.traits)
        },
        "methods": methods,
        "described": [asdict(METHODS[name]) for name in reversed(METHODS) if name in methods],
    }
