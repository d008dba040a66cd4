"""Holds each external GWAS against the cohort's genotypes, and keeps the estimates that fit."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.external.checks import compare_frequencies, compare_precision
from crosspgs.external.files import Matched, Origin, save_external
from crosspgs.external.meta import ExternalGwas
from crosspgs.external.section import Review, external_section, thinned
from crosspgs.external.size import disease_size
from crosspgs.notes import Notes
from crosspgs.report.sections import save_section
from crosspgs.tables.header import listing

OTHER_ANCESTRY_GAP = 0.08  # typical gap in frequency; within Europe it is below 0.05
FEW_COVERED = 0.5


def align_sumstats(cohort: Path, matched: list[Path], out: Path = Path()) -> None:
    """Write each study's z and effective size over the cohort's variants. Reads no phenotype."""
    prepared, notes, reviews = Cohort(cohort), Notes(), []
    variants = prepared.statistics.assign(chrom=prepared.variants(["chrom"]).chrom.array)
    for study in sorted((store.load(path, Matched) for path in matched), key=lambda own: own.trait):
        number, rows, origin = study.trait, study.rows, study.origin
        trait = prepared.layout.traits[number]
        gwas, review = _align(trait, trait in prepared.layout.binary, rows, origin, variants, notes)
        _warn_of_gaps(origin.name, variants, np.isfinite(gwas.z), notes)
        save_external(out, number, gwas)
        reviews.append(review)
    save_section(out, "external", external_section, reviews)
    notes.save(out / "sumstats_aligned.notes.json")


def _align(
    trait: str,
    binary: bool,
    rows: pd.DataFrame,
    origin: Origin,
    variants: pd.DataFrame,
    notes: Notes,
) -> tuple[ExternalGwas, Review]:
    def count(what: str, mask: np.ndarray) -> None:
        notes.count(trait, "external GWAS rows", what, int(mask.sum()))

    usable = (variants.usable & (variants.sd > 0)).to_numpy()[rows.index]
    count("matched, but left out: the cohort's variant is filtered out", ~usable)
    if not usable.any():
        raise InputError(f"{origin.name}: none of its variants passes --maf and --max_missing.")
    rows = rows[usable]
    sd, frequency = variants.sd.to_numpy()[rows.index], variants["mean"].to_numpy()[rows.index] / 2

    size, relative = origin.size, rows.n.to_numpy()
    precision = compare_precision(rows.se.to_numpy(), relative, sd)
    if binary or origin.log_odds:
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

    z, n = np.full((2, len(variants)), np.nan, np.float32)
    z[rows.index[kept]], n[rows.index[kept]] = (
        rows.z[kept],
        (size.n * relative * precision.share)[kept],
    )
    implied = np.where(rows.se.notna(), sd * np.sqrt(precision.share), np.nan)
    points = {"frequency": frequency, "study_frequency": rows.frequency.to_numpy()}
    points |= {"sd": sd, "study_sd": implied, "kept": kept}
    review = Review(trait, origin, int(kept.sum()), round(size.n), size.source, thinned(points))
    return ExternalGwas(z, n, frequencies.of_other_allele), review


def _warn_of_gaps(name: str, variants: pd.DataFrame, used: np.ndarray, notes: Notes) -> None:
    covered = pd.Series(used, variants.index)[variants.usable]
    by_chromosome = covered.groupby(variants.chrom, sort=False).any()
    if lacking := [chrom for chrom in by_chromosome.index[~by_chromosome] if chrom.isdecimal()]:
        notes.warn(f"{name}: it has nothing on chromosome {listing(lacking)}. Is it complete?")
    elif covered.mean() < FEW_COVERED:
        notes.warn(f"{name}: it covers only {covered.mean():.0%} of the cohort's variants.")
