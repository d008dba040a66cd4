"""Fills the report's templates, in which every value is escaped."""

import math
from functools import cache
from numbers import Integral, Real
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from crosspgs.notes import SMALLEST_SHOWN_COUNT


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


def show_people(count: int) -> str:
    return f"<{SMALLEST_SHOWN_COUNT}" if 0 < count < SMALLEST_SHOWN_COUNT else f"{count:,}"


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("crosspgs.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"show": show, "show_people": show_people}
    return environment
