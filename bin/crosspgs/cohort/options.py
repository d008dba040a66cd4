"""The parameters that say which columns to use and how to read them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from crosspgs.tables.header import FID_NAMES, IID_NAMES, Header, bare_key

ID_KEYS = {bare_key(name) for name in (*FID_NAMES, *IID_NAMES, "SID")}
PARENTS = {"pat", "mat"}  # as in plink2's tables; one alone is more likely a measurement


@dataclass(frozen=True)
class Options:
    """How any table of people is read. Each field is the parameter of that name."""

    missing_codes: list[str]
    average: bool
    transform: str


@dataclass(frozen=True)
class CovariateOptions(Options):
    """How --covar is read."""

    covar_cols: list[str]
    categorical: list[str]
    pcs: list[str]


@dataclass(frozen=True)
class TraitOptions(Options):
    """How --pheno is read, and the number of folds for which it must have enough people."""

    traits: list[str]
    outcomes: list[str]
    binary: list[str]
    quantitative: list[str]
    ancestry: list[str]
    folds: int
    min_cases: int
    trains: bool


def data_columns(header: Header) -> list[str]:
    """The columns that hold no ID of a person, a family or a parent."""
    keys = {column: bare_key(column) for column in header.columns}
    ids = ID_KEYS | PARENTS if PARENTS.issubset(keys.values()) else ID_KEYS
    return [column for column, key in keys.items() if key not in ids]


def named_columns(header: Header, names: list[str], option: str) -> list[str]:
    """The columns that an option names, singly, by a wildcard, or by a range such as `PC1-PC10`."""
    columns: list[str] = []
    for name in names:
        several = [] if header.find(name) else column_range(header, name)
        if not header.find(name) and not several:
            several = fitting(name, data_columns(header))
        columns += several or [header.require(name, option=option)]
    return list(dict.fromkeys(columns))


def fitting(pattern: str, names: Iterable[str]) -> list[str]:
    """The `names` that a pattern with `*` or `?` fits, in any letter case."""
    if not re.search(r"[*?]", pattern):
        return []
    plain_brackets = pattern.lower().replace("[", "[[]")
    return [name for name in names if fnmatchcase(name.lower(), plain_brackets)]


def column_range(header: Header, name: str) -> list[str]:
    """The columns from FIRST to LAST if `name` is FIRST-LAST; else none."""
    ends = [header.find(end) for end in name.split("-")]
    places = [header.columns.index(end) for end in ends if end]
    if len(ends) == len(places) == 2 and places[0] < places[1]:
        return header.columns[places[0] : places[1] + 1]
    return []
