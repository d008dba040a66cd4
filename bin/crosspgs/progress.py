"""Shares long work among threads, and logs how far it has come."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

SECONDS_BETWEEN_LINES = 10

log = logging.getLogger(__name__)


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def shares(count: int, parts: int, unit: int = 1) -> list[slice]:
    """Cut range(count) into at most `parts` even slices that start at multiples of `unit`."""
    return chunks(count, max(1, -(-count // (parts * unit))) * unit)


def chunks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


class Progress:
    def __init__(self, what: str, total: int) -> None:
        self.what, self.total, self.done = what, total, 0
        self.logged = time.monotonic()
        self.lock = threading.Lock()

    def advance(self, count: int) -> None:
        with self.lock:
            self.done += count
            if self.done == self.total or time.monotonic() - self.logged > SECONDS_BETWEEN_LINES:
                log.info(f"{self.what}: {self.done:,} of {self.total:,} variants")
                self.logged = time.monotonic()
