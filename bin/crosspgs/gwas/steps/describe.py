"""Accounts for what a batch's GWAS left out, writes it as text, and sums it up for the report."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.graph import Size, Step, each, folder_of
from crosspgs.gwas.effects import Gwas
from crosspgs.gwas.files import load_gwas
from crosspgs.gwas.glm import variant_columns, write_glm
from crosspgs.gwas.missingness import LEFT_OUT
from crosspgs.gwas.section import GwasSummary
from crosspgs.notes import Notes
from crosspgs.parallel import in_threads
from crosspgs.tables.names import file_stem

NOTABLE_BIASED = 0.01  # the run warns if missing calls rule out more than this share of variants


@dataclass(frozen=True)
class DescribeSettings:
    """Whether each fold's GWAS is written as text."""

    save_gwas: bool


@Step(
    "DESCRIBE_GWAS",
    "Counts what the GWAS left out, and writes each fold's in plink2's columns.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    jobs=lambda plan: each(traits=plan.batches()),
    size=lambda plan: Size(
        0.3 + 600e-9 * plan.variants, 100 * plan.variants * plan.folds * plan.batch
    ),
    takes={"cohort": "final_cohort", "gwas": folder_of("training_gwas", "whole_gwas")},
    makes={"gwas_summaries": "*.summary"},
    publishes=["text/gwas"],
    shares="gwas",
)
def describe_gwas(
    settings: DescribeSettings,
    cohort: Path,
    gwas: Path,
    traits: list[int],
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write <trait>.summary and text/gwas/<trait>.fold<k>.glm.*, from the folder `gwas`."""
    prepared = Cohort(cohort)
    notes = Notes()
    usable = prepared.statistics["usable"].to_numpy()
    folds = range(1, prepared.split.folds + 1)
    variants = variant_columns(prepared.variants()[usable]) if settings.save_gwas else None

    def export(number: int, fold: int) -> dict[str, int]:
        training_gwas = load_gwas(gwas, number, fold)[usable]
        if variants is not None:
            name = f"{file_stem(prepared.layout.traits[number])}.fold{fold}"
            write_glm(out / "text/gwas" / name, variants, training_gwas)
        return _untested(training_gwas)

    for number, trait in enumerate(prepared.layout.traits):
        if number in traits:
            summary = GwasSummary.of(trait, number, load_gwas(gwas, number, None))
            _judge_missingness(trait, summary.biased, summary.tested, notes)
            store.save(out / f"trait{number:04}.summary", summary)
            lost = in_threads(partial(export, number), folds, threads)
            for fold, counts in zip(folds, lost, strict=True):
                for why, count in counts.items():
                    what = f"no weight in fold {fold}: {why} in its training set"
                    notes.count(trait, "variants", what, count)
    notes.save(out / f"gwas{traits[0]:04}.notes.json")


def _untested(gwas: Gwas) -> dict[str, int]:
    """Count the variants without a statistic, by the reason."""
    assert gwas.biased is not None
    unfit = np.isnan(gwas.z) & ~gwas.biased
    return {"constant, or explained by covariates,": unfit.sum(), LEFT_OUT: gwas.biased.sum()}


def _judge_missingness(trait: str, biased: int, kept: int, notes: Notes) -> None:
    """Warn or stop if many variants were left out for their missing calls."""
    finding = (
        f"{trait}: at {biased:,} of {biased + kept:,} variants the missing calls go with the "
        "trait, as when cases and controls were genotyped in different batches"
    )
    remedy = "Add the batch or array to --covar"
    if biased:
        notes.facts["differential_missingness"] = True
    if biased > kept:
        raise InputError(
            f"{finding}. Leaving them out would leave too little. {remedy}, or leave out poor "
            "samples with --max_person_missing. --maf 0 --max_missing 1 turns the filters off."
        )
    if biased > NOTABLE_BIASED * (biased + kept):
        notes.warn(f"{finding}. Such variants have no weight. {remedy} to keep them.")
