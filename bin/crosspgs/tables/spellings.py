"""How users spell missing values, numbers, answers and sex."""

import re

import pyarrow as pa
import pyarrow.compute as pc

_MISSING = ("", ".", "-", "NA", "N/A", "#NA", "#N/A", "<NA>", "NaN", "-NaN", "NaT", "NULL", "\\N")
_LETTER_CASES = (str, str.lower, str.upper, str.title)
MISSING_WORDS = pa.array(sorted({spell(word) for word in _MISSING for spell in _LETTER_CASES}))

YES = ("true", "t", "yes", "y", "case", "cases", "affected", "positive")
NO = ("false", "f", "no", "n", "control", "controls", "ctrl", "unaffected", "negative")
ANSWERS = dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0)
MALE = dict.fromkeys(("m", "male", "males", "man", "men"), 1.0)
MALE |= dict.fromkeys(("f", "female", "females", "woman", "women"), 0.0)
PLINK_MALE = MALE | {"1": 1.0, "2": 0.0, "0": float("nan")}

# Patterns of a whole cell. ANY_NUMBER is a number in any country's spelling.
# A "group" is three digits after a thousands mark, so 1,234 fits DECIMAL_COMMA and COMMA_GROUPS.
PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
ANY_NUMBER = r"^[+\x{2212}-]?[.,]?\d[\d.,' \x{a0}\x{202f}]*([eE][+-]?\d+)?$"
DECIMAL_COMMA = r"^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][+-]?\d+)?$"
COMMA_GROUPS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
ANY_COMMA = f"{DECIMAL_COMMA}|{COMMA_GROUPS}"
POINT_GROUPS = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+$"
SPACE_GROUPS = r"^[+-]?[1-9]\d{0,2}([ \x{a0}\x{202f}']\d{3})+([.,]\d*)?$"


def fit_pattern(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    """Mask the cells that fit a regular expression. A missing cell does not."""
    return pc.match_substring_regex(cells, pattern).fill_null(False)


def shows_decimal_commas(cells: pa.ChunkedArray) -> bool:
    """Whether some cell has a comma that cannot mark thousands, as in 1,5."""
    return _any_but(fit_pattern(cells, DECIMAL_COMMA), fit_pattern(cells, COMMA_GROUPS))


def shows_decimal_points(cells: pa.ChunkedArray) -> bool:
    """Whether some cell has a point that cannot mark thousands, as in 1.5."""
    return _any_but(fit_pattern(cells, r"^[+-]?[\d,]*\.\d+$"), fit_pattern(cells, POINT_GROUPS))


def may_have_point_groups(cells: pa.ChunkedArray) -> bool:
    """Whether there are points, and each could as well mark thousands, as in 1.234."""
    pointed = cells.filter(pc.match_substring(cells, "."))
    return bool(pc.all(fit_pattern(pointed, POINT_GROUPS)).as_py())


def with_decimal_points(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Respell a column's numbers plainly. Commas stay unless the column shows what they mean."""
    cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), "\N{MINUS SIGN}", "-")
    without_spaces = pc.replace_substring_regex(cells, r"[^\d.,+-]", "")
    cells = pc.if_else(fit_pattern(cells, SPACE_GROUPS), without_spaces, cells)

    may_be_decimal = fit_pattern(cells, DECIMAL_COMMA)
    may_be_thousands = fit_pattern(cells, COMMA_GROUPS)
    if _any_but(may_be_decimal, may_be_thousands):
        contradicted = _any_but(pc.or_(may_be_thousands, fit_pattern(cells, r"\.")), may_be_decimal)
        if contradicted:
            return cells
        plain = pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", ".")
        return pc.if_else(may_be_decimal, plain, cells)
    if _any_but(may_be_thousands, may_be_decimal):
        return pc.if_else(may_be_thousands, pc.replace_substring(cells, ",", ""), cells)
    return cells


def _any_but(these: pa.ChunkedArray, those: pa.ChunkedArray) -> bool:
    """Whether some cell is in the first mask and not in the second."""
    return bool(pc.any(pc.and_not(these, those)).as_py())


def is_number(text: str) -> bool:
    """Whether a text is a plain number, such as -9 or 5e-8."""
    return re.fullmatch(PLAIN_NUMBER, text) is not None


def is_none(items: list[str]) -> bool:
    """Whether an option's list is only the word `none`."""
    return [item.lower() for item in items] == ["none"]
