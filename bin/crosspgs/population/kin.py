"""Puts the search's pairs together with the known relatives."""

import numpy as np
import pandas as pd


def gather_pairs(
    searched: list[pd.DataFrame], known: pd.DataFrame, passed: np.ndarray
) -> pd.DataFrame:
    """Each pair of people who `passed` once, with its `source`."""
    pairs = pd.concat([*(own.assign(source="genotypes") for own in searched), known])
    pairs = pairs[passed[pairs["one"]] & passed[pairs["other"]]]
    return pairs.drop_duplicates(["one", "other"]).sort_values(["one", "other"])
