"""Diagnostic codes: their systems, their one spelling, and the ranges that users write."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

ICD9 = "ICD9"
ICD10 = "ICD10"
EITHER = "ICD9 or ICD10"  # V10 is a past cancer in the one, and a cyclist's accident in the other
UNNAMED = "other"  # a code of no stated system that is no ICD code
# In these, a longer code is a kind of the shorter one, and points carry no meaning.
HIERARCHICAL = {ICD9, ICD10, EITHER, "ICD8", "OPCS3", "OPCS4", "ATC"}
READ = {"READ2", "CTV3"}  # here letter case matters, and points fill a code to five characters
# Other names of systems. Procedures, such as ICD10PCS, are systems of their own.
SYSTEM_NAMES = {
    ICD9: r"0?9|ICD0?9(?!.*(PROC|PCS|OP|V3|VOL3)).*",
    ICD10: r"10|ICD10(?!.*(PROC|PCS|OP)).*",
    "SNOMED": r"SNOMEDCT",
    "READ2": r"READ(V2)?",
    "CTV3": r"READV?3",
}
# The first of these patterns that a code fits gives its system. ICD-9's external causes are
# E000 to E030 and E800 to E999, with the point after three digits.
SHAPES = {
    r"\d{3}(\.?\d{0,2})|\d\d?\.\d\d?|E\d{3}\.\d": ICD9,
    r"V\d\d\.?\d{0,2}|E(0[0-3]|[89]\d)\d\d?": EITHER,
    r"[A-Z]\d[\dA-Z](\.?[\dA-Z]{0,4})": ICD10,
}
KNOWN_SYSTEMS = {
    *HIERARCHICAL,
    *READ,
    UNNAMED,
    "SNOMED",
    "OMOP",
    "20001",
    "20002",
    "20003",
    "20004",
}
MARKS = "*+†‡!-"  # after an ICD code: a manifestation, its cause, or an unfilled place
WHOLE_NUMBER = re.compile(r"\d{4,}\.0")
LAST_CHARACTER = chr(0x10FFFF)
# ICD-10-CM's lettered categories, and the one that each follows in its tabular list. M1A comes
# before M10, and "M1/" sorts there. O9A follows O99 by itself.
FOLLOWS = {
    "C4A": "C43",
    "C7A": "C75",
    "C7B": "C75",
    "D3A": "D36",
    "I1A": "I16",
    "I5A": "I52",
    "J4A": "J44",
    "M1A": "M1/",
    "Z3A": "Z36",
}


class Code(NamedTuple):
    """A code in its one spelling."""

    system: str
    text: str

    @classmethod
    def of(cls, system: str, written: str) -> "Code":
        """The code without points, letter case, marks or a label after it."""
        if system in READ:
            return cls(system, written.strip().rstrip("."))
        if system not in HIERARCHICAL:
            return cls(system, re.sub(r"^(\d+)\.0$", r"\1", written.strip().upper()))
        text = _bare(written)
        category, _, detail = text.partition(".")
        if system == ICD9 and category.isdecimal():
            category = category.zfill(3)  # a spreadsheet makes 8.5 of 008.5
        return cls(system, category + detail)

    @property
    def place(self) -> str:
        """Text that sorts as the system lists its codes, with C4A after all that is under C43."""
        before = FOLLOWS.get(self.text[:3]) if self.system == ICD10 else None
        return before + 2 * LAST_CHARACTER + self.text if before else self.text

    def __str__(self) -> str:
        return self.text if self.system == UNNAMED else f"{self.system}:{self.text}"


@dataclass
class Codebook:
    """Numbers the codes of all records, and keeps the way in which each was first written."""

    numbers: dict[Code, int] = field(default_factory=dict)
    spellings: list[str] = field(default_factory=list)

    def number(self, code: Code, written: str) -> int:
        """The code's number, which is the next one if it is new."""
        if code not in self.numbers:
            self.numbers[code] = len(self.numbers)
            self.spellings.append(_bare(written) if code.system in HIERARCHICAL else written)
        return self.numbers[code]


def system_named(label: str) -> str:
    """The one name of a system: ICD10 for `ICD-10-CM` or `10`. An empty label stays empty."""
    name = re.sub(r"\.0$|[\W_]", "", label.upper())
    return next((known for known, names in SYSTEM_NAMES.items() if re.fullmatch(names, name)), name)


def systems_by_shape(texts: Sequence[str]) -> list[str]:
    """The system of each code of a list that names none.

    A code that fits both ICD-9 and ICD-10 is of the one that the rest of the list has. If the list
    has both, its system is EITHER.
    """
    systems = [
        next((system for shape, system in SHAPES.items() if re.fullmatch(shape, text)), UNNAMED)
        for text in map(_bare, texts)
    ]
    if ICD9 in systems and ICD10 in systems:
        return systems
    usual = ICD9 if ICD9 in systems else ICD10
    return [usual if system == EITHER else system for system in systems]


def _bare(written: str) -> str:
    """`E11.9` of `e11.9 Without complications`, and `250.1` of `250,1`.

    A column of numbers with gaps is saved with decimals, which makes `2501.0` of `2501`.
    """
    first_word = written.upper().strip().partition(" ")[0]
    text = first_word.rstrip(MARKS).replace(",", ".")
    return text[:-2] if WHOLE_NUMBER.fullmatch(text) else text


@dataclass(frozen=True)
class CodeRange:
    """The codes of a system whose `place` is from `low` to `high`: one item of a user's list."""

    written: str
    system: str
    low: str
    high: str

    def holds(self, other: "CodeRange") -> bool:
        """Whether all of the other range is within this one."""
        return self.system == other.system and self.low <= other.low and other.high <= self.high

    def serves(self, system: str) -> bool:
        """Whether it can match codes of this system. A bare 44054006 can be one of SNOMED."""
        if self.system == UNNAMED:
            return system not in HIERARCHICAL
        return system == self.system or (system == EITHER and self.system in (ICD9, ICD10))


def parse_ranges(items: Sequence[str]) -> list[CodeRange]:
    """Read items such as `C18-C20`, `I2*` and `ICD9:V10.0`. A ValueError says what is wrong."""
    labels = [item.rpartition(":")[0] for item in items]
    bodies = [
        re.sub(r"\s*[-\u2010-\u2015]\s*", "-", item.rpartition(":")[2].strip()) for item in items
    ]
    unlabelled = [body for label, body in zip(labels, bodies, strict=True) if not label]
    by_shape = dict(zip(unlabelled, systems_by_shape(list(map(_typical, unlabelled))), strict=True))
    return [
        _parse_range(item, system_named(label) or by_shape[body], body)
        for item, label, body in zip(items, labels, bodies, strict=True)
    ]


def _typical(body: str) -> str:
    """A whole code that starts the range: C00 for `C*`."""
    first = _without_wildcard(body.partition("-")[0])
    return first.ljust(3, "0") if re.fullmatch(r"[A-Za-z]\d?", first) else first


def _without_wildcard(text: str) -> str:
    return re.sub(r"(?i)[*%]$|\.x+$", "", text)


def _parse_range(written: str, system: str, body: str) -> CodeRange:
    if system == EITHER:
        raise ValueError(f"{written} is a code of both systems. Write ICD9:{body} or ICD10:{body}.")
    if system not in HIERARCHICAL:
        text = Code.of(system, body.rstrip("*%")).text
        is_prefix = body.endswith(("*", "%"))
        return CodeRange(written, system, text, text + LAST_CHARACTER * is_prefix)
    first, _, last = body.rstrip("-").partition("-")
    if first[:1].isalpha() and re.match(r"\d\d", last):  # as in C18-20
        last = first[0] + last
    ends = [Code.of(system, _without_wildcard(end)) for end in (first, last or first)]
    is_whole = all(end.text.isalnum() for end in ends) and " " not in body
    low, high = (end.place for end in ends)
    if not is_whole or low[0].isalpha() != high[0].isalpha() or low > high + LAST_CHARACTER:
        raise ValueError(f"{written} is neither a code nor a rising range such as C18-C20.")
    return CodeRange(written, system, low, high + LAST_CHARACTER)
