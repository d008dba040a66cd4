"""Puts the search's pairs together with the known relatives."""

import numpy as np
import pandas as pd

from crosspgs.cohort.kin.pairs import POSSIBLE


def gather_pairs(
    searched: list[pd.DataFrame], known: pd.DataFrame, passed: np.ndarray
) -> pd.DataFrame:
    """Return each pair of people who `passed` once, with its surest `source`.

    `searched` has the pairs from each task of the search, and `known` those from the user's files.
    """
    from_genotypes = []
    for table in searched:
        is_certain = table["kinship"] > table.attrs["certain"]
        from_genotypes.append(table.assign(source=np.where(is_certain, "genotypes", POSSIBLE)))
    pairs = pd.concat([*from_genotypes, known])
    pairs = pairs[passed[pairs["one"]] & passed[pairs["other"]]]
    pairs = pairs.sort_values("source", key=lambda source: source == POSSIBLE, kind="stable")
    return pairs.drop_duplicates(["one", "other"]).sort_values(["one", "other"])
