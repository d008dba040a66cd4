"""Logs how far long work has come."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

SECONDS_BETWEEN_LINES = 10

log = logging.getLogger(__name__)


@contextmanager
def shown(wanted: bool = True) -> Iterator[None]:
    """Write progress to standard error."""
    handler, level = logging.StreamHandler() if wanted else logging.NullHandler(), log.level
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO if wanted else level)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


class Progress:
    def __init__(self, what: str, total: int) -> None:
        self.what, self.total, self.done = what, total, 0
        self.logged = time.monotonic()
        self.lock = threading.Lock()

    def advance(self, count: int) -> None:
        with self.lock:
            self.done += count
            if time.monotonic() - self.logged > SECONDS_BETWEEN_LINES:
                log.info(f"{self.what}: {self.done:,} of {self.total:,} variants")
                self.logged = time.monotonic()
