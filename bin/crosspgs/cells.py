"""--min_cell: the smallest count of people that the report, the plots and model/ may show.

The runner sets it for each job, so no function has to pass it on. Only the steps of USE_SCORES,
where the report is drawn, and those with `min_cell` in their settings know it. The others do not
depend on it, so -resume keeps their work when it changes. Their counts wait in the text, between
invisible marks, until the report settles them.
"""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

DEFAULT_MIN_CELL = 5  # the schema's, for code that is called outside a run
STEPS = (10, 20, 25, 50, 100, 200, 250, 500, 1000)
MARK = "\N{INVISIBLE SEPARATOR}"
# "1,237" or "0.6% (7 of 1,237)", which is how the log shows them.
WAITING = re.compile(
    rf"{MARK}(?:\d+\.?(?P<digits>\d*)% \()?(?P<count>[\d,]+)(?: of (?P<total>[\d,]+)\))?{MARK}"
)

_min_cell: ContextVar[int | None] = ContextVar("min_cell", default=DEFAULT_MIN_CELL)


@contextmanager
def with_min_cell(value: int | None) -> Iterator[None]:
    """Set --min_cell within a block. It is None for a step that must not depend on it."""
    token = _min_cell.set(value)
    try:
        yield
    finally:
        _min_cell.reset(token)


def min_cell() -> int:
    """The run's --min_cell."""
    value = _min_cell.get()
    if value is None:
        raise LookupError(
            "This step does not know --min_cell. Use it where the section is drawn, or add "
            "`min_cell: int` to the step's settings."
        )
    return value


def is_small(counts: Any) -> Any:
    """Whether a count of people, or each of an array or Series of them, must not be shown."""
    return (counts > 0) & (counts < min_cell())


def is_strict() -> bool:
    """Whether --min_cell was raised, as it is for a policy that forbids derived counts too.

    A page has too many totals to hide every difference between them. So all counts are then
    rounded to one step, and no sum or difference of them is small.
    """
    return min_cell() > DEFAULT_MIN_CELL


def rounding_step() -> int:
    """The round number of which every count that is shown is a multiple."""
    return next(step for step in STEPS if step >= min_cell()) if is_strict() else 1


def coarse(counts: Any) -> Any:
    """A count of people, or an array of them, as it may be shown: rounded, or 0 if it is small."""
    step = rounding_step()
    return (2 * counts + step) // (2 * step) * step * (counts >= min_cell())


def show_people(count: float) -> str:
    """Format a count of people, and hide it if it is small enough to identify somebody."""
    whole = round(float(count))
    if _min_cell.get() is None:
        return f"{MARK}{whole:,}{MARK}"
    if is_small(whole):
        return f"<{min_cell()}"
    return f"≈{coarse(whole):,}" if whole and is_strict() else f"{whole:,}"


def show_share(count: float, total: float, digits: int = 0) -> str:
    """Format `count` people as a percentage of `total`, from which no small count follows."""
    count = round(float(count))
    total = round(float(total))
    if _min_cell.get() is None:
        return f"{MARK}{count / (total or 1):.{digits}%} ({count:,} of {total:,}){MARK}"
    if total <= 2 * (min_cell() - 1):
        return "a part"
    if not (is_small(count) or is_small(total - count)):
        return f"{coarse(count) / coarse(total):.{digits}%}"
    bound = math.ceil(100 * min_cell() / coarse(total))
    return f"under {bound}%" if is_small(count) else f"over {100 - bound}%"


def settle(text: str, less_than: str = "<") -> str:
    """Format the counts and shares that an earlier step left waiting in its `text`."""

    def settled(waiting: re.Match[str]) -> str:
        count = int(waiting["count"].replace(",", ""))
        if waiting["total"] is None:
            return show_people(count)
        return show_share(count, int(waiting["total"].replace(",", "")), len(waiting["digits"]))

    return WAITING.sub(lambda waiting: settled(waiting).replace("<", less_than), text)


def exactly(text: str) -> str:
    """Settle a `text` for the analyst, who sees every count: an error, or a Python warning."""
    with with_min_cell(1):
        return settle(text)
