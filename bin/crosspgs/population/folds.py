"""Draws the folds, their halves and the LD sample."""

import hashlib

import numpy as np
import pandas as pd


def lots(ids: pd.DataFrame, seed: int, purpose: str) -> np.ndarray:
    """Return a random number for each row of `ids`, which is the same in any order of the files.

    Each `purpose`, such as drawing folds or a sample, gets independent numbers from one `seed`.
    """
    key = hashlib.sha256(f"{purpose} {seed}".encode()).hexdigest()[:16]
    return pd.util.hash_pandas_object(ids, index=False, hash_key=key, categorize=False).to_numpy()


def draw_sample(lot: np.ndarray, size: int) -> np.ndarray:
    """Return the sorted indices of the `size` people with the lowest `lot`."""
    return np.sort(np.argsort(lot)[:size])


def deal_halves(lot: np.ndarray, family: np.ndarray, kinds: np.ndarray, halves: int) -> np.ndarray:
    """Deal whole families to the half-folds, spreading each of the `kinds` of people evenly.

    People without relatives come last, and level the half-folds.

    Parameters
    ----------
    lot, family
        Each person's random number from `lots`, and the number of their family.
    kinds
        People x kinds, boolean, such as the cases of each trait. A person counts for the rarest
        kind that they are of.
    halves
        The number of half-folds.

    Returns
    -------
    Each person's half-fold, counted from 0.
    """
    rare_first = kinds[:, np.argsort(kinds.sum(axis=0), kind="stable")]
    kind = np.column_stack([rare_first, np.ones(len(lot), bool)]).argmax(axis=1)
    of_kind = np.bincount(kind)
    family_size = np.bincount(family)[family]
    load = np.zeros((halves, kinds.shape[1] + 1), np.int64)  # people so far, by half-fold and kind
    dealt = np.empty(len(lot), np.int64)

    for members in _largest_first(np.flatnonzero(family_size > 1), family, lot):
        their_kinds = kind[members]
        # The family joins the half-fold with the least share of its kinds, or else the smallest.
        share_of_kinds = (load[:, their_kinds] / of_kind[their_kinds]).sum(axis=1)
        half = np.lexsort([load.sum(axis=1), share_of_kinds])[0]
        dealt[members] = half
        np.add.at(load[half], their_kinds, 1)

    # Sorting by every kind spreads the commoner kinds evenly within each rarer one too.
    order = np.lexsort([lot, *~rare_first.T[::-1]])
    for number in range(len(of_kind)):
        singles = order[(family_size[order] == 1) & (kind[order] == number)]
        dealt[singles] = _level(load[:, number], load.sum(axis=1), len(singles))
        load[:, number] += np.bincount(dealt[singles], minlength=halves)
    return dealt


def _largest_first(people: np.ndarray, family: np.ndarray, lot: np.ndarray) -> list[np.ndarray]:
    """Split `people` into their families, from the largest to the smallest."""
    people = people[np.lexsort([lot[people], family[people]])]
    families = np.split(people, np.flatnonzero(np.diff(family[people])) + 1) if len(people) else []
    return sorted(families, key=lambda members: (-len(members), lot[members[0]]))


def _level(load: np.ndarray, size: np.ndarray, count: int) -> np.ndarray:
    """The half-folds of `count` people who each join the least loaded, or of those the smallest.

    `load` is each half-fold's number of people of this kind, and `size` of all kinds.
    """
    smallest_first = np.argsort(size - load, kind="stable")
    # As water fills a basin, each level has a place in every half-fold that is not yet above it.
    levels = np.arange(load.min(), load.max() + count // len(load) + 1)
    _, places = np.nonzero(levels[:, None] >= load[smallest_first])
    return smallest_first[places[:count]]
