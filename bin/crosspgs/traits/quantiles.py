"""A trait's mean within quantiles of a score, in groups too large to show anyone."""

import numpy as np
import pandas as pd

from crosspgs.stats.adjust import residuals, standardise

GROUPS = (10, 5, 3, 2)
FEWEST = 5


def by_quantile(
    score: np.ndarray, trait: np.ndarray, basis: np.ndarray, binary: bool
) -> pd.DataFrame:
    """By quantile of the adjusted score: its `middle` percentile and the trait's `mean`.

    That is the share of cases, or the adjusted trait in SD. Empty if even halves are too small.
    """
    order = np.argsort(residuals(score, basis))
    values = trait if binary else standardise(trait - trait.mean(), basis)[0]
    for count in GROUPS:
        parts = np.array_split(values[order], count)
        sizes = [min(part.sum(), (1 - part).sum()) if binary else len(part) for part in parts]
        if min(sizes) >= FEWEST:
            middle = (np.arange(count) + 0.5) * 100 / count
            return pd.DataFrame({"middle": middle, "mean": [part.mean() for part in parts]})
    return pd.DataFrame({"middle": [], "mean": []})
