"""PGS Catalog scoring files, raw or harmonised, and plain tables with the same columns."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.alleles import read_alleles
from crosspgs.genotypes.chromosomes import normalise_chromosomes
from crosspgs.genotypes.spellings import other_alleles_in_ids, places_in_ids
from crosspgs.notes import Notes
from crosspgs.tables.header import listing
from crosspgs.tables.layouts import Layouts, Reading
from crosspgs.tables.names import short_score_name
from crosspgs.tables.table import Table, read_table
from crosspgs.weights.exported import FREQUENCY, training_cohort_size

WEIGHT_LAYOUTS = Layouts(Path(__file__).with_name("layouts.toml"), "--weights_columns")
MAX_SCORES = 200
HARMONISED = ["hm_rsID", "hm_chr", "hm_pos", "hm_inferOtherAllele"]
MOST_WEIGHT = 1e12  # the squares of sums must fit single precision
DOSAGE_WEIGHTS = ["dosage_0_weight", "dosage_1_weight", "dosage_2_weight"]
UNSUPPORTED = ["is_haplotype", "is_diplotype", "is_interaction"]
FLAGS = ["is_dominant", "is_recessive", *UNSUPPORTED]
RATIO_TYPE = re.compile(r"(?i)(unweighted )?(OR|HR|RR|(odds|hazard|risk)[ _]?ratios?)")
DECIMAL = re.compile(r"-?\d*\.\d+([eE][-+]?\d+)?")

VALUES = ["none", "one", "two"]  # what a term adds, by the copies of its effect allele


class _NoWeight(Exception):
    """One of a file's several scores has no variant."""


@dataclass(frozen=True)
class ScoringFile:
    name: str
    metadata: dict[str, str]
    columns: dict[str, str]  # role: column
    terms: pd.DataFrame  # `line id effect_allele other_allele frequency model`, then `VALUES`
    sites: dict[str, pd.DataFrame]  # the terms' `chrom pos` on each build that the file has
    trained_on: int  # if crosspgs exported it, the size of the cohort whose frequencies it has
    rows: int  # in the file, which may hold other scores too


def read_parts(
    name: str, parts: Sequence[Path], human: bool, notes: Notes, column_map: Mapping[str, str]
) -> Iterator[tuple[str, ScoringFile]]:
    """As `read_scores`, under `name`, for one file or for a file of each chromosome."""
    if len(parts) == 1:
        yield from read_scores(parts[0], human, notes, column_map, name)
        return
    notes.count(name, "files", "joined: each is one chromosome of the score", len(parts))
    pieces: dict[str, list[ScoringFile]] = {}
    for path in parts:
        for score, piece in read_scores(path, human, notes, column_map, name):
            pieces.setdefault(score, []).append(piece)
    for score, chromosomes in pieces.items():
        yield score, _joined(chromosomes)


def _joined(pieces: list[ScoringFile]) -> ScoringFile:
    first = pieces[0]
    for piece in pieces:
        if (piece.columns, list(piece.sites)) != (first.columns, list(first.sites)):
            raise InputError(
                f"{first.name} and {piece.name} are named like chromosomes of one score, but "
                "differ in their columns or genome builds. Rename one before its first dot."
            )
    return replace(
        first,
        name=listing([piece.name for piece in pieces], 1),
        terms=pd.concat([piece.terms for piece in pieces], ignore_index=True),
        sites={
            build: pd.concat([piece.sites[build] for piece in pieces], ignore_index=True)
            for build in first.sites
        },
        rows=sum(piece.rows for piece in pieces),
    )


def read_scores(
    path: Path, human: bool, notes: Notes, column_map: Mapping[str, str], name: str = ""
) -> Iterator[tuple[str, ScoringFile]]:
    """Each score with its name: `name` or the file's, and for one of several, a dot and its own."""
    name = name or short_score_name(path)
    reading = WEIGHT_LAYOUTS.read(path, column_map)
    pattern = reading.layout.get("several")
    if not pattern or reading.columns.keys() & {"effect_weight", "odds_ratio"}:
        yield name, _read(reading, human, notes, column_map)
        return
    free = [column for column in reading.header.columns if column not in reading.columns.values()]
    named = [match for column in free if (match := re.fullmatch(pattern, column))]
    if not 0 < len(named) <= MAX_SCORES:
        raise InputError(
            f"{path.name}: it has {len(named):,} columns of weights; give 1 to {MAX_SCORES}."
        )
    several = len(named) > 1
    empty = []
    for match in named:
        column = replace(reading, columns=reading.columns | {"effect_weight": match[0]})
        try:
            score = _read(column, human, notes, column_map, one_of_several=several)
        except _NoWeight:  # such as a threshold that no variant passed
            empty.append(match[0])
        else:
            yield f"{name}.{match[1]}" if several else name, score
    if len(empty) == len(named):
        raise InputError(f"{path.name}: all its weights are 0 or missing. Give another file.")
    if empty:
        notes.warn(f"{path.name}: no score is made of {listing(empty)}, whose weights are all 0.")


def read_scoring_file(
    path: Path, human: bool, notes: Notes, column_map: Mapping[str, str] | None = None
) -> ScoringFile:
    return _read(WEIGHT_LAYOUTS.read(path, column_map or {}), human, notes, column_map or {})


def _read(
    reading: Reading,
    human: bool,
    notes: Notes,
    column_map: Mapping[str, str],
    one_of_several: bool = False,
) -> ScoringFile:
    header, found, path = reading.header, reading.columns, reading.header.path
    pairs = (re.match(r"#(\w+)=(.*?)[\s,;]*$", line.strip('"')) for line in header.preamble)
    metadata = {pair[1].lower(): pair[2] for pair in pairs if pair}
    if "effect_weight" in found:
        found.pop("odds_ratio", None)
    weighted = found.keys() & {"effect_weight", "odds_ratio"} or header.find(*DOSAGE_WEIGHTS)
    if "effect_allele" not in found and any(map(DECIMAL.fullmatch, header.titles)):
        raise InputError(
            f"{path.name}: it has no header line. Add one, or number its columns, as in "
            "--weights_columns rsid=1,effect_allele=2,effect_weight=3."
        )
    for role, met in {"effect_allele": "effect_allele" in found, "effect_weight": weighted}.items():
        if not met:
            raise InputError(
                f'{path.name}: it has no column "{role}". Its columns are '
                f"{listing(header.columns, 30)}. Name one with --weights_columns {role}=NAME."
            )
    trained_on = training_cohort_size(path.name, metadata)
    further = [*filter(None, map(header.find, [*HARMONISED, *DOSAGE_WEIGHTS, *FLAGS]))]
    draws = []
    if reading.layout.get("draws") and "effect_weight" not in column_map:
        draws = header.columns[header.columns.index(found["effect_weight"]) :]
    table = read_table(header, [*found.values(), *further, *draws])
    rows = len(table)
    if one_of_several:  # the rows of the other scores are empty or zero
        table = table.take(np.nan_to_num(table.numbers(found["effect_weight"])) != 0)
        if not len(table):
            raise _NoWeight

    terms = pd.DataFrame({"line": table.lines})
    terms["effect_allele"] = read_alleles(table, found["effect_allele"])
    inferred = read_alleles(table, table.find("hm_inferOtherAllele"))
    inferred = inferred.mask(inferred.str.contains("/"))  # several candidates say nothing
    # Merged rsIDs change, so the genotypes may know either name.
    given, current = _text(table, found.get("rsid")), _text(table, table.find("hm_rsID"))
    if "other_allele" not in found:
        inferred = other_alleles_in_ids(given, terms.effect_allele).fillna(inferred)
    terms["other_allele"] = read_alleles(table, found.get("other_allele")).fillna(inferred)
    terms["id"] = (given + "," + current).where(given != current).fillna(given).fillna(current)
    terms["frequency"] = np.nan
    if trained_on:
        terms["frequency"] = table.numbers(table.require(FREQUENCY))
    elif FREQUENCY in found:
        terms["frequency"] = table.numbers(found[FREQUENCY], lenient=True)
    weights = _weights(table, found, metadata, notes)
    if len(draws) > 1:
        notes.count(path.name, "columns", "averaged: draws from the posterior", len(draws))
        each_draw = (_weights(table, {"effect_weight": draw}, {}, notes) for draw in draws[1:])
        weights = sum(each_draw, weights) / len(draws)
    if "effect_weight" in found.keys() - column_map.keys():
        _refuse_unnamed_ratios(path.name, found["effect_weight"], weights)
    if "gwas_effect" in found and "effect_allele" not in column_map:
        _refuse_reversed(table, found, weights)
    terms["model"], terms[VALUES] = _values(table, weights)

    sites: dict[str, pd.DataFrame] = {}
    for build, chrom, pos in (
        (f"harmonised, {metadata.get('hmpos_build', 'NR')}", "hm_chr", "hm_pos"),
        (metadata.get("genome_build", "NR"), found.get("chr_name"), found.get("chr_position")),
    ):
        if chrom and pos and table.find(chrom) and table.find(pos):
            names = normalise_chromosomes(table.text(chrom), human)
            site = pd.DataFrame({"chrom": names, "pos": table.numbers(pos)})
            if not any(map(site.equals, sites.values())):
                sites[build] = site
    if not sites and (site := places_in_ids(given, human)).pos.notna().any():
        sites[metadata.get("genome_build", "NR")] = site
    if not sites and terms.id.isna().all():
        raise InputError(
            f"{path.name}: it needs a column rsID, or chr_name and chr_position. "
            "Name them with --weights_columns."
        )

    columns = found | {column: column for column in further}
    sites = sites or {"none": terms[[]]}
    return ScoringFile(path.name, metadata, columns, terms, sites, trained_on, rows)


def _text(table: Table, column: str | None) -> pd.Series:
    return table.text(column) if column else pd.Series(index=range(len(table)), dtype="str")


def _weights(
    table: Table, found: dict[str, str], metadata: dict[str, str], notes: Notes
) -> np.ndarray:
    """The weights on an additive scale; NaN where a row has none."""
    column = found.get("effect_weight") or found.get("odds_ratio")
    if not column:
        return np.full(len(table), np.nan)
    weights = table.numbers(column)
    table.refuse(column, np.abs(weights) > MOST_WEIGHT, "is too large for a weight. Correct it.")
    if not table.find(*DOSAGE_WEIGHTS):
        table.refuse(column, np.isnan(weights), "is no weight. Give one, or drop the row.")
    # Some files say OR of what is already its logarithm. True ratios are positive and near 1.
    said = RATIO_TYPE.fullmatch(metadata.get("weight_type", ""))
    if "odds_ratio" in found or (said and weights.min() > 0 and np.median(weights) > 0.7):
        table.refuse(column, weights <= 0, "is not a ratio. Give logarithms as effect_weight.")
        notes.warn(f"{table.name}: {column} holds ratios, so their logarithms are the weights.")
        return np.log(weights)
    return weights


def _refuse_unnamed_ratios(name: str, column: str, weights: np.ndarray) -> None:
    varied = len(np.unique(weights.round(2))) > 5  # unlike an unweighted count of alleles
    if varied and weights.min() > 0.5 and 0.8 < np.median(weights) < 1.3:
        raise InputError(
            f"{name}: the weights in {column} are all positive and centre on 1, as odds ratios do. "
            f"If they are ratios, add --weights_columns odds_ratio={column}; if not, "
            f"--weights_columns effect_weight={column}."
        )


def _refuse_reversed(table: Table, found: dict[str, str], weights: np.ndarray) -> None:
    """Shrinking a GWAS's effects leaves most of the weight on their side of zero."""
    if np.nansum(weights * np.sign(table.numbers(found["gwas_effect"], lenient=True))) < 0:
        effect, other = found["effect_allele"], found.get("other_allele", "NAME")
        raise InputError(
            f"{table.name}: its weights run against {found['gwas_effect']}. If that is "
            f"the effect of {effect}, they are those of {other}: add --weights_columns "
            f"effect_allele={other},other_allele={effect}. If not, add effect_allele={effect}."
        )


def _values(table: Table, weights: np.ndarray) -> tuple[pd.Categorical, np.ndarray]:
    """Each term's genetic model, and what it adds for 0, 1 and 2 copies of the effect allele."""
    flag = {
        name: table.flags(name) == 1 if table.find(name) else np.zeros(len(table), bool)
        for name in FLAGS
    }
    for name in UNSUPPORTED:
        problem = "marks a term of several variants, which cannot be scored. Use another score."
        table.refuse(name, flag[name], problem)
    dominant, recessive = flag["is_dominant"], flag["is_recessive"]
    table.refuse("is_recessive", dominant & recessive, "contradicts is_dominant. Choose one.")
    model = dominant + 2 * recessive
    values = weights[:, None] * np.array([[0, 1, 2], [0, 1, 1], [0, 0, 1]])[model]

    if any(map(table.find, DOSAGE_WEIGHTS)):
        by_dosage = np.column_stack([table.numbers(name) for name in DOSAGE_WEIGHTS])
        given = ~np.isnan(by_dosage).all(axis=1) | np.isnan(weights)
        for name, column in zip(DOSAGE_WEIGHTS, by_dosage.T, strict=True):
            table.refuse(name, given & np.isnan(column), "is missing. Give all three weights.")
        values[given], model[given] = by_dosage[given], 3
    models = ["additive", "dominant", "recessive", "weighted by dosage"]
    return pd.Categorical.from_codes(model, models), values
