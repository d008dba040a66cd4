"""Tells from a GWAS file's whole header, and the user's map, which column holds what."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from crosspgs.errors import InputError
from crosspgs.external.vcf_header import study_sizes
from crosspgs.tables.header import Header, listing
from crosspgs.tables.layouts import Layouts, Reading, find_columns

GWAS_LAYOUTS = Layouts(Path(__file__).with_name("formats.toml"), "the sheet's `columns`")
EFFECTS = ["beta", "odds_ratio", "hazard_ratio", "z"]
PRECISIONS = ["standard_error", "z", "p_value", "neg_log_10_p_value", "ci_lower"]
PAIRS = [("chromosome", "base_pair_location"), ("ci_lower", "ci_upper")]  # of no use alone
MAP_ADVICE = (
    "Name the columns in the sheet's `columns`, as in effect_allele=EA,other_allele=NEA,"
    "rsid=SNP,beta=B,standard_error=SE."
)


@dataclass(frozen=True)
class Format:
    name: str
    header: Header
    columns: dict[str, str]  # field: column
    packed: dict[str, str]  # field: key of a VCF's FORMAT, or several with / between
    within: dict[str, str]  # field: the pattern that finds it in its column's cells
    stated: dict[str, float]  # field: the one value that the header gives
    log_odds: bool
    additive: str  # the pattern of the cells of `test` in the rows to read
    before_colon: list[str]  # fields of whose cells only the first part is read

    def unread_columns(self) -> list[str]:
        return [column for column in self.header.columns if column not in self.columns.values()]

    def has(self, *fields: str) -> bool:
        return any(field in {*self.columns, *self.packed, *self.stated} for field in fields)


def find_format(path: Path, column_map: Mapping[str, str]) -> Format:
    """An empty name in `column_map` makes the file's column ignored."""
    reading = GWAS_LAYOUTS.read(path, column_map)
    header, layout, columns = reading.header, reading.layout, reading.columns
    if "within" in layout and column_map.keys() & layout["within"].keys():
        raise InputError(
            f"{header.name}: in this format ({layout['name']}) the effect allele is the last in "
            f"the column {layout['columns']['effect_allele']}, whichever is the minor one. Take "
            "effect_allele and other_allele out of the sheet's `columns`."
        )
    if column_map.get("effect_allele"):
        _follow_effect_allele(reading, column_map)
    _drop_unpaired(reading, column_map)
    if "packed" in layout:
        if "study" not in columns:
            columns["study"] = _only_study(header, columns["keys"])
        sizes = study_sizes(header, columns["study"], columns["keys"])
    elif "study" in columns:
        raise InputError(
            f"{header.name}: it is no GWAS-VCF, so study={columns['study']} chooses nothing. In "
            "the sheet's `columns`, name that study's beta and standard_error instead."
        )
    else:
        sizes = _sizes_in_titles(header, layout.get("stated", {}))

    stated = {field: size for field, size in sizes.items() if field not in column_map}
    packed = {f: key for f, key in layout.get("packed", {}).items() if f not in column_map}
    result = Format(
        name=layout["name"],
        header=header,
        columns=columns,
        packed=packed,
        within=layout.get("within", {}),
        stated=stated,
        log_odds=layout.get("log_odds", False),
        additive=layout.get("additive", "(?i)ADD"),
        before_colon=layout.get("before_colon", []),
    )
    _require_enough(result)
    return result


def _sizes_in_titles(header: Header, patterns: Mapping[str, str]) -> dict[str, float]:
    titles = "\n".join(header.titles)
    return {
        field: float(numbers[0])
        for field, pattern in patterns.items()
        if len(numbers := re.findall(pattern, titles, re.IGNORECASE)) == 1
    }


def _drop_unpaired(reading: Reading, column_map: Mapping[str, str]) -> None:
    """Half of a pair is not read, and so is refused if the user asked for it."""
    for role, partner in (order for pair in PAIRS for order in (pair, pair[::-1])):
        if role in reading.columns and partner not in reading.columns:
            if role in column_map:
                raise InputError(
                    f"{reading.header.name}: {role}={column_map[role]} is of no use without "
                    f"{partner}. Name that too in the sheet's `columns`, or neither."
                )
            del reading.columns[role]


def _follow_effect_allele(reading: Reading, column_map: Mapping[str, str]) -> None:
    """If the user overrules the format's effect allele, that is the other, with the frequency."""
    usual, other = (
        find_columns(reading.header, reading.layout["columns"].get(role, []))
        for role in ("effect_allele", "other_allele")
    )
    chosen = reading.columns["effect_allele"]
    if usual and chosen not in usual:
        if "effect_allele_frequency" not in column_map:
            reading.columns.pop("effect_allele_frequency", None)
        if chosen in other and "other_allele" not in column_map:
            reading.columns["other_allele"] = usual[0]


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
