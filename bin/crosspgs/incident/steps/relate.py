"""Tests the scores against the diagnoses that were made after entry."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.evaluation.tested import Tested
from crosspgs.graph import Step
from crosspgs.incident.at_risk import Followup
from crosspgs.incident.followup import LinkSettings
from crosspgs.incident.hazard_ratios import IncidentTests, with_ratios
from crosspgs.incident.incident_section import incident_section
from crosspgs.notes import FOLLOWUP, Notes
from crosspgs.parallel import in_threads
from crosspgs.report.sections import save_section
from crosspgs.risk import DEATH
from crosspgs.risk.inputs.columns import has_ages
from crosspgs.risk.inputs.followup import read_sampling_weights
from crosspgs.tables.header import listing
from crosspgs.tables.ids import Ids, rows_of
from crosspgs.tables.write import write_tsv

SCOPE = "incident disease"  # of the counts


@dataclass(frozen=True)
class IncidentSettings(LinkSettings):
    """Also the fewest new diagnoses with which an endpoint is tested."""

    min_cases: int


@Step(
    "TEST_INCIDENT",
    "Tests each score against the endpoints that were diagnosed after entry, by Cox regression.",
    workflow="USE_SCORES",
    when=lambda run: run.tests and run.records and run.followup,
    publishes=["incident.tsv"],
    shares="ending",
    labels=["regressions"],
)
def relate_to_incidence(
    settings: IncidentSettings, tested: Path, diagnoses: Path, threads: int = 1, out: Path = Path()
) -> None:
    """Write incident.tsv, for those of the traits and outcomes that are endpoints."""
    data = Tested(tested)
    cohort = data.cohort
    notes = Notes()
    table = settings.admitted()
    if not settings.links(table):
        return
    linker = settings.linker(diagnoses, tested, notes)
    followup = Followup.read(table, linker, settings.missing_codes)
    linked = followup.linked
    endpoints = linked.diagnoses.diagnoses.endpoints
    names = [name for name in cohort.kinds if name in endpoints]
    if not names:
        return
    notes.counts = [replace(row, scope=SCOPE) for row in notes.counts if row.scope == FOLLOWUP]
    if not (followup.people["status"] == DEATH).any() and not linker.coding.denies_other_deaths:
        notes.warn(
            f"Nobody in {table.name} dies, so incident.tsv follows everybody to their last date. "
            "If some died before it, add a column death_date."
        )

    rows = rows_of(cohort.ids, Ids.of(table), notes)
    male = linked.diagnoses.male
    age = followup.people["age"].to_numpy() if has_ages(table) else np.zeros(len(table))
    complete = cohort.people["passed"].to_numpy() & cohort.has_covariates
    followed = complete & (rows >= 0)
    notes.count(SCOPE, "people", "left out: not in the follow-up", (complete & ~followed).sum())
    at_entry = np.column_stack([np.nan_to_num(age), male == 1, male == 0])[rows]
    covariates = np.column_stack([cohort.covariates, at_entry])
    weights = None
    if settings.sampling_weights and table.find(settings.sampling_weights):
        weights = read_sampling_weights(table, settings.sampling_weights)
    tests = IncidentTests(data, followup, rows, followed, covariates, weights, settings.min_cases)
    found = dict(zip(names, in_threads(tests.of, names, threads), strict=True))
    refused = {name: why for name, why in found.items() if isinstance(why, InputError)}
    results = pd.DataFrame(row for some in found.values() if isinstance(some, list) for row in some)

    notes.count(SCOPE, "outcomes", "not tested: their dates cannot be used", len(refused))
    if refused:
        name, why = next(iter(refused.items()))
        notes.warn(f"incident.tsv has no test of {listing(refused)}. For {name}: {why}", first=True)
    too_rare = len(names) - len(refused) - (results["endpoint"].nunique() if len(results) else 0)
    notes.count(SCOPE, "outcomes", "not tested: under --min_cases new diagnoses", too_rare)
    if len(results):
        failed = results["beta"].isna().sum()
        notes.count(SCOPE, "outcomes", "without an estimate: the fit has no solution", failed)
        results["description"] = [
            endpoints[name].description or None for name in results["endpoint"]
        ]
        results = with_ratios(results)
        write_tsv(results.assign(**data.mark), out / "incident.tsv")
        labels = {name: f"{name} {endpoints[name].description}".strip() for name in names}
        arguments = results, labels, settings.washout, has_ages(table), bool(data.mark)
        save_section(out, "incident", incident_section, *arguments)
        notes.facts["incident"] = True
    elif too_rare:
        notes.warn(
            f"No endpoint has --min_cases {settings.min_cases} diagnoses after entry to test."
        )
    notes.save(out / "test_incident.notes.json")
