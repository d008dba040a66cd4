"""Tells from a GWAS file's whole header, and the user's map, which column holds what."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from crosspgs.errors import InputError
from crosspgs.tables.header import Header, listing
from crosspgs.tables.layouts import Layouts, Reading, find_columns

GWAS_LAYOUTS = Layouts(Path(__file__).with_name("formats.toml"), "the sheet's `columns`")
# A file needs one field of each of these two lists.
EFFECT_FIELDS = ["beta", "odds_ratio", "hazard_ratio", "z"]
PRECISION_FIELDS = ["standard_error", "z", "p_value", "neg_log_10_p_value", "ci_lower"]
# Neither field of a pair is of use without the other.
PAIRED_FIELDS = [("chromosome", "base_pair_location"), ("ci_lower", "ci_upper")]
MAP_ADVICE = (
    "Name the columns in the sheet's `columns`, as in effect_allele=EA,other_allele=NEA,"
    "rsid=SNP,beta=B,standard_error=SE."
)

# A GWAS-VCF describes each study in a header line, such as ##SAMPLE=<ID=a,TotalCases=2000>.
VCF_STUDY_LINE = re.compile(r"(?i)##(?:SAMPLE|trait)=<(.*)>")
VCF_KEY_AND_VALUE = re.compile(r'(\w+)=("[^"]*"|[^,]*)')
VCF_COUNT = re.compile(r"\d+(\.\d*)?([eE]\+?\d+)?")
VCF_SIZE_KEYS = {"n": "totalsamples", "n_cases": "totalcases", "n_controls": "totalcontrols"}


@dataclass(frozen=True)
class Format:
    """Where one GWAS file holds each field, such as `beta` or `effect_allele`."""

    name: str
    header: Header
    columns: dict[str, str]  # field: column
    packed: dict[str, str]  # field: key of a VCF's FORMAT, or several with / between
    within: dict[str, str]  # field: the pattern that finds it in its column's cells
    stated: dict[str, float]  # field: the one value that the header gives
    log_odds: bool  # in this format, effects are always log odds ratios
    additive: str  # the pattern of the cells of `test` in the rows to read
    before_colon: list[str]  # fields of whose cells only the first part is read

    def unread_columns(self) -> list[str]:
        """Return the file's columns that hold no field."""
        return [column for column in self.header.columns if column not in self.columns.values()]

    def has(self, *fields: str) -> bool:
        """Return whether the file gives any of `fields`."""
        present = {*self.columns, *self.packed, *self.stated}
        return any(field in present for field in fields)


def find_format(path: Path, column_map: Mapping[str, str]) -> Format:
    """Recognise the format of the GWAS file at `path`, or refuse it if it lacks a needed field.

    `column_map` is the user's choice of a column for some fields. An empty name makes the file's
    own column for that field ignored.
    """
    reading = GWAS_LAYOUTS.read(path, column_map)
    header = reading.header
    layout = reading.layout
    columns = reading.columns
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
        sizes = _sizes_in_vcf_header(header, columns["study"], columns["keys"])
    elif "study" in columns:
        raise InputError(
            f"{header.name}: it is no GWAS-VCF, so study={columns['study']} chooses nothing. In "
            "the sheet's `columns`, name that study's beta and standard_error instead."
        )
    else:
        sizes = _sizes_in_titles(header, layout.get("stated", {}))

    stated = {field: size for field, size in sizes.items() if field not in column_map}
    packed = {
        field: key for field, key in layout.get("packed", {}).items() if field not in column_map
    }
    file_format = Format(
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
    _require_enough(file_format)
    return file_format


def _sizes_in_titles(header: Header, patterns: Mapping[str, str]) -> dict[str, float]:
    """The sample sizes that column names state, as FRQ_A_5621 does in a daner file."""
    titles = "\n".join(header.titles)
    sizes = {}
    for field, pattern in patterns.items():
        numbers = re.findall(pattern, titles, re.IGNORECASE)
        if len(numbers) == 1:
            sizes[field] = float(numbers[0])
    return sizes


def _sizes_in_vcf_header(header: Header, study: str, keys: str) -> dict[str, float]:
    """Those of `n`, `n_cases` and `n_controls` that a study's header line in a GWAS-VCF has.

    `study` is the study's column, and `keys` is the column FORMAT, which all studies follow.
    """
    matches = map(VCF_STUDY_LINE.match, header.preamble)
    lines = [_keys_and_values(match[1]) for match in matches if match]
    only_study = len(lines) == 1 and header.columns[-2:] == [keys, study]
    # A file's only study may have been renamed since its line was written.
    described = next((line for line in lines if only_study or line.get("id") == study), {})
    sizes = {}
    for size, key in VCF_SIZE_KEYS.items():
        count = described.get(key, "")
        if VCF_COUNT.fullmatch(count) and float(count) > 0:
            sizes[size] = float(count)
    has_cases = "n_cases" in sizes or described.get("studytype", "").lower() == "casecontrol"
    if "n_controls" in sizes and not has_cases:
        # gwas2vcf counts all the people of a quantitative trait as controls.
        sizes.setdefault("n", sizes.pop("n_controls"))
    return sizes


def _keys_and_values(text: str) -> dict[str, str]:
    return {key.lower(): value.strip('"') for key, value in VCF_KEY_AND_VALUE.findall(text)}


def _drop_unpaired(reading: Reading, column_map: Mapping[str, str]) -> None:
    """Stop reading a field whose partner is absent. If the user asked for it, refuse."""
    for pair in PAIRED_FIELDS:
        for role, partner in (pair, pair[::-1]):
            if role in reading.columns and partner not in reading.columns:
                if role in column_map:
                    raise InputError(
                        f"{reading.header.name}: {role}={column_map[role]} is of no use without "
                        f"{partner}. Name that too in the sheet's `columns`, or neither."
                    )
                del reading.columns[role]


def _follow_effect_allele(reading: Reading, column_map: Mapping[str, str]) -> None:
    """Adjust the related fields where the user overrules the format's effect allele.

    The format's frequency is then of the wrong allele, and its effect allele may be the other one.
    """
    usual_names = reading.layout["columns"]
    usual_effect = find_columns(reading.header, usual_names.get("effect_allele", []))
    usual_other = find_columns(reading.header, usual_names.get("other_allele", []))
    chosen = reading.columns["effect_allele"]
    if usual_effect and chosen not in usual_effect:
        if "effect_allele_frequency" not in column_map:
            reading.columns.pop("effect_allele_frequency", None)
        if chosen in usual_other and "other_allele" not in column_map:
            reading.columns["other_allele"] = usual_effect[0]


def _only_study(header: Header, keys: str) -> str:
    studies = header.columns[header.columns.index(keys) + 1 :]
    if len(studies) != 1:
        raise InputError(
            f"{header.name}: it holds {len(studies)} studies ({listing(studies)}). "
            "Choose one with study=NAME in the sheet's `columns`."
        )
    return studies[0]


def _require_enough(file_format: Format) -> None:
    placed = file_format.has("chromosome") and file_format.has("base_pair_location")
    needs = {
        "effect_allele": file_format.has("effect_allele"),
        "chromosome and base_pair_location, or rsid": placed or file_format.has("rsid", "locus"),
        "beta, odds_ratio, hazard_ratio or z": file_format.has(*EFFECT_FIELDS),
        "standard_error, p_value or an interval": file_format.has(*PRECISION_FIELDS),
    }
    lacking = [what for what, met in needs.items() if not met]
    if lacking:
        raise InputError(
            f"{file_format.header.name}: its format is not known, and nothing shows which column "
            f"is {'; '.join(lacking)}. Its columns are {listing(file_format.header.columns, 30)}. "
            + MAP_ADVICE
        )
