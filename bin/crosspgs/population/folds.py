"""Draws the folds, their halves and the LD sample."""

import hashlib

import numpy as np
import pandas as pd


def lots(ids: pd.DataFrame, seed: int, purpose: str) -> np.ndarray:
    """A random number for each person that follows their ID, whatever the files' order."""
    key = hashlib.sha256(f"{purpose} {seed}".encode()).hexdigest()[:16]
    return pd.util.hash_pandas_object(ids, index=False, hash_key=key, categorize=False).to_numpy()


def draw_sample(lot: np.ndarray, size: int) -> np.ndarray:
    return np.sort(np.argsort(lot)[:size])


def deal_halves(lot: np.ndarray, family: np.ndarray, kinds: np.ndarray, halves: int) -> np.ndarray:
    """Deal whole families to the half-folds, spreading each of the `kinds` of people evenly.

    `kinds` is people x kinds, boolean, such as the cases of each trait. A person counts for the
    rarest kind that they are of. Those without relatives come last, and level the half-folds.
    """
    rare_first = kinds[:, np.argsort(kinds.sum(axis=0), kind="stable")]
    kind = np.column_stack([rare_first, np.ones(len(lot), bool)]).argmax(axis=1)
    load, total = np.zeros((halves, kinds.shape[1] + 1), np.int64), np.bincount(kind)
    dealt, size = np.empty(len(lot), np.int64), np.bincount(family)[family]

    for members in _largest_first(np.flatnonzero(size > 1), family, lot):
        own = kind[members]
        # The half-fold whose counts then stand least above an even share.
        half = np.lexsort([load.sum(axis=1), (load[:, own] / total[own]).sum(axis=1)])[0]
        dealt[members] = half
        np.add.at(load[half], own, 1)

    order = np.lexsort([lot, *~rare_first.T[::-1]])
    for number in range(len(total)):
        singles = order[(size[order] == 1) & (kind[order] == number)]
        dealt[singles] = _level(load[:, number], load.sum(axis=1), len(singles))
        load[:, number] += np.bincount(dealt[singles], minlength=halves)
    return dealt


def _largest_first(people: np.ndarray, family: np.ndarray, lot: np.ndarray) -> list[np.ndarray]:
    people = people[np.lexsort([lot[people], family[people]])]
    families = np.split(people, np.flatnonzero(np.diff(family[people])) + 1) if len(people) else []
    return sorted(families, key=lambda members: (-len(members), lot[members[0]]))


def _level(load: np.ndarray, size: np.ndarray, count: int) -> np.ndarray:
    """The half-folds of `count` people who each join the least loaded, or of those the smallest."""
    smallest_first = np.argsort(size - load, kind="stable")
    levels = np.arange(load.min(), load.max() + count // len(load) + 1)
    return smallest_first[np.nonzero(levels[:, None] >= load[smallest_first])[1][:count]]
