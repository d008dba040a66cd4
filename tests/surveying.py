"""Runs the steps of workflows/survey_cohort.nf in one process."""

import json

from crosspgs.notes import Notes
from crosspgs.population.steps.compute_pcs import compute_pcs
from crosspgs.population.steps.find_relatives import find_relatives
from crosspgs.population.steps.plan_run import plan_run
from crosspgs.population.steps.quality_control import control_quality
from crosspgs.population.steps.split import split_cohort
from crosspgs.population.steps.survey import survey_file
from preparing import DEFAULTS, run_prepare


def survey_cohort(settings, cohort, beds, out, threads=1):
    """Return the final cohort's folder and the plan. The files' parts are left in out/survey."""
    survey, found, groups = out / "survey", out / "found", out / "panel_groups.npz"
    survey.mkdir()
    found.mkdir()
    plan_run(settings, cohort, out)
    plan = json.loads((out / "plan.json").read_text())
    for file in (file for group in plan["groups"] for file in group):
        samples = out / "ld_people.npy", groups
        survey_file(settings, cohort, beds[file], file, *samples, threads, survey)
    control_quality(settings, survey, out)
    panel = survey, groups, out / "statistics.parquet", out / "call_rates.parquet"
    for blocks in plan["searches"]:
        find_relatives(*panel, blocks, found)
    if plan["compute_pcs"]:
        compute_pcs(settings, cohort, *panel, found)
    split_cohort(settings, cohort, out / "call_rates.parquet", found, out)
    return out / "final_cohort", plan


def surveyed(parent, beds, threads=1, **options):
    """Run the pipeline as far as the folds. Return the folder of results, and the notes."""
    prepared, _ = run_prepare(parent, beds, **(DEFAULTS | options))
    out = prepared.folder.parent
    survey_cohort(DEFAULTS | options | {"external": False}, prepared.folder, beds, out, threads)
    return out, Notes.load(sorted(out.glob("*.notes.json")))
