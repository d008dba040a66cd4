"""Reads a phecode map, as PheTK, the PheWAS package and the PheWAS catalogue write them."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.records.code_lists import sex_named
from crosspgs.records.codes import EITHER, ICD9, ICD10, Code, system_named, systems_by_shape
from crosspgs.records.endpoints import CodeIndex, Definitions, Endpoint
from crosspgs.tables.header import find_header
from crosspgs.tables.table import Table, read_table

PHECODE = "phecode"
CODE_COLUMNS = {"icd": "", "code": "", "icd_code": ""}  # with the system that each name gives
CODE_COLUMNS |= {"icd10": ICD10, "icd10cm": ICD10, "icd9": ICD9, "icd9cm": ICD9}
SYSTEM_COLUMNS = ("flag", "vocabulary_id", "system")
ABOUT = {
    "description": ("phecode_string", "phecode_str", "phenotype", "description"),
    "category": ("phecode_category", "category", "group"),
    "sex": ("sex",),
    "exclude": ("exclude_range", "phecode_exclude_range", "excl_phecodes", "exl_phecodes"),
}
LONGEST_WHO_CODE = 5  # characters without the point; those of ICD-10-CM have up to 7


def is_phecode_map(path: Path) -> bool:
    """Whether a file of endpoints is a table with a column `phecode`."""
    is_yaml = {".yaml", ".yml", ".json"} & {suffix.lower() for suffix in path.suffixes}
    return not is_yaml and bool(find_header(path, [PHECODE]).find(PHECODE))


@dataclass(frozen=True)
class PhecodeMap:
    """Which codes lead to which phecodes."""

    file: str
    pairs: pd.DataFrame  # `system text phecode`, with a row for each of a phecode's parents too
    about: pd.DataFrame  # the columns of ABOUT, by phecode
    usual_min_dates = 2

    @classmethod
    def read(cls, path: Path) -> "PhecodeMap":
        """Read the map, and roll its children up unless it has done so itself."""
        table = read_table(path, expected=[PHECODE, *CODE_COLUMNS])
        column = table.require(*CODE_COLUMNS)
        table = table.take((table.text(PHECODE).notna() & table.text(column).notna()).to_numpy())
        pairs = pd.DataFrame(_codes(table, column), columns=["system", "text"])
        pairs[PHECODE] = table.raw(table.find("phecode_unrolled") or PHECODE)
        about = {
            name: table.text(found).fillna("") if (found := table.find(*titles)) else ""
            for name, titles in ABOUT.items()
        }
        by_phecode = pd.DataFrame(about | {PHECODE: table.raw(PHECODE)}).groupby(PHECODE).first()
        return cls(path.name, _rolled_up(pairs.drop_duplicates()), by_phecode)

    @property
    def is_american(self) -> bool:
        """Whether it is for ICD-10-CM, which lacks some of WHO's codes and changes others."""
        return bool((self.pairs["text"].str.len() > LONGEST_WHO_CODE + 1).any())

    def match(self, codes: list[Code], min_dates: int, notes: Notes) -> Definitions:
        """Make an endpoint of each phecode that any of the records' `codes` leads to."""
        matched = self._entries_of(codes, notes).merge(self.pairs, on=["system", "text"])
        if matched.empty:
            raise InputError(
                f"{self.file}: no record has any of its codes. The records have codes such as "
                f"{CodeIndex(codes).examples}. Use a map for their system."
            )
        definitions = Definitions(is_map=True)
        numbers = matched["number"].to_numpy()
        rows_of = matched.groupby(PHECODE).indices
        lists = {name: definitions.add_list(numbers[rows_of[name]]) for name in sorted(rows_of)}
        unused = self.pairs[PHECODE].nunique() - len(lists)
        notes.count(self.file, "phecodes", "left out: in no record", unused)
        in_order = sorted(lists, key=_sort_key)
        about = self.about.reindex(in_order).fillna("")
        keys = list(map(_sort_key, in_order))
        for name, description, category, sex, exclude in about.itertuples():
            related = [in_order[place] for place in _places_within(exclude, keys)]
            exclusions = tuple(lists[other] for other in related if other != name)
            definitions.endpoints[name] = Endpoint(
                name, lists[name], exclusions, min_dates, sex_named(sex), description, category
            )
        return definitions

    def _entries_of(self, codes: list[Code], notes: Notes) -> pd.DataFrame:
        """`number system text`: the map's entry for each of the records' codes.

        A code that is finer than any of the map's has the entry of its parent. So a hip fracture
        that British hospitals write S72.00 is found as WHO's S72.0.
        """
        listed = set(zip(self.pairs["system"].tolist(), self.pairs["text"].tolist(), strict=True))
        parents = {(system, text[:end]) for system, text in listed for end in range(3, len(text))}
        finest = listed - parents
        entries = []
        finer = 0
        for number, (stated, text) in enumerate(codes):
            for system in (ICD9, ICD10) if stated == EITHER else (stated,):
                if (system, text) in listed:
                    entries.append((number, system, text))
                elif system in (ICD9, ICD10):
                    starts = [text[:end] for end in range(3, len(text))]
                    found = [
                        (number, system, start) for start in starts if (system, start) in finest
                    ]
                    entries += found
                    finer += len(found)
        notes.count(self.file, "codes", "finer than the map's: taken as their parent", finer)
        return pd.DataFrame(entries, columns=["number", "system", "text"])


def _codes(table: Table, column: str) -> list[Code]:
    texts = table.raw(column).tolist()
    if system_column := table.find(*SYSTEM_COLUMNS):
        labels = table.text(system_column).fillna("")
        systems = labels.map({label: system_named(label) for label in labels.unique()}).tolist()
    elif system := next(CODE_COLUMNS[name] for name in CODE_COLUMNS if table.find(name) == column):
        systems = [system] * len(texts)
    else:
        systems = systems_by_shape(texts)
    doubtful = np.isin(systems, [EITHER, ""])
    table.refuse(column, doubtful, "may be of ICD-9 or ICD-10. Say which in a column flag.")
    return list(map(cache(Code.of), systems, texts))  # a code has a row for each of its phecodes


def _parent(phecode: str) -> str | None:
    """250.2 of 250.21, and 250 of 250.2."""
    return phecode[:-1].removesuffix(".") if "." in phecode else None


def _rolled_up(pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs with each phecode's parents. A map that mostly has them is left as it is."""
    parent_of = {name: _parent(name) for name in pairs[PHECODE].unique()}
    parents = pairs.assign(phecode=pairs[PHECODE].map(parent_of)).dropna().drop_duplicates()
    if 2 * len(parents.merge(pairs)) >= len(parents):
        return pairs
    levels = [pairs]
    while len(levels[-1]):
        levels.append(levels[-1].assign(phecode=levels[-1][PHECODE].map(_parent)).dropna())
    return pd.concat(levels).drop_duplicates()


def _sort_key(phecode: str) -> tuple[str, float]:
    """The letters and the number of a phecode, so that 8.5 is 008.5."""
    match = re.fullmatch(r"(\D*)(\d+(?:\.\d*)?)", phecode.strip())
    return (match[1], float(match[2])) if match else (phecode, 0.0)


def _places_within(ranges: str, keys: list[tuple[str, float]]) -> list[int]:
    """The places among the sorted `keys` of the phecodes in a text such as `249-250.99,586.2`."""
    places: list[int] = []
    for item in filter(str.strip, ranges.split(",")):
        low, _, high = item.partition("-")
        places += range(
            bisect_left(keys, _sort_key(low)), bisect_right(keys, _sort_key(high or low))
        )
    return places
