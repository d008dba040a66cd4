"""Publishes the endpoints of the run's people."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cells import show_people
from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.endpoint_source import known_sex
from crosspgs.errors import InputError
from crosspgs.graph import Step, first_of
from crosspgs.incident.at_risk import Followup
from crosspgs.incident.endpoints_section import endpoints_section
from crosspgs.incident.followup import LinkSettings
from crosspgs.incident.listing import write_endpoints
from crosspgs.notes import Notes
from crosspgs.records.diagnoses import CohortDiagnoses, Diagnoses
from crosspgs.records.reading import SCOPE
from crosspgs.report.sections import save_section
from crosspgs.risk.inputs.linked import OWN_OUTCOMES
from crosspgs.tables.ids import Ids
from crosspgs.tables.lists import listed_people
from crosspgs.tables.write import write_tsv


@dataclass(frozen=True)
class DescribeSettings(LinkSettings):
    """Also the endpoint of the risk models, and whether any score is tested."""

    endpoint: str | None
    tests: bool


@Step(
    "LIST_ENDPOINTS",
    "Lists each endpoint's cases and excluded people, and the people with each code.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.records,
    takes={"cohort": first_of("cohort", "roster")},
    publishes=["endpoints.tsv.gz", "endpoint_counts.tsv", "endpoint_codes.tsv"],
    personal=["endpoints.tsv.gz"],
    labels=["tables"],
)
def list_endpoints(
    settings: DescribeSettings, diagnoses: Path, cohort: Path | None, out: Path = Path()
) -> None:
    """The people are those of the genotypes or scores, else of --followup, else of the records."""
    if not settings.followup and (settings.endpoint or settings.cover_end):
        raise InputError("--endpoint and --cover_end need --followup, with each entry_date.")
    notes = Notes()
    recorded = store.load(diagnoses, Diagnoses)
    used = [recorded.require(settings.endpoint, "--endpoint")] if settings.endpoint else []
    linker = settings.linker(diagnoses, cohort, Notes())
    table = settings.admitted() if settings.followup else None
    if table and settings.tests and settings.links(table):
        Followup.read(table, linker, settings.missing_codes)  # refuses it before any training
    if table and not settings.assesses_risk and (table.find(*OWN_OUTCOMES) or not settings.tests):
        notes.warn(
            f"{table.name} served no risk model. For one, name the disease in --endpoint or, if "
            "the table has its own outcome, the score in --risk_score."
        )
    if cohort:
        people = Cohort(cohort)
        ids = people.ids
        ours = recorded.of(ids, known_sex(people), notes)
        used += [name for name in people.layout.traits if name in recorded.endpoints]
    elif table:
        ids = Ids.of(table)
        ours = linker.endpoints_of(table)
    else:
        ids = _admitted(recorded.people, settings, notes)
        ours = recorded.of(ids, None, Notes())
    _count_people(ours, notes)

    about = pd.DataFrame(list(recorded.endpoints.values())).rename(columns={"name": "endpoint"})
    states = write_endpoints(ours, ids, out / "endpoints.tsv.gz")
    counts = about[["endpoint", "description", "category", "sex", "min_dates"]].replace("", None)
    counts = counts.join(states, on="endpoint")
    codes = _codes(ours)
    write_tsv(counts, out / "endpoint_counts.tsv")
    write_tsv(codes.dropna(subset="endpoint"), out / "endpoint_codes.tsv")
    arguments = counts, codes, list(dict.fromkeys(used)), recorded.columns_read, recorded.is_map
    save_section(out, "endpoints", endpoints_section, *arguments)
    notes.facts["records"] = {
        "file": recorded.file,
        "is_map": recorded.is_map,
        "lists_cover": recorded.lists_cover,
        "min_dates": sorted(set(counts["min_dates"].tolist())),
    }
    notes.save(out / "list_endpoints.notes.json")


def _admitted(ids: Ids, settings: LinkSettings, notes: Notes) -> Ids:
    """The people of the records, less those who withdrew or whom the lists leave out."""
    admitted = ~ids.withdrawn
    if settings.keep:
        admitted &= listed_people(settings.keep, ids, notes)
    if settings.remove:
        admitted &= ~listed_people(settings.remove, ids, notes, required=False)
    if not admitted.any():
        raise InputError(f"{ids.name}: nobody is left after withdrawals, --keep and --remove.")
    return ids.take(admitted)


def _count_people(ours: CohortDiagnoses, notes: Notes) -> None:
    recorded = ours.diagnoses
    strangers = (ours.person == len(ours)).sum()
    absent = (ours.covered & ~ours.aligned(recorded.has_code, False)).sum()
    notes.count(SCOPE, "people", "ignored: not in the cohort", strangers)
    for file, people in recorded.people_of_files.items():
        if (ours.person[people] == len(ours)).all():
            notes.warn(f"{file}: none of its people is in the cohort. Check its IDs.", first=True)
    uncovered = (~ours.covered).sum()
    notes.count(SCOPE, "people", "without any record: not covered, so without a status", uncovered)
    notes.count(SCOPE, "people", "without any record: controls", absent)
    if 2 * absent > len(ours) and not (recorded.lists_cover or uncovered):
        notes.warn(
            f"Most people ({show_people(absent)}) have no record, and were taken as controls. If "
            "the records do not cover them all, add a table of those covered to --records."
        )
    unknown_sex = np.isnan(ours.male).sum()
    if unknown_sex and any(endpoint.sex for endpoint in recorded.endpoints.values()):
        notes.count(
            SCOPE, "people", "of unknown sex: no control for a disease of one sex", unknown_sex
        )
        if 2 * unknown_sex > len(ours):
            notes.warn(
                "Most people's sex is unknown, so they are no controls for a disease of one sex. "
                "Give it in --covar, or in a table with the columns IID and sex among --records."
            )


def _codes(ours: CohortDiagnoses) -> pd.DataFrame:
    """`endpoint system code people`, with no endpoint for a code that belongs to none."""
    recorded = ours.diagnoses
    codes = pd.DataFrame({"system": [code.system for code in recorded.codes]})
    codes["code"] = recorded.spellings
    codes["people"] = ours.people_by_code()
    lists = [recorded.code_lists[endpoint.codes] for endpoint in recorded.endpoints.values()]
    place = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    members = pd.DataFrame({"place": place}, np.concatenate(lists))
    members["endpoint"] = np.array(recorded.names)[place]
    table = members.join(codes[codes["people"] > 0], how="right")
    order = {"place": True, "people": False, "system": True, "code": True}
    return table.sort_values(list(order), ascending=list(order.values())).drop(columns="place")
