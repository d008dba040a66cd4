"""Cuts the lines of a table into text cells.

Arrow parses them. This module adds what Arrow lacks: each row's line number, and a refusal of an
unclosed quote, which Arrow would let swallow the rows below it.
"""

import re
from collections.abc import Iterator, Sequence
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from crosspgs.errors import InputError
from crosspgs.tables import text
from crosspgs.tables.formulas import restored
from crosspgs.tables.header import WHITESPACE, Header, column_key

ParsedRows = tuple[list[pa.Array], np.ndarray]  # each column's cells, and each row's line number


def stream_cells(header: Header, places: Sequence[int]) -> Iterator[ParsedRows]:
    """Yield the columns at `places` a block at a time, without empty rows, comments or padding."""
    with text.open_text(header.path) as stream:
        for block, row_lines in _blocks(stream, header):
            cells, lines = _parse(block, row_lines, header, places)
            has_line_breaks = b'"' in block and block.count(b"\n") > len(row_lines)
            if has_line_breaks or (header.separator != WHITESPACE and b" " in block):
                cells = [pc.utf8_trim_whitespace(column) for column in cells]
            if b"'" in block:
                cells = [restored(column) for column in cells]
            if not block.isascii():
                titles = [header.titles[place] for place in places]
                cells = list(map(_in_one_spelling, titles, cells))
            yield _without_empty_rows(cells, lines)


def _blocks(stream: TextIO, header: Header) -> Iterator[tuple[bytes, np.ndarray]]:
    """Yield some megabytes of whole rows, and the line on which each of them starts."""
    for _ in range(header.skip):
        stream.readline()
    first_line = header.skip + 1
    unfinished = b""  # a row whose quoted cell goes on in the next block
    while start := stream.read(text.BLOCK_CHARACTERS):
        end = text.read_line(stream, header.name).removesuffix("\n") if start[-1] != "\n" else ""
        block = unfinished + f"{start}{end}".removesuffix("\n").encode() + b"\n"
        if header.footer and (footer := re.search(header.footer.encode(), block, re.MULTILINE)):
            block = block[: footer.start()] or b"\n"
            stream.read()
        if header.separator == WHITESPACE:
            block = _single_spaced(block)
        elif b'"' in block and b' "' in block:
            block = _quoted_cells(header).sub(lambda cell: cell[0].lstrip(b" "), block)

        line_ends = _positions(block, "\n")
        row_starts, whole_lines = _row_starts(block, line_ends, header, first_line)
        cut = line_ends[whole_lines - 1] + 1 if whole_lines else 0
        if len(row_starts):
            yield block[:cut], first_line + row_starts
        unfinished = block[cut:]
        first_line += whole_lines
        if len(unfinished) > text.MAX_LINE_CHARACTERS:
            break
    if unfinished:
        raise _stray_quote(header, first_line)


def _positions(block: bytes, character: str) -> np.ndarray:
    """The offsets of a character in the block."""
    return np.flatnonzero(np.frombuffer(block, np.uint8) == ord(character))


def _single_spaced(block: bytes) -> bytes:
    """The block with one space between its cells, and none at either end of a line."""
    codes = np.frombuffer(block.replace(b"\t", b" "), np.uint8)
    space = codes == ord(" ")
    trailing = space & np.roll(space | (codes == ord("\n")), -1)
    if trailing.any():
        codes = codes[~trailing]
    leading = (codes == ord(" ")) & np.roll(codes == ord("\n"), 1)
    return (codes[~leading] if leading.any() else codes).tobytes()


def _quoted_cells(header: Header) -> re.Pattern[bytes]:
    """The pattern of a cell that starts with a quote. `stray` is any text after its closing one."""
    separator = re.escape(header.separator)
    opening = rf'(?<![^{separator}\n]) *"'
    closing = rf'(?P<closed>"(?P<stray>[^{separator}\n]*))?'
    return re.compile(rf'{opening}(?:[^"]++|"")*+{closing}'.encode())


def _row_starts(
    block: bytes, line_ends: np.ndarray, header: Header, first_line: int
) -> tuple[np.ndarray, int]:
    """The block's lines that start a whole row, from 0, and how many lines those rows take."""
    starts_row = np.ones(len(line_ends), bool)
    quotes_so_far = np.searchsorted(_positions(block, '"'), line_ends) if b'"' in block else 0
    if np.any(quotes_so_far % 2):  # only then can a cell hold a line break
        for cell in _quoted_cells(header).finditer(block):
            if b"\n" not in cell[0]:
                continue
            opens, closes = np.searchsorted(line_ends, cell.span())
            if not cell["closed"]:
                *whole_rows, last_row = np.flatnonzero(starts_row[: opens + 1])
                return np.array(whole_rows, np.int64), int(last_row)
            if cell["stray"].strip():
                raise _stray_quote(header, first_line + opens)
            starts_row[opens + 1 : closes + 1] = False
    return np.flatnonzero(starts_row), len(line_ends)


def _stray_quote(header: Header, line: int) -> InputError:
    return InputError(f"{header.name}, line {line}: a quote is unclosed or misplaced. Remove it.")


def _parse(block: bytes, lines: np.ndarray, header: Header, places: Sequence[int]) -> ParsedRows:
    """The cells of a block of rows that start on `lines`."""
    table, misfits = _read_with_arrow(block, header, places)
    if len(table) + len(misfits) != len(lines):
        raise InputError(
            f"{header.name}, lines {lines[0]} to {lines[-1]}: a quote is unclosed or misplaced. "
            "Remove it."
        )
    if misfits:
        misfit_lines = lines[[row.number - 1 for row in misfits]]
        refitted = [
            _refitted(row, line, header) for row, line in zip(misfits, misfit_lines, strict=True)
        ]
        others, _ = _read_with_arrow("".join(refitted).encode(), header, places)
        in_order = np.argsort(np.r_[np.setdiff1d(lines, misfit_lines), misfit_lines])
        table = pa.concat_tables([table, others]).take(in_order)
    # The table's own method spares a copy of each column that is in one piece already.
    return [column.chunk(0) for column in table.combine_chunks().columns], lines


def _read_with_arrow(
    block: bytes, header: Header, places: Sequence[int]
) -> tuple[pa.Table, list[pyarrow.csv.InvalidRow]]:
    """The rows that have a cell for each title, and the other rows."""
    names = [str(place) for place in range(len(header.titles))]
    wanted = {names[place]: pa.string() for place in places}
    misfits = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        misfits.append(row)
        return "skip"

    table = pyarrow.csv.read_csv(
        pa.BufferReader(block),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 2),
        pyarrow.csv.ParseOptions(
            delimiter=header.separator, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(
            include_columns=[*wanted], column_types=wanted, check_utf8=False
        ),
    )
    return table, misfits


def _refitted(row: pyarrow.csv.InvalidRow, line: int, header: Header) -> str:
    """The row with as many trailing separators as the others have. A comment becomes empty."""
    separator = header.separator
    if row.text.lstrip(' "').startswith("#") or not row.text.strip(f'{separator} \t"'):
        return "\n"
    filled = re.sub(rf'({re.escape(separator)}\s*("")?\s*)+$', "", row.text)
    filled_cells = row.actual_columns - row.text[len(filled) :].count(separator)
    width = max(header.places.values()) + 1
    if filled_cells <= width <= row.actual_columns:
        return filled + separator * (row.expected_columns - filled_cells) + "\n"
    remedy = (
        "Is the file truncated? Write NA for a missing value, and remove any notes below the table."
        if row.actual_columns < width
        else "Name every column (R's row names too), and quote cells that hold the separator."
    )
    raise InputError(
        f"{header.name}, line {line}: it has {row.actual_columns} cells where {width} are "
        f"expected. {remedy}"
    )


def _in_one_spelling(title: str, cells: pa.Array) -> pa.Array:
    """The cells with their accents composed, unless they are the names of files.

    File systems tell the two spellings of an accent apart.
    """
    if column_key(title) == "file" or pc.all(pc.string_is_ascii(cells)).as_py():
        return cells
    coded = cells.dictionary_encode()
    spellings = [text.composed(cell) for cell in coded.dictionary.to_pylist()]
    return pa.array(spellings, pa.string()).take(coded.indices)


def _without_empty_rows(cells: list[pa.Array], lines: np.ndarray) -> ParsedRows:
    empty = np.ones(len(lines), bool)
    for column in cells:
        empty &= pc.binary_length(column).to_numpy() == 0
        if not empty.any():
            return cells, lines
    return [column.filter(~empty) for column in cells], lines[~empty]
