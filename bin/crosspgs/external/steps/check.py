"""Stops the run if an external GWAS may contain the cohort, or its effects run the other way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.external.direction import agreement, genome_order, judge_direction
from crosspgs.external.files import AlignedStudy, load_external
from crosspgs.external.overlap.intercept import Overlap
from crosspgs.external.overlap.sample import Windows
from crosspgs.external.overlap.scan import scan_overlap
from crosspgs.external.section import overlap_section
from crosspgs.external.sheet import study_key
from crosspgs.graph import Size, Step, folder_of
from crosspgs.gwas.files import load_gwas
from crosspgs.gwas.linear import linear_gwas
from crosspgs.ld.ancestry import Ancestry, load_ancestries
from crosspgs.notes import Notes
from crosspgs.report.sections import ready, save_section
from crosspgs.tables.header import listing
from crosspgs.tables.write import write_tsv


@dataclass(frozen=True)
class Comparison:
    """One study, and the cohort's people with whose GWAS it is compared."""

    trait: str
    study: AlignedStudy
    declared: bool  # the sheet declares it free of overlap
    agreement: float  # a normal deviate, positive if its effects run with the cohort's
    ancestry: str = "all"  # of the cohort's people who are compared
    people: int = 0  # those of them with the trait; none if they are all alike in it
    size_ratio: float = np.nan  # the study's effective size over theirs

    def among(self, cohort: Cohort, people: np.ndarray) -> "Comparison":
        """Return the comparison with these `people`, who are rows of the cohort."""
        values = cohort.phenotypes([self.trait])[people, 0]
        values = values[np.isfinite(values)]
        if len(np.unique(values)) < 2:
            return replace(self, people=0)
        size = len(values) * cohort.kind(self.trait).case_balance(values)
        return replace(self, people=len(values), size_ratio=self.study.gwas.size / size)

    def shared(self, intercept: float) -> float:
        """Return how many of the cohort's people, taken at random, would give this intercept."""
        return float(np.round(intercept * np.sqrt(self.size_ratio) * self.people))

    @property
    def most_shared(self) -> float:
        """The number of people in both, if the overlap were complete."""
        return self.people * min(1, self.size_ratio)

    def could_miss_all(self, overlap: Overlap) -> bool:
        """Return whether not even a complete overlap would be found nine times in ten."""
        return not self.shared(overlap.smallest_seen) <= self.most_shared


@dataclass(frozen=True)
class CheckSettings:
    """The seed draws the people whose LD the overlap test uses."""

    seed: int


@Step(
    "CHECK_SUMSTATS",
    "Tests every external GWAS for overlap with the cohort, and for its direction.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    when=lambda run: run.sumstats,
    jobs=lambda plan: [{"no_overlap": plan.no_overlap}],
    size=lambda plan: Size(0.8 + 200e-9 * plan.variants),
    takes={
        "cohort": "final_cohort",
        "external": folder_of("external_gwas"),
        "gwas": folder_of("whole_gwas"),
    },
    publishes=["external_checks.tsv"],
    shares="external",
)
def check_sumstats(
    settings: CheckSettings,
    no_overlap: list[str],
    cohort: Path,
    external: Path,
    gwas: Path,
    ancestries: list[Path],
    genotypes: list[Path],
    out: Path = Path(),
) -> None:
    """Compare each study with the whole cohort's GWAS. This may stop a run but changes no score.

    A study of one of the cohort's `ancestries` is also compared with the GWAS of those people.
    """
    prepared = Cohort(cohort)
    notes = Notes()
    chrom, pos = genome_order(prepared.variants(["chrom", "pos"]))
    windows = Windows(prepared, genotypes, settings.seed)
    comparisons = []
    cohort_z = []
    for number, trait in enumerate(prepared.layout.traits):
        for study in load_external(external, number).studies:
            z = load_gwas(gwas, number, None).z
            direction = agreement(z, study.gwas.z, chrom, pos)
            if not study.related:  # another trait may well run against this one
                judge_direction(study.label, direction, study.gwas, notes)
            declared = study_key(number, study.number) in no_overlap
            comparison = Comparison(trait, study, declared, direction)
            comparisons.append(comparison.among(prepared, prepared.trainers))
            if trait in prepared.liabilities:  # an overlap shows best in people's own status
                cohort_z.append(_gwas_among(prepared.trainers, [trait], windows)[0])
            else:
                cohort_z.append(z[windows.variants])

    overlaps = _scan(comparisons, np.array(cohort_z), windows, prepared.trainers)
    results = list(zip(comparisons, overlaps, strict=True))
    for number, ancestry in enumerate(load_ancestries(ancestries)):
        for row, narrowed, overlap in _within_ancestry(comparisons, number, ancestry, windows):
            # This result is reported instead, unless only the whole cohort's shows an overlap.
            if overlap.found or not overlaps[row].found:
                results[row] = narrowed, overlap

    undeclared = [
        (comparison, overlap) for comparison, overlap in results if not comparison.declared
    ]
    _refuse_overlaps(undeclared)
    _refuse_untestable(undeclared)
    table = pd.DataFrame(_describe(comparison, overlap, notes) for comparison, overlap in results)
    write_tsv(table, out / "external_checks.tsv")
    save_section(out, "overlap", ready, overlap_section(table))
    notes.save(out / "sumstats_checked.notes.json")


def _within_ancestry(
    comparisons: Sequence[Comparison], number: int, ancestry: Ancestry, windows: Windows
) -> list[tuple[int, Comparison, Overlap]]:
    """Test the studies of the cohort's ancestry with this `number` against its people alone.

    Returns each such study's index in `comparisons`, its new comparison, and the result.
    """
    people = ancestry.group.people
    rows = []
    narrowed = []
    for row, comparison in enumerate(comparisons):
        if comparison.study.ancestry == number:
            within = comparison.among(windows.cohort, people)
            if within.people:
                rows.append(row)
                narrowed.append(replace(within, ancestry=ancestry.name))
    if not rows:
        return []
    z = _gwas_among(people, [comparison.trait for comparison in narrowed], windows)
    return list(zip(rows, narrowed, _scan(narrowed, z, windows, people), strict=True))


def _scan(
    comparisons: Sequence[Comparison], cohort_z: np.ndarray, windows: Windows, people: np.ndarray
) -> list[Overlap]:
    """Test each study against its row of `cohort_z`, which is the GWAS of `people`.

    Another trait's noise may run against this one's, so a study of one is tested with both signs.
    """
    studies = [comparison.study for comparison in comparisons]
    study_z = np.array([study.gwas.well_measured()[windows.variants] for study in studies])
    twice = [row for row, study in enumerate(studies) if study.related]
    dosages, covariates = windows.sample(people)
    overlaps = scan_overlap(
        dosages,
        covariates,
        len(people),
        np.vstack([cohort_z, cohort_z[twice]]),
        np.vstack([study_z, -study_z[twice]]),
    )
    for row, opposite in zip(twice, overlaps[len(studies) :], strict=True):
        both = overlaps[row], opposite
        overlaps[row] = max(both, key=lambda overlap: overlap.estimate - overlap.limit)
    return overlaps[: len(studies)]


def _gwas_among(people: np.ndarray, traits: list[str], windows: Windows) -> np.ndarray:
    """Traits x the windows' variants: the z of a linear regression in these people."""
    cohort = windows.cohort
    names = list(dict.fromkeys(traits))
    values = np.full((len(cohort.people), len(names)), np.nan)
    values[people] = cohort.phenotypes(names)[people]
    mean = cohort.statistics["mean"].to_numpy()
    parts = [np.empty((len(names), 0))]
    for source in cohort.open_all(windows.genotypes):
        held = windows.variants[np.isin(windows.variants, source.variants)]
        if len(held):
            # Any folds will do, since only the last result, which leaves out nobody, is used.
            gwas = linear_gwas(
                source, held, mean[held], values, cohort.covariates, cohort.split.half
            )
            parts.append(gwas.z[-1])
    return np.hstack(parts)[[names.index(trait) for trait in traits]]


def _size_in_words(comparison: Comparison, overlap: Overlap) -> str:
    shared = min(comparison.shared(overlap.estimate), comparison.most_shared)
    return (
        f"about {shared:,.0f} people (SE {comparison.shared(overlap.se):,.0f}), "
        f"{shared / comparison.people:.0%} of the cohort"
        + ("" if comparison.ancestry == "all" else f"'s {comparison.ancestry} people")
    )


def _refuse_overlaps(results: list[tuple[Comparison, Overlap]]) -> None:
    sizes = "; ".join(
        f"{comparison.study.label}: {_size_in_words(comparison, overlap)}"
        for comparison, overlap in results
        if overlap.found
    )
    if sizes:
        raise InputError(
            f"An external GWAS seems to contain the cohort. Estimated overlap for {sizes}. Their "
            "scores would overfit. Use a version of the GWAS that leaves this cohort out, or take "
            "its row out of the --sumstats sheet. If you know that no one is in both, put none in "
            "the sheet's column `overlap`. Then add -resume, which keeps the finished work."
        )


def _refuse_untestable(results: list[tuple[Comparison, Overlap]]) -> None:
    traits = [
        comparison.study.label
        for comparison, overlap in results
        if comparison.could_miss_all(overlap)
    ]
    if traits:
        raise InputError(
            f"The overlap test has no power for {listing(traits, len(traits))}: it could miss even "
            "a complete overlap with the cohort, which would make the scores overfit. The external "
            "GWAS has too few variants or another ancestry, or is far larger than the cohort. "
            "Check in its paper that it leaves this cohort out, and put none in the --sumstats "
            "sheet's column `overlap`. Then add -resume, which keeps the finished work."
        )


def _describe(comparison: Comparison, overlap: Overlap, notes: Notes) -> dict:
    """A row of external_checks.tsv."""
    declared = comparison.declared
    powerless = comparison.could_miss_all(overlap)
    verdict = "no power" if powerless else "none found"
    if declared:
        verdict = f"declared none ({'found' if overlap.found else verdict} by the test)"
    if declared and overlap.found:
        notes.warn(
            f"{comparison.study.label}: the sheet overrides the overlap test, which finds "
            f"{_size_in_words(comparison, overlap)} in the external GWAS. If the test is right, "
            "the external and meta scores overfit.",
            first=True,
        )
    people = {
        "shared_people": comparison.shared(overlap.estimate),
        "shared_people_se": comparison.shared(overlap.se),
        "smallest_detectable": comparison.shared(overlap.smallest_seen),
    }
    return {
        "trait": comparison.trait,
        "direction_z": round(comparison.agreement, 1),
        "overlap": verdict,
        "cohort_people": comparison.people,
        **{name: pd.NA if powerless else int(count) for name, count in people.items()},
        "intercept": round(overlap.estimate, 4),
        "intercept_se": round(overlap.se, 4),
        "intercept_limit": round(overlap.limit, 4),
        "study": comparison.study.name,
        "source": comparison.study.source,
        "ancestry": comparison.ancestry,
    }
