"""Stops the run if an external GWAS may contain the cohort, or its effects run the other way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.external.direction import agreement, genome_order, judge_direction
from crosspgs.external.files import Aligned, load_external
from crosspgs.external.overlap.intercept import Overlap
from crosspgs.external.overlap.sample import Windows
from crosspgs.external.overlap.scan import scan_overlap
from crosspgs.external.section import overlap_section
from crosspgs.external.sheet import study_key
from crosspgs.graph import Size, Step, folder_of
from crosspgs.gwas.files import load_gwas
from crosspgs.gwas.linear import linear_gwas
from crosspgs.ld.ancestry import load_ancestries
from crosspgs.notes import Notes
from crosspgs.report.sections import ready, save_section
from crosspgs.tables.header import listing
from crosspgs.tables.write import write_tsv


@dataclass(frozen=True)
class Comparison:
    trait: str
    study: Aligned
    declared: bool  # free of overlap
    agreement: float
    ancestry: str = "all"  # of the cohort's people who are compared
    people: int = 0  # those of them with the trait; none if they are all alike in it
    size_ratio: float = np.nan  # the study's effective size over theirs

    def among(self, cohort: Cohort, people: np.ndarray) -> "Comparison":
        values = cohort.phenotypes([self.trait])[people, 0]
        if len(np.unique(values := values[np.isfinite(values)])) < 2:
            return replace(self, people=0)
        size = len(values) * cohort.kind(self.trait).case_balance(values)
        return replace(self, people=len(values), size_ratio=self.study.gwas.size / size)

    def shared(self, intercept: float) -> float:
        """The people of the cohort, taken at random, who would give this intercept."""
        return float(np.round(intercept * np.sqrt(self.size_ratio) * self.people))

    @property
    def most_shared(self) -> float:
        return self.people * min(1, self.size_ratio)

    def could_miss_all(self, overlap: Overlap) -> bool:
        """Whether not even a complete overlap would be found nine times in ten."""
        return not self.shared(overlap.smallest_seen) <= self.most_shared


@dataclass(frozen=True)
class CheckSettings:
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
    prepared, notes = Cohort(cohort), Notes()
    sites = genome_order(prepared.variants(["chrom", "pos"]))
    windows, comparisons, own_z = Windows(prepared, genotypes, settings.seed), [], []
    for number, trait in enumerate(prepared.layout.traits):
        for study in load_external(external, number).studies:
            own = load_gwas(gwas, number, None)
            direction = agreement(own.z, study.gwas.z, *sites)
            if not study.related:  # another trait may well run against this one
                judge_direction(study.label, direction, study.gwas, notes)
            declared = study_key(number, study.number) in no_overlap
            comparison = Comparison(trait, study, declared, direction)
            comparisons.append(comparison.among(prepared, prepared.trainers))
            own_z.append(own.z[windows.variants])

    overlaps = _scan(comparisons, np.array(own_z), windows, prepared.trainers)
    pairs = list(zip(comparisons, overlaps, strict=True))
    for number, ancestry in enumerate(load_ancestries(ancestries)):
        people = ancestry.group.people
        within = {
            row: narrowed
            for row, comparison in enumerate(comparisons)
            if comparison.study.ancestry == number
            and (narrowed := comparison.among(prepared, people)).people
        }
        if within:
            z = _gwas_among(people, [own.trait for own in within.values()], windows)
            for row, overlap in zip(
                within, _scan([*within.values()], z, windows, people), strict=True
            ):
                if overlap.found or not overlaps[row].found:
                    pairs[row] = replace(within[row], ancestry=ancestry.name), overlap

    tested = [(c, o) for c, o in pairs if not c.declared]
    _refuse_overlaps([(c, o) for c, o in tested if o.found])
    _refuse_untestable([c.study.label for c, o in tested if c.could_miss_all(o)])
    table = pd.DataFrame(_describe(c, o, notes) for c, o in pairs)
    write_tsv(table, out / "external_checks.tsv")
    save_section(out, "overlap", ready, overlap_section(table))
    notes.save(out / "sumstats_checked.notes.json")


def _scan(
    comparisons: Sequence[Comparison], own: np.ndarray, windows: Windows, people: np.ndarray
) -> list[Overlap]:
    """Another trait's noise may run against this one's, so its study is tested both ways."""
    other = np.array([c.study.gwas.well_measured()[windows.variants] for c in comparisons])
    twice = [row for row, c in enumerate(comparisons) if c.study.related]
    rows = np.vstack([own, own[twice]]), np.vstack([other, -other[twice]])
    found = scan_overlap(*windows.sample(people), len(people), *rows)
    for row, opposite in zip(twice, found[len(own) :], strict=True):
        found[row] = max(found[row], opposite, key=lambda overlap: overlap.estimate - overlap.limit)
    return found[: len(own)]


def _gwas_among(people: np.ndarray, traits: list[str], windows: Windows) -> np.ndarray:
    """Traits x the windows' variants: the z of a linear regression in these people."""
    cohort, names = windows.cohort, list(dict.fromkeys(traits))
    values = np.full((len(cohort.people), len(names)), np.nan)
    values[people] = cohort.phenotypes(names)[people]
    mean, parts = cohort.statistics["mean"].to_numpy(), [np.empty((len(names), 0))]
    for source in cohort.open_all(windows.genotypes):
        held = windows.variants[np.isin(windows.variants, source.variants)]
        if len(held):
            given = source, held, mean[held], values, cohort.covariates, cohort.split.half
            parts.append(linear_gwas(*given).z[-1])
    return np.hstack(parts)[[names.index(trait) for trait in traits]]


def _size_in_words(comparison: Comparison, overlap: Overlap) -> str:
    shared = min(comparison.shared(overlap.estimate), comparison.most_shared)
    return (
        f"about {shared:,.0f} people (SE {comparison.shared(overlap.se):,.0f}), "
        f"{shared / comparison.people:.0%} of the cohort"
        + ("" if comparison.ancestry == "all" else f"'s {comparison.ancestry} people")
    )


def _refuse_overlaps(found: list[tuple[Comparison, Overlap]]) -> None:
    if found:
        sizes = "; ".join(f"{c.study.label}: {_size_in_words(c, overlap)}" for c, overlap in found)
        raise InputError(
            f"An external GWAS seems to contain the cohort. Estimated overlap for {sizes}. Their "
            "scores would overfit. Use a version of the GWAS that leaves this cohort out, or take "
            "its row out of the --sumstats sheet. If you know that no one is in both, put none in "
            "the sheet's column `overlap`. Then add -resume, which keeps the finished work."
        )


def _refuse_untestable(traits: list[str]) -> None:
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
    declared, seen = comparison.declared, comparison.shared(overlap.smallest_seen)
    powerless = comparison.could_miss_all(overlap)
    verdict = "no power" if powerless else "none found"
    if declared:
        verdict = f"declared none ({'found' if overlap.found else verdict} by the test)"
    if declared and overlap.found:
        notes.warn(
            f"{comparison.study.label}: the sheet overrides the overlap test, which finds "
            f"{_size_in_words(comparison, overlap)} in the external GWAS. If the test is right, "
            "the external and meta scores overfit."
        )
    people = {
        "shared_people": comparison.shared(overlap.estimate),
        "shared_people_se": comparison.shared(overlap.se),
        "smallest_detectable": seen,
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
