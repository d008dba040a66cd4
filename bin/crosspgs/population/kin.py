"""Puts the search's pairs together with the known relatives."""

import numpy as np
import pandas as pd

from crosspgs.cohort.kin.pairs import POSSIBLE


def gather_pairs(
    searched: list[pd.DataFrame], known: pd.DataFrame, passed: np.ndarray
) -> pd.DataFrame:
    """Each pair of people who `passed` once, with its surest `source`."""
    found = [
        own.assign(source=np.where(own["kinship"] > own.attrs["certain"], "genotypes", POSSIBLE))
        for own in searched
    ]
    pairs = pd.concat([*found, known])
    pairs = pairs[passed[pairs["one"]] & passed[pairs["other"]]]
    pairs = pairs.sort_values("source", key=lambda source: source == POSSIBLE, kind="stable")
    return pairs.drop_duplicates(["one", "other"]).sort_values(["one", "other"])
