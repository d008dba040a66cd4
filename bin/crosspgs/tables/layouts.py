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
from itertools import chain
from pathlib import Path
from typing import Any

from crosspgs.errors import InputError
from crosspgs.tables.header import Header, column_key, find_header, listing
from crosspgs.tables.table import Table, stream_table

Names = str | list[str]  # one name, a pattern with *, or several names


@dataclass(frozen=True)
class Reading:
    """How one file is to be read."""

    header: Header
    layout: dict[str, Any]  # the entry of the TOML file that fits it
    columns: dict[str, str]  # the column that fills each role


class Layouts:
    """The known layouts of one kind of file, such as summary statistics."""

    def __init__(self, toml: Path, option: str) -> None:
        """`option` is where the user writes a column map."""
        self.known = tomllib.loads(toml.read_text(encoding="utf-8"))
        self.option = option
        self.layouts: list[dict[str, Any]] = self.known["layout"]
        self.roles = list(self.layouts[-1].get("columns", {}) | self.known["common"])

    def parse_map(self, text: str, where: str) -> dict[str, str]:
        """Return each role's column from `role=column,role=column`. Messages start with `where`.

        A role with no column, as in `beta=`, is not read.
        """
        example = self.known.get("example", "effect_allele=EA,other_allele=NEA")
        column_map = {}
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
        """Return a file's layout and each role's column. The user's `column_map` comes first.

        It reads the header, and the first rows if two columns could fill one role.
        """
        header = self._header(path, [*self._known_names(), *column_map.values()], column_map)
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
        settled_roles = set(column_map)
        for role in mapped:
            settled_roles.update(self._alternatives(role))

        named = self._named_columns(header, layout)
        ranked_roles = {*self.known["ranked"], *layout.get("ranked", [])}
        candidates = {}
        for role, columns in named.items():
            if role not in settled_roles:
                unmapped = [column for column in columns if column not in mapped.values()]
                candidates[role] = unmapped[:1] if role in ranked_roles else unmapped

        recognised = set(mapped.values()).union(*named.values())
        unrecognised = [column for column in header.columns if column not in recognised]
        open_roles = (
            self.known["lookalikes"].keys() - settled_roles - set(layout.get("columns", {}))
        )
        lookalikes = {
            role: [column for column in unrecognised if self._looks_like(role, column)]
            for role in open_roles
            if any(candidates.get(other) for other in self._alternatives(role))
        }
        return Reading(header, layout, self._choose(header, candidates, lookalikes) | mapped)

    def _known_names(self) -> list[str]:
        """Every name that a column has in any layout."""
        known_names = []
        for columns in [self.known["common"], *(one.get("columns", {}) for one in self.layouts)]:
            for names in columns.values():
                known_names += _listed(names)
        return known_names

    def _named_columns(self, header: Header, layout: dict[str, Any]) -> dict[str, list[str]]:
        """For each role, the columns that have one of its names in this layout."""
        never = set(map(column_key, self.known.get("never", [])))
        named = {}
        for role, names in (self.known["common"] | layout.get("columns", {})).items():
            columns = find_columns(header, names)
            named[role] = [column for column in columns if column_key(column) not in never]
        return named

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

    def _alternatives(self, role: str) -> list[str]:
        """The roles that say the same thing as this one, itself included."""
        return next((group for group in self.known["alternatives"] if role in group), [role])

    def _looks_like(self, role: str, column: str) -> bool:
        like = re.search(self.known["lookalikes"][role], column_key(column))
        unlike = re.search(self.known["unlike"][role], column_key(column))
        return bool(like and not unlike)

    def _choose(
        self, header: Header, candidates: dict[str, list[str]], lookalikes: dict[str, list[str]]
    ) -> dict[str, str]:
        """Return each role's one column, or ask the user where several could fill it."""
        chosen = {}
        questions = {}
        for role, columns in candidates.items():
            similar = lookalikes.get(role, [])
            if similar or len(columns) > 1:
                first_rows = next(stream_table(header, columns + similar))
                similar = [column for column in similar if first_rows.has_numbers(column)]
                rivals = _distinct_columns(first_rows, columns + similar)
                if len(rivals) > 1:
                    questions[role] = rivals
                elif set(rivals) & set(similar):
                    by_role = (candidates.get(other, []) for other in self._alternatives(role))
                    questions[role] = [*chain.from_iterable(by_role), *rivals]
                columns = rivals or columns
            if columns:
                chosen[role] = columns[0]
        if questions:
            asked = "; ".join(
                f"{role} could be {' or '.join(columns[:8])}" for role, columns in questions.items()
            )
            example = ",".join(f"{role}={columns[-1]}" for role, columns in questions.items())
            raise InputError(
                f"{header.name}: {asked}. Say which in {self.option}, as in {example}."
            )
        return chosen


def _distinct_columns(table: Table, columns: list[str]) -> list[str]:
    """The `columns` that are neither empty nor a copy of an earlier one."""
    first_with_cells: dict[tuple[str, ...], str] = {}
    for column in columns:
        cells = tuple(table.text(column).dropna())
        if cells:
            first_with_cells.setdefault(cells, column)
    return list(first_with_cells.values())


def find_columns(header: Header, names: Names) -> list[str]:
    """Every column that has one of the `names`, in their order."""
    if isinstance(names, str) and "*" in names:
        return [column for column in header.columns if fnmatch.fnmatchcase(column.upper(), names)]
    return list(dict.fromkeys(filter(None, map(header.find, _listed(names)))))


def in_words(columns: Mapping[str, str]) -> str:
    """Spell each role's column as in a column map, for messages and the report."""
    return ", ".join(role if role == name else f"{role}={name}" for role, name in columns.items())


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else names
