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
from crosspgs.external.files import Matched, Origin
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

LEAST_MATCHED = 0.05  # of the file's rows or the cohort's variants, whichever are fewer


@dataclass(frozen=True)
class StudySettings:
    chain: Path | None


@Step(
    "MATCH_SUMSTATS",
    "Matches one external GWAS, in one file or several, to the cohort's variants.",
    workflow="PREPARE_INPUTS",
    planned_by="PLAN_RUN",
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
    entry, prepared, notes = Study(**study), Cohort(cohort), Notes()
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
    index = VariantIndex(variants)
    chain = Liftover(settings.chain, prepared.layout.human) if settings.chain else None
    lifting: Counter[str] = Counter()

    def wanted(batch: pd.DataFrame) -> np.ndarray:
        if not chain:
            return index.near(batch)
        lifted, fates = chain.lift(batch)
        lifting.update(fates)
        return index.near(batch) | index.near(lifted)

    parts = [read_rows(found, wanted, prepared.layout.human) for found in formats]
    near = pd.concat([part.kept for part in parts], ignore_index=True)
    rows = near[near.z.notna()]
    matches = index.match(rows)
    if chain and (lifted := index.match(chain.lift(rows)[0])).by_position > matches.by_position:
        matches, lifting["matched at the place that --chain gives"] = lifted, lifted.by_position
    else:
        lifting.clear()

    read = sum(part.read for part in parts)
    set_aside = sum((part.set_aside for part in parts), Counter[str]())
    tested = read - set_aside.total()
    counts = {"in the file": read} | matches.counts()
    counts[f"left out: {Reason.ABSENT.value}"] += tested - len(near)
    counts |= {f"left out: {reason}": count for reason, count in set_aside.items()}
    counts["left out: no usable effect, standard error or p-value"] = len(near) - len(rows)
    _require_matches(name, formats, variants, matches, counts, tested)
    if not entry.partial:
        _require_every_autosome(name, variants["chrom"], matches)
    unread = list(dict.fromkeys(column for part in formats for column in part.unread_columns()))
    notes.count(name, "columns", f"not read: {listing(unread, 100)}", len(unread))
    for what, count in (counts | lifting).items():
        notes.count(entry.label, "external GWAS rows", what, count)
    if matches.other_build and formats[0].has("base_pair_location"):
        notes.warn(f"{name}: its positions are on another genome build, so only IDs were matched.")

    matched = _turned(rows, matches, bool(entry.reverse))
    log_odds, errors = all(part.log_odds for part in parts), matched.se.notna().any()
    size, relative = stated_size(name, matched, entry.sizes, errors)
    if not (size.source or (log_odds and errors)):
        raise InputError(f"{name}: {NO_SIZE}")
    disease = log_odds or (
        size.effective if entry.related else prepared.kind(entry.trait).case_control
    )
    if disease and not errors:
        size = disease_size(name, size, np.nan, log_odds)
    matched = matched.drop(columns=SIZES).assign(n=relative)
    origin = Origin(
        name,
        formats[0].name,
        formats[0].columns | formats[0].packed,
        read,
        size,
        log_odds,
        disease,
        minor_frequencies=bool(near.frequency.max() <= 0.5),
        direction_stated=entry.reverse is not None,
    )
    trait = prepared.layout.traits.index(entry.trait)
    key = study_key(trait, entry.number)
    described = entry.number, entry.name, entry.label, entry.ancestry, entry.related
    store.save(out / f"matched_{key}", Matched(trait, *described, matched, origin))
    notes.save(out / f"sumstats_{key}.notes.json")


def _tells_size(found: Format) -> bool:
    log_odds = found.log_odds or found.has("odds_ratio", "hazard_ratio")
    return found.has(*SIZES, "n_effective_half") or (log_odds and found.has("standard_error"))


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
    name: str,
    formats: Sequence[Format],
    variants: pd.DataFrame,
    matches: Matches,
    counts: dict[str, int],
    tested: int,
) -> None:
    if counts["matched"] >= max(1, LEAST_MATCHED * min(tested, len(variants))):
        return
    reasons = {what: count for what, count in counts.items() if what.startswith("left out")}
    commonest = max(reasons, key=reasons.__getitem__)
    if not (matches.other_build or Reason.ABSENT.value in commonest):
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
