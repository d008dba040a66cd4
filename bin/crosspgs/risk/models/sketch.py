"""A summary of a set of people that shows overlap with another set, but holds no ID.

It is a count sketch: each ID adds 1 or -1 to one of some sums. Saved models hold it, so the hash
must never change.
"""

import hashlib

import numpy as np
import pandas as pd

PEOPLE_PER_SUM = 10  # so that no sum tells whether one person is in it
MOST_SUMS = 4096  # which keeps a saved model small
SIGNIFICANT = 4.0  # standard errors, which unrelated sets pass about once in 30,000 times


def sketch(ids: pd.Series) -> tuple[int, ...]:
    """Return the sums that stand for these `ids`. There are none for very few people."""
    size = min(MOST_SUMS, len(ids) // PEOPLE_PER_SUM)
    return tuple(_sums(ids, size).astype(int).tolist()) if size else ()


def overlaps(saved: tuple[int, ...], ids: pd.Series) -> bool:
    """Whether more of `ids` seem to be among the sketched people than chance can explain."""
    if not saved:
        return False
    sums = np.array(saved, float)
    shared = sums @ _sums(ids, len(sums))
    return bool(shared > SIGNIFICANT * np.sqrt(len(ids) * np.mean(sums**2)))


def _sums(ids: pd.Series, size: int) -> np.ndarray:
    digests = (hashlib.blake2s(person.encode(), digest_size=4).digest() for person in ids.tolist())
    hashes = np.frombuffer(b"".join(digests), "<u4").astype(np.int64)
    return np.bincount(hashes // 2 % size, 1 - 2 * (hashes % 2), size)
