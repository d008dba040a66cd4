"""Makes the trait `onset` from the follow-up, in a run that has no other source of a score."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.endpoint_source import EndpointSource
from crosspgs.cohort.groups import read_groups
from crosspgs.cohort.phenotypes import Phenotypes, read_phenotypes
from crosspgs.cohort.steps import CohortSettings, add_phenotypes
from crosspgs.errors import InputError
from crosspgs.graph import Step, first_of
from crosspgs.notes import Notes
from crosspgs.risk import DISEASE
from crosspgs.risk.followup import is_prevalent
from crosspgs.risk.inputs.coding import Coding
from crosspgs.risk.inputs.columns import FactorReader
from crosspgs.risk.inputs.followup import FOLLOWUP_COLUMNS, group_labels, outcomes
from crosspgs.risk.inputs.linked import Linker
from crosspgs.risk.settings import CodingSettings
from crosspgs.settings import split_list
from crosspgs.tables.header import column_key
from crosspgs.tables.ids import Ids, locate, rows_of
from crosspgs.traits import ONSET

OUTCOME_ROLES = {"time", "status", "prevalent", "death", "death_time"}  # no covariate may be one
SEXES = {"female": 1, "male": 2}  # 0 is unknown


@dataclass(frozen=True)
class OnsetSettings(CohortSettings, CodingSettings):
    """The parameters of the cohort, and of the follow-up that stands in for --pheno."""

    followup: Path
    diagnoses: Path | None
    endpoint: str | None
    cover_end: str | None


@Step(
    "PREPARE_ONSET",
    "Adds the age at onset in --followup to the roster.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.trains_onset,
    takes={"roster": first_of("thinned", "roster")},
    makes={"cohort": "cohort"},
    labels=["tables"],
)
@Step(
    "CHECK_ONSET",
    "Refuses a faulty --followup before thinning, which takes a pass over the genotypes.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.trains_onset,
    needs=lambda plan: "too_many_variants",
    reports=False,
    labels=["tables"],
)
def prepare_onset(settings: OnsetSettings, roster: Path, out: Path = Path()) -> None:
    """Write cohort/, as prepare_traits does from --pheno."""
    for option in ("traits", "outcomes", "binary", "quantitative"):
        if getattr(settings, option) and not (option == "outcomes" and settings.diagnoses):
            raise InputError(f"--{option} needs --pheno.")
    cohort = Cohort(roster)
    notes = Notes()
    coding = Coding.of(settings)
    table = coding.read(settings.followup, [*FOLLOWUP_COLUMNS, *settings.ancestry], needs_ids=True)
    _refuse_outcomes(cohort.layout.covariates, coding)
    rows = rows_of(cohort.ids, Ids.of(table), notes)
    table = table.take(rows[rows >= 0])
    # The risk step reads the table too, and reports what is odd in it.
    factors = FactorReader((), settings.missing_codes, Notes())
    if settings.diagnoses and settings.endpoint:
        # There is no washout here, since an early case says as much about the genes.
        linker = Linker(settings.diagnoses, roster, settings.cover_end, 0, coding, factors.notes)
        table, left_out = linker.completed(table, settings.endpoint)
        for reason, count in left_out.items():
            notes.count(ONSET.name, "people", f"only scored: {reason}", count)
    followed = locate(Ids.of(table), cohort.ids)
    histories = _histories(outcomes(table, [], factors, coding), notes)
    histories = histories.set_axis(followed).reindex(range(len(rows)))

    groups = None
    column = ",".join(settings.ancestry)
    if column and table.find(column):
        labels = group_labels(factors.without_codes(table), column)
        groups = labels.set_axis(followed).reindex(range(len(rows)))
    elif column and settings.covar:
        groups = read_groups(column, [settings.covar], cohort.ids, settings.missing_codes)
    ill = histories.pop("ill").to_numpy(float, copy=True)
    if not ((ill == 1).any() and (ill == 0).any()):
        raise InputError(
            f"{table.name}: of the genotyped people, {(ill == 1).sum():,} fell ill and "
            f"{(ill == 0).sum():,} did not, and a score needs both. Everybody needs an end of "
            "follow-up, and a case has status 1. Name other codes with --status_codes."
        )
    phenotypes = Phenotypes(table.name, [ONSET.name], [], {ONSET.name: ONSET.name}, ill[None])
    parts: dict[str, object] = {"histories": histories}
    if settings.diagnoses and settings.outcomes:
        source = EndpointSource(settings.diagnoses, cohort, settings.covar, notes)
        phenotypes = _with_outcomes(phenotypes, source, settings)
        parts |= source.parts
    add_phenotypes(settings, cohort, phenotypes, groups, notes, out, **parts)


def _with_outcomes(
    onset: Phenotypes, source: EndpointSource, settings: OnsetSettings
) -> Phenotypes:
    """Add the endpoints that --outcomes names."""
    tested = read_phenotypes([source], replace(settings, trains=False), [])
    if ONSET.name in tested.outcomes:
        raise InputError(f"{source.place(ONSET.name)}: this run's trait has that name. Rename it.")
    return replace(
        tested,
        file=onset.file,
        traits=onset.traits,
        kinds=onset.kinds | tested.kinds,
        values=[*onset.values, *tested.values],
    )


def _refuse_outcomes(covariates: list[str], coding: Coding) -> None:
    """Refuse an outcome among the covariates, as when --followup is also given as --covar."""
    names = set(OUTCOME_ROLES)
    for item in split_list(coding.columns):
        role, _, title = item.partition("=")
        if column_key(role) in OUTCOME_ROLES:
            names.add(column_key(title))
    for covariate in (name.partition("=")[0] for name in covariates):
        if column_key(covariate) in names:
            raise InputError(
                f"--covar has the follow-up's column {covariate}, and adjusting for the outcome "
                "would leave little to predict. Choose the covariates with --covar_cols."
            )


def _histories(people: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """Return `ill`, which is NaN where it cannot be used, and the columns of `Onset.derive`.

    Screening ends no follow-up here, since a later case says as much about the genes.
    """
    time = people["time"]
    case = people["status"] == DISEASE
    entry = people.get("age", pd.Series(0.0, people.index))  # else time runs from entry
    prevalent = is_prevalent(people)
    dated = case & (time < 0) & (entry > 0)
    usable = entry.notna() & (prevalent | ((time >= 0) & people["status"].notna()))
    for what, who in {
        "cases after entry": usable & case & ~prevalent,
        "cases before entry, with a date": usable & dated,
        "cases before entry, without a date": usable & prevalent & ~dated,
        "did not fall ill": usable & ~case & ~prevalent,
        "only scored: no age, time or status": ~usable,
    }.items():
        notes.count(ONSET.name, "people", what, who.sum())
    return pd.DataFrame(
        {
            "ill": (case | prevalent).astype(float).where(usable),
            "sex": people["sex"].map(SEXES).fillna(0) if "sex" in people else 0,
            "entry": entry,
            "end": (entry + time).clip(lower=0).where(dated | ~prevalent),
        }
    )
