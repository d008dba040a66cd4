"""Holds a table of many millions of rows as each column's distinct cells and their numbers.

People, codes and dates all repeat, so each spelling is checked and converted only once.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crosspgs.errors import InputError
from crosspgs.kernels.records import find_first_rows
from crosspgs.tables.dates import TIME_OF_DAY
from crosspgs.tables.header import EmptyTable, Header, find_header
from crosspgs.tables.ids import Ids
from crosspgs.tables.table import Table, stream_table

# So many are held as text at once. Larger batches wait longer for fresh memory than they save.
BATCH_ROWS = 1_000_000
BATCH_CELLS = 30_000_000
BETWEEN_IDS = "\0"  # no text file can hold it
PARQUET = "parquet"  # in place of a header's separator

Part = tuple[dict[str, pa.ChunkedArray], np.ndarray]  # some rows' cells, and their lines


@dataclass(frozen=True)
class Column:
    """A column as its distinct cells, and each row's number among them."""

    cells: pa.Array
    lines: np.ndarray  # where each of the cells first stands, for messages
    numbers: np.ndarray
    was_numeric: bool  # the file stores the cells as numbers, not as text

    @classmethod
    def of(cls, cells: pa.ChunkedArray, lines: np.ndarray, is_date: bool) -> "Column":
        """Number the cells of one batch. A date loses its time of day."""
        coded = cells.dictionary_encode(null_encoding="encode").combine_chunks()
        texts = pc.utf8_trim_whitespace(coded.dictionary.cast(pa.string()).fill_null(""))
        numbers = coded.indices.to_numpy()
        if is_date:
            days = pc.replace_substring_regex(texts, TIME_OF_DAY, "").dictionary_encode()
            texts = days.dictionary
            numbers = days.indices.to_numpy().take(numbers)
        first_lines = lines[_first_rows(numbers, len(texts))]
        numbers = numbers.astype(np.min_scalar_type(len(texts)))
        is_numeric = pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)
        return cls(texts, first_lines, numbers, is_numeric)

    @classmethod
    def joined(cls, batches: list["Column"]) -> "Column":
        """One column of many `batches`, which are used up."""
        coded = pa.concat_arrays([batch.cells for batch in batches]).dictionary_encode()
        distinct = len(coded.dictionary)
        renumbered = coded.indices.to_numpy().astype(np.min_scalar_type(distinct))
        lines = np.concatenate([batch.lines for batch in batches])
        first_lines = lines[_first_rows(renumbered, distinct)]
        numbers = np.empty(sum(len(batch.numbers) for batch in batches), renumbered.dtype)
        was_numeric = batches[0].was_numeric
        row = cell = 0
        while batches:
            batch = batches.pop(0)
            numbers[row : row + len(batch.numbers)] = renumbered[cell:].take(batch.numbers)
            row += len(batch.numbers)
            cell += len(batch.cells)
        return cls(coded.dictionary, first_lines, numbers, was_numeric)


@dataclass(frozen=True)
class Columns:
    """Some columns of a long table. Its one or two columns of IDs are joined as `person`."""

    header: Header
    columns: dict[str, Column]
    person: Column

    def __len__(self) -> int:
        return len(self.person.numbers)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def distinct(self, name: str) -> Table:
        """A table of a column's distinct cells."""
        return Table(self.header, {name: pa.chunked_array([self[name].cells])}, self[name].lines)

    @property
    def people(self) -> Ids:
        """The distinct people."""
        names = list(filter(None, Ids.columns(self.header)))
        ids = pc.split_pattern(self.person.cells, BETWEEN_IDS)
        cells = {
            name: pa.chunked_array([pc.utf8_trim_whitespace(pc.list_element(ids, place))])
            for place, name in enumerate(names)
        }
        return Ids.of(Table(self.header, cells, self.person.lines))


def _first_rows(numbers: np.ndarray, distinct: int) -> np.ndarray:
    """Where each number first stands."""
    rows = np.empty(distinct, np.int32)
    find_first_rows(np.require(numbers, np.int32, "W"), rows)
    return rows


def header_of(path: Path, expected: Iterable[str]) -> Header:
    """The header of a text file, or the names in a Parquet file."""
    if path.is_dir():
        raise InputError(f"{path.name}: it is a folder. Name its files, as in '{path.name}/*'.")
    with path.open("rb") as file:
        is_parquet = file.read(4) == b"PAR1"
    if not is_parquet:
        return find_header(path, expected)
    with _parquet(path) as file:
        return Header(path, PARQUET, tuple(file.schema_arrow.names))


def read_columns(header: Header, names: Sequence[str], dates: Collection[str]) -> Columns:
    """Read the IDs and the columns of these `names`, of which some hold `dates`."""
    id_names = list(filter(None, Ids.columns(header)))
    people = []
    batches: dict[str, list[Column]] = {name: [] for name in names}
    read = _parquet_parts if header.separator == PARQUET else _text_parts
    for cells, lines in read(header, list(dict.fromkeys([*id_names, *names]))):
        ids = cells[id_names[0]]
        if len(id_names) == 2:
            both = (cells[name].cast(pa.string()).fill_null("") for name in id_names)
            ids = pc.binary_join_element_wise(*both, BETWEEN_IDS)
        people.append(Column.of(ids, lines, is_date=False))
        for name in names:
            batches[name].append(Column.of(cells[name], lines, name in dates))
    columns = {name: Column.joined(batches[name]) for name in names}
    return Columns(header, columns, Column.joined(people))


def _batch_rows(names: list[str]) -> int:
    return min(BATCH_ROWS, BATCH_CELLS // len(names))


def _text_parts(header: Header, names: list[str]) -> Iterator[Part]:
    def joined(tables: list[Table]) -> Part:
        cells = {
            name: pa.chunked_array([table.cells[name].chunk(0) for table in tables])
            for name in names
        }
        lines = np.concatenate([table.lines for table in tables])
        tables.clear()
        return cells, lines

    held: list[Table] = []
    for table in stream_table(header, names):
        if sum(map(len, held)) > _batch_rows(names):
            yield joined(held)
        held.append(table)
    yield joined(held)


def _parquet_parts(header: Header, names: list[str]) -> Iterator[Part]:
    """A row's number stands in for its line."""
    rows = 0
    with _parquet(header.path) as file:
        titles = [file.schema_arrow.names[header.places[name]] for name in names]
        for batch in file.iter_batches(_batch_rows(names), columns=titles, use_threads=False):
            cells = dict(zip(names, map(_plain, batch.select(titles).columns), strict=True))
            yield cells, np.arange(rows, rows + len(batch)) + 1
            rows += len(batch)
    if not rows:
        raise EmptyTable(f"{header.name}: it has no rows of data.")


def _plain(cells: pa.Array) -> pa.ChunkedArray:
    """Categories as their values, and lists as `A10|B20`."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    elif pa.types.is_list(cells.type) or pa.types.is_large_list(cells.type):
        cells = pc.binary_join(cells.cast(pa.list_(pa.string())), "|")
    elif pa.types.is_null(cells.type):
        cells = cells.cast(pa.string())
    return pa.chunked_array([cells])


@contextmanager
def _parquet(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{path.name}: it cannot be read as a Parquet table ({error!s:.200}). Copy it again."
        ) from None
