"""Matches scoring files to the cohort's variants."""

import json
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.genotypes.matching import Reason, VariantIndex
from crosspgs.notes import Notes
from crosspgs.tables.names import check_names, file_stem
from crosspgs.tables.write import write_tsv
from crosspgs.task import Settings
from crosspgs.weights.placing import KEYS, Placed, by_a1, place_terms
from crosspgs.weights.proxy_table import read_proxies
from crosspgs.weights.scoring_file import ScoringFile, read_scoring_file, score_name
from crosspgs.weights.summary import Summary

MAX_FILES = 200


def match_weights(settings: Settings, cohort: Path, inputs: Path, out: Path) -> None:
    """Read inputs/weights/*/* and any inputs/proxies/*.

    Writes terms/<genotype file>/<score>.parquet, both by number; summary.json; the notes; and in
    matching/ the variants that were left out or replaced.
    """
    prepared, notes = Cohort(cohort), Notes()
    paths = sorted(inputs.glob("weights/*/*"), key=lambda path: path.name)
    if len(paths) > MAX_FILES:
        raise InputError(f"--weights matches {len(paths):,} files; the limit is {MAX_FILES} a run.")
    names = [score_name(path) for path in paths]
    check_names([*prepared.layout.traits, *names], "--weights (a score is named after its file)")
    proxies = next(map(read_proxies, inputs.glob("proxies/*")), None)
    variants = prepared.variants()
    index, summaries = VariantIndex(variants), []

    for number, (path, name) in enumerate(zip(paths, names, strict=True)):
        file = read_scoring_file(path, prepared.layout.human, notes)
        placed = place_terms(file, index, proxies, settings["ambiguous"])
        summary = _summarise(name, file, placed, notes)
        summary.require(settings["min_match"], _cause(file, placed, variants))
        summaries.append(asdict(summary))
        terms = by_a1(placed.terms)
        for source, held in enumerate(prepared.layout.files):
            if len(own := terms[terms.variant.between(held.start, held.stop - 1)]):
                (out / "terms" / str(source)).mkdir(parents=True, exist_ok=True)
                own.to_parquet(out / "terms" / str(source) / f"{number}.parquet", index=False)
        unusual = placed.terms.loc[placed.terms.fate != "used", ["line", *KEYS, "fate", "proxy"]]
        unusual["pos"] = unusual.pos.round().astype("Int64")
        write_tsv(unusual, out / "matching" / f"{file_stem(name)}.tsv")
    (out / "summary.json").write_text(json.dumps(summaries))
    notes.save(out / "match_weights.notes.json")


def _summarise(name: str, file: ScoringFile, placed: Placed, notes: Notes) -> Summary:
    terms, matches = placed.terms, placed.matches
    used = terms[terms.variant >= 0]
    counts = {"in the file": len(file.terms)}
    counts["merged with another term of the same allele"] = len(file.terms) - len(terms)
    counts |= {what: n for what, n in matches.counts().items() if what.startswith("matched")}
    counts |= terms.fate[terms.fate != "used"].value_counts().to_dict()
    counts |= used.model[used.model != "additive"].value_counts().to_dict()
    for what, count in counts.items():
        notes.count(name, "variants", what, count)
    by_id = 2 * matches.by_id.sum() > matches.matched.sum()
    return Summary(
        name,
        file.name,
        file.metadata.get("trait_reported", ""),
        len(terms) - int(matches.unmatched[Reason.REPEATED].sum()),
        len(used),
        int(terms.proxy.notna().sum()),
        "ID" if by_id else "position" if placed.build == "NR" else f"position ({placed.build})",
        "taken as written" if placed.keep_ambiguous else "left out",
        file.trained_on,
        float(2 * (used.frequency * used.one).sum()) if file.trained_on else 0.0,
    )


def _cause(file: ScoringFile, placed: Placed, variants: pd.DataFrame) -> str:
    """Why terms went unused, and what to try."""
    fates = placed.terms.fate[placed.terms.variant < 0].value_counts()
    reasons = "; ".join(f"{n:,} {fate.replace('left out: ', '')}" for fate, n in fates.items())
    lost = placed.terms[placed.terms.variant < 0]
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
            f"Check that its genome build ({'; '.join(file.sites)}) is the genotypes'; "
            "use imputed genotypes, or --proxies."
        )
    return f"Left out: {reasons}. {advice}"
