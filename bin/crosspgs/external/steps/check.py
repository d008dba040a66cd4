"""Stops the run if an external GWAS may contain the cohort, or its effects run the other way."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.external.direction import REVERSED, SUSPECT, agreement
from crosspgs.external.files import load_external
from crosspgs.external.overlap.intercept import Overlap
from crosspgs.external.overlap.sample import choose_people, choose_windows
from crosspgs.external.overlap.scan import scan_overlap
from crosspgs.external.section import overlap_section
from crosspgs.genotypes.blocks import Genotypes, Sample, dosages
from crosspgs.genotypes.counts import sample_rows
from crosspgs.gwas.files import load_gwas
from crosspgs.notes import Notes
from crosspgs.report.sections import ready, save_section
from crosspgs.tables.header import listing
from crosspgs.tables.write import write_tsv

LEAST_SIZE_SHARE = 0.5  # a variant that much of a meta-analysis lacks has other noise


@dataclass(frozen=True)
class Comparison:
    trait: str
    agreement: float
    people: int  # of the cohort, with the trait
    size_ratio: float  # the study's effective size over the cohort's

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


def check_sumstats(
    settings: CheckSettings,
    no_overlap: list[int],
    cohort: Path,
    external: Path,
    gwas: Path,
    genotypes: list[Path],
    out: Path = Path(),
) -> None:
    """Compare each study with the whole cohort's GWAS. This may stop a run but changes no score."""
    prepared, notes = Cohort(cohort), Notes()
    sites = prepared.variants(["chrom", "pos"])
    chrom, pos = pd.factorize(sites.chrom)[0], sites.pos.to_numpy()
    people = prepared.trainers[choose_people(len(prepared.trainers), settings.seed)]
    usable = prepared.statistics["usable"].to_numpy()
    windows = [
        (source, held[window])
        for source in prepared.open_all(genotypes)
        for held in [np.array(source.variants)]
        for window in choose_windows(chrom[held], usable[held], len(usable))
    ]
    places = np.concatenate([np.arange(0), *(window for _, window in windows)])

    comparisons, own_z, other_z = [], [], []
    for number, trait in enumerate(prepared.layout.traits):
        if (study := load_external(external, number)) is None:
            continue
        own = load_gwas(gwas, number, None)
        direction = agreement(own.z, study.z, chrom, pos)
        _judge_direction(trait, direction, study.mirrored_frequencies, notes)
        values = prepared.phenotypes([trait])[:, 0]
        count = int(np.isfinite(values).sum())
        size = count * prepared.kind(trait).worth(values)
        study_size = float(np.nanmedian(study.n))
        comparisons.append(Comparison(trait, direction, count, study_size / size))
        own_z.append(own.z[places])
        other_z.append(np.where(study.n >= LEAST_SIZE_SHARE * study_size, study.z, np.nan)[places])

    overlaps = scan_overlap(
        (_calls(source, window, people) for source, window in windows),
        prepared.covariates[people],
        len(prepared.trainers),
        np.array(own_z),
        np.array(other_z),
    )
    pairs = list(zip(comparisons, overlaps, strict=True))
    declared = [prepared.layout.traits[number] for number in no_overlap]
    tested = [(c, o) for c, o in pairs if c.trait not in declared]
    _refuse_overlaps([(c, o) for c, o in tested if o.found])
    _refuse_untestable([c.trait for c, o in tested if c.could_miss_all(o)])
    table = pd.DataFrame(_describe(c, o, c.trait in declared, notes) for c, o in pairs)
    write_tsv(table, out / "external_checks.tsv")
    save_section(out, "overlap", ready, overlap_section(table))
    notes.save(out / "sumstats_checked.notes.json")


def _calls(genotypes: Genotypes, variants: np.ndarray, people: np.ndarray) -> np.ndarray:
    sample = Sample(sample_rows(genotypes, variants, people), range(len(variants)), len(people))
    return dosages(sample, np.arange(len(variants)))


def _judge_direction(trait: str, direction: float, mirrored: bool, notes: Notes) -> None:
    advice = (
        "If its trait is coded the other way round, or its effects are the other allele's, put "
        "yes in a column `reverse` of the --sumstats sheet, then add -resume."
    )
    against = f"{trait}: the external GWAS's effects run against the cohort's (z = {direction:.1f})"
    if mirrored and direction < -SUSPECT:
        raise InputError(
            f"{trait}: the external GWAS's frequencies are those of the other allele, and its "
            f"effects are not seen to run with the cohort's (z = {direction:.1f}). Look up its "
            "effect allele. In the sheet's `columns`, name that as effect_allele or, if only the "
            "frequencies are mislabelled, put effect_allele_frequency= to ignore them."
        )
    if mirrored:
        notes.warn(
            f"{trait}: the external GWAS's frequencies were read as the other allele's, which "
            f"they fit. Its effects run with the cohort's (z = {direction:.1f})."
        )
    if direction < REVERSED:
        raise InputError(f"{against}: its alleles or its trait are reversed. {advice}")
    if direction < SUSPECT:
        notes.warn(f"{against}, by chance or because it is reversed. {advice}")


def _size_in_words(comparison: Comparison, overlap: Overlap) -> str:
    shared = min(comparison.shared(overlap.estimate), comparison.most_shared)
    return (
        f"about {shared:,.0f} people (SE {comparison.shared(overlap.se):,.0f}), "
        f"{shared / comparison.people:.0%} of the cohort"
    )


def _refuse_overlaps(found: list[tuple[Comparison, Overlap]]) -> None:
    if found:
        sizes = "; ".join(f"{c.trait}: {_size_in_words(c, overlap)}" for c, overlap in found)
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


def _describe(comparison: Comparison, overlap: Overlap, declared: bool, notes: Notes) -> dict:
    """A row of external_checks.tsv."""
    trait, seen = comparison.trait, comparison.shared(overlap.smallest_seen)
    powerless = comparison.could_miss_all(overlap)
    verdict = "no power" if powerless else "none found"
    if declared:
        verdict = f"declared none ({'found' if overlap.found else verdict} by the test)"
    if declared and overlap.found:
        notes.warn(
            f"{trait}: the sheet overrides the overlap test, which finds "
            f"{_size_in_words(comparison, overlap)} in the external GWAS. If the test is right, "
            "the external and meta scores overfit."
        )
    people = {
        "shared_people": comparison.shared(overlap.estimate),
        "shared_people_se": comparison.shared(overlap.se),
        "smallest_detectable": seen,
    }
    return {
        "trait": trait,
        "direction_z": round(comparison.agreement, 1),
        "overlap": verdict,
        "cohort_people": comparison.people,
        **{name: pd.NA if powerless else int(count) for name, count in people.items()},
        "intercept": round(overlap.estimate, 4),
        "intercept_se": round(overlap.se, 4),
        "intercept_limit": round(overlap.limit, 4),
    }
