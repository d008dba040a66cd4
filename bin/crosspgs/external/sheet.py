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
from crosspgs.external.size import FEWEST_PEOPLE, MOST_PEOPLE, SIZES
from crosspgs.notes import Notes
from crosspgs.tables.header import column_key, listing
from crosspgs.tables.names import score_name
from crosspgs.tables.spellings import COMMA_GROUPS, POINT_GROUPS, matches
from crosspgs.tables.table import Table, read_table

COLUMNS = ["trait", "file", *SIZES, "columns", "overlap", "reverse"]
COLUMNS += ["name", "ancestry", "related", "partial"]
MOST_STUDIES = 20  # for one trait


@dataclass(frozen=True)
class Study:
    trait: str
    file: str  # a path or glob, relative to the sheet
    sizes: dict[str, float] = field(default_factory=dict)  # those of SIZES that are given
    columns: dict[str, str] = field(default_factory=dict)
    reverse: bool | None = None  # the study's trait runs against the cohort's; None if not stated
    number: int = 0  # among the trait's studies
    name: str = ""  # empty for a trait's only study, unless the sheet gives one
    ancestry: str = ""
    related: bool = False  # it is of another trait
    partial: bool = False  # it lacks some chromosomes on purpose

    @property
    def label(self) -> str:
        return f"{self.trait} ({self.name})" if self.name else self.trait


def study_key(trait: int, number: int) -> str:
    """How tasks name a study, in files and commands."""
    return f"{trait:03}_{number:02}"


def read_sheet(path: Path, traits: Sequence[str], notes: Notes) -> tuple[list[Study], list[Study]]:
    """Return the studies, and those of them that the user declares free of overlap.

    A study's trait is spelt as in `traits`, if it is there. Other columns are listed in `notes`.
    """
    table = read_table(path, expected=COLUMNS)
    if not (table.find("trait") and table.find("file")):
        raise InputError(
            f"{table.name}: --sumstats takes a table with the columns trait and file, which names "
            f"the GWAS files. This one has {listing(table.columns)}."
        )
    known = set(map(table.find, COLUMNS))
    remarks = [column for column in table.columns if column not in known]
    _refuse_misspelt(table, remarks)
    notes.count(table.name, "columns", f"not read: {listing(remarks, 100)}", len(remarks))
    for column in ("trait", "file"):
        table.refuse(column, (table.raw(column) == "").to_numpy(), "is empty. Fill it in.")
    spelt = {column_key(trait): trait for trait in traits}
    names = [n if n in traits else spelt.get(column_key(n), n) for n in table.raw("trait")]
    numbers = pd.Series(names).groupby(names).cumcount().to_numpy()
    table.refuse("trait", numbers >= MOST_STUDIES, f"has over {MOST_STUDIES} studies, the limit.")

    sizes = _sizes(table)
    blank = np.full(len(table), np.nan)
    reverse, related, partial = (
        table.flags(column) if table.find(column) else blank
        for column in ("reverse", "related", "partial")
    )
    ancestry = table.labels("ancestry").fillna("") if table.find("ancestry") else [""] * len(table)
    titles = _study_names(table, names, related == 1)
    overlap = {"none": 1.0, "test": 0.0}
    declared = table.coded("overlap", overlap, "a choice") if table.find("overlap") else blank
    studies = [
        Study(
            trait=name,
            file=file,
            sizes={size: float(values[row]) for size, values in sizes.items() if values[row] > 0},
            columns=_column_map(table.take(np.array([row]))),
            reverse=None if np.isnan(reverse[row]) else bool(reverse[row]),
            number=int(numbers[row]),
            name=titles[row],
            ancestry=ancestry[row],
            related=bool(related[row] == 1),
            partial=bool(partial[row] == 1),
        )
        for row, (name, file) in enumerate(zip(names, table.raw("file"), strict=True))
    ]
    reads = pd.Series([(own.trait, Path(own.file), str(own.columns)) for own in studies])
    table.refuse("file", reads.duplicated().to_numpy(), "is listed twice for its trait.")
    return studies, [study for study, flag in zip(studies, declared, strict=True) if flag == 1]


def _study_names(table: Table, traits: list[str], related: np.ndarray) -> list[str]:
    """A study that needs a name and has none is named after its file, or else its line."""
    rows = pd.DataFrame({"trait": traits, "name": ""})
    if table.find("name"):
        rows["name"] = table.text("name").fillna("")
        repeated = rows.assign(name=rows["name"].str.lower()).duplicated() & (rows["name"] != "")
        table.refuse("name", repeated.to_numpy(), "names two studies of one trait. Change one.")
    unnamed = (rows["name"] == "") & (rows["trait"].duplicated(keep=False) | related)
    stems = pd.Series([score_name(Path(file)) for file in table.raw("file")])
    rows["name"] = rows["name"].mask(unnamed, stems)
    lines = pd.Series([f"line {line}" for line in table.lines])
    return rows["name"].mask(unnamed & rows.duplicated(keep=False), lines).tolist()


def check_ancestries(
    sheet: Path, studies: Sequence[Study], labels: list[str], notes: Notes
) -> None:
    """A study may be of an ancestry that the cohort lacks, or its label may be misspelt."""
    known = {label.lower() for label in labels}
    if unknown := {own.ancestry for own in studies if own.ancestry.lower() not in {"", *known}}:
        notes.warn(
            f"{sheet.name}: nobody in the cohort has the ancestry {listing(sorted(unknown))}, so "
            f"allele frequencies decide whose LD is used. --ancestry has {listing(labels)}."
        )


def _refuse_misspelt(table: Table, unknown: list[str]) -> None:
    """Columns of remarks are welcome, but `ncases` or `column` must not be passed over."""
    lacking = [column for column in COLUMNS if not table.find(column)]
    for name in unknown:
        key = column_key(name)
        if close := get_close_matches(key, lacking, 1, 0.75):
            raise InputError(
                f'{table.name}: the column "{name}" is not known. Did you mean "{close[0]}"? '
                "If it holds remarks, call it notes."
            )


def _sizes(table: Table) -> dict[str, np.ndarray]:
    # People are whole, so 250,000 is not ambiguous.
    plain = {
        column: pc.if_else(
            matches(cells, COMMA_GROUPS), pc.replace_substring(cells, ",", ""), cells
        )
        for column, cells in table.cells.items()
    }
    sizes = {s: replace(table, cells=plain).numbers(s) for s in SIZES if table.find(s)}
    for size, values in sizes.items():
        # 250.000 is a quarter of a million in much of Europe.
        dotted = matches(table.cells[table.require(size)], POINT_GROUPS).to_numpy()
        least = FEWEST_PEOPLE if size in ("n", "n_effective") else 1
        bad = (values < least) | (values > MOST_PEOPLE) | dotted
        table.refuse(size, bad, "is not a number of people in a GWAS. Write it as 250000.")
    cases, controls = (
        sizes.get(size, np.zeros(len(table))) > 0 for size in ("n_cases", "n_controls")
    )
    total = sizes.get("n", np.zeros(len(table)))
    for size in sizes.keys() & {"n_cases", "n_controls"}:
        alone = (sizes[size] > 0) & (cases != controls) & ~(total > sizes[size])
        table.refuse(size, alone, "needs its counterpart. Give both n_cases and n_controls.")
    return sizes


def _column_map(row: Table) -> dict[str, str]:
    if not row.find("columns") or row.text("columns").isna().all():
        return {}
    return GWAS_LAYOUTS.parse_map(row.raw("columns")[0], f"{row.name}, line {row.lines[0]}")
