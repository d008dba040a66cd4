"""PGS Catalog scoring files, raw or harmonised, and plain tables with the same columns."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.chromosomes import normalise_chromosomes
from crosspgs.notes import Notes
from crosspgs.tables.header import find_header
from crosspgs.tables.table import Table, read_table
from crosspgs.weights.exported import FREQUENCY, training_cohort_size

NAMES = {
    "id": ["rsID", "SNP", "variant_id", "ID"],
    "chrom": ["chr_name", "chromosome", "chrom", "chr"],
    "pos": ["chr_position", "base_pair_location", "position", "pos", "bp"],
    "effect_allele": ["effect_allele", "A1", "EA"],
    "other_allele": ["other_allele", "reference_allele", "A2", "OA", "NEA"],
    "weight": ["effect_weight", "weight", "beta"],
    "ratio": ["OR", "HR", "odds_ratio"],
}
HARMONISED = ["hm_rsID", "hm_chr", "hm_pos", "hm_inferOtherAllele"]
DOSAGE_WEIGHTS = ["dosage_0_weight", "dosage_1_weight", "dosage_2_weight"]
UNSUPPORTED = ["is_haplotype", "is_diplotype", "is_interaction"]
FLAGS = ["is_dominant", "is_recessive", *UNSUPPORTED]
RATIO_TYPE = re.compile(r"(?i)(unweighted )?(OR|HR|RR|(odds|hazard|risk)[ _]?ratios?)")

VALUES = ["none", "one", "two"]  # what a term adds, by the copies of its effect allele


@dataclass(frozen=True)
class ScoringFile:
    name: str
    metadata: dict[str, str]
    terms: pd.DataFrame  # `line id effect_allele other_allele model`, then `VALUES`
    sites: dict[str, pd.DataFrame]  # the terms' `chrom pos` on each build that the file has
    trained_on: int  # if crosspgs exported it, its cohort's size; `terms` then has `frequency`


def score_name(path: Path) -> str:
    return path.name.partition(".")[0] or path.name


def read_scoring_file(path: Path, human: bool, notes: Notes) -> ScoringFile:
    header = find_header(path, [name for names in NAMES.values() for name in names])
    pairs = (re.match(r"#(\w+)=(.*?)[\s,;]*$", line.strip('"')) for line in header.preamble)
    metadata = {pair[1].lower(): pair[2] for pair in pairs if pair}
    found = {role: header.find(*names) for role, names in NAMES.items()}
    effect_allele = header.require(*NAMES["effect_allele"])
    trained_on = training_cohort_size(path.name, metadata)
    further = map(header.find, [*HARMONISED, *DOSAGE_WEIGHTS, *FLAGS, FREQUENCY])
    table = read_table(header, [column for column in (*found.values(), *further) if column])

    terms = pd.DataFrame({"line": table.lines, "effect_allele": read_alleles(table, effect_allele)})
    inferred = read_alleles(table, table.find("hm_inferOtherAllele"))
    inferred = inferred.mask(inferred.str.contains("/"))  # several candidates say nothing
    terms["other_allele"] = read_alleles(table, found["other_allele"]).fillna(inferred)
    # Merged rsIDs change, so the genotypes may know either name.
    given, current = _text(table, found["id"]), _text(table, table.find("hm_rsID"))
    terms["id"] = (given + "," + current).where(given != current).fillna(given).fillna(current)
    if trained_on:
        terms["frequency"] = table.numbers(table.require(FREQUENCY))
    terms["model"], terms[VALUES] = _values(table, _weights(table, found, metadata, notes))

    sites: dict[str, pd.DataFrame] = {}
    for build, chrom, pos in (
        (f"harmonised, {metadata.get('hmpos_build', 'NR')}", "hm_chr", "hm_pos"),
        (metadata.get("genome_build", "NR"), found["chrom"], found["pos"]),
    ):
        if chrom and pos and table.find(chrom) and table.find(pos):
            names = normalise_chromosomes(table.text(chrom), human)
            site = pd.DataFrame({"chrom": names, "pos": table.numbers(pos)})
            if not any(map(site.equals, sites.values())):
                sites[build] = site
    if not sites and terms.id.isna().all():
        raise InputError(f"{path.name}: it needs a column rsID, or chr_name and chr_position.")

    stated = metadata.get("variants_number", "")
    if stated.isdecimal() and int(stated) > len(terms):
        notes.warn(
            f"{path.name}: its header says {int(stated):,} variants, but it has {len(terms):,}. "
            "It is truncated or an excerpt, so this is not the published score."
        )
    return ScoringFile(path.name, metadata, terms, sites or {"none": terms[[]]}, trained_on)


def read_alleles(table: Table, column: str | None) -> pd.Series:
    """As text, but `-` is an allele: the deletion."""
    return (
        _text(table, column).mask(table.raw(column) == "-", "-") if column else _text(table, None)
    )


def _text(table: Table, column: str | None) -> pd.Series:
    return table.text(column) if column else pd.Series(index=range(len(table)), dtype="str")


def _weights(
    table: Table, found: dict[str, str | None], metadata: dict[str, str], notes: Notes
) -> np.ndarray:
    """The weights on an additive scale; NaN where a row has none."""
    column = found["weight"] or found["ratio"]
    if table.find(DOSAGE_WEIGHTS[0]) and not found["weight"]:
        return np.full(len(table), np.nan)
    column = column or table.require("effect_weight")
    weights = table.numbers(column)
    # Some files say OR of what is already its logarithm. True ratios are positive and near 1.
    said = RATIO_TYPE.fullmatch(metadata.get("weight_type", ""))
    if column == found["ratio"] or (said and weights.min() > 0 and np.median(weights) > 0.7):
        table.refuse(column, weights <= 0, "is not a ratio. Give logarithms as effect_weight.")
        notes.warn(f"{table.name}: {column} holds ratios, so their logarithms are the weights.")
        return np.log(weights)
    return weights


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
    else:
        column = table.require(*NAMES["weight"], *NAMES["ratio"])
        table.refuse(column, np.isnan(weights), "is no weight. Give one, or drop the row.")
    models = ["additive", "dominant", "recessive", "weighted by dosage"]
    return pd.Categorical.from_codes(model, models), values
