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


def deal_halves(lot: np.ndarray, cases: np.ndarray, folds: int) -> np.ndarray:
    """Deal people round the 2 x `folds` half-folds; number h is half h // folds of fold h % folds.

    `cases` (people x traits, boolean) are dealt first, the rarest trait before the others.
    """
    common_first = cases[:, np.argsort(-cases.sum(axis=0), kind="stable")]
    order = np.lexsort([lot, *~common_first.T])
    dealt = np.empty(len(lot), np.int64)
    dealt[order] = np.arange(len(lot)) % (2 * folds)
    return dealt
