"""Runs cross-prediction's steps in one process, wired as in workflows/cross_predict.nf.

It is many times quicker than Nextflow on small data, so simulations can afford it.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.external.steps.align import align_sumstats
from crosspgs.external.steps.check import check_sumstats
from crosspgs.external.steps.match import match_sumstats
from crosspgs.external.steps.read_sheet import plan_studies
from crosspgs.gwas.steps.export import export_gwas
from crosspgs.gwas.steps.run import run_gwas
from crosspgs.ld.step import build_ld
from crosspgs.methods.step import clump_fold
from crosspgs.notes import Notes
from crosspgs.population.steps.halves import split_by_half
from crosspgs.scoring.step import score_files
from crosspgs.validation.steps.correlate import correlate
from crosspgs.validation.steps.evaluate import evaluate
from crosspgs.validation.steps.stack import stack_folds
from crosspgs.validation.steps.validate import validate_fold
from preparing import DEFAULTS, run_prepare
from surveying import survey_cohort

AS_PLINK = {"maf": 0, "max_missing": 1, "pcs": "none"}


@dataclass(frozen=True)
class Run:
    folder: Path  # holds what a run publishes, and its work files
    cohort: Cohort
    notes: Notes

    @property
    def scores(self):
        return pd.read_parquet(self.folder / "cross_predicted.parquet")

    def table(self, name):
        return pd.read_csv(self.folder / name, sep="\t", dtype={"FID": str, "IID": str})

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


def external_gwas(settings, cohort, sheet, out):
    """The steps of workflows/external_gwas.nf."""
    plan_studies(settings, cohort, sheet, out)
    plan = json.loads((out / "studies.json").read_text())
    for study in plan["studies"]:
        match_sumstats(study, cohort, sorted(sheet.parent.glob(study["file"])), out)
    align_sumstats(cohort, out / "statistics.parquet", sorted(out.glob("matched_*")), out)
    check_sumstats(plan, cohort, out, out / "training" / "everyone", out / "overlap", out)


def correlate_scores(settings, cohort, beds, plan, threads, out):
    """The steps that --correlate adds."""
    split_by_half(out / "split.npy", out)
    given, ld, fitted = (
        (cohort, out / "halves.npy", out / "statistics.parquet"),
        out / "ld",
        out / "fitted",
    )
    for half in (1, 2):
        (fitted / f"gwas{half}").mkdir(parents=True)
    for batch in plan["batches"]:
        for file in (file for group in plan["groups"] for file in group):
            run_gwas(settings, *given, beds[file], file, batch, threads, fitted)
        for half in (1, 2):
            for path in list(fitted.glob(f"fold{half}.*.npz")):
                path.rename(fitted / f"gwas{half}" / path.name)
            inputs = ld, fitted / f"gwas{half}", fitted, batch, half
            clump_fold(settings | {"methods": "bayes"}, *given, *inputs, threads, fitted)
    correlate(cohort, out / "statistics.parquet", ld, fitted, out)


def cross_predict(parent, beds, *, threads=1, sumstats=None, save_gwas=False, **options):
    """`options` are the pipeline's, files and settings alike."""
    prepared, _ = run_prepare(parent, beds, **(DEFAULTS | options))
    settings = DEFAULTS | options | {"external": sumstats is not None}
    out = prepared.folder.parent
    split, ld_people, statistics = (
        out / "split.npy",
        out / "ld_people.npy",
        out / "statistics.parquet",
    )

    def folder(*names):
        out.joinpath(*names).mkdir(parents=True, exist_ok=True)
        return out.joinpath(*names)

    def gather(pattern, *names):
        for path in list(out.glob(pattern)):
            path.rename(folder(*names) / path.name)

    cohort, plan = survey_cohort(settings, prepared.folder, beds, out, threads)
    files = [file for group in plan["groups"] for file in group]
    folds = range(1, plan["size"]["folds"] + 1)
    build_ld(settings, cohort, statistics, ld_people, out / "survey", threads, out)

    gwas = folder("training")
    for batch in plan["batches"]:
        for file in files:
            run_gwas(settings, cohort, split, statistics, beds[file], file, batch, threads, gwas)
        if save_gwas:
            export_gwas(cohort, statistics, gwas, batch, len(folds), threads, out)
    for name in ["everyone", *(f"fold{fold}" for fold in folds)]:
        gather(f"training/{name}.*", "training", name)
    if sumstats:
        gather("survey/overlap_*", "overlap")
        external_gwas(settings, cohort, sumstats, out)

    for batch in plan["batches"]:
        fitted = [out / f"fold{fold}.from{batch[0]}" for fold in folds]
        for fold in folds:
            inputs = out / "ld", gwas / f"fold{fold}", out
            clump_fold(settings, cohort, split, statistics, *inputs, batch, fold, threads, out)
        for group in plan["groups"]:
            own = [beds[file] for file in group]
            score_files(cohort, split, statistics, fitted, own, group, threads, folder("partial"))
        for fold in folds:
            scored = fitted[fold - 1], list(out.glob(f"partial/fold{fold}.*"))
            validate_fold(settings, cohort, split, *scored, fold, batch[0], folder("validated"))
    stack_folds(settings, cohort, split, statistics, out / "few_calls.npy", out / "validated", out)
    evaluate(settings, cohort, out / "cross_predicted.parquet", out / "candidates.parquet", [], out)
    if settings["correlate"]:
        correlate_scores(settings, cohort, beds, plan, threads, out)
    return Run(out, Cohort(cohort), Notes.load(sorted(out.glob("*.notes.json"))))
