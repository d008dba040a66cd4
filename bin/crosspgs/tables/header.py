"""Finds a table's separator and header line, and its columns by name."""

import csv
import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import mode
from string import digits
from typing import NamedTuple

import pyarrow as pa

from crosspgs.errors import InputError
from crosspgs.tables.formulas import restored
from crosspgs.tables.text import composed, open_text, read_line

WHITESPACE = " "  # as a separator: any run of spaces and tabs
SEPARATORS = ("\t", ",", ";", "|", WHITESPACE)
SAMPLE_LINES = 60  # enough to reach past any titles, and to see which line the rows fit
MAX_COLUMNS = 100_000
POSSIBLE_TITLE = re.compile(r"[^\d-].{0,60}|\d+[^\d.].{0,60}")  # short, and not a number
COMMENT = re.compile(r"##|#\s*$|#\w+=")

IID_NAMES = ["IID", "eid", "f.eid", "participant.eid", "ID_2", "ID", "sample_id", "sampleid"]
IID_NAMES += ["participant_id", "person_id", "subject_id", "individual_id", "patient_id", "sample"]
IID_NAMES += ["research_id"]
FID_NAMES = ["FID", "FamID", "family_id", "ID_1"]
# Files that are written without a header: the first titles, and the stem of the numbered rest.
HEADERLESS = {".eigenvec": (("FID", "IID"), "PC")}


class EmptyTable(InputError):
    """A file with no rows, which some lists may be."""


def column_key(name: str) -> str:
    """The form in which column names are compared: `#Entry Date` is `entry_date`."""
    return re.sub(r"[\s._-]+", "_", composed(name).lstrip("#").strip().lower())


def bare_key(name: str) -> str:
    """As `column_key`, without underscores, so that `effect_allele` is also `EffectAllele`."""
    return column_key(name).replace("_", "")


def listing(names: Iterable[object], limit: int = 12) -> str:
    """The first few of some names, for a message."""
    shown = [str(name)[:60] for name in names]
    more = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more


@dataclass(frozen=True)
class Header:
    """Where a table's rows start, how they are cut into cells, and what its columns are called."""

    path: Path
    separator: str
    titles: tuple[str, ...]  # one for each cell of a row, as written; "" over an unnamed column
    skip: int = 0  # the lines before the first row
    preamble: tuple[str, ...] = ()  # the lines above the header
    footer: str = ""  # the pattern of a line that ends the rows, where a format has notes below

    @property
    def name(self) -> str:
        """The file's name, for messages."""
        return self.path.name

    @cached_property
    def places(self) -> dict[str, int]:
        """Where each named column stands. Repeated names are told apart by their number."""
        repeats = Counter(self.titles)
        return {
            title if repeats[title] == 1 else f"{title} (column {place + 1})": place
            for place, title in enumerate(self.titles)
            if title
        }

    @property
    def columns(self) -> list[str]:
        """The names of the columns that have one, in order."""
        return list(self.places)

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        by_key = defaultdict(list)
        for column, place in self.places.items():
            by_key[bare_key(self.titles[place])].append(column)
        return dict(by_key)

    def find(self, *names: str) -> str | None:
        """The column called by the first of `names` that the table has, in any letter case."""
        for name in names:
            columns = self._called(name)
            if len(columns) > 1:
                raise InputError(
                    f'{self.name}: "{name}" could be any of the columns {listing(columns)}. '
                    "Give each column a name of its own."
                )
            if columns:
                return columns[0]
        return None

    def _called(self, name: str) -> list[str]:
        """The columns whose names are spelt most like this one."""
        if name in self.places:
            return [name]
        loose_matches = self._by_key.get(bare_key(name), [])
        close_matches = [
            column
            for column in loose_matches
            if column_key(self.titles[self.places[column]]) == column_key(name)
        ]
        return close_matches or loose_matches

    def require(self, *names: str, option: str = "") -> str:
        """Like `find`, but a missing column is refused; `option` is where the user named it."""
        if column := self.find(*names):
            return column
        wanted = bare_key(names[0])
        close = difflib.get_close_matches(wanted, self._by_key, n=1)
        close = close or [key for key in self._by_key if len(wanted) > 2 and wanted in key]
        raise InputError(
            f'{self.name}: it has no column "{names[0]}"'
            + (f", which {option} names." if option else ".")
            + (f' Did you mean "{self._by_key[close[0]][0]}"?' if close else "")
            + f" Its columns are {listing(self.columns)}."
        )


class _Merit(NamedTuple):
    """The evidence that a line is the header. Each field outweighs those after it."""

    has_known_names: bool
    most_rows_fit: bool
    known_names: int
    has_several_cells: bool
    rows_that_fit: int


class _Candidate(NamedTuple):
    """One line, cut at one separator, as the header."""

    merit: _Merit
    separator: str
    line: int  # counted from 0
    cells: list[str]


def find_header(path: Path, expected: Iterable[str] = (), optional: bool = False) -> Header:
    """Find the header below any titles and comments, from the first lines alone.

    `expected` holds names that the header may have, besides those of ID columns. With `optional`,
    a file that shows none of them has no header, and its columns are called 1, 2, ...
    """
    lines, sample = _first_lines(path)
    keys = {bare_key(name) for name in (*expected, *IID_NAMES, *FID_NAMES)}
    candidates: list[_Candidate] = []
    for separator in SEPARATORS:
        candidates += _candidates(sample, separator, keys)
    if not candidates:
        raise EmptyTable(f"{path.name}: the file is empty.")
    merit, separator, line, cells = max(candidates, key=lambda candidate: candidate.merit)
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"{path.name}: it has over {MAX_COLUMNS:,} columns, the limit.")
    usual_titles = [HEADERLESS[suffix] for suffix in path.suffixes if suffix in HEADERLESS]
    if (optional or usual_titles) and not merit.has_known_names:
        first_row = next((number for number, text in sample.items() if text[0] != "#"), line)
        named, stem = usual_titles[0] if usual_titles else ((), "")
        numbered = (f"{stem}{n + 1}" for n in range(_last_filled(cells) - len(named)))
        return Header(path, separator, (*named, *numbered), first_row)
    titles = restored(pa.array([cells[0].lstrip("#").strip(), *cells[1:]])).to_pylist()
    return Header(path, separator, tuple(titles), line + 1, tuple(lines[:line]))


def _first_lines(path: Path) -> tuple[list[str], dict[int, str]]:
    """The first lines, and by their index those that are neither blank nor plainly comments."""
    lines: list[str] = []
    sample: dict[int, str] = {}
    with open_text(path) as stream:
        while len(sample) < SAMPLE_LINES:
            line = composed(read_line(stream, path.name))
            if not line:
                break
            if "\0" in line:
                raise InputError(f"{path.name}: it is not UTF-8 text. Save it as text.")
            content = line.strip(' \t\n,;"')
            if content == "---" and len(sample) > 1:
                break  # CDC WONDER's notes follow, and may outnumber its rows
            if content and not COMMENT.match(line):
                sample[len(lines)] = line.rstrip("\n")
            lines.append(line.rstrip("\n"))
    return lines, sample


def _candidates(sample: dict[int, str], separator: str, keys: set[str]) -> Iterator[_Candidate]:
    """Yield each line of the sample as the header. `keys` are the names that are expected."""
    rows = {number: _split(line, separator) for number, line in sample.items()}
    shapes = [(_last_filled(cells), len(cells)) for cells in rows.values()]
    for index, (number, cells) in enumerate(rows.items()):
        rows_below = list(rows.values())[index + 1 :]
        if _lacks_row_names(sample[number], cells, rows_below):
            cells = ["", *cells]
        titles = _last_filled(cells)
        if not titles:
            continue
        fitting_widths = [
            width for filled, width in shapes[index + 1 :] if filled <= titles <= width
        ]
        known_names = sum(
            bare_key(cell) in keys and not _in_a_series(cell, place, rows.values())
            for place, cell in enumerate(cells[:100])
            if POSSIBLE_TITLE.fullmatch(cell)
        )
        merit = _Merit(
            has_known_names=known_names > 0,
            most_rows_fit=2 * len(fitting_widths) > len(rows_below),
            known_names=known_names,
            has_several_cells=titles > 1 and not sample[number].startswith("# "),
            rows_that_fit=len(fitting_widths),
        )
        trailing_cells = [""] * (mode(fitting_widths or [titles]) - titles)
        yield _Candidate(merit, separator, number, cells[:titles] + trailing_cells)


def _in_a_series(cell: str, place: int, rows: Iterable[list[str]]) -> bool:
    """In a column with ID_1 and ID_3, ID_2 is a person and no title."""
    stem = cell.rstrip(digits)
    others = {row[place] for row in rows if len(row) > place} - {cell}
    return stem != cell and any(other.rstrip(digits) == stem != other for other in others)


def _lacks_row_names(line: str, cells: list[str], below: list[list[str]]) -> bool:
    """R's write.table puts no title over its row names, which are quoted or else numbers."""
    if {len(row) for row in below} != {len(cells) + 1} or not any(row[-1] for row in below):
        return False
    names = {row[0] for row in below}
    numbered = len(names) > 1 and all(map(str.isdecimal, names))
    return len(names) == len(below) and all(cells) and (numbered or line.startswith('"'))


def _last_filled(cells: list[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)


def _split(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        line = " ".join(line.removeprefix("# ").split())
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell too long to be one: this is not the separator
        return []
    return [cell.strip() for cell in cells]
