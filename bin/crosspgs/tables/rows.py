"""Cuts the lines of a table into text cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from crosspgs.errors import InputError
from crosspgs.tables import text
from crosspgs.tables.formulas import restored
from crosspgs.tables.header import WHITESPACE, Header

SPACE, NEWLINE = ord(" "), ord("\n")

Rows = tuple[list[pa.Array], np.ndarray]  # the cells of each column, and each row's line number


def read_rows(header: Header, places: Sequence[int]) -> Iterator[Rows]:
    """Yield the columns at `places` a block at a time, without empty rows or padding."""
    first = header.skip + 1
    with text.open_text(header.path) as stream:
        for _ in range(header.skip):
            stream.readline()
        while start := stream.read(text.BLOCK_CHARACTERS):
            end = text.read_line(stream, header.name).removesuffix("\n")
            block = f"{start}{end}\n".encode()
            if header.footer and (footer := re.search(header.footer.encode(), block, re.MULTILINE)):
                block = block[: footer.start()] or b"\n"
                stream.read()
            if header.separator == WHITESPACE:
                block = _single_spaced(block)
            count = int(np.count_nonzero(np.frombuffer(block, np.uint8) == NEWLINE))
            if cells := _parse_regular(block, header, places, count):
                lines, first = np.arange(first, first + count), first + count
                padded = header.separator != WHITESPACE and b" " in block
            else:
                source = chain(io.StringIO(block.decode()), stream)
                (cells, lines), first = _parse_strictly(source, header, places, first, count)
                padded = True
            if padded:
                cells = [pc.utf8_trim_whitespace(column) for column in cells]
            yield _filled([*map(restored, cells)] if b"'" in block else cells, lines)


def _single_spaced(block: bytes) -> bytes:
    codes = np.frombuffer(block.replace(b"\t", b" "), np.uint8)
    space = codes == SPACE
    trailing = space & np.roll(space | (codes == NEWLINE), -1)
    if trailing.any():
        codes = codes[~trailing]
    leading = (codes == SPACE) & np.roll(codes == NEWLINE, 1)
    return (codes[~leading] if leading.any() else codes).tobytes()


def _parse_regular(
    block: bytes, header: Header, places: Sequence[int], count: int
) -> list[pa.Array] | None:
    """Arrow serves if each line is one whole row. It lets an open quote swallow rows unseen."""
    spare = b'"' in block  # an empty row, which shows a quote that the last line leaves open
    if spare and header.separator != WHITESPACE and b' "' in block:
        return None
    names = [str(place) for place in range(len(header.titles))]
    wanted = {names[place]: pa.string() for place in places}
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block + b"\n" * spare),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(block) + 2
            ),
            pyarrow.csv.ParseOptions(delimiter=header.separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                include_columns=[*wanted], column_types=wanted, check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    whole = len(table) == count + spare
    return [column.combine_chunks()[:count] for column in table.columns] if whole else None


def _parse_strictly(
    source: Iterable[str], header: Header, places: Sequence[int], first: int, count: int
) -> tuple[Rows, int]:
    """The rows that start in the next `count` lines, less comments, and the line after them."""
    reader = csv.reader(source, delimiter=header.separator, skipinitialspace=True, strict=True)
    width = max(header.places.values()) + 1
    rows, lines, line = [], [], first
    try:
        while line < first + count:
            row = next(reader)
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
    return ([pa.array(column, pa.string()) for column in columns], np.array(lines, np.int64)), line


def _misfit(header: Header, line: int, cells: int, width: int) -> str:
    remedy = (
        "Is the file truncated? Write NA for a missing value, and remove any notes below the table."
        if cells < width
        else "Name every column (R's row names too), and quote cells that hold the separator."
    )
    return f"{header.name}, line {line}: it has {cells} cells where {width} are expected. {remedy}"


def _filled(cells: list[pa.Array], lines: np.ndarray) -> Rows:
    empty = np.ones(len(lines), bool)
    for column in cells:
        empty &= pc.binary_length(column).to_numpy() == 0
        if not empty.any():
            return cells, lines
    return [column.filter(~empty) for column in cells], lines[~empty]
