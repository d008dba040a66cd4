"""PGS Catalog scoring files, raw or harmonised, and plain tables with the same columns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.alleles import read_alleles
from crosspgs.genotypes.chromosomes import normalise_chromosomes
from crosspgs.notes import Notes
from crosspgs.tables.header import listing
from crosspgs.tables.layouts import Layouts
from crosspgs.tables.table import Table, read_table
from crosspgs.weights.exported import FREQUENCY, training_cohort_size

WEIGHT_LAYOUTS = Layouts(Path(__file__).with_name("layouts.toml"), "--weights_columns")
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
    columns: dict[str, str]  # role: column
    terms: pd.DataFrame  # `line id effect_allele other_allele frequency model`, then `VALUES`
    sites: dict[str, pd.DataFrame]  # the terms' `chrom pos` on each build that the file has
    trained_on: int  # if crosspgs exported it, the size of the cohort whose frequencies it has


def read_scoring_file(
    path: Path, human: bool, notes: Notes, column_map: Mapping[str, str] | None = None
) -> ScoringFile:
    reading = WEIGHT_LAYOUTS.read(path, column_map or {})
    header, found = reading.header, reading.columns
    pairs = (re.match(r"#(\w+)=(.*?)[\s,;]*$", line.strip('"')) for line in header.preamble)
    metadata = {pair[1].lower(): pair[2] for pair in pairs if pair}
    if "effect_weight" in found:
        found.pop("odds_ratio", None)
    weighted = found.keys() & {"effect_weight", "odds_ratio"} or header.find(*DOSAGE_WEIGHTS)
    for role, met in {"effect_allele": "effect_allele" in found, "effect_weight": weighted}.items():
        if not met:
            raise InputError(
                f'{path.name}: it has no column "{role}". Its columns are '
                f"{listing(header.columns, 30)}. Name one with --weights_columns {role}=NAME."
            )
    trained_on = training_cohort_size(path.name, metadata)
    further = [*filter(None, map(header.find, [*HARMONISED, *DOSAGE_WEIGHTS, *FLAGS]))]
    table = read_table(header, [*found.values(), *further])

    terms = pd.DataFrame({"line": table.lines})
    terms["effect_allele"] = read_alleles(table, found["effect_allele"])
    inferred = read_alleles(table, table.find("hm_inferOtherAllele"))
    inferred = inferred.mask(inferred.str.contains("/"))  # several candidates say nothing
    terms["other_allele"] = read_alleles(table, found.get("other_allele")).fillna(inferred)
    # Merged rsIDs change, so the genotypes may know either name.
    given, current = _text(table, found.get("rsid")), _text(table, table.find("hm_rsID"))
    terms["id"] = (given + "," + current).where(given != current).fillna(given).fillna(current)
    terms["frequency"] = np.nan
    if trained_on:
        terms["frequency"] = table.numbers(table.require(FREQUENCY))
    elif FREQUENCY in found:
        terms["frequency"] = table.numbers(found[FREQUENCY], lenient=True)
    weights = _weights(table, found, metadata, notes)
    if "effect_weight" in found.keys() - (column_map or {}).keys():
        _refuse_unnamed_ratios(path.name, found["effect_weight"], weights)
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
    if not sites and terms.id.isna().all():
        raise InputError(
            f"{path.name}: it needs a column rsID, or chr_name and chr_position. "
            "Name them with --weights_columns."
        )

    columns = found | {column: column for column in further}
    return ScoringFile(
        path.name, metadata, columns, terms, sites or {"none": terms[[]]}, trained_on
    )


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
