"""Holds each external GWAS against the cohort's genotypes, and keeps the estimates that fit."""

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
from crosspgs.external.files import Aligned, Matched, save_external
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

FEW_COVERED = 0.5


@dataclass(frozen=True)
class AlignSettings:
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
    prepared, known, notes, reviews = Cohort(cohort), load_ancestries(ancestries), Notes(), []
    variants = prepared.statistics.assign(chrom=prepared.variants(["chrom"]).chrom.array)
    pooling = Pooling(prepared, known, Windows(prepared, genotypes, settings.seed), notes)
    everything = [store.load(path, Matched) for path in matched]
    everything.sort(key=lambda own: (own.trait, own.number))
    for trait, of_trait in groupby(everything, lambda own: own.trait):
        studies, aligned, own_reviews = list(of_trait), [], []
        # The one GWAS of a trait, with no word of its ancestry, is taken as the whole cohort's.
        unrelated = [own for own in studies if not own.related]
        lone = unrelated[0] if len(unrelated) == 1 and not unrelated[0].ancestry else None
        whole = None
        for study in studies:
            number = find_ancestry(study, known, variants["mean"].to_numpy())
            ancestry = None if number is None else known[number]
            labels = [label.lower() for label in ancestry.group.labels] if ancestry else []
            if study.ancestry and study.ancestry.lower() not in labels:
                unused = f"chooses no LD: no group of the cohort is labelled {study.ancestry}"
                notes.count(study.label, "ancestry labels", unused, 1)
            if study is lone:
                whole, review = _align(study, variants, None, notes)
                gwas = _align(study, variants, ancestry, Notes())[0] if ancestry else whole
            else:
                gwas, review = _align(study, variants, ancestry, notes)
            if known and number is None and np.isnan(review.frequency_gap):
                notes.warn(
                    f"{study.origin.name}: it has no allele frequencies to tell its ancestry by, "
                    "so it gets the whole cohort's LD. Give its `ancestry` in the --sumstats sheet."
                )
            foreign = review.frequency_gap > OTHER_ANCESTRY_GAP and number is None
            names = study.name or study.origin.name, study.label
            aligned.append(Aligned(study.number, *names, gwas, number, study.related, foreign))
            own_reviews.append(replace(review, ancestry=ancestry.name if ancestry else ""))
        external = pooling.sources(studies, aligned, whole)
        save_external(out, trait, external)
        pairs = zip(own_reviews, external.studies, strict=True)
        reviews += [replace(review, source=study.source) for review, study in pairs]
    save_section(out, "external", external_section, reviews)
    notes.save(out / "sumstats_aligned.notes.json")


def _align(
    study: Matched, variants: pd.DataFrame, ancestry: Ancestry | None, notes: Notes
) -> tuple[ExternalGwas, Review]:
    """Against the people of `ancestry`, or else the whole cohort."""
    rows, origin = study.rows, study.origin

    def count(what: str, mask: np.ndarray) -> None:
        notes.count(study.label, "external GWAS rows", what, int(mask.sum()))

    usable = (variants.usable & (variants.sd > 0)).to_numpy()[rows.index]
    count("matched, but left out: the cohort's variant is filtered out", ~usable)
    mean, sd = variants["mean"].to_numpy(), variants.sd.to_numpy()
    if ancestry:
        mean, sd = ancestry.mean, ancestry.sd
        rare = usable & (sd[rows.index] == 0)
        count(f"matched, but left out: too rare in the cohort's {ancestry.name} people", rare)
        usable = usable & ~rare
    if not usable.any():
        raise InputError(f"{origin.name}: none of its variants passes --maf and --max_missing.")
    rows = rows[usable]
    sd, frequency = sd[rows.index], mean[rows.index] / 2

    size, relative = origin.size, rows.n.to_numpy()
    precision = compare_precision(rows.se.to_numpy(), relative, sd)
    if origin.disease:
        implied_size = precision.log_odds_size / np.median(relative)
        size = disease_size(origin.name, size, implied_size, origin.log_odds)
    frequencies = compare_frequencies(
        rows.frequency.to_numpy(), frequency, origin.minor_frequencies
    )
    if frequencies.typical_gap > OTHER_ANCESTRY_GAP:
        notes.warn(
            f"{origin.name}: its allele frequencies differ from the cohort's by about "
            f"{frequencies.typical_gap:.2f}. If it is of another ancestry, it will predict less."
        )
    count("matched, but left out: frequency far from the cohort's", frequencies.far)
    odd = precision.implausible & ~frequencies.far
    count("matched, but left out: standard error does not fit the sample size", odd)
    kept = ~frequencies.far & ~odd
    count("used", kept)

    # An ancestry's SDs come from a sample, so no variant is taken to beat its stated size.
    share = precision.share.clip(max=1) if ancestry else precision.share
    z, n = np.full((2, len(variants)), np.nan, np.float32)
    z[rows.index[kept]], n[rows.index[kept]] = (
        rows.z[kept],
        (size.n * relative * share)[kept],
    )
    _warn_of_gaps(origin.name, variants, np.isfinite(z), notes)
    implied = np.where(rows.se.notna(), sd * np.sqrt(precision.share), np.nan)
    points = {"frequency": frequency, "study_frequency": rows.frequency.to_numpy()}
    points |= {"sd": sd, "study_sd": implied, "kept": kept}
    sizes = int(kept.sum()), round(size.n), size.source
    review = Review(study.label, origin, *sizes, thinned(points), frequencies.typical_gap)
    return ExternalGwas(z, n, frequencies.of_other_allele, origin.direction_stated), review


def _warn_of_gaps(name: str, variants: pd.DataFrame, used: np.ndarray, notes: Notes) -> None:
    covered = pd.Series(used, variants.index)[variants.usable]
    by_chromosome = covered.groupby(variants.chrom, sort=False).any()
    if lacking := [chrom for chrom in by_chromosome.index[~by_chromosome] if chrom.isdecimal()]:
        notes.warn(f"{name}: it has nothing on chromosome {listing(lacking)}, nor has its score.")
    elif covered.mean() < FEW_COVERED:
        notes.warn(f"{name}: it covers only {covered.mean():.0%} of the cohort's variants.")
