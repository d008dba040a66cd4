"""A trait's mean within quantiles of a score, in groups too large to show anyone."""

import numpy as np
import pandas as pd

from crosspgs.stats.adjust import standardise
from crosspgs.stats.inference import Z_95, variance_factor

GROUPS = (10, 5, 3, 2)
FEWEST = 5


def by_quantile(
    score: np.ndarray, trait: np.ndarray, basis: np.ndarray, binary: bool
) -> pd.DataFrame:
    """By quantile of the adjusted score: its `middle` percentile, and the trait's `mean`.

    That is the share of cases, or the adjusted trait in SD. Empty if even halves are too small.
    `low` and `high` are the 95% interval for a cross-predicted score.
    """
    adjusted = standardise(score, basis)[0]
    order = np.argsort(adjusted)
    values = trait if binary else standardise(trait - trait.mean(), basis)[0]
    for count in GROUPS:
        parts = np.array_split(values[order], count)
        sizes = [min(part.sum(), (1 - part).sum()) if binary else len(part) for part in parts]
        if min(sizes) >= FEWEST:
            table = pd.DataFrame({"score": adjusted[order], "trait": values[order]})
            groups = table.groupby(np.repeat(np.arange(count), list(map(len, parts))))
            mean, error = groups["trait"].mean(), groups["trait"].sem()
            # Cross-prediction widens only the linear trend, of which each group has a share.
            share = groups["score"].mean() ** 2 / count
            margin = Z_95 * error * np.sqrt(variance_factor(share, external=False))
            low, high = mean - margin, mean + margin
            if binary:  # on the logit scale, which keeps a share above 0
                reach = np.exp(margin / (mean * (1 - mean)))
                low, high = (1 / (1 + (1 - mean) / mean * own) for own in (reach, 1 / reach))
            middle = (np.arange(count) + 0.5) * 100 / count
            return pd.DataFrame({"middle": middle, "mean": mean, "low": low, "high": high})
    return pd.DataFrame(columns=["middle", "mean", "low", "high"], dtype=float)
