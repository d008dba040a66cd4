"""The covariates that a prediction may use: measurements and sex, but no batch or centre."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.options import Options
from crosspgs.cohort.records import read_records
from crosspgs.errors import InputError
from crosspgs.model.prediction import Prediction
from crosspgs.notes import Notes
from crosspgs.tables.header import column_key, find_header
from crosspgs.tables.ids import Ids
from crosspgs.tables.missing_codes import PLINK_CODE
from crosspgs.tables.spellings import PLINK_MALE, is_number

FARTHEST = 8  # SD from the reference's mean; beyond, a value is a code or in another unit


def of_cohort(cohort: Cohort) -> pd.DataFrame:
    """In their own units. Sex is 1 for males, if it can be told which they are."""
    layout, columns = cohort.layout, dict[str, np.ndarray]()
    for name, (mean, sd) in cohort.part("covariate_scales", dict).items():
        if name in layout.pcs or name not in layout.covariates:
            continue
        values = mean + sd * cohort.covariates[:, layout.covariates.index(name)]
        column, _, level = name.partition("=")
        if column_key(column) != "sex":
            columns |= {} if level else {column: values}
        elif PLINK_MALE.get(level) in (0, 1):
            columns[column] = values if PLINK_MALE[level] else 1 - values
        elif not level and 1 < mean < 2:
            columns[column] = 2 - values
    return pd.DataFrame(columns, cohort.people.index)


def of_strangers(
    path: Path | None, roster: Cohort, predictions: list[Prediction], options: Options, notes: Notes
) -> pd.DataFrame:
    """NaN for what is not given. A value is judged by the model, never by the others' values."""
    people, names = roster.people, predictions[0].covariates if predictions else []
    found = pd.DataFrame(np.nan, people.index, names)
    if path is None:
        return found
    header = find_header(path)
    columns = {name: column for name in names if (column := header.find(name))}
    if not columns:
        used = f"uses only {', '.join(names)}" if names else "uses no covariate"
        notes.warn(f"{header.name} was not read: the model {used}, and computes its own PCs.")
        return found
    ids = Ids(roster.layout.people_file, people["FID"], people["IID"])
    records = read_records("--covar", header, list(columns.values()), ids, options, notes)
    codes = [float(code) for code in options.missing_codes if is_number(code)]
    for name, column in columns.items():
        if column_key(name) == "sex":
            advice = "is no sex. Write male and female, or 1 and 2 as PLINK does."
            words = records.table.text(column).str.lower().str.removesuffix(".0")
            records.table.refuse(
                column, (words.notna() & ~words.isin(PLINK_MALE)).to_numpy(), advice
            )
            found[name] = records.by_person(words.map(PLINK_MALE).to_numpy(float))
            continue
        values, place = records.table.numbers(column), names.index(name) - len(names) - 1
        values[np.isin(values, codes)] = np.nan
        mean, sd = predictions[0].mean[place], np.sqrt(predictions[0].covariance[place, place])
        values[(values == PLINK_CODE) & (mean - 4 * sd > PLINK_CODE)] = np.nan
        far = np.abs(values - mean) > FARTHEST * sd
        if sd > 0 and far.sum() > len(values) / 2:
            raise InputError(
                f"{header.name}, column {column}: values such as {values[far][0]:g} lie far from "
                f"the model's, which have mean {mean:.3g} and SD {sd:.3g}. Give them in the same "
                "unit, write NA for what is missing, or leave the column out."
            )
        notes.count(column, "values", "taken as missing: far from the model's", far.sum())
        found[name] = records.by_person(np.where(far, np.nan, values))
    return found
