"""Fills the report's templates, in which every value is escaped, and formats their numbers."""

import math
import re
from collections.abc import Iterable
from functools import cache
from numbers import Integral, Real
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from crosspgs.cells import is_strict, min_cell, rounding_step, show_people, show_share

INTERVAL = re.compile(r"\(\S+ to \S+\)")
EXPONENT = re.compile(r"^[\d.]+e-\d+$")  # as in a small p-value
LONG_WORD = re.compile(r"[^\s<>]{21,}")  # longer than a column of a table should have to be
# Under such a heading, a table's whole numbers count people.
WHOLE_NUMBER = re.compile(r"(\d[\d,]*)(\.0)?")
PEOPLE_HEADING = re.compile(
    r"(?i)n|(\w+ )?(people|cases|controls|pairs|families|siblings|sibships|events|deaths)\b[^%]*"
)


def show(value: object) -> str:
    """Format a table cell: whole numbers grouped, other numbers to three figures."""
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        number = float(value)
        if math.isnan(number):
            return "NA"
        return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.3g}"
    return str(value)


def show_interval(estimate: float, low: float, high: float, digits: int) -> str:
    """Format an estimate as `0.31 (0.28 to 0.34)`, with this many decimal `digits`."""
    if math.isnan(estimate):
        return "NA"
    return f"{estimate:z.{digits}f} ({low:z.{digits}f} to {high:z.{digits}f})"


def intervals(table: pd.DataFrame, measure: str, digits: int) -> list[str]:
    """Return each row's `measure` as text, with the interval in its `_low` and `_high` columns."""
    rows = table[[measure, f"{measure}_low", f"{measure}_high"]].to_numpy(float)
    return [show_interval(estimate, low, high, digits) for estimate, low, high in rows]


class Citations:
    """Numbers the references of a text in the order in which it first cites them."""

    def __init__(self) -> None:
        self.references: list[str] = []

    def __call__(self, reference: str) -> str:
        """Return the mark of a `reference`, such as `[1]`."""
        if reference not in self.references:
            self.references.append(reference)
        return f"[{self.references.index(reference) + 1}]"


def render(template: str, **values: Any) -> str:
    """Return the HTML of a file in templates/, filled with `values`."""
    return _environment().get_template(template).render(**values)


def _cell(value: object, heading: object = "") -> Markup:
    """A cell that breaks before an interval sooner than in it, and anywhere in a long name."""
    if PEOPLE_HEADING.fullmatch(str(heading)) and (count := WHOLE_NUMBER.fullmatch(str(value))):
        value = show_people(int(count[1].replace(",", "")))
    html = str(escape(show(value)))
    html = LONG_WORD.sub(r'<span class="long">\g<0></span>', html)
    html = EXPONENT.sub(r'<span class="exponent">\g<0></span>', html)
    return Markup(INTERVAL.sub(r'<span class="interval">\g<0></span>', html))


def _listed(items: Iterable[object], most: int = 8, noun: str = "more") -> str:
    """`a, b and c`. Past the first `most` items, the rest are only counted."""
    words = [str(item) for item in items]
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} {noun}"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("crosspgs.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "show": show,
        "show_people": show_people,
        "show_share": show_share,
        "cell": _cell,
        "listed": _listed,
    }
    environment.globals |= {
        "min_cell": min_cell,
        "is_strict": is_strict,
        "rounding_step": rounding_step,
    }
    return environment
