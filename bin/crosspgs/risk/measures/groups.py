"""The groups of people within which models are checked."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from crosspgs.risk import ALL
from crosspgs.risk.models.factors import natural

UNKNOWN = "unknown"


class Group(NamedTuple):
    group: str
    level: str
    rows: np.ndarray


def labels_of(column: str) -> str:
    """The column of a table of people that holds `column` as labels, not as a risk factor."""
    return f"labels of {column}"


def levels(group: str, labels: pd.Series) -> Iterator[Group]:
    labels = labels.fillna(UNKNOWN)
    by_label = labels.groupby(labels).indices
    for label in sorted(by_label, key=lambda text: (text == UNKNOWN, natural(text))):
        yield Group(group, label, by_label[label])


def groups(
    people: pd.DataFrame, age_groups: tuple[float, ...], columns: tuple[str, ...]
) -> list[Group]:
    """Everybody, then by age at entry, by sex and by each of `columns`."""
    found = [Group(ALL, ALL, np.arange(len(people)))]
    if "age" in people:
        age = people["age"].to_numpy()
        names = [f"<{age_groups[0]:g}"]
        names += [f"{a:g}-{b - (b % 1 == 0):g}" for a, b in pairwise(age_groups)]
        names += [f"{age_groups[-1]:g}+", UNKNOWN]
        band = np.where(np.isnan(age), len(names) - 1, np.digitize(age, age_groups))
        found += [Group("age_group", names[k], np.flatnonzero(band == k)) for k in np.unique(band)]
    if "sex" in people:
        found += levels("sex", people["sex"])
    for column in columns:
        found += levels(column, people[labels_of(column)])
    return found


def equal_groups(values: np.ndarray, groups: int, weight: np.ndarray | None = None) -> np.ndarray:
    """Number groups of equal size from 1 upwards. Ties stay together, which may empty a group."""
    rank = np.unique(values, return_inverse=True)[1]
    ties = np.bincount(rank, weight)
    middle = ties.cumsum() - ties / 2
    return (middle * groups / ties.sum()).astype(int)[rank] + 1


def pooled(numbers: np.ndarray, counted: np.ndarray, fewest: int) -> np.ndarray:
    """Join neighbouring groups, under the lowest number, until each has `fewest` of `counted`."""
    counts = np.bincount(numbers, counted)
    pool = np.zeros(len(counts), int)
    first = int(numbers.min())
    for number in np.flatnonzero(np.bincount(numbers)).tolist():
        if min(counts[first:number].sum(), counts[number:].sum()) >= fewest:
            first = number
        pool[number] = first
    return pool[numbers]
