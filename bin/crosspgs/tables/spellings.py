"""How users spell missing values, numbers, answers and sex."""

import re

import pyarrow as pa
import pyarrow.compute as pc

_MISSING = ("", ".", "-", "NA", "N/A", "#NA", "#N/A", "<NA>", "NaN", "-NaN", "NaT", "NULL", "\\N")
MISSING = pa.array(
    sorted({f(word) for word in _MISSING for f in (str, str.lower, str.upper, str.title)})
)

YES = ("true", "t", "yes", "y", "case", "cases", "affected", "positive")
NO = ("false", "f", "no", "n", "control", "controls", "ctrl", "unaffected", "negative")
ANSWERS = dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0)
MALE = dict.fromkeys(("m", "male", "males", "man", "men"), 1.0)
MALE |= dict.fromkeys(("f", "female", "females", "woman", "women"), 0.0)

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
ANY_NUMBER = r"^[+\x{2212}-]?[.,]?\d[\d.,' \x{a0}\x{202f}]*([eE][+-]?\d+)?$"
DECIMAL_COMMA = r"^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][+-]?\d+)?$"
COMMA_GROUPS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
POINT_GROUPS = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+$"
SPACE_GROUPS = r"^[+-]?[1-9]\d{0,2}([ \x{a0}\x{202f}']\d{3})+([.,]\d*)?$"


def matches(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, pattern).fill_null(False)


def shows_decimal_commas(cells: pa.ChunkedArray) -> bool:
    decimal, grouped = matches(cells, DECIMAL_COMMA), matches(cells, COMMA_GROUPS)
    return bool(pc.any(pc.and_not(decimal, grouped)).as_py())


def may_have_point_groups(cells: pa.ChunkedArray) -> bool:
    """Whether there are points, and each could as well mark thousands, as in 1.234."""
    pointed = cells.filter(pc.match_substring(cells, "."))
    return bool(pc.all(matches(pointed, POINT_GROUPS)).as_py())


def with_decimal_points(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Respell a column's numbers plainly. Commas stay unless the column shows what they mean."""
    cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), "\N{MINUS SIGN}", "-")
    ungrouped = pc.replace_substring_regex(cells, r"[^\d.,+-]", "")
    cells = pc.if_else(matches(cells, SPACE_GROUPS), ungrouped, cells)
    decimal, grouped = matches(cells, DECIMAL_COMMA), matches(cells, COMMA_GROUPS)
    only_decimal = shows_decimal_commas(cells)
    only_grouped = pc.any(pc.and_not(grouped, decimal)).as_py()
    points = pc.any(pc.and_not(pc.match_substring(cells, "."), decimal)).as_py()
    if only_decimal and not only_grouped and not points:
        respelt = pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", ".")
        return pc.if_else(decimal, respelt, cells)
    if only_grouped and not only_decimal:
        return pc.if_else(grouped, pc.replace_substring(cells, ",", ""), cells)
    return cells


def is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text) is not None


def is_none(items: list[str]) -> bool:
    return [item.lower() for item in items] == ["none"]
