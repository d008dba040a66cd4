"""Chromosome names as files spell them."""

import re

import pandas as pd

HUMAN_NUMBERS = {"23": "X", "24": "Y", "25": "XY", "26": "MT"}
SYNONYMS = {"M": "MT", "PAR1": "XY", "PAR2": "XY"}


def normalise_chromosomes(names: pd.Series, human: bool = True) -> pd.Series:
    """Spell `chr01` as `1`, and in humans 23 to 26 as X, Y, XY and MT. Missing stays missing."""
    index, distinct = pd.factorize(names)
    synonyms = SYNONYMS | HUMAN_NUMBERS if human else SYNONYMS
    plain = [_plain(name) for name in distinct]
    normal = pd.array([synonyms.get(name, name) for name in plain], dtype="str")
    return pd.Series(normal.take(index, allow_fill=True), index=names.index)


def looks_human(names: pd.Series) -> bool:
    """Whether chromosomes 23 to 26 are PLINK's codes for X, Y, XY and MT.

    They are not if there is a higher number, or if 23 and 24 stand beside X.
    """
    plain = set(map(_plain, names.unique()))
    beyond = any(name.isdecimal() and int(name) > 26 for name in plain)
    return not beyond and not {"23", "24", "X"} <= plain


def chromosome_order(name: str) -> tuple[bool, int, str]:
    """A sort key: numbers first, by value."""
    return (not name.isdecimal(), int(name) if name.isdecimal() else 0, name)


def _plain(name: str) -> str:
    name = re.sub(r"^CHR(OM(OSOME)?)?_?", "", name.upper())
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", name)
