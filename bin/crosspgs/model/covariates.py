"""The covariates that a prediction may use: measurements, yes or no, and sex, but no batch.

The model keeps how each was coded and the range that it had. A new person's value is judged by
those alone, never by the other people's values.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.options import Options, data_columns
from crosspgs.cohort.records import read_records
from crosspgs.cohort.sex import is_sex, stated_sex
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.tables.header import column_key, find_header, listing
from crosspgs.tables.ids import Ids
from crosspgs.tables.missing_codes import PLINK_CODE, MissingCodes
from crosspgs.tables.spellings import ANSWERS, MALE, PLINK_MALE
from crosspgs.tables.table import Table

ZERO_AND_ONE = {"0": 0.0, "1": 1.0}
PLINK_SEXES = {spelling: male for spelling, male in PLINK_MALE.items() if spelling != "0"}


@dataclass(frozen=True)
class Covariate:
    """How one covariate of the predictions was coded, and the range that it had."""

    name: str
    lowest: float  # in the cohort, rounded outwards so that it is nobody's own value
    highest: float
    codes: dict[str, float]  # the value of each spelling; empty for a measurement

    @property
    def limits(self) -> tuple[float, float]:
        """A prediction reaches as far beyond each end of the range as the range is wide."""
        width = self.highest - self.lowest
        return self.lowest - width, self.highest + width


def genotyped_male(cohort: Cohort) -> pd.Series:
    """Return each person's sex in the genotype files: 1 for male, 0 for female, or NaN."""
    people = cohort.people
    return people["male"].astype(float).where(people["male"] | people["female"])


def cohort_covariates(cohort: Cohort) -> tuple[pd.DataFrame, list[Covariate]]:
    """Return the covariates in their original units (people x covariates), and their coding."""
    layout = cohort.layout
    # A category's indicator is named column=level.
    source_columns = [name.partition("=")[0] for name in layout.covariates]
    columns = {}
    covariates = []
    for name, (mean, sd) in cohort.part("covariate_scales", dict).items():
        column, _, level = name.partition("=")
        if name in layout.pcs or name not in layout.covariates:
            continue
        values = mean + sd * cohort.covariates[:, layout.covariates.index(name)].astype(float)
        codes: dict[str, float] = {}
        if column_key(column) == "sex":
            values, codes = _coded_sex(values, level, genotyped_male(cohort))
            if not codes:
                continue
        elif level in ANSWERS and source_columns.count(column) == 1:
            values = values if ANSWERS[level] else 1 - values
            codes = ANSWERS | ZERO_AND_ONE
        elif level:  # a category such as a batch, which means nothing in another cohort
            continue
        else:
            observed = values[~np.isclose(values, mean)]  # missing values were set to the mean
            codes = _two_codes(observed)
        columns[column] = values
        covariates.append(Covariate(column, *_rounded_range(values), codes))
    return pd.DataFrame(columns, cohort.people.index), covariates


def _coded_sex(
    values: np.ndarray, level: str, male: pd.Series
) -> tuple[np.ndarray, dict[str, float]]:
    """Return sex as 0 and 1, and its codes, of which there are none if its coding is unknown.

    `values` mark the category `level`, if there is one. `male` is from `genotyped_male`.
    """
    if level in MALE or level == "2":
        return (values if PLINK_MALE[level] else 1 - values), PLINK_SEXES
    if not level and 1 < values.mean() < 2:
        return 2 - values, PLINK_SEXES
    if level not in ("", "0", "1") or not 0 < values.mean() < 1:
        return values, {}
    # Studies use 0 and 1 both ways round. The codes serve as they are, and words serve as well if
    # the genotype files show which is which.
    values = 1 - values if level == "0" else values
    codes = ZERO_AND_ONE | ({"2": 0.0} if level == "1" else {})
    if male.notna().any():
        one_is_male = (values.round() == male).sum() > male.count() / 2
        codes |= {word: float(is_male == one_is_male) for word, is_male in MALE.items()}
    return values, codes


def _two_codes(values: np.ndarray) -> dict[str, float]:
    """If the `values` are two whole numbers, any third is another coding and no measurement."""
    distinct = np.unique(values.round(3)) + 0.0  # which makes -0 plain 0
    if len(distinct) != 2 or (distinct % 1).any():
        return {}
    codes = {f"{value:.0f}": float(value) for value in distinct}
    return ANSWERS | codes if codes == ZERO_AND_ONE else codes


def _rounded_range(values: np.ndarray) -> tuple[float, float]:
    """Return the range of the `values`, rounded outwards to two digits of its larger end."""
    step = 10 ** (np.floor(np.log10(np.abs(values).max())) - 1)
    steps = (values / step).round(3)  # which undoes the rounding of standardised values
    return float(np.floor(steps.min()) * step), float(np.ceil(steps.max()) * step)


def read_new_covariates(
    path: Path | None, roster: Cohort, covariates: list[Covariate], options: Options, notes: Notes
) -> tuple[pd.DataFrame, np.ndarray]:
    """Read the new people's `covariates` from --covar, which is at `path`, if there is one.

    Returns people x covariates, with NaN for what is not known, and a mask of the people who have
    a value beyond its `limits`. No prediction can be made for those.
    """
    people = roster.people
    values = pd.DataFrame(np.nan, people.index, [covariate.name for covariate in covariates])
    beyond = np.zeros(len(people), bool)
    if path is None:
        return values, beyond
    header = find_header(path)
    by_column = {}
    for covariate in covariates:
        if column := header.find(covariate.name):
            by_column[column] = covariate
    in_use = {*by_column, *roster.part("lacking", dict)}  # the second adjust tests of the scores
    unused = [column for column in data_columns(header) if column not in in_use]
    if unused:
        used = f"only {listing(list(values))}" if covariates else "no covariate"
        notes.warn(
            f"{header.name}: {listing(unused)} went unused. The model's predictions take {used}, "
            "and it computes its own PCs."
        )
    # The table's sex is checked even where the model takes sex from the genotypes alone.
    sex_columns = [column for column in data_columns(header) if is_sex(column)]
    columns = list(dict.fromkeys([*by_column, *sex_columns]))
    if not columns:
        return values, beyond

    ids = Ids(roster.layout.people_file, people["FID"], people["IID"])
    records = read_records("--covar", header, columns, ids, options, notes)
    for column, covariate in by_column.items():
        missing_codes = MissingCodes.of(options.missing_codes, column).numbers
        read = _read_codes if covariate.codes else _read_measurements
        column_values = records.by_person(read(records.table, column, covariate, missing_codes))
        values[covariate.name] = column_values
        beyond |= _beyond_limits(column_values, covariate, header.name, column, notes)
    for column in sex_columns:
        male = genotyped_male(roster).to_numpy()
        coding = by_column.get(column)
        if coding and "male" in coding.codes:
            stated = np.abs(values[coding.name].to_numpy() - coding.codes["female"])
        else:
            stated = records.by_person(stated_sex(records.table, column, male[records.person]))
        _note_other_sex(stated, male, f"{header.name}, column {column}", notes)
    return values, beyond


def _note_other_sex(stated: np.ndarray, genotyped: np.ndarray, place: str, notes: Notes) -> None:
    """Warn of the people whose two sexes differ. Each is 1 for male, 0 for female, or NaN."""
    differs = np.abs(stated - genotyped) > 0
    notes.count("--covar", "people", "of another sex in the genotypes", differs.sum())
    if differs.any():
        notes.warn(
            f"{place}: some people have another sex in the genotypes. Their samples may be "
            "swapped, in which case their results are somebody else's. Compare the column with "
            "the .fam or .psam, where 1 is male and 2 is female."
        )


def _beyond_limits(
    values: np.ndarray, covariate: Covariate, file: str, column: str, notes: Notes
) -> np.ndarray:
    """Mask the `values` beyond the covariate's limits and warn of them, or stop if all are."""
    low, high = covariate.limits
    far = (values < low) | (values > high)
    if far.any():
        problem = (
            f"{file}, column {column}: values such as {values[far][0]:g} lie far "
            f"outside the model's, which run from {covariate.lowest:g} to {covariate.highest:g}"
        )
        remedy = "Give them in the same unit, write NA for what is missing, or leave it out."
        if far.sum() == np.isfinite(values).sum():
            raise InputError(f"{problem}. {remedy}")
        notes.warn(f"{problem}, so those people have no prediction. {remedy}")
        notes.count(column, "people", "not predicted: far outside the model's", far.sum())
    return far


def _read_measurements(
    table: Table, column: str, covariate: Covariate, missing_codes: list[float]
) -> np.ndarray:
    values = table.numbers(column)
    if covariate.lowest > PLINK_CODE:
        missing_codes = [*missing_codes, PLINK_CODE]
    return np.where(np.isin(values, missing_codes), np.nan, values)


def _read_codes(
    table: Table, column: str, covariate: Covariate, missing_codes: list[float]
) -> np.ndarray:
    words = table.text(column).str.lower().str.removesuffix(".0")
    missing = [f"{code:g}" for code in (*missing_codes, PLINK_CODE)]
    if covariate.codes == PLINK_SEXES and (words == "2").any():
        missing.append("0")  # PLINK's unknown sex; without a 2, it may as well be one of the sexes
    words = words.mask(words.isin(missing))
    unknown = words.notna() & ~words.isin(covariate.codes)
    advice = f"is not coded as the model's was. Write one of {listing(list(covariate.codes), 30)}."
    table.refuse(column, unknown.to_numpy(), advice)
    return words.map(covariate.codes).to_numpy(float)
