"""Reads --family_history at the start of a run that trains scores."""

from dataclasses import dataclass
from pathlib import Path

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.family.half_folds import FamilyReports, scope_of
from crosspgs.family.reports import FamilyHistory, require_both_statuses
from crosspgs.graph import Step
from crosspgs.notes import Notes
from crosspgs.tables.header import listing
from crosspgs.traits import ONSET
from crosspgs.traits.prevalence import read_prevalence


@dataclass(frozen=True)
class FamilySettings:
    """The table, and what is needed to read it."""

    family_history: Path
    missing_codes: list[str]
    prevalence: str | None
    endpoint: str | None
    kinship: str
    assesses_risk: bool


@Step(
    "READ_FAMILY_HISTORY",
    "Joins the reports of relatives to the cohort's diseases.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.family_history and run.trains,
    makes={"family_reports": "family_reports"},
    labels=["tables"],
)
def read_family_history(settings: FamilySettings, cohort: Path, out: Path = Path()) -> None:
    """Write family_reports."""
    prepared = Cohort(cohort)
    notes = Notes()
    file = settings.family_history.name
    history = FamilyHistory.read(settings.family_history, settings.missing_codes)
    named = _named_traits(history, prepared, settings.endpoint)
    unused = history.count_others(named.values(), notes, file)
    traits = listing(prepared.layout.traits)
    if not named and not settings.assesses_risk:  # else a risk model may use the table
        raise InputError(
            f"{file}: its column trait has {listing(unused)}, and this run builds scores for "
            f"{traits}. Give a disease the same name in both."
        )
    if unused:
        notes.warn(f"{file} trains no score for {listing(unused)}: the traits are {traits}.")

    by_trait = {}
    for trait, name in named.items():
        if prepared.kind(trait).measured:
            raise InputError(
                f"{file}: {trait} is a quantitative trait in --pheno, and a family history is for "
                "a disease. Code it as case and control, or drop its rows."
            )
        by_trait[trait] = history.reports(name, prepared.ids, notes, scope_of(trait))
        require_both_statuses(by_trait[trait], name, file)
    if by_trait and settings.kinship == "ignore":
        notes.warn(
            "--relatives ignore was given with --family_history. If anybody's parent, child or "
            "sibling is in the cohort, their report carries that person's status into that "
            "person's own score, and the accuracy is too good. Leave out --relatives ignore.",
            first=True,
        )
    prevalences = read_prevalence(settings.prevalence, prepared.kinds)
    store.save(out / "family_reports", FamilyReports(by_trait, prevalences))
    notes.save(out / "prepare_family_history.notes.json")


def _named_traits(history: FamilyHistory, cohort: Cohort, endpoint: str | None) -> dict[str, str]:
    """The table's name for each trait that it has. A follow-up does not name its disease."""
    named = {}
    for trait in cohort.layout.traits:
        is_onset = cohort.kind(trait) is ONSET
        name = history.of_followup([trait], endpoint) if is_onset else history.find([trait])
        if name:
            named[trait] = name
    return named
