"""The one reader of users' tables. Cells stay text until a column is asked for as something."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosspgs.errors import InputError
from crosspgs.tables import dates, spellings
from crosspgs.tables.header import FID_NAMES, IID_NAMES, EmptyTable, Header, find_header, listing
from crosspgs.tables.rows import stream_cells
from crosspgs.tables.text import composed

MAX_ROWS = 100_000_000
SAMPLE_ROWS = 1000  # rows enough to show how a column is spelt


@dataclass(frozen=True)
class Table:
    """Some columns of a user's table, as text.

    Methods take a column's name in any letter case, return a value for each row, and refuse a bad
    cell by its line.
    """

    header: Header
    cells: dict[str, pa.ChunkedArray]
    lines: np.ndarray  # each row's line in the file

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def name(self) -> str:
        """The file's name, for messages."""
        return self.header.name

    @property
    def columns(self) -> list[str]:
        """The columns that were read. The header may have more."""
        return list(self.cells)

    def find(self, *names: str) -> str | None:
        """The column called by the first of `names` that the file has, or None."""
        return self.header.find(*names)

    def require(self, *names: str, option: str = "") -> str:
        """Like `find`, but a missing column is refused; `option` is where the user named it."""
        return self.header.require(*names, option=option)

    def take(self, rows: np.ndarray) -> "Table":
        """The rows given by a mask or by their indices."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        cells = {column: values.take(rows) for column, values in self.cells.items()}
        return Table(self.header, cells, self.lines[rows])

    def blank(self, words: Iterable[str], columns: Iterable[str] | None = None) -> "Table":
        """The table with the cells that say one of `words`, in any letter case, made missing.

        Only `columns` change (default: all).
        """
        unwanted = pa.array([composed(word).lower() for word in words], pa.string())
        cells = dict(self.cells)
        for column in self.cells if columns is None else columns:
            is_unwanted = pc.is_in(pc.utf8_lower(cells[column]), unwanted)
            cells[column] = pc.if_else(is_unwanted, "", cells[column])
        return Table(self.header, cells, self.lines)

    def error(self, column: str, bad: np.ndarray, problem: str) -> InputError:
        """The error for the first row that `bad` marks: file, line, column: "cell" `problem`."""
        row = int(bad.argmax())
        column = self.require(column)
        cell = self.cells[column][row].as_py()[:60].replace("\n", " ")
        more = f" ({bad.sum():,} such cells)" if bad.sum() > 1 else ""
        place = f"{self.name}, line {self.lines[row]}, column {column}{more}"
        return InputError(f'{place}: "{cell}" {problem}')

    def refuse(self, column: str, bad: np.ndarray, problem: str) -> None:
        """Stop with that error, if `bad` marks any row."""
        if bad.any():
            raise self.error(column, bad, problem)

    def raw(self, column: str) -> pd.Series:
        """The cells as written: `NA` stays text."""
        return self.cells[self.require(column)].to_pandas()

    def text(self, column: str) -> pd.Series:
        """The cells as text, NaN where missing."""
        return self._present(column).to_pandas()

    def labels(self, column: str) -> pd.Series:
        """Text in which `Asian` and `asian` are one label, as are `1` and `1.0`. -9 is missing."""
        cells = pc.replace_substring_regex(self._present(column), r"[\s\pZ]+", " ")
        text = cells.to_pandas()
        counts = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        written = counts.index.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
        commonest = pd.Series(written).groupby(written.str.lower()).transform("first")
        commonest[commonest == "-9"] = np.nan
        return text.map(dict(zip(counts.index, commonest, strict=True))).astype(str)

    def has_numbers(self, column: str) -> bool:
        """Whether any cell is a number, however it is spelt."""
        cells = self._present(column)
        return any(
            pc.any(spellings.fit_pattern(part, spellings.ANY_NUMBER)).as_py()
            for part in (cells[:SAMPLE_ROWS], cells)
        )

    def numbers(self, column: str, lenient: bool = False) -> np.ndarray:
        """Floats, NaN where missing. Text and infinities are refused, or NaN if `lenient`."""
        cells = self._present(column)
        if spellings.may_have_point_groups(cells[:SAMPLE_ROWS]) and any(
            spellings.shows_decimal_commas(other[:SAMPLE_ROWS]) for other in self.cells.values()
        ):
            self.refuse(
                column,
                spellings.fit_pattern(cells, spellings.POINT_GROUPS).to_numpy(),
                "is ambiguous: the table has decimal commas, so a point may mark thousands. "
                "Save it without thousands separators.",
            )
        try:
            values = cells.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            cells = spellings.with_decimal_points(cells)
            self.refuse(
                column,
                spellings.fit_pattern(cells, spellings.ANY_COMMA).to_numpy(),
                "is ambiguous: the column does not show whether a comma marks decimals or "
                "thousands. Write numbers as 1234.5.",
            )
            readable = pc.if_else(spellings.fit_pattern(cells, spellings.PLAIN_NUMBER), cells, None)
            values = readable.cast(pa.float64()).to_numpy()
        finite = np.isfinite(values)
        if not lenient:
            bad = ~finite & cells.is_valid().to_numpy()
            self.refuse(column, bad, "is not a number. Correct it, or write NA if it is missing.")
        return np.where(finite, values, np.nan)

    def counts(self, column: str) -> np.ndarray:
        """As `numbers`, for people, cases or person-years, which often have thousands marks.

        250,000 and 250.000 are read only where the table shows what the mark means.
        """
        column = self.require(column)
        cells = self._present(column)
        samples = [other[:SAMPLE_ROWS] for other in self.cells.values()]
        decimal_points = any(map(spellings.shows_decimal_points, samples))
        decimal_commas = any(map(spellings.shows_decimal_commas, samples))
        if spellings.may_have_point_groups(cells):
            if pc.any(spellings.fit_pattern(cells, r"\..*\.")).as_py():
                cells = pc.replace_substring(cells, ".", "")
            elif not decimal_points and not spellings.shows_decimal_points(cells):
                self.refuse(
                    column,
                    spellings.fit_pattern(cells, spellings.POINT_GROUPS).to_numpy(),
                    "is ambiguous: the point may mark thousands or decimals. Save the table "
                    "without thousands marks or, if these are decimals, with two or four of them.",
                )
        elif (decimal_points or self.header.separator == ",") and not decimal_commas:
            grouped = spellings.fit_pattern(cells, spellings.COMMA_GROUPS)
            cells = pc.if_else(grouped, pc.replace_substring(cells, ",", ""), cells)
        return Table(self.header, self.cells | {column: cells}, self.lines).numbers(column)

    def coded(
        self, column: str, codes: Mapping[str, float], what: str, remedy: str = ""
    ) -> np.ndarray:
        """Return the cells' values in `codes`, NaN where missing. Any other cell "is not `what`".

        The keys of `codes` are in lower case, and `1` serves for 1.0 too.
        """
        index, labels = pd.factorize(self.text(column))
        labels = labels.str.lower().str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
        # A missing cell has the index -1, and so takes the last item of each array.
        values = np.array([*(codes.get(label, np.nan) for label in labels), np.nan])[index]
        known = np.array([*(label in codes for label in labels), True])[index]
        remedy = remedy or f"Use one of: {listing(codes, 20)}."
        self.refuse(column, ~known, f"is not {what}. {remedy}")
        return values

    def flags(self, column: str) -> np.ndarray:
        """1, 0 or NaN from 1/0, yes/no, TRUE/FALSE or case/control."""
        return self.coded(column, {"1": 1.0, "0": 0.0} | spellings.ANSWERS, "a yes or a no")

    def male(self, column: str) -> np.ndarray:
        """1, 0 or NaN from words or PLINK's 1 male, 2 female and 0 unknown.

        A column of 1 and 0 is refused, since studies use it both ways round.
        """
        zero, one, two = (
            self.raw(column).str.fullmatch(f"{digit}([.,]0+)?").to_numpy() for digit in "012"
        )
        if two.sum() <= zero.sum():
            self.refuse(
                column,
                zero | one,
                "is ambiguous: 1 may mean male or female. Write male and female or, if it holds "
                "only 1 and 0, name the column 'male' or 'female' for what 1 means.",
            )
        return self.coded(column, spellings.PLINK_MALE, "a sex")

    def dates(self, column: str) -> np.ndarray:
        """Days as datetime64[D], NaT where missing. A time of day is ignored."""
        index, readings = self._distinct_days(column)
        order_matters = ~readings["day"].eq(readings["month"])
        order = dates.shown_order(readings)
        if not order and order_matters.any():
            all_readings = pd.concat(self._distinct_days(other)[1] for other in self.cells)
            order = dates.shown_order(all_readings)

        def refuse(bad: pd.Series, problem: str) -> None:
            bad_rows = np.append(bad, False)[index]
            self.refuse(column, bad_rows, f"{problem}. Write dates as 2020-12-31.")

        refuse(~readings["whole"], "is not a date with a day, a month and a four-digit year")
        refuse(readings["day"].isna() & readings["month"].isna(), "is not a day of the calendar")
        if not order:
            refuse(
                order_matters, "is ambiguous: the table does not show whether day or month is first"
            )
        days = np.append(readings[order or "day"], np.datetime64("NaT"))
        return days.astype("datetime64[D]")[index]

    def _distinct_days(self, column: str) -> tuple[np.ndarray, pd.DataFrame]:
        """Each row's index among the distinct dates (-1 if missing), and their `readings`."""
        days = pc.replace_substring_regex(self._present(column), dates.TIME_OF_DAY, "")
        index, texts = pd.factorize(days.to_pandas())
        return index, dates.readings(pd.Series(texts))

    def _present(self, column: str) -> pa.ChunkedArray:
        """The cells, with null for each word that means missing."""
        cells = self.cells[self.require(column)]
        missing = pc.is_in(cells, spellings.MISSING_WORDS)
        return pc.if_else(missing, None, cells) if pc.any(missing).as_py() else cells


def stream_table(header: Header, columns: Iterable[str] | None = None) -> Iterator[Table]:
    """Yield a long table some megabytes at a time, holding only `columns` (default: all)."""
    names = list(dict.fromkeys(header.columns if columns is None else map(header.require, columns)))
    rows = 0
    for cells, lines in stream_cells(header, [header.places[name] for name in names]):
        rows += len(lines)
        if rows > MAX_ROWS:
            raise InputError(f"{header.name}: it has over {MAX_ROWS:,} rows, the limit.")
        if len(lines):
            chunks = (pa.chunked_array([column]) for column in cells)
            yield Table(header, dict(zip(names, chunks, strict=True)), lines)
    if not rows:
        raise EmptyTable(f"{header.name}: it has no rows of data.")


def read_table(
    source: Path | Header, columns: Iterable[str] | None = None, expected: Iterable[str] = ()
) -> Table:
    """Read `columns` (default: all) and any ID columns. `expected` is as for `find_header`."""
    header = source if isinstance(source, Header) else find_header(source, expected)
    if columns is not None:
        id_columns = filter(None, [header.find(*FID_NAMES), header.find(*IID_NAMES)])
        columns = [*id_columns, *columns]
    parts = list(stream_table(header, columns))
    cells = {
        name: pa.chunked_array([part.cells[name].chunk(0) for part in parts])
        for name in parts[0].cells
    }
    return Table(header, cells, np.concatenate([part.lines for part in parts]))
