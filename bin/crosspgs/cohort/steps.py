"""Adds the phenotypes to the roster."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.checks import check_losses, check_phenotypes, check_variation_kept, half_folds
from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.covariates import Covariates
from crosspgs.cohort.endpoint_source import EndpointSource
from crosspgs.cohort.groups import read_groups
from crosspgs.cohort.options import TraitOptions
from crosspgs.cohort.pheno_table import PhenoTable, repeated_fields
from crosspgs.cohort.phenotypes import (
    Phenotypes,
    PhenotypeSource,
    read_phenotypes,
    without_rare_outcomes,
)
from crosspgs.cohort.score_table import ScoreTable
from crosspgs.errors import InputError
from crosspgs.graph import Step, first_of
from crosspgs.notes import Notes
from crosspgs.tables.ids import Ids
from crosspgs.tables.missing_codes import check_columns
from crosspgs.traits import KINDS
from crosspgs.traits.prevalence import read_prevalence


@dataclass(frozen=True)
class CohortSettings(TraitOptions):
    """What is needed to add phenotypes from any source to the roster."""

    covar: Path | None
    negative_control: bool
    prevalence: str | None
    assesses_risk: bool


@dataclass(frozen=True)
class TraitSettings(CohortSettings):
    """What is needed to add those of --pheno."""

    pheno: Path | None
    has_followup: bool
    given_scores: Path | None
    diagnoses: Path | None


@Step(
    "PREPARE_TRAITS",
    "Adds the traits of --pheno to the roster.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.lists_phenotypes,
    takes={"roster": first_of("thinned", "roster")},
    makes={"cohort": "cohort"},
    labels=["phenotypes"],
)
@Step(
    "CHECK_TRAITS",
    "Refuses a faulty --pheno before thinning, which takes a pass over the genotypes.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.lists_phenotypes,
    needs=lambda plan: "too_many_variants",
    reports=False,
    labels=["phenotypes"],
)
def prepare_traits(settings: TraitSettings, roster: Path, out: Path = Path()) -> None:
    """Write cohort/."""
    cohort = Cohort(roster)
    notes = Notes()
    groups = _groups(settings, cohort.ids) if settings.ancestry else None
    sources: list[PhenotypeSource] = []
    parts: dict[str, object] = {}
    if settings.pheno:
        table = PhenoTable(settings.pheno, cohort.ids, settings, notes)
        sources.append(table)
        parts["pheno_columns"] = [*table.header.columns, *repeated_fields(table.header)]
    if settings.diagnoses:
        endpoints = EndpointSource(settings.diagnoses, cohort, settings.covar, notes)
        if settings.trains and not (settings.traits or settings.pheno):
            endpoints.refuse_training_all()
        sources.append(endpoints)
        parts |= endpoints.parts
    scored_traits = []
    if settings.given_scores:
        scores = ScoreTable.at(settings.given_scores, [])
        scored_traits = scores.trained_traits
        parts["score_columns"] = scores.header.columns
    covariates = list(cohort.part("lacking", dict))
    phenotypes = read_phenotypes(sources, settings, covariates, scored_traits)
    add_phenotypes(settings, cohort, phenotypes, groups, notes, out, **parts)


def add_phenotypes(
    settings: CohortSettings,
    roster: Cohort,
    phenotypes: Phenotypes,
    groups: pd.Series | None,
    notes: Notes,
    out: Path,
    **parts: object,
) -> None:
    """Check the phenotypes against the roster, and write cohort/ with any further `parts`."""
    people = roster.people
    layout = roster.layout
    lacking = roster.part("lacking", dict)
    trains = people["trains"].to_numpy()
    if groups is not None:
        people = people.assign(group=groups)
        notes.count("cohort", "people", "in no --ancestry group", groups.isna().sum())
    if settings.covar:
        for name, values in zip(phenotypes.traits, phenotypes.values, strict=False):
            have = trains & ~np.isnan(values)
            check_losses(settings.covar.name, lacking, have, f"with {name}", notes)
    complete = roster.has_covariates
    if settings.covar:
        check_variation_kept(settings.covar.name, lacking, complete, phenotypes)
    _keep_complete(phenotypes, complete, notes)
    phenotypes = without_rare_outcomes(phenotypes, settings.min_cases, notes)
    kinds = {name: KINDS[kind] for name, kind in phenotypes.kinds.items()}
    read_prevalence(settings.prevalence, kinds)  # refuses one that names no disease
    covariates = Covariates(list(lacking), layout.covariates, layout.pcs, roster.covariates.T)
    halves = half_folds(people, "--fold_file") if "fold" in people else None
    check_phenotypes(phenotypes, covariates, trains, settings, halves)

    # The negative control is the first quantitative trait, or else the first.
    shuffled = None
    if settings.trains and settings.negative_control:
        shuffled = min(phenotypes.traits, key=lambda name: not kinds[name].measured)
    changes = {
        "traits": phenotypes.traits,
        "outcomes": phenotypes.outcomes,
        "kinds": phenotypes.kinds,
        "shuffled": shuffled,
    }
    sentences = (kinds[name].sentence(settings.transform) for name in phenotypes.traits)
    notes.facts["trait_sentences"] = list(dict.fromkeys(sentences))
    rows = list(phenotypes.values)
    cohort = roster.amended(out / "cohort", changes, people=people, phenotypes=rows, **parts)
    if not settings.assesses_risk:  # else a column may be in a risk table
        check_columns(settings.missing_codes, cohort.table_columns)
    notes.save(out / "prepare_traits.notes.json")


def _groups(settings: TraitSettings, ids: Ids) -> pd.Series | None:
    column = ",".join(settings.ancestry)
    tables = list(filter(None, [settings.covar, settings.pheno]))
    groups = read_groups(column, tables, ids, settings.missing_codes)
    if groups is None and not settings.has_followup:
        raise InputError(
            f'--ancestry names "{column}", which is no column of '
            f"{' or '.join(table.name for table in tables)}."
        )
    return groups


def _keep_complete(phenotypes: Phenotypes, complete: np.ndarray, notes: Notes) -> None:
    notes.count("cohort", "people", "only scored: lacks a covariate", (~complete).sum())
    incomplete = np.flatnonzero(~complete)
    for name, values in dict(zip(phenotypes.names, phenotypes.values, strict=True)).items():
        values[incomplete] = np.nan
        lacking = np.isnan(values).sum()
        notes.count(name, "people", "with a value and all covariates", len(values) - lacking)
        notes.count(name, "people", "without a value or a covariate", lacking)
