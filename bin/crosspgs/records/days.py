"""Dates as whole numbers, which take half the memory and sort along with a person and a code."""

import numpy as np

from crosspgs.kernels.records import UNDATED

DAY_ZERO = np.datetime64("1900-01-01")  # what databases write for "unknown", so no record's date


def as_days(dates: np.ndarray) -> np.ndarray:
    """Days since DAY_ZERO, or UNDATED for NaT. Other centuries stay too early or too late."""
    days = (dates - DAY_ZERO).astype(np.int64).clip(0, UNDATED - 1)
    return np.where(np.isnat(dates), UNDATED, days).astype(np.int32)


def as_dates(days: np.ndarray) -> np.ndarray:
    """The dates of `as_days` again, as datetime64[D]."""
    return np.where(days == UNDATED, np.datetime64("NaT"), DAY_ZERO + days)
