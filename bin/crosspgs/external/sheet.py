"""The --sumstats sheet: which files are each trait's external GWAS, and how to read them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from crosspgs.errors import InputError
from crosspgs.external.formats import GWAS_LAYOUTS
from crosspgs.external.size import LARGEST_STUDY, SIZES, smallest_plausible
from crosspgs.notes import Notes
from crosspgs.tables.header import column_key, listing
from crosspgs.tables.names import short_score_name
from crosspgs.tables.spellings import COMMA_GROUPS, POINT_GROUPS, fit_pattern
from crosspgs.tables.table import Table, read_table

SHEET_COLUMNS = ["trait", "file", *SIZES, "columns", "overlap", "reverse"]
SHEET_COLUMNS += ["name", "ancestry", "related", "partial"]
MOST_STUDIES = 20  # for one trait; each pair of them is tested for shared people


@dataclass(frozen=True)
class Study:
    """One row of the sheet."""

    trait: str
    file: str  # a path or glob, relative to the sheet
    sizes: dict[str, float] = field(default_factory=dict)  # those of SIZES that the row fills in
    columns: dict[str, str] = field(default_factory=dict)  # the user's column for some fields
    reverse: bool | None = None  # the study's trait runs against the cohort's; None if not stated
    number: int = 0  # among the trait's studies
    name: str = ""  # empty for a trait's only study, unless the sheet gives one
    ancestry: str = ""
    related: bool = False  # it is of another trait
    partial: bool = False  # it lacks some chromosomes on purpose

    @property
    def label(self) -> str:
        """What messages and the report call the study."""
        return f"{self.trait} ({self.name})" if self.name else self.trait


def study_key(trait: int, number: int) -> str:
    """Return the name, in files and commands, of the study with this `number` of this `trait`."""
    return f"{trait:03}_{number:02}"


def read_sheet(path: Path, traits: Sequence[str], notes: Notes) -> tuple[list[Study], list[Study]]:
    """Return the studies, and those of them that the user declares free of overlap.

    A study's trait is spelt as in `traits`, if it is there. Unread columns are listed in `notes`.
    """
    table = _read_checked_table(path, notes)
    spelling = {column_key(trait): trait for trait in traits}
    trait_names = [
        typed if typed in traits else spelling.get(column_key(typed), typed)
        for typed in table.raw("trait")
    ]
    numbers = pd.Series(trait_names).groupby(trait_names).cumcount().to_numpy()
    table.refuse("trait", numbers >= MOST_STUDIES, f"has over {MOST_STUDIES} studies, the limit.")

    sizes = _sizes(table)
    blank = np.full(len(table), np.nan)
    reverse, related, partial = (
        table.flags(column) if table.find(column) else blank
        for column in ("reverse", "related", "partial")
    )
    ancestry = table.labels("ancestry").fillna("") if table.find("ancestry") else [""] * len(table)
    study_names = _study_names(table, trait_names, related == 1)
    overlap = {"none": 1.0, "test": 0.0}
    declared = table.coded("overlap", overlap, "a choice") if table.find("overlap") else blank
    studies = [
        Study(
            trait=trait,
            file=file,
            sizes={size: float(values[row]) for size, values in sizes.items() if values[row] > 0},
            columns=_column_map(table.take(np.array([row]))),
            reverse=None if np.isnan(reverse[row]) else bool(reverse[row]),
            number=int(numbers[row]),
            name=study_names[row],
            ancestry=ancestry[row],
            related=bool(related[row] == 1),
            partial=bool(partial[row] == 1),
        )
        for row, (trait, file) in enumerate(zip(trait_names, table.raw("file"), strict=True))
    ]
    reads = pd.Series([(study.trait, Path(study.file), str(study.columns)) for study in studies])
    table.refuse("file", reads.duplicated().to_numpy(), "is listed twice for its trait.")
    without_overlap = [study for study, flag in zip(studies, declared, strict=True) if flag == 1]
    return studies, without_overlap


def _read_checked_table(path: Path, notes: Notes) -> Table:
    """Read the sheet, and refuse it if a column is misspelt or a row lacks its trait or file."""
    table = read_table(path, expected=SHEET_COLUMNS)
    if not (table.find("trait") and table.find("file")):
        raise InputError(
            f"{table.name}: --sumstats takes a table with the columns trait and file, which names "
            f"the GWAS files. This one has {listing(table.columns)}."
        )
    known = set(map(table.find, SHEET_COLUMNS))
    remarks = [column for column in table.columns if column not in known]
    _refuse_misspelt(table, remarks)
    notes.count(table.name, "columns", f"not read: {listing(remarks, 100)}", len(remarks))
    for column in ("trait", "file"):
        table.refuse(column, (table.raw(column) == "").to_numpy(), "is empty. Fill it in.")
    return table


def _study_names(table: Table, traits: list[str], related: np.ndarray) -> list[str]:
    """A study that needs a name and has none is named after its file, or else its line."""
    rows = pd.DataFrame({"trait": traits, "name": ""})
    if table.find("name"):
        rows["name"] = table.text("name").fillna("")
        repeated = rows.assign(name=rows["name"].str.lower()).duplicated() & (rows["name"] != "")
        table.refuse("name", repeated.to_numpy(), "names two studies of one trait. Change one.")
    unnamed = (rows["name"] == "") & (rows["trait"].duplicated(keep=False) | related)
    stems = pd.Series([short_score_name(Path(file)) for file in table.raw("file")])
    rows["name"] = rows["name"].mask(unnamed, stems)
    lines = pd.Series([f"line {line}" for line in table.lines])
    return rows["name"].mask(unnamed & rows.duplicated(keep=False), lines).tolist()


def warn_of_unknown_ancestries(
    sheet: Path, studies: Sequence[Study], labels: list[str], notes: Notes
) -> None:
    """Warn of each study's ancestry that is none of the cohort's `labels`.

    It is no error, since the cohort may lack that ancestry. But the label may be misspelt.
    """
    known = {"", *(label.lower() for label in labels)}
    unknown = {study.ancestry for study in studies if study.ancestry.lower() not in known}
    if unknown:
        notes.warn(
            f"{sheet.name}: nobody in the cohort has the ancestry {listing(sorted(unknown))}, so "
            f"allele frequencies decide whose LD is used. --ancestry has {listing(labels)}."
        )


def _refuse_misspelt(table: Table, unknown: list[str]) -> None:
    """Columns of remarks are welcome, but `ncases` or `column` must not be passed over."""
    lacking = [column for column in SHEET_COLUMNS if not table.find(column)]
    for name in unknown:
        key = column_key(name)
        if close := get_close_matches(key, lacking, 1, 0.75):
            raise InputError(
                f'{table.name}: the column "{name}" is not known. Did you mean "{close[0]}"? '
                "If it holds remarks, call it notes."
            )


def _sizes(table: Table) -> dict[str, np.ndarray]:
    """Each of the sheet's columns of sample sizes, with NaN for an empty cell."""
    # People come in whole numbers, so the comma in 250,000 can only group thousands.
    plain_cells = {
        column: pc.if_else(
            fit_pattern(cells, COMMA_GROUPS), pc.replace_substring(cells, ",", ""), cells
        )
        for column, cells in table.cells.items()
    }
    plain = replace(table, cells=plain_cells)
    sizes = {size: plain.numbers(size) for size in SIZES if table.find(size)}
    for size, values in sizes.items():
        # 250.000 is a quarter of a million in much of Europe.
        dotted = fit_pattern(table.cells[table.require(size)], POINT_GROUPS).to_numpy()
        bad = (values < smallest_plausible(size)) | (values > LARGEST_STUDY) | dotted
        table.refuse(size, bad, "is not a number of people in a GWAS. Write it as 250000.")

    nobody = np.zeros(len(table))
    has_cases = sizes.get("n_cases", nobody) > 0
    has_controls = sizes.get("n_controls", nobody) > 0
    for size in sizes.keys() & {"n_cases", "n_controls"}:
        total_gives_the_rest = sizes.get("n", nobody) > sizes[size]
        alone = (sizes[size] > 0) & (has_cases != has_controls) & ~total_gives_the_rest
        table.refuse(size, alone, "needs its counterpart. Give both n_cases and n_controls.")
    return sizes


def _column_map(row: Table) -> dict[str, str]:
    if not row.find("columns") or row.text("columns").isna().all():
        return {}
    return GWAS_LAYOUTS.parse_map(row.raw("columns")[0], f"{row.name}, line {row.lines[0]}")
