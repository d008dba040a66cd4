"""Tells which column of a table fills which role: from known layouts, or the user's column map.

The layouts of one kind of file are a TOML file with these keys:

common        for each role, the names that it may have in any layout
ranked        roles that take the first name found; for the others, two candidates are a question
alternatives  groups of roles that say the same thing, so that mapping one sets the others aside
lookalikes    for a role, a pattern of further names that make it a question, unless `unlike` fits
example       a column map, for messages
synonyms      other names of roles, for column maps
never         columns that fill no role unless they are mapped
layout        a list. The first is used whose `requires` columns are there. Its `columns` and
              `ranked` add to those above, and a role that it names has no lookalikes. The last
              requires nothing. A layout without a header has `cells`: for each column, a title and
              the pattern of its cells. A file whose name holds `wider_if_named` may have
              further columns, which are numbered. Any other key is for the file's own reader.
"""

import fnmatch
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from crosspgs.errors import InputError
from crosspgs.tables.header import Header, column_key, find_header, listing
from crosspgs.tables.table import stream_table

Names = str | list[str]  # one name, a pattern with *, or several names


@dataclass(frozen=True)
class Reading:
    header: Header
    layout: dict[str, Any]
    columns: dict[str, str]  # role: column


class Layouts:
    def __init__(self, toml: Path, option: str) -> None:
        """`option` is where the user writes a column map."""
        self.known, self.option = tomllib.loads(toml.read_text(encoding="utf-8")), option
        self.layouts: list[dict[str, Any]] = self.known["layout"]
        self.roles = list(self.layouts[-1].get("columns", {}) | self.known["common"])

    def parse_map(self, text: str, where: str) -> dict[str, str]:
        """From `role=column,role=column`. A role with no column is not read."""
        column_map, example = {}, self.known.get("example", "effect_allele=EA,other_allele=NEA")
        for item in filter(str.strip, re.split("[,;]", text)):
            key, equals, name = item.partition("=")
            role = self.known.get("synonyms", {}).get(column_key(key), column_key(key))
            if not equals or role not in self.roles or role in column_map:
                raise InputError(
                    f'{where}: "{text[:100]}" is not a list such as {example}, with each name '
                    f"once. The names are {listing(self.roles, 30)}."
                )
            column_map[role] = name.strip()
        return column_map

    def read(self, path: Path, column_map: Mapping[str, str]) -> Reading:
        """Look at the header, and at the first rows if two columns could fill one role."""
        tables = [self.known["common"], *(one.get("columns", {}) for one in self.layouts)]
        expected = [name for table in tables for names in table.values() for name in _listed(names)]
        header = self._header(path, [*expected, *column_map.values()], column_map)
        layout = next(
            layout
            for layout in self.layouts
            if all(find_columns(header, names) for names in layout.get("requires", []))
        )
        mapped = {
            role: header.require(name, option=self.option)
            for role, name in column_map.items()
            if name
        }
        settled = {*column_map, *(other for role in mapped for other in self._group(role))}
        names = self.known["common"] | layout.get("columns", {})
        never = set(map(column_key, self.known.get("never", [])))
        named = {
            role: [c for c in find_columns(header, names[role]) if column_key(c) not in never]
            for role in names
        }
        free = {
            role: [column for column in columns if column not in mapped.values()]
            for role, columns in named.items()
            if role not in settled
        }
        for role in free.keys() & {*self.known["ranked"], *layout.get("ranked", [])}:
            free[role] = free[role][:1]
        taken = {*mapped.values(), *(column for columns in named.values() for column in columns)}
        alike = {
            role: [c for c in header.columns if c not in taken and self._looks_like(role, c)]
            for role in self.known["lookalikes"].keys() - settled - set(layout.get("columns", {}))
            if any(free.get(other) for other in self._group(role))
        }
        return Reading(header, layout, self._choose(header, free, alike) | mapped)

    def _header(self, path: Path, expected: list[str], column_map: Mapping[str, str]) -> Header:
        """A file needs none if its cells fit a layout, or if the map numbers its columns."""
        header = find_header(path, expected, optional=True)
        if header.titles[0] != "1" or any(map(str.isdecimal, column_map.values())):
            return header
        for layout in self.layouts:
            cells = layout.get("cells", {})
            further = header.titles[len(cells) :]
            may_be_wider = "wider_if_named" in layout and layout["wider_if_named"] in path.name
            if len(cells) == len(header.titles) or (further and may_be_wider):
                titled = replace(header, titles=(*cells, *further))
                first = next(stream_table(titled))
                if all(re.fullmatch(cells[title], first.raw(title)[0]) for title in cells):
                    return titled
        return find_header(path, expected)

    def _group(self, role: str) -> list[str]:
        return next((group for group in self.known["alternatives"] if role in group), [role])

    def _looks_like(self, role: str, column: str) -> bool:
        like, unlike = (
            re.search(self.known[patterns][role], column_key(column))
            for patterns in ("lookalikes", "unlike")
        )
        return bool(like and not unlike)

    def _choose(
        self, header: Header, named: dict[str, list[str]], alike: dict[str, list[str]]
    ) -> dict[str, str]:
        """Each role's one column. An empty column is no rival, and nor is a copy."""
        chosen, questions = {}, {}
        for role, columns in named.items():
            guessed = alike.get(role, [])
            if guessed or len(columns) > 1:
                first = next(stream_table(header, columns + guessed))
                guessed = [column for column in guessed if first.has_numbers(column)]
                cells = {tuple(first.text(c).dropna()): c for c in reversed(columns + guessed)}
                rivals = [
                    c for c in columns + guessed if c in cells.values() and c != cells.get(())
                ]
                if len(rivals) > 1 or set(rivals) & set(guessed):
                    others = [c for other in self._group(role) for c in named.get(other, [])]
                    questions[role] = rivals if len(rivals) > 1 else others + rivals
                columns = rivals or columns
            if columns:
                chosen[role] = columns[0]
        if questions:
            asked = "; ".join(
                f"{role} could be {' or '.join(c[:8])}" for role, c in questions.items()
            )
            example = ",".join(f"{role}={columns[-1]}" for role, columns in questions.items())
            raise InputError(
                f"{header.name}: {asked}. Say which in {self.option}, as in {example}."
            )
        return chosen


def find_columns(header: Header, names: Names) -> list[str]:
    """Every column that has one of the `names`, in their order."""
    if isinstance(names, str) and "*" in names:
        return [column for column in header.columns if fnmatch.fnmatchcase(column.upper(), names)]
    return list(dict.fromkeys(filter(None, map(header.find, _listed(names)))))


def in_words(columns: Mapping[str, str]) -> str:
    """As a column map, for messages and the report."""
    return ", ".join(role if role == name else f"{role}={name}" for role, name in columns.items())


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else names
