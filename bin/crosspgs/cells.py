"""--min_cell: the smallest count of people that the report, the plots and model/ may show.

The runner sets it for each job, so no function has to pass it on. Only the steps of USE_SCORES,
where the report is drawn, and those with `min_cell` in their settings know it. The others do not
depend on it, so -resume keeps their work when it changes. Their counts wait in the text, between
invisible marks, until the report settles them.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

DEFAULT_MIN_CELL = 5  # the schema's, for code that is called outside a run
MARK = "\N{INVISIBLE SEPARATOR}"
WAITING = re.compile(f"{MARK}([0-9]+){MARK}")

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


def show_people(count: int) -> str:
    """Format a count of people, and hide it if it is small enough to identify somebody."""
    if _min_cell.get() is None:
        return f"{MARK}{int(count)}{MARK}"
    return f"<{min_cell()}" if is_small(count) else f"{count:,}"


def settle(text: str, less_than: str = "<") -> str:
    """Format the counts that `show_people` left waiting in the `text` of an earlier step."""
    return WAITING.sub(lambda count: show_people(int(count[1])).replace("<", less_than), text)
