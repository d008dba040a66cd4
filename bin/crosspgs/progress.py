"""Logs how far long work has come."""

import logging
import threading
import time

SECONDS_BETWEEN_LINES = 10

log = logging.getLogger(__name__)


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
