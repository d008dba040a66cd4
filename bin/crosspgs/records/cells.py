"""Finds the codes in cells such as `A10`, `A10|B20` or `["A10","B20"]`."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crosspgs.errors import InputError
from crosspgs.records.codes import EITHER, ICD9, Code, Codebook, system_named, systems_by_shape
from crosspgs.records.columns import Columns
from crosspgs.records.layouts import OPTION, CodeColumn
from crosspgs.tables.spellings import MISSING_WORDS

MOST_SYSTEMS = 200  # a column with more names something else
NO_CONCEPT = Code("OMOP", "0")
NO_CODE, NOT_YET_MET = -1, -2
ICD_CODE = r"(?:[A-Za-z]\d[\dA-Za-z]\.?[\dA-Za-z]{0,4}|\d{3}\.?\d{0,2})"
BETWEEN_CODES = r"[\s/+*†‡!&,;]*\|\s*|[\s/+*†‡!&,;]+"
ONLY_CODES = rf"^{ICD_CODE}(?:(?:{BETWEEN_CODES}){ICD_CODE})+[*+†‡!]?$"


class CodeCells:
    """A column of codes. The `codebook` gains those that it lacks."""

    def __init__(self, table: Columns, column: CodeColumn, codebook: Codebook) -> None:
        self.codebook = codebook
        self.place = f"{table.header.name}, column {column.name}"
        self.is_doubtful = False  # whether a code may be of ICD-9 or of ICD-10
        self.cell = table[column.name].numbers
        lists = _split(table[column.name].cells)
        self.starts = lists.offsets.to_numpy()
        self.sizes = np.diff(self.starts)
        written = _without_missing(lists.flatten()).dictionary_encode()
        self.spelling = written.indices.to_numpy()
        self.texts = written.dictionary.to_pylist()
        self.was_numeric = table[column.name].was_numeric

        self.systems = [column.system]
        self.system = np.broadcast_to(np.uint8(0), len(table))
        if column.system_column:
            labels = table[column.system_column]
            if len(labels.cells) > MOST_SYSTEMS:
                raise InputError(
                    f"{table.header.name}: the column {column.system_column} has too many values "
                    f"to name systems of codes. Name the right one, or none, with {OPTION} system="
                )
            self.systems = list(map(system_named, _without_missing(labels.cells).to_pylist()))
            self.system = labels.numbers
        self.shapes = systems_by_shape(self.texts) if "" in self.systems else []
        # The number of the code that each spelling is in each system.
        self.known = np.full(len(self.systems) * len(self.texts), NOT_YET_MET, np.int32)

    def rows_at_once(self, codes: int) -> int:
        """The rows that hold about so many codes."""
        return max(1, int(codes / self.sizes.mean()))

    def codes(self, batch: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each code in these rows, return its row, its place in its cell and its number."""
        rows = np.arange(batch.start, batch.stop)
        item = self.cell[batch]
        system = self.system[batch]
        places = np.zeros(len(rows), np.int32)
        if len(self.spelling) > len(self.sizes):  # some cells have several codes
            sizes = self.sizes.take(item)
            rows, system = rows.repeat(sizes), system.repeat(sizes)
            places = np.arange(len(rows)) - (sizes.cumsum() - sizes).repeat(sizes)
            item = self.starts.take(item).repeat(sizes) + places
        keys = system.astype(np.int64) * len(self.texts) + self.spelling.take(item)
        code = self.known.take(keys)
        new = np.flatnonzero(code == NOT_YET_MET)
        for key in np.unique(keys[new]).tolist():
            self.known[key] = self._number(*divmod(key, len(self.texts)))
        code[new] = self.known[keys[new]]
        is_code = code != NO_CODE
        return (
            (rows, places, code)
            if is_code.all()
            else (rows[is_code], places[is_code], code[is_code])
        )

    def _number(self, system: int, spelling: int) -> int:
        code = Code.of(self.systems[system] or self.shapes[spelling], self.texts[spelling])
        if not code.text or code == NO_CONCEPT:
            return NO_CODE
        written = self.texts[spelling]
        if code.system == ICD9 and (self.was_numeric or re.match(r"\d\d?(\D|$)", written)):
            raise InputError(
                f'{self.place}: "{written}" shows that ICD-9 codes were stored as numbers, which '
                "lose their zeros: 389 could be 038.9, and 250.1 could be 250.10. Export or read "
                "the codes again as text, in pandas with dtype=str."
            )
        self.is_doubtful |= code.system == EITHER
        return self.codebook.number(code, self.texts[spelling])


def _without_missing(texts: pa.Array) -> pa.Array:
    texts = pc.utf8_trim_whitespace(texts)
    return pc.if_else(pc.is_in(texts, MISSING_WORDS), "", texts)


def _split(cells: pa.Array) -> pa.ListArray:
    """The codes of each cell.

    A comma parts two in brackets, or before a letter and digits. Spaces and marks do so in a cell
    of nothing but codes, since a label such as "Vitamin B12" may follow a code.
    """
    unwrapped = pc.replace_substring(pc.replace_substring_regex(cells, r"[][\"']", ""), ",", "|")
    cells = pc.if_else(pc.starts_with(cells, "["), unwrapped, cells)
    parted = pc.replace_substring_regex(cells, BETWEEN_CODES, "|")
    cells = pc.if_else(pc.match_substring_regex(cells, ONLY_CODES), parted, cells)
    return pc.split_pattern(pc.replace_substring_regex(cells, r";|, ?([A-Za-z]\d\d)", r"|\1"), "|")
