"""Related pairs of people, as a table `one other kinship siblings` of the cohort's rows.

`siblings` is 1 for full siblings, 0 for any other pair, and NaN where the source cannot tell.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosspgs.errors import InputError

if TYPE_CHECKING:
    from scipy import sparse

# The least kinship of each degree, as KING has them: the geometric mean of its own and the next.
DEGREES = {"duplicate or twin": 2**-1.5, "first": 2**-2.5, "second": 2**-3.5, "third": 2**-4.5}
RELATED = DEGREES["third"]
POSSIBLE = "possible"  # the `source` of a pair that may be alike by chance
MAX_PAIRS = 20_000_000
# Opposite homozygotes for each variant at which both are heterozygous. Full siblings have about
# 0.07 at any mix of allele frequencies. A parent and child have none but for wrong calls.
LEAST_OPPOSITE_IN_SIBLINGS = 0.02


class TooManyPairs(InputError):
    """There are more related pairs than MAX_PAIRS."""


def pair_table(
    one: np.ndarray,
    other: np.ndarray,
    kinship: np.ndarray | float,
    siblings: np.ndarray | float = np.nan,
) -> pd.DataFrame:
    """Return the pairs of two arrays of people, with the lower index as `one`.

    Nobody is paired with themselves. The table's index is each pair's place in the arrays.
    """
    low, high = np.sort(np.array([one, other], np.int32), axis=0)
    table = pd.DataFrame({"one": low, "other": high}).assign(kinship=kinship, siblings=siblings)
    return table[low != high].astype({"kinship": np.float32, "siblings": np.float32})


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
    by_pair = pd.concat(parts).groupby(["one", "other"], as_index=False)
    return by_pair[["kinship", "siblings"]].max()


def is_first_degree(kinship: np.ndarray) -> np.ndarray:
    """Mask the pairs that are as alike as full siblings, or as a parent and child."""
    return (kinship > DEGREES["first"]) & (kinship <= DEGREES["duplicate or twin"])


def siblings_by_calls(opposite: np.ndarray, both_heterozygous: np.ndarray) -> np.ndarray:
    """Return `siblings` for pairs of the first degree, from KING's IBS0 and HetHet."""
    excess = opposite - LEAST_OPPOSITE_IN_SIBLINGS * both_heterozygous
    return np.heaviside(excess, 0)


def relationships(pairs: pd.DataFrame, people: int) -> "sparse.csr_array":
    """Return the relationship matrix K of so many `people`, without its diagonal of ones."""
    from scipy import sparse  # slow to import

    related = 2 * pairs["kinship"].to_numpy(float).clip(0, 0.5)
    places = pairs["one"].to_numpy(), pairs["other"].to_numpy()
    upper = sparse.csr_array((related, places), (people, people))
    return upper + upper.T


def degree_names(kinship: np.ndarray) -> np.ndarray:
    """Return the key of DEGREES for each kinship. Anything more distant counts as third."""
    closest = [kinship > least for least in DEGREES.values()]
    return np.select(closest, list(DEGREES), "third")
