"""Gives a cohort its liabilities, so that no status reaches a score of its own half-fold."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cells import show_share
from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.kin.pairs import DEGREES, POSSIBLE
from crosspgs.family.section import Summary, family_section, summary_table
from crosspgs.family.training import People, training_liabilities
from crosspgs.notes import Notes
from crosspgs.report.sections import save_section
from crosspgs.tables.write import write_tsv
from crosspgs.traits import ONSET

NOTABLE_WITHHELD = 0.05  # the run warns if it must do without the reports of more people


@dataclass(frozen=True)
class FamilyReports:
    """The reports of each trait that has any, and the traits' --prevalence."""

    by_trait: dict[str, pd.DataFrame]
    prevalences: dict[str, float]


def scope_of(trait: str) -> str:
    """Where counts.tsv lists the reports that train a `trait`."""
    return f"family history of {trait}"


def add_liabilities(
    cohort: Cohort, untransformed: Cohort, family_reports: Path, pairs: pd.DataFrame, out: Path
) -> None:
    """Give the `cohort`, which has its folds, the liabilities on which it is to be trained.

    Each half-fold's come from its own people alone, even the incidences and the heritability.
    `pairs` are the related pairs, with those marked that are `apart`, in different half-folds.
    """
    given = store.load(family_reports, FamilyReports)
    if not given.by_trait:
        return
    notes = Notes()
    trains = cohort.people["trains"].to_numpy() & cohort.people["passed"].to_numpy()
    trains &= cohort.has_covariates
    half_fold = np.where(trains, 2 * cohort.split.fold + cohort.split.half, -1)
    may_leak = _has_relative_apart(pairs, len(trains))

    liabilities = {}
    summaries = []
    for trait, reports in given.by_trait.items():
        reports = reports[trains[reports["person"]]]
        reports = _without(may_leak, reports, trait, notes)
        people = _people(cohort, untransformed, trait)
        prevalence = given.prevalences.get(trait)
        liabilities[trait], summary = _by_half_fold(trait, people, reports, half_fold, prevalence)
        only_reports = np.isnan(people.status) & ~np.isnan(liabilities[trait])
        what = "train on their reports alone: no status"
        notes.count(scope_of(trait), "people", what, only_reports.sum())
        _judge(summary, notes)
        summaries.append(summary)

    Cohort.save(cohort.folder, liabilities=liabilities)
    table = pd.DataFrame(liabilities, dtype=np.float32)
    write_tsv(cohort.people[["FID", "IID"]].join(table)[trains], out / "liabilities.tsv")
    write_tsv(summary_table(summaries), out / "family_summary.tsv")
    save_section(out, "family_history", family_section, summaries)
    notes.facts["family_history"] = list(liabilities)
    notes.save(out / "family_history.notes.json")


def _has_relative_apart(pairs: pd.DataFrame, people: int) -> np.ndarray:
    """Mask those whose reports could hold the status of somebody in another half-fold.

    The table does not say who a relative is, so all of such a person's reports are in doubt. The
    second degree counts too, since people call a half-sibling a sibling. Among few variants,
    most people have a chance likeness of that degree, so such a pair must be as alike as siblings.
    """
    least = np.where(pairs["source"] == POSSIBLE, DEGREES["first"], DEGREES["second"])
    close = pairs[pairs["apart"] & (pairs["kinship"] > least)]
    return np.isin(np.arange(people), close[["one", "other"]])


def _without(may_leak: np.ndarray, reports: pd.DataFrame, trait: str, notes: Notes) -> pd.DataFrame:
    """Leave out, and count, the reports of the people whom `may_leak` marks."""
    reporters = reports["person"].unique()
    withheld = may_leak[reporters].sum()
    why = "a close relative is in another half-fold"
    notes.count(scope_of(trait), "people", f"their reports are not used: {why}", withheld)
    if withheld > NOTABLE_WITHHELD * len(reporters):
        notes.warn(
            f"The family history of {show_share(withheld, len(reporters))} of people is not used "
            f"for {trait}, since {why} and they may have reported that relative's status. Folds "
            "that keep families together, or fewer --folds, would lose less."
        )
    return reports[~may_leak[reports["person"]]]


def _people(cohort: Cohort, untransformed: Cohort, trait: str) -> People:
    """Everybody's own status, which is 0 or 1 in the cohort before it has folds."""
    status = untransformed.measured([trait])[:, 0]
    sex = cohort.people["female"].to_numpy() + 2 * cohort.people["male"].to_numpy()
    if cohort.kind(trait) is not ONSET:
        return People(status, np.full(len(status), np.nan), sex, cohort.covariates)
    histories = cohort.histories
    sex = np.where(histories["sex"] > 0, histories["sex"], sex)
    # A cohort may lack the cases from before entry, so the risk depends on the age then.
    entry = histories["entry"].to_numpy()
    covariates = np.column_stack([cohort.covariates, np.nan_to_num(entry), np.isnan(entry)])
    return People(status, histories["end"].to_numpy(), sex, covariates)


def _by_half_fold(
    trait: str,
    people: People,
    reports: pd.DataFrame,
    half_fold: np.ndarray,
    prevalence: float | None,
) -> tuple[np.ndarray, Summary]:
    """Everybody's liability, or NaN. `half_fold` is -1 for those who do not train."""
    has_reports = np.isin(np.arange(len(half_fold)), reports["person"])
    half_fold = np.where(has_reports | ~np.isnan(people.status), half_fold, -1)
    values = np.full(len(half_fold), np.nan)
    parts = []
    for number in np.unique(half_fold[half_fold >= 0]):
        members = np.flatnonzero(half_fold == number)
        theirs = reports[half_fold[reports["person"]] == number]
        theirs = theirs.assign(person=np.searchsorted(members, theirs["person"]))
        parts.append(training_liabilities(people[members], theirs, prevalence))
        values[members] = parts[-1].values
    return values, Summary.of(trait, people.status, reports, parts)


def _judge(summary: Summary, notes: Notes) -> None:
    """Warn if the reports were mostly set aside."""
    if not summary.reporting:
        notes.warn(
            f"{summary.trait} was trained without --family_history: no report could be used."
        )
    elif summary.weight < 0.5:
        notes.warn(
            f"{summary.trait} was trained mostly without --family_history, which got "
            f"{summary.weight:.0%} of its full weight: the cases' relatives were not clearly more "
            "often affected than the controls'. The reports may be noise, or the cases too few. "
            "Check the IDs, and that status 1 means affected."
        )
