"""Tells from a GWAS file's whole header, and the user's map, which column holds what."""

import fnmatch
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from crosspgs.errors import InputError
from crosspgs.tables.header import Header, find_header, listing

KNOWN = tomllib.loads(files(__package__).joinpath("formats.toml").read_text())
MAPPED = next(k for k in KNOWN["format"] if "fallback" in k) | {"name": "the sheet's column map"}
ALLELE_FIELDS = ["effect_allele", "other_allele", "effect_allele_frequency"]
EFFECTS = ["beta", "odds_ratio", "hazard_ratio", "z"]
PRECISIONS = ["standard_error", "z", "p_value", "neg_log_10_p_value", "ci_lower"]
FIELDS = [*ALLELE_FIELDS, *KNOWN["common"], "study"]  # what a column map may name
MAP_ADVICE = (
    "Name the columns in the sheet's `columns`, as in effect_allele=EA,other_allele=NEA,"
    "rsid=SNP,beta=B,standard_error=SE."
)


@dataclass(frozen=True)
class Format:
    name: str
    header: Header
    columns: dict[str, str]  # field: column
    packed: dict[str, str]  # field: key of a VCF's FORMAT
    stated: dict[str, float]  # field: the one value that the header gives
    log_odds: bool

    def has(self, *fields: str) -> bool:
        return any(field in {*self.columns, *self.packed, *self.stated} for field in fields)


def find_format(path: Path, column_map: Mapping[str, str]) -> Format:
    """Read the header alone. An empty name in `column_map` makes the file's column ignored."""
    header = find_header(path, [*_known_names(), *column_map.values()])
    known = next((known for known in KNOWN["format"] if _fits(header, known)), MAPPED)
    mapped = {
        field: header.require(name, option="the sheet's `columns`")
        for field, name in column_map.items()
        if name
    }
    names = {f: n for f, n in (KNOWN["common"] | known["columns"]).items() if f not in column_map}
    found = {field: column for field in names if (column := _find(header, names[field]))}
    if "effect_allele" in mapped:
        _follow_effect_allele(found, mapped["effect_allele"], header, known)
    rivals = [group for group in (EFFECTS, PRECISIONS[2:4]) if mapped.keys() & group]
    columns = {
        field: column
        for field, column in found.items()
        if column not in mapped.values() and not any(field in group for group in rivals)
    } | mapped
    if "packed" in known and "study" not in columns:
        columns["study"] = _only_study(header, columns["keys"])

    text = "\n".join([*header.preamble, *header.titles])
    stated = {
        field: float(numbers[0])
        for field, pattern in known.get("stated", {}).items()
        if len(numbers := re.findall(pattern, text, re.IGNORECASE)) == 1
    }
    log_odds = known.get("log_odds", False)
    result = Format(known["name"], header, columns, known.get("packed", {}), stated, log_odds)
    _require_enough(result)
    return result


def _alternatives(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


def _known_names() -> Iterator[str]:
    for columns in (KNOWN["common"], *(known["columns"] for known in KNOWN["format"])):
        for names in columns.values():
            yield from _alternatives(names)


def _find(header: Header, names: str | list[str]) -> str | None:
    if isinstance(names, str) and "*" in names:
        return next((c for c in header.columns if fnmatch.fnmatchcase(c.upper(), names)), None)
    return header.find(*_alternatives(names))


def _fits(header: Header, known: dict[str, Any]) -> bool:
    required = [known["columns"]["effect_allele"], *known.get("requires", [])]
    return all(_find(header, names) for names in required)


def _follow_effect_allele(
    found: dict[str, str], effect_allele: str, header: Header, known: dict[str, Any]
) -> None:
    """If the user overrules the format's effect allele, that is the other, with the frequency."""
    usual = _find(header, known["columns"]["effect_allele"])
    if usual and usual != effect_allele:
        found.pop("effect_allele_frequency", None)
        if found.get("other_allele") == effect_allele:
            found["other_allele"] = usual


def _only_study(header: Header, keys: str) -> str:
    studies = header.columns[header.columns.index(keys) + 1 :]
    if len(studies) != 1:
        raise InputError(
            f"{header.name}: it holds {len(studies)} studies ({listing(studies)}). "
            "Choose one with study=NAME in the sheet's `columns`."
        )
    return studies[0]


def _require_enough(found: Format) -> None:
    placed = found.has("chromosome") and found.has("base_pair_location")
    needs = {
        "effect_allele": found.has("effect_allele"),
        "chromosome and base_pair_location, or rsid": placed or found.has("rsid", "locus"),
        "beta, odds_ratio, hazard_ratio or z": found.has(*EFFECTS),
        "standard_error, p_value or an interval": found.has(*PRECISIONS),
    }
    if lacking := [what for what, met in needs.items() if not met]:
        raise InputError(
            f"{found.header.name}: its format is not known, and nothing shows which column is "
            f"{'; '.join(lacking)}. Its columns are {listing(found.header.columns, 30)}. "
            + MAP_ADVICE
        )
