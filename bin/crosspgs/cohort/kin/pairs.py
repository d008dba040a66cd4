"""Related pairs of people, as a table `one other kinship` of the cohort's rows."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from crosspgs.errors import InputError

# The least kinship of each degree, as KING has them: the geometric mean of its own and the next.
DEGREES = {"duplicate or twin": 2**-1.5, "first": 2**-2.5, "second": 2**-3.5, "third": 2**-4.5}
RELATED = DEGREES["third"]
POSSIBLE = "possible"  # the `source` of a pair that may be alike by chance
MAX_PAIRS = 20_000_000


class TooManyPairs(InputError):
    """There are more related pairs than MAX_PAIRS."""


def pair_table(one: np.ndarray, other: np.ndarray, kinship: np.ndarray | float) -> pd.DataFrame:
    """Return the pairs of two arrays of people, with the lower index as `one`.

    Nobody is paired with themselves. The table's index is each pair's place in the arrays.
    """
    low, high = np.sort(np.array([one, other], np.int32), axis=0)
    table = pd.DataFrame({"one": low, "other": high}).assign(kinship=kinship)
    return table[low != high].astype({"kinship": np.float32})


def join_pairs(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Each pair once, in order, with its highest kinship."""
    no_pairs = pair_table(np.arange(0), np.arange(0), 0)
    parts = [no_pairs]
    count = 0
    for table in tables:
        parts.append(table)
        count += len(table)
        if count > MAX_PAIRS:
            raise TooManyPairs(
                f"There are over {MAX_PAIRS:,} related pairs, the limit. Put whole families or "
                "herds in the half-folds of a --fold_file."
            )
    return pd.concat(parts).groupby(["one", "other"], as_index=False)[["kinship"]].max()


def degree_names(kinship: np.ndarray) -> np.ndarray:
    """Return the key of DEGREES for each kinship. Anything more distant counts as third."""
    closest = [kinship > least for least in DEGREES.values()]
    return np.select(closest, list(DEGREES), "third")
