"""Builds the covariate matrix: numbers and indicators, standardised and of full rank."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.options import CovariateOptions, data_columns, named_columns
from crosspgs.cohort.records import Records, read_records
from crosspgs.cohort.sex import contradicted, is_sex, recorded_sex, stated_sex
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.stats.adjust import independent_rows
from crosspgs.stats.outliers import FEWEST_SHARING, TYPO_SHARE, Bulk, comparable, two_valued
from crosspgs.tables.header import Header, column_key, find_header, listing
from crosspgs.tables.ids import Ids
from crosspgs.tables.missing_codes import read_measurements
from crosspgs.tables.spellings import is_none

# The usual names of PCs, as `column_key` spells them. 22009 is their field in UK Biobank.
PC_NAME = re.compile(
    r"([a-z]+_|g)?pc_?\d+(_avg)?|(.*\D)?22009_(0_|a)\d+"
    r"|(genetic_)?principal_components?_(\|_array_|f22009_0_)?\d+"
)
MAX_COVARIATES = 500
MOST_NUMERIC_LEVELS = 20  # more texts like "70 kg" or "2009-03-01" are hardly categories
RARE_LABEL = 5  # people; the label of fewer may be misspelt


@dataclass(frozen=True)
class Covariates:
    """The covariates as numbers. A column of categories has a row for each level but one."""

    columns: list[str]  # of the user's table
    names: list[str]  # of the rows of `values`
    pcs: list[str]
    values: np.ndarray  # covariates x people
    lacking: dict[str, np.ndarray] = field(default_factory=dict)  # who has no value, by column
    scales: dict[str, tuple[float, float]] = field(default_factory=dict)  # mean and SD, by name
    commonest: dict[str, str] = field(default_factory=dict)  # the level without a row, by column
    doubtful_sex: np.ndarray | None = None  # masks those whose sex is contradicted
    stated_sex: np.ndarray | None = None  # 1 for male, 0 for female or NaN, if a column has it

    @property
    def has_pcs(self) -> np.ndarray:
        """Mask the people who have every PC."""
        return ~np.isnan(self.values[np.isin(self.names, self.pcs)]).any(axis=0)

    @property
    def complete(self) -> np.ndarray:
        """Mask the people who have every covariate."""
        return ~np.isnan(self.values).any(axis=0)


def read_covariates(
    path: Path, ids: Ids, people: pd.DataFrame, options: CovariateOptions, notes: Notes
) -> Covariates:
    """Read the covariates as they are, with NaN where a person lacks one.

    `people` has a row for each of `ids`, with the genotypes' `male` and `female`, and whose
    `doubtful_sex` an earlier run has found.
    """
    header = find_header(path, [*options.covar_cols, *options.categorical])
    columns, categorical, pcs = _choose_columns(header, options)
    records = read_records("--covar", header, columns, ids, options, notes)
    table = records.table
    values: dict[str, np.ndarray] = {}
    commonest = {}
    doubtful_sex = people["doubtful_sex"].to_numpy(copy=True)
    sex = None
    first_rows = {}  # of `values`, for each column
    for column in columns:
        if table.text(column).isna().all():
            raise InputError(
                f"{header.name}, column {column}: nobody in the cohort has a value. "
                "Leave it out with --covar_cols."
            )
        if column in categorical or not (column in pcs or table.has_numbers(column)):
            labels = _labels(records, column, categorical, options, notes)
            _check_count(f"{header.name}, column {column}", len(values) + labels.nunique() - 1)
            _note_rare_levels(column, labels, notes)
            rows = _indicators(records, column, labels)
            levels = map(_level, labels.dropna().unique())
            commonest[column] = next((one for one in levels if f"{column}={one}" not in rows), "")
        else:
            rows = {column: records.by_person(_numbers(records, column, options, notes))}
        if is_sex(column):
            male = records.by_person(
                stated_sex(table, column, recorded_sex(people)[records.person])
            )
            in_doubt = _doubtful_sex(male, table.name, column, people, notes)
            sex = np.where(in_doubt, np.nan, male) if sex is None else sex
            doubtful_sex |= in_doubt
            rows = {name: np.where(in_doubt, np.nan, row) for name, row in rows.items()}
        first_rows[column] = len(values)
        values |= rows

    matrix = np.array(list(values.values()))
    lacking = {}
    for column, row in first_rows.items():
        # A PC has no typos, and people of a rare ancestry do lie far out on it.
        may_have_typos = column in values and column not in pcs
        if may_have_typos and options.transform != "none":
            typos = lone_typos(matrix[row], matrix)
            reason = "taken as missing: alone and far from the rest"
            notes.count(column, "values", reason, typos.sum())
            matrix[row, typos] = np.nan
        lacking[column] = np.isnan(matrix[row])
        lacking_despite_a_row = set(records.person[lacking[column][records.person]])
        notes.count("--covar", "people", f"lack {column}", len(lacking_despite_a_row))
    return Covariates(columns, list(values), pcs, matrix, lacking, {}, commonest, doubtful_sex, sex)


def _choose_columns(
    header: Header, options: CovariateOptions
) -> tuple[list[str], list[str], list[str]]:
    """Return all the columns to read, those that --categorical names, and the PCs."""
    Ids.columns(header)  # refuses a table without IDs
    columns = named_columns(header, options.covar_cols, "--covar_cols") or data_columns(header)
    categorical = named_columns(header, options.categorical, "--categorical")
    pcs = _pc_columns(header, columns, options)
    columns = list(dict.fromkeys([*columns, *categorical, *pcs]))
    if not columns:
        raise InputError(f"{header.name}: it has no column besides the IDs.")
    _check_count(header.name, len(columns))
    if both := set(pcs) & set(categorical):
        raise InputError(f"--categorical names {listing(sorted(both))}, but a PC is a measurement.")
    return columns, categorical, pcs


def _pc_columns(header: Header, columns: list[str], options: CovariateOptions) -> list[str]:
    if not options.pcs:
        return [column for column in columns if PC_NAME.fullmatch(column_key(column))]
    return [] if is_none(options.pcs) else named_columns(header, options.pcs, "--pcs")


def _check_count(place: str, count: int) -> None:
    if count > MAX_COVARIATES:
        raise InputError(
            f"{place}: that makes {count:,} covariates, counting one for each level of a text "
            f"column; the limit is {MAX_COVARIATES}. Choose the columns with --covar_cols."
        )


def _numbers(records: Records, column: str, options: CovariateOptions, notes: Notes) -> np.ndarray:
    try:
        values = read_measurements(records.table, column, options.missing_codes, notes)
    except InputError as error:
        if PC_NAME.fullmatch(column_key(column)):
            raise
        raise InputError(f"{error} If it holds categories, name it in --categorical.") from None
    if column_key(column) == "sex" and 2 in values:
        values[values == 0] = np.nan  # PLINK's unknown sex
    return values


def _doubtful_sex(
    male: np.ndarray, file: str, column: str, people: pd.DataFrame, notes: Notes
) -> np.ndarray:
    """Mask the people whose rows contradict each other or the genotypes on their sex."""
    place = f"{file}, column {column}"
    in_doubt = contradicted(male, recorded_sex(people), people["IID"], place) | (male % 1 > 0)
    in_doubt |= people["doubtful_sex"].to_numpy()
    notes.count(column, "values", "taken as missing: another sex elsewhere", in_doubt.sum())
    if in_doubt.any():
        notes.warn(
            f"{place}: some people have another sex in the genotypes or in another row. Their "
            "samples may be swapped, so they are scored, but do not train or validate. "
            "sex_check.tsv lists them."
        )
    return in_doubt


def lone_typos(values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """Mask the lone wild `values` of one of covariates x people. All may have NaN.

    One such value would set the covariate's slope, and so undo the adjustment. Only a category
    can explain it, since a typo in age is also one in the square of age.
    """
    typos = np.zeros(len(values), bool)
    known = np.flatnonzero(~np.isnan(values))
    if not len(known) or not Bulk.of(values[known]).detached(values[known]).any():
        return typos
    filled = (np.nan_to_num(row[known], nan=np.fmin.reduce(row)) for row in covariates)
    categories = np.array([row for row in filled if two_valued(row)])
    for people, part in comparable(values[known], categories.reshape(-1, len(known))):
        wild = Bulk.of(part).detached(part)
        distinct, counts = np.unique(part[wild], return_counts=True)
        wild &= ~np.isin(
            part, distinct[counts >= FEWEST_SHARING]
        )  # --missing_codes has settled those
        typos[known[people]] = wild & (wild.sum() <= max(2, TYPO_SHARE * len(part)))
    return typos


def _note_rare_levels(column: str, labels: pd.Series, notes: Notes) -> None:
    sizes = labels.value_counts().sort_index()
    rare = [f'"{_level(level)}"' for level in sizes.index[sizes < RARE_LABEL]]
    if rare:
        notes.warn(
            f"{column}: few people have the label {listing(rare)}. "
            "Each label is a category of its own, so correct any that is misspelt."
        )


def _labels(
    records: Records, column: str, categorical: list[str], options: CovariateOptions, notes: Notes
) -> pd.Series:
    """Each row's category. A column that looks like measurements or free text is refused."""
    table = records.table
    text = table.text(column)
    if text.dropna().str.fullmatch(r"-?\d+(\.\d*)?").all():
        values = read_measurements(table, column, options.missing_codes, notes, categorical=True)
        return pd.Series(values)
    labels = table.labels(column).str.normalize("NFKC").str.lower()
    levels = labels.dropna().drop_duplicates()
    numeric = levels.str.match(r"\W{0,2}\d").sum() > MOST_NUMERIC_LEVELS
    if column not in categorical and (numeric or 2 * len(levels) > len(labels)):
        raise InputError(
            f"{table.name}, column {column}: it has {len(levels):,} different texts, such as "
            f'"{levels.iloc[0][:60]}". Write plain numbers, leave it out with --covar_cols, or '
            "name it in --categorical."
        )
    return labels


def _level(level: object) -> str:
    return str(level).removesuffix(".0")


def _indicators(records: Records, column: str, labels: pd.Series) -> dict[str, np.ndarray]:
    """One indicator for each level but the commonest, called `column=level`."""
    index, levels = pd.factorize(labels, sort=True)
    if not len(levels):
        return {column: np.full(records.people, np.nan)}
    commonest = np.bincount(index[index >= 0]).argmax()
    indicators = {}
    for number, level in enumerate(levels):
        # A column's only level is kept here, so that it is later reported as constant.
        if number != commonest or len(levels) == 1:
            has_level = np.where(index < 0, np.nan, index == number)
            indicators[f"{column}={_level(level)}"] = records.by_person(has_level)
    return indicators


def standardise_covariates(covariates: Covariates, people: np.ndarray, notes: Notes) -> Covariates:
    """Return the covariates of `people` (a mask) with mean 0 and SD 1, and none redundant.

    What is missing takes the mean.
    """
    names = covariates.names
    pcs_first = sorted(range(len(names)), key=lambda row: names[row] not in covariates.pcs)
    # Only those with every covariate enter a regression, so the rank among them is what counts.
    kept = independent_rows(covariates.values.compress(covariates.complete, axis=1), pcs_first)
    redundant = [name for row, name in enumerate(names) if row not in kept]
    if redundant:
        notes.count("cohort", "covariates", "left out: redundant", len(redundant))
        notes.warn(f"Covariates left out as constant or redundant: {listing(redundant, 50)}.")

    values = covariates.values[np.ix_(np.array(kept, int), people)]
    names = [names[row] for row in kept]
    scales = {}
    for name, row in zip(names, values, strict=True):
        missing = np.isnan(row)
        mean = row[~missing].mean()
        row -= mean
        row[missing] = 0
        sd = row.std()
        row /= sd
        scales[name] = mean, sd
    pcs = [name for name in names if name in covariates.pcs]
    lacking = {column: who[people] for column, who in covariates.lacking.items()}
    in_doubt = None if covariates.doubtful_sex is None else covariates.doubtful_sex[people]
    return replace(
        covariates,
        names=names,
        pcs=pcs,
        values=values,
        lacking=lacking,
        scales=scales,
        doubtful_sex=in_doubt,
        stated_sex=None if covariates.stated_sex is None else covariates.stated_sex[people],
    )
