"""Matches scoring files to the cohort's variants."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.genotypes.builds import Liftover
from crosspgs.genotypes.formats import FEW_PEOPLE
from crosspgs.genotypes.matching import LEAST_EVIDENCE, Reason, VariantIndex
from crosspgs.graph import Step
from crosspgs.notes import Notes
from crosspgs.tables.layouts import in_words
from crosspgs.tables.names import check_names, file_stem, files_by_score
from crosspgs.tables.write import write_tsv
from crosspgs.weights.multiallelic import other_alt_terms, site_numbers
from crosspgs.weights.placing import (
    TERM_KEYS,
    Placed,
    expected_values,
    place_terms,
    signatures,
    terms_by_a1,
)
from crosspgs.weights.proxies import read_proxies
from crosspgs.weights.scoring_file import (
    MAX_SCORES,
    VALUES,
    WEIGHT_LAYOUTS,
    ScoringFile,
    read_parts,
)
from crosspgs.weights.summary import ScoreSummary, save_summaries

NAMING = "--weights (a score is named after its file)"
NAMED_SHARE = 0.1  # a message names a lost variant that has this much of the variance


@dataclass(frozen=True)
class MatchSettings:
    """The parameters that `match_weights` depends on."""

    weights: list[Path]
    proxies: Path | None
    weights_columns: str | None
    ambiguous: str
    min_match: float
    build: str | None
    chain: Path | None
    trains: bool


@Step(
    "MATCH_WEIGHTS",
    "Turns scoring files into terms on the cohort's variants: a folder for each genotype file.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.weights,
    makes={"terms": "terms/{file}", "matching_summary": "summary.json"},
    publishes=["matching"],
    labels=["tables"],
)
def match_weights(settings: MatchSettings, roster: Path, out: Path = Path()) -> None:
    """Find the cohort's variants for each scoring file.

    Writes terms/<genotype file>/<score>.parquet, both by number; summary.json; the notes; and in
    matching/ the variants that were left out or replaced.
    """
    prepared = Cohort(roster)
    notes = Notes()
    files = _files_by_score(settings.weights)
    column_map = WEIGHT_LAYOUTS.parse_map(settings.weights_columns or "", "--weights_columns")
    proxies = read_proxies(settings.proxies) if settings.proxies else None
    variants = prepared.variants()
    sites = site_numbers(variants)
    index = VariantIndex(variants, sites)
    human = prepared.layout.human
    chain = Liftover(settings.chain, human) if settings.chain else None

    summaries = []
    for number, (name, file) in enumerate(_each_score(files, human, notes, column_map)):
        _require_whole(file, variants, notes)
        placed = place_terms(file, index, proxies, settings.ambiguous, settings.build, chain)
        summary = _summarise(name, file, placed, variants, notes)
        summaries.append(summary)
        # For a few people, the calls may show a better reason why so many variants are absent.
        if len(prepared.people) >= FEW_PEOPLE or summary.used == 0:
            summary.require(settings.min_match)

        terms = terms_by_a1(placed.terms, exported=file.trained_on > 0)
        terms = pd.concat([terms, other_alt_terms(file.name, placed.terms, sites)])
        if settings.trains:  # the cohort is then the reference, as it is for the trained scores
            terms["expected"] = np.nan
        _save_terms(terms, number, prepared, out / "terms")
        _write_unmatched(placed, out / "matching" / f"{file_stem(name)}.tsv")
    check_names([summary.score for summary in summaries], NAMING)
    save_summaries(summaries, out / "summary.json")
    notes.save(out / "match_weights.notes.json")


def _files_by_score(paths: list[Path]) -> dict[str, list[Path]]:
    """Group the files under the names of their scores, and check those names."""
    files = files_by_score(sorted(paths, key=lambda path: path.name))
    if len(files) > MAX_SCORES:
        raise InputError(
            f"--weights matches {len(paths):,} files; the limit is {MAX_SCORES} a run."
        )
    check_names(list(files), NAMING)
    return files


def _each_score(
    files: dict[str, list[Path]], human: bool, notes: Notes, column_map: dict[str, str]
) -> Iterator[tuple[str, ScoringFile]]:
    """Read one score at a time, and yield it with its name. A file may hold several."""
    count = 0
    for name, parts in files.items():
        for score in read_parts(name, parts, human, notes, column_map):
            count += 1
            if count > MAX_SCORES:
                raise InputError(
                    f"--weights: its files hold over {MAX_SCORES} scores, the limit a run."
                )
            yield score


def _save_terms(terms: pd.DataFrame, score_number: int, cohort: Cohort, folder: Path) -> None:
    """Put a score's `terms` in the folders of the genotype files that hold their variants."""
    for file_number, file in enumerate(cohort.layout.files):
        in_file = terms[terms.variant.between(file.start, file.stop - 1)]
        if len(in_file):
            (folder / str(file_number)).mkdir(parents=True, exist_ok=True)
            in_file.to_parquet(folder / str(file_number) / f"{score_number}.parquet", index=False)


def _write_unmatched(placed: Placed, path: Path) -> None:
    """List the terms that were left out or replaced by a proxy."""
    columns = ["line", *TERM_KEYS, "fate", "proxy", "r2", "share"]
    table = placed.terms.loc[placed.terms.fate != "used", columns]
    table = table.rename(columns={"share": "variance_share"})
    table["pos"] = table.pos.round().astype("Int64")
    write_tsv(table, path)


def _require_whole(file: ScoringFile, variants: pd.DataFrame, notes: Notes) -> None:
    """Refuse a file shorter than its header says, unless it was cut to the cohort's chromosome."""
    rows = file.rows
    stated = rows + _rows_lacking(file)
    if stated == rows:
        return
    short = f"{file.name}: its header says {stated:,} variants, but it has {rows:,}"
    chrom, *others = variants.chrom.unique()
    sites = next(iter(file.sites.values())).reindex(columns=["chrom"])
    # A broken download leaves the first chromosome, and no other holds a tenth of a genome.
    excerpt = not others and chrom != "1" and LEAST_EVIDENCE <= rows <= stated / 10
    if not (excerpt and (sites.chrom == chrom).all()):
        raise InputError(
            f"{short}, so it is truncated. Download it again or, if you removed rows on purpose, "
            "delete its line #variants_number."
        )
    notes.warn(f"{short}. The score is the part on chromosome {chrom}, the one in the genotypes.")


def _summarise(
    name: str, file: ScoringFile, placed: Placed, variants: pd.DataFrame, notes: Notes
) -> ScoreSummary:
    """Count the fates of a score's terms in the `notes`, and return its summary."""
    terms = placed.terms
    matches = placed.matches
    used = terms[terms.variant >= 0]
    counts = {"in the file": len(file.terms)} | placed.lifting
    counts["merged with another term of the same allele"] = len(file.terms) - len(terms)
    counts |= {what: n for what, n in matches.counts().items() if what.startswith("matched")}
    counts |= terms.fate[terms.fate != "used"].value_counts().to_dict()
    counts |= used.model[used.model != "additive"].value_counts().to_dict()
    for what, count in counts.items():
        notes.count(name, "variants", what, count)

    # Matching finds the exact repeats of a row only among the variants that the genotypes have.
    distinct = terms[~matches.unmatched[Reason.REPEATED]]
    unused = distinct[distinct.variant < 0].drop_duplicates(TERM_KEYS + VALUES)
    expected = expected_values(unused)
    filled = ~np.isnan(expected)
    notes.count(
        name, "variants", "unused, and adding their mean at the file's frequency", filled.sum()
    )
    by_id = 2 * matches.by_id.sum() > matches.matched.sum()
    by_position = "position" if placed.build == "NR" else f"position ({placed.build})"
    return ScoreSummary(
        score=name,
        file=file.name,
        trait=file.metadata.get("trait_reported", ""),
        columns=in_words(file.columns),
        variants=len(distinct),
        used=len(used),
        variance=float((used.share * used.r2.fillna(1)).sum()) if terms.share.any() else 1.0,
        proxies=int(terms.proxy.notna().sum()),
        matched_by="ID" if by_id else by_position,
        ambiguous="taken as written" if placed.keep_ambiguous else "left out",
        cause=_cause(file, placed, variants),
        trained_on=file.trained_on,
        trained_mean=float(np.nansum(expected_values(distinct))) if file.trained_on else 0.0,
        filled=float(expected[filled].sum()),
        omitted=int((~filled).sum()) + _rows_lacking(file),
        signature=float(signatures(used).sum() + signatures(unused)[filled].sum()),
    )


def _rows_lacking(file: ScoringFile) -> int:
    """How many fewer rows the file has than its header says."""
    stated = file.metadata.get("variants_number", "")
    return max(int(stated) - file.rows, 0) if stated.isdecimal() else 0


def _cause(file: ScoringFile, placed: Placed, variants: pd.DataFrame) -> str:
    """Why terms went unused, and what to try."""
    fates = placed.terms.fate[placed.terms.variant < 0].value_counts()
    reasons = "; ".join(f"{n:,} {fate.replace('left out: ', '')}" for fate, n in fates.items())
    lost = placed.terms[placed.terms.variant < 0]
    if lost.empty:
        return "Its proxies count by their r2. Use closer ones, or imputed genotypes."
    largest = lost.loc[lost.share.idxmax()]
    if largest.share > NAMED_SHARE:
        name = f" ({largest.id})" if pd.notna(largest.id) else ""
        reasons += f". Line {largest.line}{name} alone has {largest.share:.0%} of the variance"
    if 2 * placed.matches.unmatched[Reason.AMBIGUOUS].sum() > len(lost):
        advice = "If both are on the forward strand, add --ambiguous keep."
    elif lost.chrom.notna().any() and lost.chrom.isin(variants.chrom.unique()).mean() < 0.5:
        advice = "Most are on chromosomes that --genotypes does not hold."
    elif lost.pos.isna().all():
        advice = (
            f'It has no positions, and the cohort has IDs like "{variants.id.iloc[0]}". Use the '
            "harmonised file for the genotypes' genome build, or --proxies."
        )
    else:
        advice = (
            f"Check that its genome build ({'; '.join(file.sites)}) is the genotypes', or give "
            "--chain a file from it to theirs; use imputed genotypes, or --proxies."
        )
    return f"Left out: {reasons}. {advice}"
