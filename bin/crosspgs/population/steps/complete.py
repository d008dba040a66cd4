"""Ends the survey of a run that tests scores and trains none."""

from pathlib import Path

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.kin.pairs import POSSIBLE
from crosspgs.graph import Step, folder_of
from crosspgs.notes import Notes
from crosspgs.population.findings import Findings
from crosspgs.population.section import note_pcs


@Step(
    "COMPLETE_COHORT",
    "Adds the survey's findings to a cohort that needs no folds.",
    workflow="SURVEY_COHORT",
    when=lambda run: not run.trains,
    planned_by="PLAN_RUN",
    takes={"survey": folder_of("pairs", "computed_pcs")},
    makes={"surveyed_cohort": "surveyed_cohort"},
    publishes=["*.tsv"],
    personal=["relatives.tsv", "low_call_rate.tsv", "cohort_pcs.tsv"],
    labels=["tables"],
)
def complete_cohort(cohort: Path, call_rates: Path, survey: Path, out: Path = Path()) -> None:
    """Write surveyed_cohort/, and what is published about it."""
    notes = Notes()
    findings = Findings(Cohort(cohort), call_rates, survey)
    # Pairs that may be alike by chance matter only for drawing folds.
    findings.pairs = findings.pairs[findings.pairs["source"] != POSSIBLE]
    findings.completed(out / "surveyed_cohort", notes)
    findings.write(out, "cohort_pcs.tsv")  # with --model, pcs.tsv has the model's PCs
    if findings.pcs is not None:
        note_pcs(findings.pcs, notes)
    notes.count("cohort", "pairs", "related", len(findings.pairs))
    notes.save(out / "complete.notes.json")
