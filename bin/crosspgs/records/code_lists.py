"""Reads endpoints that a YAML file defines by their codes."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from crosspgs.errors import InputError
from crosspgs.kernels.records import MOST_DATES
from crosspgs.notes import Notes
from crosspgs.records.codes import Code, CodeRange, parse_ranges
from crosspgs.records.endpoints import CodeIndex, Definitions, Endpoint
from crosspgs.tables.header import column_key, listing
from crosspgs.tables.names import check_names
from crosspgs.tables.spellings import MALE
from crosspgs.tables.yaml_file import read_yaml

KEYS = ("codes", "exclude", "min_dates", "sex", "description")
EXAMPLE = "bowel: {codes: [C18-C20]}"
BOTH_SEXES = ("", "both", "all", "any")


@dataclass(frozen=True)
class CodeList:
    """One endpoint as the user wrote it."""

    name: str
    codes: list[CodeRange]
    exclude: list[CodeRange]
    min_dates: int | None
    sex: str | None
    description: str


@dataclass(frozen=True)
class CodeLists:
    """The endpoints of a YAML file."""

    file: str
    lists: list[CodeList]
    usual_min_dates = 1

    @classmethod
    def read(cls, path: Path) -> "CodeLists":
        """Read and check the file. Every value is text, so that 008 and 250.10 keep their zeros."""
        entries = read_yaml(path, as_text=True)
        if not isinstance(entries, dict) or not entries:
            raise InputError(
                f"{path.name}: it must define endpoints, as in '{EXAMPLE}', or be a phecode map "
                "with the columns phecode and ICD."
            )
        check_names(list(entries), path.name)
        return cls(path.name, [_code_list(path, name, entry) for name, entry in entries.items()])

    def match(self, codes: list[Code], min_dates: int, notes: Notes) -> Definitions:
        """Find each endpoint's codes among the records' `codes`."""
        index = CodeIndex(codes)
        definitions = Definitions(is_map=False)
        unmatched = []
        for entry in self.lists:
            # An exclusion within one of the codes, as C18.1 is within C18, is taken out of them.
            exceptions = [
                narrow
                for narrow in entry.exclude
                if any(wide.holds(narrow) for wide in entry.codes)
            ]
            own = np.setdiff1d(index.within(*entry.codes), index.within(*exceptions))
            if not len(own) and len(index.within(*entry.codes)):
                raise InputError(
                    f"{self.file}, endpoint '{entry.name}': its exclusions "
                    f"({listing(item.written for item in exceptions)}) take out every one of its "
                    "codes that a record has. Exclude only a part of the codes, or other codes."
                )
            if not len(own):
                raise InputError(
                    f"{self.file}, endpoint '{entry.name}': no record has any of its codes "
                    f"({listing(item.written for item in entry.codes)}). The records have codes "
                    f"such as {index.examples}. Correct the codes or their system, as in "
                    "ICD9:V10, or leave the endpoint out."
                )
            idle = [item for item in entry.codes + entry.exclude if not len(index.within(item))]
            notes.count(entry.name, "codes", "listed, but in no record", len(idle))
            unmatched += [f"{item.written} ({entry.name})" for item in idle]
            definitions.endpoints[entry.name] = Endpoint(
                entry.name,
                codes=definitions.add_list(own),
                exclusions=(definitions.add_list(index.within(*entry.exclude)),),
                min_dates=entry.min_dates or min_dates,
                sex=entry.sex,
                description=entry.description,
            )
        if unmatched:
            notes.warn(f"{self.file}: no record has {listing(unmatched)}. Check for a typing slip.")
        return definitions


def _code_list(path: Path, name: str, entry: Any) -> CodeList:
    def refuse(problem: str) -> NoReturn:
        raise InputError(f"{path.name}, endpoint '{name}': {problem}")

    def text(key: str) -> str:
        if not isinstance(values.get(key, ""), str):
            refuse(f"{key} takes one value.")
        return values.get(key, "").strip()

    def ranges(key: str) -> list[CodeRange]:
        given = values.get(key, [])
        items: list[str] = []
        for item in given if isinstance(given, list) else [given]:
            if not isinstance(item, str):
                refuse(f"{key} takes a list such as [C18-C20, ICD9:153], with no space after ':'.")
            items += filter(None, map(str.strip, re.split("[,;|]", item)))
        try:
            return parse_ranges(items)
        except ValueError as error:
            refuse(str(error))

    given = entry if isinstance(entry, dict) else {"codes": entry}
    values = {column_key(key): value for key, value in given.items()}
    if unknown := [key for key in values if key not in KEYS]:
        refuse(f"'{unknown[0]}' is none of {listing(KEYS)}. Write codes: [C18-C20, ICD9:153].")
    if not name.strip() or "," in name or not ranges("codes"):
        refuse(f"it needs a name without a comma, and codes, as in '{EXAMPLE}'.")
    min_dates = text("min_dates")
    if min_dates and not (min_dates.isdecimal() and 1 <= int(min_dates) <= MOST_DATES):
        refuse(f"min_dates is a whole number from 1 to {MOST_DATES}.")
    sex = text("sex").lower()
    if sex not in (*MALE, *BOTH_SEXES):
        refuse("sex is male or female.")
    return CodeList(
        name,
        ranges("codes"),
        ranges("exclude"),
        int(min_dates) if min_dates else None,
        sex_named(sex),
        text("description"),
    )


def sex_named(word: str) -> str | None:
    """Return "male" or "female" for any word for one sex, and else None."""
    return {1.0: "male", 0.0: "female"}.get(MALE.get(word.lower(), np.nan))
