"""Cuts the lines of a table into text cells."""

import csv
import io
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from crosspgs.errors import InputError
from crosspgs.tables.header import WHITESPACE, Header
from crosspgs.tables.text import line_blocks

SPACE, NEWLINE = ord(" "), ord("\n")

Rows = tuple[list[pa.Array], np.ndarray]  # the cells of each column, and each row's line number


def read_rows(header: Header, places: Sequence[int]) -> Iterator[Rows]:
    """Yield the columns at `places` a block at a time, without empty rows or padding."""
    first = header.skip + 1
    for block in line_blocks(header.path, header.skip):
        if header.separator == WHITESPACE:
            block = _single_spaced(block)
        lines = np.arange(first, first + np.count_nonzero(np.frombuffer(block, "u1") == NEWLINE))
        cells = _parse_regular(block, header, places)
        if cells is not None and len(cells[0]) == len(lines):
            yield _tidy(cells, lines, padded=header.separator != WHITESPACE and b" " in block)
        else:
            yield _tidy(*_parse_irregular(block, header, places, first), padded=True)
        first += len(lines)


def _single_spaced(block: bytes) -> bytes:
    codes = np.frombuffer(block.replace(b"\t", b" "), np.uint8)
    space = codes == SPACE
    trailing = space & np.roll(space | (codes == NEWLINE), -1)
    if trailing.any():
        codes = codes[~trailing]
    leading = (codes == SPACE) & np.roll(codes == NEWLINE, 1)
    return (codes[~leading] if leading.any() else codes).tobytes()


def _parse_regular(block: bytes, header: Header, places: Sequence[int]) -> list[pa.Array] | None:
    """The fast way, which serves if every line has exactly the header's cells."""
    if b'"' in block and (block.count(b'"') % 2 or (header.separator != " " and b' "' in block)):
        return None
    wanted = [str(place) for place in places]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                column_names=[str(place) for place in range(len(header.titles))],
                use_threads=False,
                block_size=len(block) + 1,
            ),
            pyarrow.csv.ParseOptions(delimiter=header.separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.string()),
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return [column.combine_chunks() for column in table.columns]


def _parse_irregular(block: bytes, header: Header, places: Sequence[int], first: int) -> Rows:
    """Line by line: passes over comments and blank lines, and names the line at fault."""
    reader = csv.reader(
        io.StringIO(block.decode()), delimiter=header.separator, skipinitialspace=True, strict=True
    )
    width = max(header.places.values()) + 1
    rows, lines, line = [], [], first
    try:
        for row in reader:
            if len(row) >= width and not "".join(row[width:]).strip():
                rows.append([row[place] for place in places])
                lines.append(line)
            elif "".join(row).strip() and not row[0].startswith("#"):
                raise InputError(_misfit(header, line, len(row), width))
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{header.name}, line {line}: a quote is unclosed or misplaced ({error}). Remove it."
        ) from None
    columns = zip(*rows, strict=True) if rows else [()] * len(places)
    return [pa.array(column, pa.string()) for column in columns], np.array(lines, np.int64)


def _misfit(header: Header, line: int, cells: int, width: int) -> str:
    remedy = (
        "Is the file truncated? Write NA for a missing value, and remove any notes below the table."
        if cells < width
        else "Name every column (R's row names too), and quote cells that hold the separator."
    )
    return f"{header.name}, line {line}: it has {cells} cells where {width} are expected. {remedy}"


def _tidy(cells: list[pa.Array], lines: np.ndarray, padded: bool) -> Rows:
    if padded:
        cells = [pc.utf8_trim_whitespace(column) for column in cells]
    empty = np.ones(len(lines), bool)
    for column in cells:
        empty &= pc.binary_length(column).to_numpy() == 0
        if not empty.any():
            return cells, lines
    return [column.filter(~empty) for column in cells], lines[~empty]
