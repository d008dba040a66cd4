"""Holds each external GWAS against the cohort's genotypes, and keeps the estimates that fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.external.ancestry import OTHER_ANCESTRY_GAP, find_ancestry
from crosspgs.external.checks import compare_frequencies, compare_precision
from crosspgs.external.files import AlignedStudy, MatchedStudy, save_external
from crosspgs.external.meta import ExternalGwas
from crosspgs.external.overlap.sample import Windows
from crosspgs.external.section import Review, external_section, thinned
from crosspgs.external.size import disease_size
from crosspgs.external.sources import Pooling
from crosspgs.graph import Size, Step
from crosspgs.ld.ancestry import Ancestry, load_ancestries
from crosspgs.notes import Notes
from crosspgs.report.sections import save_section
from crosspgs.tables.header import listing

FEW_COVERED = 0.5  # a study that has less than this share of the cohort's variants gets a warning


@dataclass(frozen=True)
class AlignSettings:
    """The seed draws the people whose LD the overlap test uses."""

    seed: int


@Step(
    "ALIGN_SUMSTATS",
    "Drops external estimates that do not fit the cohort, and pools the studies of each ancestry.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    when=lambda run: run.sumstats,
    size=lambda plan: Size(0.8 + 200e-9 * plan.variants),
    takes={"cohort": "final_cohort"},
    makes={"external_gwas": "external_{trait}"},
    shares="external",
)
def align_sumstats(
    settings: AlignSettings,
    cohort: Path,
    matched: list[Path],
    ancestries: list[Path],
    genotypes: list[Path],
    out: Path = Path(),
) -> None:
    """Write each trait's studies, and the sources that they make. Reads no phenotype."""
    prepared = Cohort(cohort)
    cohort_ancestries = load_ancestries(ancestries)
    notes = Notes()
    variants = prepared.statistics.assign(chrom=prepared.variants(["chrom"]).chrom.array)
    windows = Windows(prepared, genotypes, settings.seed)
    pooling = Pooling(prepared, cohort_ancestries, windows, notes)
    all_studies = [store.load(path, MatchedStudy) for path in matched]
    all_studies.sort(key=lambda study: (study.trait, study.number))

    all_reviews = []
    for trait, of_trait in groupby(all_studies, lambda study: study.trait):
        studies = list(of_trait)
        aligned, reviews, whole = _align_trait(studies, variants, cohort_ancestries, notes)
        external = pooling.sources(studies, aligned, whole)
        save_external(out, trait, external)
        for review, study in zip(reviews, external.studies, strict=True):
            all_reviews.append(replace(review, source=study.source))
    save_section(out, "external", external_section, all_reviews)
    notes.facts["studies"] = [review.for_methods() for review in all_reviews]
    notes.save(out / "sumstats_aligned.notes.json")


def _align_trait(
    studies: list[MatchedStudy],
    variants: pd.DataFrame,
    ancestries: Sequence[Ancestry],
    notes: Notes,
) -> tuple[list[AlignedStudy], list[Review], ExternalGwas | None]:
    """Align each of a trait's studies with the people of its ancestry.

    A trait's only GWAS, if the sheet gives it no ancestry, is taken to be of the whole cohort's.
    It is then aligned with the whole cohort too, and that is the last result.
    """
    same_trait = [study for study in studies if not study.related]
    lone = same_trait[0] if len(same_trait) == 1 and not same_trait[0].ancestry else None
    aligned = []
    reviews = []
    whole = None
    for study in studies:
        number = find_ancestry(study, ancestries, variants["mean"].to_numpy())
        ancestry = None if number is None else ancestries[number]
        labels = [label.lower() for label in ancestry.group.labels] if ancestry else []
        if study.ancestry and study.ancestry.lower() not in labels:
            unused = f"chooses no LD: no group of the cohort is labelled {study.ancestry}"
            notes.count(study.label, "ancestry labels", unused, 1)
        if study is lone:
            whole, review = _align(study, variants, None, notes)
            # Its rows have just been counted, so the second alignment's notes are dropped.
            gwas = _align(study, variants, ancestry, Notes())[0] if ancestry else whole
        else:
            gwas, review = _align(study, variants, ancestry, notes)
        if ancestries and number is None and np.isnan(review.frequency_gap):
            notes.warn(
                f"{study.origin.name}: it has no allele frequencies to tell its ancestry by, "
                "so it gets the whole cohort's LD. Give its `ancestry` in the --sumstats sheet."
            )
        foreign = review.frequency_gap > OTHER_ANCESTRY_GAP and number is None
        name = study.name or study.origin.name
        aligned.append(
            AlignedStudy(study.number, name, study.label, gwas, number, study.related, foreign)
        )
        reviews.append(replace(review, ancestry=ancestry.name if ancestry else ""))
    return aligned, reviews, whole


def _align(
    study: MatchedStudy, variants: pd.DataFrame, ancestry: Ancestry | None, notes: Notes
) -> tuple[ExternalGwas, Review]:
    """Keep the estimates that fit the genotypes of `ancestry`, or else of the whole cohort."""
    origin = study.origin
    rows, sd, frequency = _usable_rows(study, variants, ancestry, notes)
    relative_n = rows.n.to_numpy()
    study_frequency = rows.frequency.to_numpy()

    precision = compare_precision(rows.se.to_numpy(), relative_n, sd)
    size = origin.size
    if origin.disease:
        implied_size = precision.log_odds_size / np.median(relative_n)
        size = disease_size(origin.name, size, implied_size, origin.log_odds)
    frequencies = compare_frequencies(study_frequency, frequency, origin.minor_frequencies)
    if frequencies.typical_gap > OTHER_ANCESTRY_GAP:
        notes.warn(
            f"{origin.name}: its allele frequencies differ from the cohort's by about "
            f"{frequencies.typical_gap:.2f}. If it is of another ancestry, it will predict less."
        )
    odd_se = precision.implausible & ~frequencies.far
    kept = ~frequencies.far & ~odd_se
    _count_left_out(study, "frequency far from the cohort's", frequencies.far, notes)
    _count_left_out(study, "standard error does not fit the sample size", odd_se, notes)
    notes.count(study.label, "external GWAS rows", "used", int(kept.sum()))

    # An ancestry's SDs come from a sample, so no variant is taken to beat its stated size.
    share = precision.share.clip(max=1) if ancestry else precision.share
    z, n = np.full((2, len(variants)), np.nan, np.float32)
    z[rows.index[kept]] = rows.z[kept]
    n[rows.index[kept]] = (size.n * relative_n * share)[kept]
    _warn_of_gaps(origin.name, variants, np.isfinite(z), notes)

    points = {
        "frequency": frequency,
        "study_frequency": study_frequency,
        "sd": sd,
        "study_sd": np.where(rows.se.notna(), sd * np.sqrt(precision.share), np.nan),
        "kept": kept,
    }
    review = Review(
        trait=study.label,
        origin=origin,
        used=int(kept.sum()),
        size=round(size.n),
        size_source=size.source,
        points=thinned(points),
        frequency_gap=frequencies.typical_gap,
    )
    return ExternalGwas(z, n, frequencies.of_other_allele, origin.direction_stated), review


def _usable_rows(
    study: MatchedStudy, variants: pd.DataFrame, ancestry: Ancestry | None, notes: Notes
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The study's rows at the variants that train, with their SD and frequency in the cohort."""
    rows = study.rows
    usable = (variants.usable & (variants.sd > 0)).to_numpy()[rows.index]
    _count_left_out(study, "the cohort's variant is filtered out", ~usable, notes)
    mean = ancestry.mean if ancestry else variants["mean"].to_numpy()
    sd = ancestry.sd if ancestry else variants.sd.to_numpy()
    if ancestry:
        rare = usable & (sd[rows.index] == 0)
        _count_left_out(study, f"too rare in the cohort's {ancestry.name} people", rare, notes)
        usable = usable & ~rare
    if not usable.any():
        raise InputError(
            f"{study.origin.name}: none of its variants passes --maf and --max_missing."
        )
    rows = rows[usable]
    return rows, sd[rows.index], mean[rows.index] / 2


def _count_left_out(study: MatchedStudy, reason: str, mask: np.ndarray, notes: Notes) -> None:
    what = f"matched, but left out: {reason}"
    notes.count(study.label, "external GWAS rows", what, int(mask.sum()))


def _warn_of_gaps(name: str, variants: pd.DataFrame, used: np.ndarray, notes: Notes) -> None:
    covered = pd.Series(used, variants.index)[variants.usable]
    by_chromosome = covered.groupby(variants.chrom, sort=False).any()
    lacking = [chrom for chrom in by_chromosome.index[~by_chromosome] if chrom.isdecimal()]
    if lacking:
        notes.warn(f"{name}: it has nothing on chromosome {listing(lacking)}, nor has its score.")
    elif covered.mean() < FEW_COVERED:
        notes.warn(f"{name}: it covers only {covered.mean():.0%} of the cohort's variants.")
