"""Cuts work into parts, and shares them among threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """Do the `work` on each item, and return the results in the items' order."""
    if threads == 1:  # starting a pool costs more than many a piece of work
        return list(map(work, items))
    with ThreadPoolExecutor(threads) as pool:
        # A thread does not inherit the job's context, which holds --min_cell.
        context = copy_context()
        return list(pool.map(lambda item: context.copy().run(work, item), items))


def shares(count: int, parts: int, unit: int = 1) -> list[slice]:
    """Cut range(count) into at most `parts` even slices that start at multiples of `unit`."""
    return chunks(count, max(1, -(-count // (parts * unit))) * unit)


def chunks(count: int, size: int) -> list[slice]:
    """Cut range(count) into slices of `size`, of which the last may be shorter."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
