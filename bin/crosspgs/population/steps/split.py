"""Splits the cohort into folds that keep families together, adds PCs and cleans the traits."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.checks import check_split
from crosspgs.cohort.cohort import Cohort, Split
from crosspgs.cohort.kin.families import find_families
from crosspgs.cohort.transform import transform_phenotypes
from crosspgs.family.half_folds import add_liabilities
from crosspgs.graph import Size, Step, folder_of
from crosspgs.notes import Notes
from crosspgs.population.findings import Findings
from crosspgs.population.folds import deal_halves, lots
from crosspgs.population.section import Kin, cohort_section, note_pcs, note_relatives
from crosspgs.report.sections import save_section
from crosspgs.tables.write import write_tsv
from crosspgs.traits.distributions import distributions_section


@dataclass(frozen=True)
class SplitSettings:
    """How the folds are drawn and the traits transformed, and the source of relatives."""

    folds: int
    seed: int
    balance_cases: bool
    transform: str
    kinship: str


@Step(
    "SPLIT_FOLDS",
    "Draws folds that keep families together, and completes the cohort with the survey's findings.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    size=lambda plan: Size(0.8 + 16e-9 * plan.people * plan.traits),
    takes={"survey": folder_of("pairs", "computed_pcs")},
    makes={"final_cohort": "final_cohort"},
    publishes=["*.tsv"],
    personal=["folds.tsv", "relatives.tsv", "low_call_rate.tsv", "pcs.tsv", "liabilities.tsv"],
    number=1,
    script="crosspgs_split.py",
)
def split_cohort(
    settings: SplitSettings,
    cohort: Path,
    statistics: Path,
    call_rates: Path,
    survey: Path,
    family_reports: Path | None,
    out: Path = Path(),
) -> None:
    """Write final_cohort/, and what is published about it.

    `survey` is a folder with the searches' pairs and the computed PCs, if there are any.
    """
    notes = Notes()
    findings = Findings(Cohort(cohort), call_rates, survey)
    prepared = findings.completed(out / "final_cohort", notes)
    people = prepared.people
    passed = findings.passed
    pcs = findings.pcs
    pairs = findings.pairs

    if "fold" in people:
        split = Split(people["fold"].to_numpy() - 1, people["half"].to_numpy() - 1)
    else:
        split = _draw_split(settings, prepared, pairs)
    halves = 2 * split.fold + split.half
    prepared = Cohort.save(
        prepared.folder,
        phenotypes=transform_phenotypes(prepared, halves, settings.transform, notes),
        split=Split(split.fold.astype(np.int16), split.half.astype(np.int16)),
        pc_search={} if pcs is None else pcs.attrs,
        statistics=pd.read_parquet(statistics, columns=["mean", "sd", "usable"]),
    )
    check_split(prepared, halves)

    pairs["apart"] = halves[pairs["one"]] != halves[pairs["other"]]
    kin = Kin(pairs, findings.search, "fold" in people)
    folds = people[["FID", "IID"]].assign(fold=split.fold + 1, half=split.half + 1)
    write_tsv(folds, out / "folds.tsv")
    findings.write(out, "pcs.tsv", same_half=np.where(pairs["apart"], "no", "yes"))
    if family_reports:
        add_liabilities(prepared, Cohort(cohort), family_reports, pairs, out)
    if pcs is not None:
        note_pcs(pcs, notes)
    note_relatives(kin, notes)
    notes.save(out / "split.notes.json")
    trainers = int((people["trains"] & passed).sum())
    save_section(
        out,
        "cohort",
        cohort_section,
        kin,
        settings.kinship,
        pcs,
        passed,
        prepared.layout.pcs,
        trainers,
    )
    names = [name for name in prepared.layout.kinds if prepared.kind(name).measured]
    if names:
        values = dict(zip(names, prepared.measured(names).T.astype(np.float32, "C"), strict=True))
        save_section(out, "traits", distributions_section, values, settings.transform)


def _draw_split(settings: SplitSettings, prepared: Cohort, pairs: pd.DataFrame) -> Split:
    """Deal families to the half-folds, balancing the people who train and each trait's cases."""
    people = prepared.people
    lot = lots(people[["FID", "IID"]], settings.seed, "folds")
    cases = []
    if settings.balance_cases:
        for name in prepared.layout.traits:
            groups = prepared.kind(name).groups(prepared.phenotypes([name])[:, 0])
            if groups:
                cases.append(next(iter(groups.values())))
    kinds = np.column_stack([*cases, people["trains"] & people["passed"]])
    halves = 2 * settings.folds
    family = find_families(pairs, lot, math.ceil(len(people) / halves))
    dealt = deal_halves(lot, family, kinds, halves)
    return Split(dealt % settings.folds, dealt // settings.folds)
