"""Reads one external GWAS and turns its rows towards the cohort's variants and alleles."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.external.files import MatchedStudy, Origin
from crosspgs.external.formats import Format, find_format
from crosspgs.external.reader import read_rows
from crosspgs.external.sheet import Study, study_key
from crosspgs.external.size import NO_SIZE, SIZES, disease_size, stated_size
from crosspgs.genotypes.builds import Liftover
from crosspgs.genotypes.matching import LEAST_EVIDENCE, Matches, Reason, VariantIndex
from crosspgs.graph import Step
from crosspgs.notes import Notes
from crosspgs.tables.header import listing
from crosspgs.tables.layouts import in_words

# A file is refused if less than this share match, of its rows or of the cohort's variants,
# whichever are fewer.
LEAST_MATCHED = 0.05


@dataclass(frozen=True)
class StudySettings:
    """The chain file, if any, lifts a study's positions to the genotypes' genome build."""

    chain: Path | None


@Step(
    "MATCH_SUMSTATS",
    "Matches one external GWAS, in one file or several, to the cohort's variants.",
    workflow="PREPARE_INPUTS",
    planned_by="PLAN_RUN",
    when=lambda run: run.sumstats,
    jobs=lambda plan: plan.studies,
    takes={"files": "study_files"},
    makes={"matched": "matched_*"},
    labels=["tables"],
)
def match_sumstats(
    settings: StudySettings,
    study: dict[str, Any],
    cohort: Path,
    files: list[Path],
    out: Path = Path(),
) -> None:
    """Write the matched rows. No phenotype or genotype is needed, so a bad file fails early."""
    entry = Study(**study)
    prepared = Cohort(cohort)
    notes = Notes()
    if not files:
        raise InputError(
            f"--sumstats: no file matches {entry.file}. A relative name starts from the sheet's "
            "folder."
        )
    name = files[0].name if len(files) == 1 else Path(entry.file).name
    formats = [find_format(path, entry.columns) for path in files]
    if not (entry.sizes or all(map(_tells_size, formats))):
        raise InputError(f"{name}: {NO_SIZE}")

    variants = prepared.variants()
    chain = Liftover(settings.chain, prepared.layout.human) if settings.chain else None
    reading = _read_and_match(formats, variants, chain, prepared.layout.human)
    _require_matches(name, formats, variants, reading)
    if not entry.partial:
        _require_every_autosome(name, variants["chrom"], reading.matches)
    _note_reading(name, entry.label, formats, reading, notes)

    rows = _turned(reading.rows, reading.matches, bool(entry.reverse))
    has_errors = rows.se.notna().any()
    size, relative_n = stated_size(name, rows, entry.sizes, has_errors)
    if not (size.source or (reading.log_odds and has_errors)):
        raise InputError(f"{name}: {NO_SIZE}")
    # Only its stated cases and controls can show that another trait is a disease.
    is_binary = size.effective if entry.related else prepared.kind(entry.trait).case_control
    disease = reading.log_odds or is_binary
    if disease and not has_errors:
        size = disease_size(name, size, np.nan, reading.log_odds)

    origin = Origin(
        name=name,
        format=formats[0].name,
        columns=formats[0].columns | formats[0].packed,
        rows=reading.counts["in the file"],
        size=size,
        log_odds=reading.log_odds,
        disease=disease,
        minor_frequencies=reading.minor_frequencies,
        direction_stated=entry.reverse is not None,
    )
    trait = prepared.layout.traits.index(entry.trait)
    rows = rows.drop(columns=SIZES).assign(n=relative_n)
    matched = MatchedStudy(
        trait, entry.number, entry.name, entry.label, entry.ancestry, entry.related, rows, origin
    )
    key = study_key(trait, entry.number)
    store.save(out / f"matched_{key}", matched)
    notes.save(out / f"sumstats_{key}.notes.json")


@dataclass(frozen=True)
class _Reading:
    """What came of reading a study's files."""

    rows: pd.DataFrame  # those with a usable z that could be the cohort's variants
    matches: Matches  # for each of these rows
    counts: dict[str, int]  # of all the files' rows, by their fate
    lifted: Counter[str]  # what the chain did to them, if it was used
    tested: int  # the number of rows that the files do not themselves mark as unfit
    log_odds: bool
    minor_frequencies: bool


def _read_and_match(
    formats: Sequence[Format], variants: pd.DataFrame, chain: Liftover | None, human: bool
) -> _Reading:
    """Match the rows as they stand or, if more then match by position, as the chain lifts them."""
    index = VariantIndex(variants)
    lift_counts: Counter[str] = Counter()

    def wanted(batch: pd.DataFrame) -> np.ndarray:
        if not chain:
            return index.near(batch)
        lifted, fates = chain.lift(batch)
        lift_counts.update(fates)
        return index.near(batch) | index.near(lifted)

    parts = [read_rows(file_format, wanted, human) for file_format in formats]
    near = pd.concat([part.kept for part in parts], ignore_index=True)
    rows = near[near.z.notna()]
    matches = index.match(rows)
    if chain:
        after_lifting = index.match(chain.lift(rows)[0])
        if after_lifting.by_position > matches.by_position:
            matches = after_lifting
            lift_counts["matched at the place that --chain gives"] = matches.by_position
        else:
            lift_counts.clear()

    in_files = sum(part.read for part in parts)
    set_aside = sum((part.set_aside for part in parts), Counter[str]())
    tested = in_files - set_aside.total()
    counts = {"in the file": in_files} | matches.counts()
    counts[f"left out: {Reason.ABSENT.value}"] += tested - len(near)
    counts |= {f"left out: {reason}": count for reason, count in set_aside.items()}
    counts["left out: no usable effect, standard error or p-value"] = len(near) - len(rows)
    log_odds = all(part.log_odds for part in parts)
    minor_frequencies = bool(near.frequency.max() <= 0.5)
    return _Reading(rows, matches, counts, lift_counts, tested, log_odds, minor_frequencies)


def _note_reading(
    name: str, label: str, formats: Sequence[Format], reading: _Reading, notes: Notes
) -> None:
    unread = list(dict.fromkeys(column for part in formats for column in part.unread_columns()))
    notes.count(name, "columns", f"not read: {listing(unread, 100)}", len(unread))
    for what, count in (reading.counts | reading.lifted).items():
        notes.count(label, "external GWAS rows", what, count)
    if reading.matches.other_build and formats[0].has("base_pair_location"):
        notes.warn(f"{name}: its positions are on another genome build, so only IDs were matched.")


def _tells_size(file_format: Format) -> bool:
    """Whether a file states its sample size, or its standard errors of log odds ratios imply it."""
    if file_format.has(*SIZES, "n_effective_half"):
        return True
    log_odds = file_format.log_odds or file_format.has("odds_ratio", "hazard_ratio")
    return log_odds and file_format.has("standard_error")


def _turned(rows: pd.DataFrame, matches: Matches, reverse: bool) -> pd.DataFrame:
    """The matched rows' statistics for a1, indexed and sorted by the cohort's variant."""
    table = rows.select_dtypes(np.float32).set_axis(matches.variant)
    table["z"] *= matches.sign * (-1 if reverse else 1)
    table["frequency"] = np.where(matches.sign < 0, 1 - table.frequency, table.frequency)
    return table[matches.matched].sort_index()


def _require_every_autosome(name: str, chrom: pd.Series, matches: Matches) -> None:
    """Refuse a study that seems to have lost a file, or its end. Many studies leave out X.

    `chrom` is of the cohort's variants. A chromosome with few of them may have no match by chance.
    """
    autosomal = chrom[chrom.str.isdecimal()]
    covered = pd.Series(autosomal.index.isin(matches.variant[matches.matched]), autosomal.index)
    by_chromosome = covered.groupby(autosomal, sort=False).agg(["sum", "size"])
    present = by_chromosome[by_chromosome["sum"] > 0]
    expected = by_chromosome["size"] * present["sum"].sum() / max(present["size"].sum(), 1)
    lacking = by_chromosome.index[(by_chromosome["sum"] == 0) & (expected >= LEAST_EVIDENCE)]
    if len(lacking):
        raise InputError(
            f"{name}: it has nothing on chromosome {listing(lacking, 22)}, so a file is missing or "
            "was cut short. Give the whole GWAS or, if it is meant to be a part, put yes in a "
            "column `partial` of the --sumstats sheet."
        )


def _require_matches(
    name: str, formats: Sequence[Format], variants: pd.DataFrame, reading: _Reading
) -> None:
    """Refuse a study of which few rows match, and name the likeliest cause."""
    counts = reading.counts
    if counts["matched"] >= max(1, LEAST_MATCHED * min(reading.tested, len(variants))):
        return
    reasons = {what: count for what, count in counts.items() if what.startswith("left out")}
    commonest = max(reasons, key=reasons.__getitem__)
    if not (reading.matches.other_build or Reason.ABSENT.value in commonest):
        advice = "Check its columns: " + in_words(formats[0].columns)
    elif formats[0].has("base_pair_location"):
        advice = (
            "It is probably on another genome build than the genotypes, or counts positions from "
            "0. Give --chain a file from its build to theirs, or give both rsIDs"
        )
    else:
        advice = (
            f"It has no positions, and the genotypes' IDs ({listing(variants.id[:3])}) are "
            "not its own. Add positions on the genotypes' genome build"
        )
    raise InputError(
        f"{name}: only {counts['matched']:,} of its {counts['in the file']:,} rows match one of "
        f"the cohort's {len(variants):,} variants ({reasons[commonest]:,} {commonest}). {advice}."
    )
