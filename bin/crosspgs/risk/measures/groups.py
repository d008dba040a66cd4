"""The groups of people within which models are checked."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from crosspgs.risk import ALL
from crosspgs.risk.models.factors import natural

UNKNOWN = "unknown"  # the level of those who have no label


class Subgroup(NamedTuple):
    """The people at one level of a grouping, such as the level female of the group sex."""

    group: str
    level: str
    rows: np.ndarray  # their positions in the table of people


def labels_of(column: str) -> str:
    """The column of a table of people that holds `column` as labels, not as a risk factor."""
    return f"labels of {column}"


def levels(group: str, labels: pd.Series) -> Iterator[Subgroup]:
    """Yield a subgroup for each of the people's `labels`, in natural order and the unknown last."""
    labels = labels.fillna(UNKNOWN)
    by_label = labels.groupby(labels).indices
    for label in sorted(by_label, key=lambda text: (text == UNKNOWN, natural(text))):
        yield Subgroup(group, label, by_label[label])


def groups(
    people: pd.DataFrame, age_groups: tuple[float, ...], columns: tuple[str, ...]
) -> list[Subgroup]:
    """Return everybody, then the subgroups by age at entry, by sex and by each of `columns`."""
    subgroups = [Subgroup(ALL, ALL, np.arange(len(people)))]
    if "age" in people:
        subgroups += _by_age(people["age"].to_numpy(), age_groups)
    if "sex" in people:
        subgroups += levels("sex", people["sex"])
    for column in columns:
        subgroups += levels(column, people[labels_of(column)])
    return subgroups


def _by_age(age: np.ndarray, cuts: tuple[float, ...]) -> Iterator[Subgroup]:
    names = [f"<{cuts[0]:g}"]
    for start, end in pairwise(cuts):
        last = end - 1 if end % 1 == 0 else end
        names.append(f"{start:g}-{last:g}")
    names += [f"{cuts[-1]:g}+", UNKNOWN]
    band = np.where(np.isnan(age), len(names) - 1, np.digitize(age, cuts))
    for number in np.unique(band):
        yield Subgroup("age_group", names[number], np.flatnonzero(band == number))


def equal_groups(values: np.ndarray, groups: int, weight: np.ndarray | None = None) -> np.ndarray:
    """Return each person's number, from 1, among `groups` groups of equal size by `values`.

    Ties stay together, which may leave a group empty.
    """
    rank = np.unique(values, return_inverse=True)[1]
    ties = np.bincount(rank, weight)
    middle = ties.cumsum() - ties / 2
    return (middle * groups / ties.sum()).astype(int)[rank] + 1


def pooled(numbers: np.ndarray, counted: np.ndarray, fewest: int) -> np.ndarray:
    """Join neighbouring groups until each has `fewest` of the people who are `counted`.

    `numbers` holds each person's group. Returns their new one, which is the lowest of those joined.
    """
    counts = np.bincount(numbers, counted)
    pool = np.zeros(len(counts), int)
    first = int(numbers.min())
    for number in np.flatnonzero(np.bincount(numbers)).tolist():
        if min(counts[first:number].sum(), counts[number:].sum()) >= fewest:
            first = number
        pool[number] = first
    return pool[numbers]
