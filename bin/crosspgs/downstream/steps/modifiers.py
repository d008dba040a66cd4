"""Reads the columns of --interactions, early, so that a fault in one costs no training."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.covariates import lone_typos
from crosspgs.cohort.options import Options
from crosspgs.cohort.records import MAX_CELLS, Records, read_records
from crosspgs.downstream.interactions import Modifier
from crosspgs.errors import InputError
from crosspgs.graph import Step
from crosspgs.notes import Notes
from crosspgs.tables.header import Header, column_key, find_header, listing
from crosspgs.tables.missing_codes import read_measurements

MOST_LEVELS = 20


@dataclass(frozen=True)
class ModifierSettings(Options):
    """The columns to read, the tables that may have them, and how those are read."""

    interactions: list[str]
    categorical: list[str]
    covar: Path | None
    pheno: Path | None


@Step(
    "READ_MODIFIERS",
    "Reads the columns of --interactions.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.interactions,
    makes={"modifiers": "modifiers"},
    labels=["tables"],
)
def read_modifiers(settings: ModifierSettings, cohort: Path, out: Path = Path()) -> None:
    """Write `modifiers`, a list with a `Modifier` for each column."""
    prepared = Cohort(cohort)
    tables = filter(None, [settings.covar, settings.pheno])
    headers = [find_header(path, settings.interactions) for path in tables]
    notes = Notes()
    modifiers = {}
    for name in settings.interactions:
        column, values = _read(name, headers, prepared, settings, notes)
        modifiers[column] = _as_modifier(column, values)
    for modifier in modifiers.values():
        _check_size(modifier, prepared)
        lacking = np.isnan(modifier.values).sum()
        notes.count("--interactions", "people", f"lack {modifier.name}", lacking)
    store.save(out / "modifiers", list(modifiers.values()))
    notes.save(out / "modifiers.notes.json")


def _read(
    name: str, headers: list[Header], cohort: Cohort, settings: ModifierSettings, notes: Notes
) -> tuple[str, pd.Series]:
    """Return the column's own name, and each person's number or label."""
    header = next((header for header in headers if header.find(name)), None)
    column = header.require(name) if header else name
    if column in cohort.layout.kinds:  # a trait or an outcome, which has been read already
        return column, pd.Series(
            _without_typos(cohort.measured([column])[:, 0], column, settings, notes)
        )
    if header is None:
        raise InputError(
            f'--interactions names "{name}", which is no column of --covar or --pheno. Their '
            f"columns are {listing(cohort.table_columns)}."
        )

    # What became of the table's rows, and of a covariate's values, has been told already.
    records = read_records("--interactions", header, [column], cohort.ids, settings, Notes())
    notes = Notes() if column in cohort.part("lacking", dict) else notes
    table = records.table
    declared = column in map(header.find, settings.categorical)
    is_numeric = table.text(column).dropna().str.fullmatch(r"-?\d+(\.\d*)?").all()
    if not table.has_numbers(column) or (declared and not is_numeric):
        labels = table.labels(column).str.normalize("NFKC")
        return column, _label_of_each(records, labels, column, notes)
    numbers = read_measurements(table, column, settings.missing_codes, notes, declared)
    if column_key(column) == "sex" and 2 in numbers:
        numbers[numbers == 0] = np.nan  # PLINK's unknown sex
    if declared:
        return column, _label_of_each(records, _as_labels(pd.Series(numbers)), column, notes)
    return column, pd.Series(_without_typos(records.by_person(numbers), column, settings, notes))


def _without_typos(values: np.ndarray, column: str, options: Options, notes: Notes) -> np.ndarray:
    if options.transform == "none":
        return values
    typos = lone_typos(values, values[None])
    notes.count(
        column, "values", "not used as a modifier: alone and far from the rest", typos.sum()
    )
    return np.where(typos, np.nan, values)


def _as_labels(numbers: pd.Series) -> pd.Series:
    return numbers.map({number: f"{number:.15g}" for number in numbers.dropna().unique()}).astype(
        "str"
    )


def _label_of_each(records: Records, labels: pd.Series, column: str, notes: Notes) -> pd.Series:
    """Each person's label, from those of their rows. One whose rows disagree has none."""
    stated = pd.DataFrame({"person": records.person, "label": labels.array}).dropna()
    stated = stated.drop_duplicates()
    agreed = stated.drop_duplicates("person", keep=False).set_index("person")["label"]
    in_doubt = stated["person"].nunique() - len(agreed)
    notes.count(column, "people", "not used as a modifier: their rows disagree", in_doubt)
    return agreed.reindex(range(records.people))


def _as_modifier(column: str, values: pd.Series) -> Modifier:
    """Two numbers are two categories. The reference is the first of two, or else the commonest."""
    counts = values.value_counts().sort_index()
    if len(counts) < 2:
        held = "everybody has the same value" if len(counts) else "nobody has a value"
        raise InputError(f"--interactions names {column}, but {held}. Leave it out.")
    is_number = pd.api.types.is_float_dtype(values)
    if is_number and len(counts) > 2:
        return Modifier(column, values.to_numpy(float))
    if len(counts) > MOST_LEVELS:
        raise InputError(
            f"--interactions names {column}, which has {len(counts):,} categories, such as "
            f'"{counts.index[0][:60]}"; the limit is {MOST_LEVELS}. Merge some, or write plain '
            "numbers if it is a measurement."
        )
    reference = counts.index[0] if len(counts) == 2 else counts.idxmax()
    levels = counts.index.drop(reference).insert(0, reference)
    places = np.where(values.isna(), np.nan, levels.get_indexer(values))
    return Modifier(column, places, list(_as_labels(levels.to_series()) if is_number else levels))


def _check_size(modifier: Modifier, cohort: Cohort) -> None:
    people, covariates = cohort.covariates.shape
    columns = (covariates + 2) * (max(len(modifier.levels), 2) + 1)
    if people * columns > MAX_CELLS:
        raise InputError(
            f"--interactions names {modifier.name}. With {covariates:,} covariates, "
            f"its regression has {columns:,} columns for {people:,} people, over the limit of "
            f"{MAX_CELLS:,} values. Use fewer covariates, or merge some of its categories."
        )
