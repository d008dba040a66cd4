"""Holds a table of many millions of rows as each column's distinct cells and their numbers.

People, codes and dates all repeat, so each spelling is checked and converted only once.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crosspgs.errors import InputError
from crosspgs.tables.dates import TIME_OF_DAY
from crosspgs.tables.header import EmptyTable, Header, find_header
from crosspgs.tables.ids import Ids
from crosspgs.tables.table import Table, stream_table

BATCH_CELLS = 30_000_000  # held as text at once
PARQUET = "parquet"  # in place of a header's separator

Part = tuple[dict[str, pa.ChunkedArray], np.ndarray]  # some rows' cells, and their lines


@dataclass(frozen=True)
class Columns:
    """Some columns of a long table."""

    header: Header
    cells: dict[str, pa.DictionaryArray]
    lines: np.ndarray

    def __len__(self) -> int:
        return len(self.lines)

    def distinct(self, column: str) -> tuple[Table, np.ndarray]:
        """A table of the column's distinct cells, and each row's number in it."""
        numbers = self.cells[column].indices.to_numpy()
        return self._first_rows([column], numbers), numbers

    def people(self) -> tuple[Ids, np.ndarray]:
        """The distinct people, and each row's number among them."""
        columns = list(filter(None, Ids.columns(self.header)))
        numbers = self.cells[columns[0]].indices.to_numpy()
        if len(columns) == 2:
            pairs = numbers.astype(np.int64) << 32 | self.cells[columns[1]].indices.to_numpy()
            numbers = pd.factorize(pairs)[0].astype(np.int32)
        return Ids.of(self._first_rows(columns, numbers)), numbers

    def _first_rows(self, columns: list[str], numbers: np.ndarray) -> Table:
        """The row at which each number first stands, so that a message can name its line."""
        rows = np.full(numbers.max() + 1, len(self) - 1, np.int32)
        np.minimum.at(rows, numbers, np.arange(len(self), dtype=np.int32))
        cells = {
            column: pa.chunked_array([self.cells[column].take(rows).dictionary_decode()])
            for column in columns
        }
        return Table(self.header, cells, self.lines[rows])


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


def read_columns(header: Header, names: Iterable[str], dates: Collection[str]) -> Columns:
    """Read the columns of these `names`. Those among the `dates` lose any time of day."""
    names = list(dict.fromkeys(names))
    coded: dict[str, list[pa.DictionaryArray]] = {name: [] for name in names}
    lines = []
    parts = _parquet_parts if header.separator == PARQUET else _text_parts
    for cells, part_lines in parts(header, names):
        lines.append(part_lines.astype(np.int32))
        for name in names:
            coded[name].append(_numbered(cells.pop(name), name in dates))
    whole = {name: pa.chunked_array(coded.pop(name)).combine_chunks() for name in names}
    return Columns(header, whole, np.concatenate(lines))


def _numbered(cells: pa.ChunkedArray, is_date: bool) -> pa.DictionaryArray:
    """The cells as numbers into their distinct texts."""
    coded = cells.dictionary_encode(null_encoding="encode").combine_chunks()
    texts = pc.utf8_trim_whitespace(coded.dictionary.cast(pa.string()).fill_null(""))
    if is_date:
        texts = pc.replace_substring_regex(texts, TIME_OF_DAY, "")
    distinct = texts.dictionary_encode()
    if len(distinct.dictionary) == len(texts):
        return pa.DictionaryArray.from_arrays(coded.indices, texts, safe=False)
    return distinct.take(coded.indices)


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
        if sum(map(len, held)) * len(names) > BATCH_CELLS:
            yield joined(held)
        held.append(table)
    yield joined(held)


def _parquet_parts(header: Header, names: list[str]) -> Iterator[Part]:
    """A row's number stands in for its line."""
    rows = 0
    with _parquet(header.path) as file:
        titles = [file.schema_arrow.names[header.places[name]] for name in names]
        for batch in file.iter_batches(
            BATCH_CELLS // len(names), columns=titles, use_threads=False
        ):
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
