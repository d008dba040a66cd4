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
    """Within this context, write progress to standard error if it is `wanted`."""
    earlier_level = log.level
    handler = logging.StreamHandler() if wanted else logging.NullHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO if wanted else earlier_level)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(earlier_level)


class Progress:
    """Counts the variants that some work has passed, of its `total`."""

    def __init__(self, what: str, total: int) -> None:
        self.what = what
        self.total = total
        self.done = 0
        self.last_logged = time.monotonic()
        self.lock = threading.Lock()

    def advance(self, count: int) -> None:
        """Add `count` variants, and log a line if one is due. Threads may call this at once."""
        with self.lock:
            self.done += count
            if time.monotonic() - self.last_logged > SECONDS_BETWEEN_LINES:
                log.info(f"{self.what}: {self.done:,} of {self.total:,} variants")
                self.last_logged = time.monotonic()
