"""Runs cross-prediction's steps in one process, wired as in workflows/cross_predict.nf.

It is many times quicker than Nextflow on small data, so simulations can afford it.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from crosspgs.io.cohort import Cohort
from crosspgs.notes import Notes
from crosspgs.steps.align_sumstats import align_sumstats
from crosspgs.steps.check_sumstats import check_sumstats
from crosspgs.steps.clump import clump_fold
from crosspgs.steps.evaluate import evaluate
from crosspgs.steps.export_gwas import export_gwas
from crosspgs.steps.filter_variants import filter_variants
from crosspgs.steps.gwas import run_gwas
from crosspgs.steps.ld import build_ld
from crosspgs.steps.match_sumstats import match_sumstats
from crosspgs.steps.read_sheet import plan_studies
from crosspgs.steps.score import score_files
from crosspgs.steps.split import split_cohort
from crosspgs.steps.stack import stack_folds
from crosspgs.steps.survey import survey_file
from crosspgs.steps.validate import validate_fold
from preparing import FILE_OPTIONS, run_prepare

SCHEMA = json.loads((Path(__file__).parents[1] / "nextflow_schema.json").read_text())
DEFAULTS = {
    name: parameter.get("default")
    for group in SCHEMA["$defs"].values()
    for name, parameter in group["properties"].items()
    if name not in FILE_OPTIONS
}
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


def cross_predict(parent, beds, *, threads=1, sumstats=None, save_gwas=False, **options):
    """`options` are the pipeline's, files and settings alike."""
    prepared, _ = run_prepare(parent, beds, **(DEFAULTS | options))
    settings = DEFAULTS | options | {"external": sumstats is not None}
    cohort, out = prepared.folder, prepared.folder.parent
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

    split_cohort(settings, cohort, out)
    plan = json.loads((out / "plan.json").read_text())
    files = [file for group in plan["groups"] for file in group]
    folds = range(1, plan["size"]["folds"] + 1)
    for file in files:
        survey_file(settings, cohort, beds[file], file, ld_people, threads, folder("survey"))
    filter_variants(settings, list(out.glob("survey/*.parquet")), out)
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
        for fold in folds:
            inputs = out / "ld_graph.npz", gwas / f"fold{fold}", out
            clump_fold(settings, cohort, split, statistics, *inputs, batch, fold, out)
        for group in plan["groups"]:
            own = [beds[file] for file in group]
            score_files(cohort, split, statistics, out, own, group, threads, folder("partial"))
        for fold in folds:
            scored = out / f"fold{fold}.ct.npz", list(out.glob(f"partial/fold{fold}.*"))
            validate_fold(settings, cohort, split, *scored, fold, batch[0], folder("validated"))
    stack_folds(settings, cohort, split, out / "validated", out)
    evaluate(settings, cohort, out / "cross_predicted.parquet", out / "candidates.parquet", out)
    return Run(out, prepared, Notes.load(sorted(out.glob("*.notes.json"))))
