"""PGS Catalog scoring files, raw or harmonised, and plain tables with the same columns."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.alleles import read_alleles
from crosspgs.genotypes.builds import build_name
from crosspgs.genotypes.chromosomes import normalise_chromosomes
from crosspgs.genotypes.spellings import other_alleles_in_ids, places_in_ids
from crosspgs.notes import Notes
from crosspgs.tables.header import Header, listing
from crosspgs.tables.layouts import Layouts, Reading
from crosspgs.tables.names import short_score_name
from crosspgs.tables.table import Table, read_table
from crosspgs.weights.exported import FREQUENCY, training_cohort_size

WEIGHT_LAYOUTS = Layouts(Path(__file__).with_name("layouts.toml"), "--weights_columns")
MAX_SCORES = 200  # in one run, since each is held in memory for everybody
HARMONISED = ["hm_rsID", "hm_chr", "hm_pos", "hm_inferOtherAllele"]
MOST_WEIGHT = 1e12  # the squares of sums must fit single precision
DOSAGE_WEIGHTS = ["dosage_0_weight", "dosage_1_weight", "dosage_2_weight"]
UNSUPPORTED = ["is_haplotype", "is_diplotype", "is_interaction"]
FLAG_COLUMNS = ["is_dominant", "is_recessive", *UNSUPPORTED]
RATIO_TYPE = re.compile(r"(?i)(unweighted )?(OR|HR|RR|(odds|hazard|risk)[ _]?ratios?)")
DECIMAL = re.compile(r"-?\d*\.\d+([eE][-+]?\d+)?")

VALUES = ["none", "one", "two"]  # what a term adds, by the copies of its effect allele


class _NoWeight(Exception):
    """One of a file's several scores has no variant."""


@dataclass(frozen=True)
class ScoringFile:
    """One score as its file gives it, before any matching."""

    name: str
    metadata: dict[str, str]  # the header's #key=value lines
    columns: dict[str, str]  # role: column
    terms: pd.DataFrame  # `line id effect_allele other_allele frequency model`, then `VALUES`
    sites: dict[str, pd.DataFrame]  # the terms' `chrom pos` on each build that the file has
    trained_on: int  # if crosspgs exported it, the size of the cohort whose frequencies it has
    rows: int  # in the file, which may hold other scores too

    def on_builds(self, build: str | None) -> dict[str, pd.DataFrame]:
        """The terms with `chrom pos` on `build` or, if the file lacks it, on each of its builds."""
        same = [name for name in self.sites if build and stated_build(name) == build_name(build)]
        return {
            name: self.terms.join(self.sites[name].reindex(columns=["chrom", "pos"]))
            for name in same or self.sites
        }


def stated_build(name: str) -> str | None:
    """GRCh37 or GRCh38, if a key of `ScoringFile.sites` says so."""
    return build_name(name.split(", ")[-1])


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
    """Yield each score in a file, with its name.

    That is `name`, or else the file's. One of several scores adds a dot and its column's name.
    `column_map` has the roles that --weights_columns gives to columns.
    """
    name = name or short_score_name(path)
    reading = WEIGHT_LAYOUTS.read(path, column_map)
    pattern = reading.layout.get("several")
    if not pattern or reading.columns.keys() & {"effect_weight", "odds_ratio"}:
        yield name, _read_score(reading, human, notes, column_map)
        return
    free = [column for column in reading.header.columns if column not in reading.columns.values()]
    matches = (re.fullmatch(pattern, column) for column in free)
    named = [match for match in matches if match]
    if not 0 < len(named) <= MAX_SCORES:
        raise InputError(
            f"{path.name}: it has {len(named):,} columns of weights; give 1 to {MAX_SCORES}."
        )
    several = len(named) > 1
    empty = []
    for match in named:
        column = replace(reading, columns=reading.columns | {"effect_weight": match[0]})
        try:
            score = _read_score(column, human, notes, column_map, one_of_several=several)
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
    """Read a file that holds one score."""
    column_map = column_map or {}
    return _read_score(WEIGHT_LAYOUTS.read(path, column_map), human, notes, column_map)


def _read_score(
    reading: Reading,
    human: bool,
    notes: Notes,
    column_map: Mapping[str, str],
    one_of_several: bool = False,
) -> ScoringFile:
    """Read the score whose columns `reading` has identified."""
    header = reading.header
    roles = reading.columns
    name = header.path.name
    metadata = _metadata(header)
    if "effect_weight" in roles:
        roles.pop("odds_ratio", None)
    _require_columns(header, roles)
    trained_on = training_cohort_size(name, metadata)
    optional = [*HARMONISED, *DOSAGE_WEIGHTS, *FLAG_COLUMNS]
    further = list(filter(None, map(header.find, optional)))
    draws = []  # columns of draws from the posterior, whose mean is the weight
    if reading.layout.get("draws") and "effect_weight" not in column_map:
        draws = header.columns[header.columns.index(roles["effect_weight"]) :]
    table = read_table(header, [*roles.values(), *further, *draws])
    rows = len(table)
    if one_of_several:  # the rows of the other scores are empty or zero
        table = table.take(np.nan_to_num(table.numbers(roles["effect_weight"])) != 0)
        if not len(table):
            raise _NoWeight

    written_ids = _text(table, roles.get("rsid"))
    terms = _variants(table, roles, written_ids, exported=trained_on > 0)
    weights = _weights(table, roles, metadata, notes)
    if len(draws) > 1:
        notes.count(name, "columns", "averaged: draws from the posterior", len(draws))
        later_draws = (_weights(table, {"effect_weight": draw}, {}, notes) for draw in draws[1:])
        weights = sum(later_draws, weights) / len(draws)
    if "effect_weight" in roles and "effect_weight" not in column_map:
        _refuse_unnamed_ratios(name, roles["effect_weight"], weights)
    if "gwas_effect" in roles and "effect_allele" not in column_map:
        _refuse_reversed(table, roles, weights)
    terms["model"], terms[VALUES] = _values(table, weights)

    sites = _sites_by_build(table, roles, metadata, written_ids, human)
    if not sites and terms.id.isna().all():
        raise InputError(
            f"{name}: it needs a column rsID, or chr_name and chr_position. "
            "Name them with --weights_columns."
        )
    columns = roles | {column: column for column in further}
    sites = sites or {"none": terms[[]]}
    return ScoringFile(name, metadata, columns, terms, sites, trained_on, rows)


def _metadata(header: Header) -> dict[str, str]:
    """The #key=value lines, without the quotes and separators that a spreadsheet adds."""
    pairs = (re.match(r"#(\w+)=(.*?)[\s,;]*$", line.strip('"')) for line in header.preamble)
    return {pair[1].lower(): pair[2] for pair in pairs if pair}


def _require_columns(header: Header, roles: dict[str, str]) -> None:
    """Stop unless there are columns for the effect allele and for some kind of weight."""
    name = header.path.name
    has_allele = "effect_allele" in roles
    has_weight = roles.keys() & {"effect_weight", "odds_ratio"} or header.find(*DOSAGE_WEIGHTS)
    if not has_allele and any(map(DECIMAL.fullmatch, header.titles)):
        raise InputError(
            f"{name}: it has no header line. Add one, or number its columns, as in "
            "--weights_columns rsid=1,effect_allele=2,effect_weight=3."
        )
    if not (has_allele and has_weight):
        role = "effect_weight" if has_allele else "effect_allele"
        raise InputError(
            f'{name}: it has no column "{role}". Its columns are '
            f"{listing(header.columns, 30)}. Name one with --weights_columns {role}=NAME."
        )


def _variants(
    table: Table, roles: dict[str, str], written_ids: pd.Series, exported: bool
) -> pd.DataFrame:
    """Return each row's `line`, `effect_allele`, `other_allele`, `id` and `frequency`."""
    terms = pd.DataFrame({"line": table.lines})
    terms["effect_allele"] = read_alleles(table, roles["effect_allele"])
    inferred = read_alleles(table, table.find("hm_inferOtherAllele"))
    inferred = inferred.mask(inferred.str.contains("/"))  # several candidates say nothing
    if "other_allele" not in roles:
        inferred = other_alleles_in_ids(written_ids, terms.effect_allele).fillna(inferred)
    terms["other_allele"] = read_alleles(table, roles.get("other_allele")).fillna(inferred)

    # Merged rsIDs change, so the genotypes may know either name.
    current_ids = _text(table, table.find("hm_rsID"))
    both_ids = (written_ids + "," + current_ids).where(written_ids != current_ids)
    terms["id"] = both_ids.fillna(written_ids).fillna(current_ids)

    terms["frequency"] = np.nan
    if exported:
        terms["frequency"] = table.numbers(table.require(FREQUENCY))
    elif FREQUENCY in roles:
        terms["frequency"] = table.numbers(roles[FREQUENCY], lenient=True)
    return terms


def _sites_by_build(
    table: Table,
    roles: dict[str, str],
    metadata: dict[str, str],
    written_ids: pd.Series,
    human: bool,
) -> dict[str, pd.DataFrame]:
    """Return each distinct set of `chrom` and `pos` in the file, under the name of its build.

    A file without such columns may have positions in IDs like 1:12345.
    """
    original_build = metadata.get("genome_build", "NR")
    sites: dict[str, pd.DataFrame] = {}
    for build, chrom, pos in (
        (f"harmonised, {metadata.get('hmpos_build', 'NR')}", "hm_chr", "hm_pos"),
        (original_build, roles.get("chr_name"), roles.get("chr_position")),
    ):
        if chrom and pos and table.find(chrom) and table.find(pos):
            names = normalise_chromosomes(table.text(chrom), human)
            positions = pd.DataFrame({"chrom": names, "pos": table.numbers(pos)})
            if not any(map(positions.equals, sites.values())):
                sites[build] = positions
    if not sites:
        positions = places_in_ids(written_ids, human)
        if positions.pos.notna().any():
            sites[original_build] = positions
    return sites


def _text(table: Table, column: str | None) -> pd.Series:
    return table.text(column) if column else pd.Series(index=range(len(table)), dtype="str")


def _weights(
    table: Table, roles: dict[str, str], metadata: dict[str, str], notes: Notes
) -> np.ndarray:
    """The weights on an additive scale; NaN where a row has none."""
    column = roles.get("effect_weight") or roles.get("odds_ratio")
    if not column:
        return np.full(len(table), np.nan)
    weights = table.numbers(column)
    table.refuse(column, np.abs(weights) > MOST_WEIGHT, "is too large for a weight. Correct it.")
    if not table.find(*DOSAGE_WEIGHTS):
        table.refuse(column, np.isnan(weights), "is no weight. Give one, or drop the row.")
    # Some files say OR of what is already its logarithm. True ratios are positive and near 1.
    called_ratios = RATIO_TYPE.fullmatch(metadata.get("weight_type", ""))
    if "odds_ratio" in roles or (called_ratios and weights.min() > 0 and np.median(weights) > 0.7):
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


def _refuse_reversed(table: Table, roles: dict[str, str], weights: np.ndarray) -> None:
    """Stop if the weights mostly oppose the GWAS effects beside them, as shrinking never does."""
    if np.nansum(weights * np.sign(table.numbers(roles["gwas_effect"], lenient=True))) < 0:
        effect = roles["effect_allele"]
        other = roles.get("other_allele", "NAME")
        raise InputError(
            f"{table.name}: its weights run against {roles['gwas_effect']}. If that is "
            f"the effect of {effect}, they are those of {other}: add --weights_columns "
            f"effect_allele={other},other_allele={effect}. If not, add effect_allele={effect}."
        )


def _values(table: Table, weights: np.ndarray) -> tuple[pd.Categorical, np.ndarray]:
    """Each term's genetic model, and what it adds for 0, 1 and 2 copies of the effect allele."""
    flag = {
        name: table.flags(name) == 1 if table.find(name) else np.zeros(len(table), bool)
        for name in FLAG_COLUMNS
    }
    for name in UNSUPPORTED:
        problem = "marks a term of several variants, which cannot be scored. Use another score."
        table.refuse(name, flag[name], problem)
    dominant = flag["is_dominant"]
    recessive = flag["is_recessive"]
    table.refuse("is_recessive", dominant & recessive, "contradicts is_dominant. Choose one.")
    models = ["additive", "dominant", "recessive", "weighted by dosage"]
    model = dominant + 2 * recessive  # its place in that list
    values = weights[:, None] * np.array([[0, 1, 2], [0, 1, 1], [0, 0, 1]])[model]

    if any(map(table.find, DOSAGE_WEIGHTS)):
        by_dosage = np.column_stack([table.numbers(name) for name in DOSAGE_WEIGHTS])
        uses_dosage = ~np.isnan(by_dosage).all(axis=1) | np.isnan(weights)
        for name, column in zip(DOSAGE_WEIGHTS, by_dosage.T, strict=True):
            lacking = uses_dosage & np.isnan(column)
            table.refuse(name, lacking, "is missing. Give all three weights.")
        values[uses_dosage] = by_dosage[uses_dosage]
        model[uses_dosage] = models.index("weighted by dosage")
    return pd.Categorical.from_codes(model, models), values
