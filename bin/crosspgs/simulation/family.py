"""The relatives of simulated people, under the liability threshold model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

NUCLEAR = ("mother", "father", "sibling")


def relatives_liabilities(
    genetic: np.ndarray, h2: float, rng: np.random.Generator, relatives: Sequence[str] = NUCLEAR
) -> np.ndarray:
    """People x `relatives`, bred around people whose `genetic` values have the variance `h2`."""

    def noise(variance: float) -> np.ndarray:
        return rng.normal(0, np.sqrt(variance), len(genetic))

    midparent = genetic / 2 + noise(h2 / 4)
    half_gap = noise(h2 / 2)  # between the mother and the father
    partner = noise(h2)
    columns = []
    for relative in relatives:
        if relative in ("mother", "father"):
            value = midparent + (half_gap if relative == "mother" else -half_gap)
        elif relative in ("sibling", "sister", "brother"):
            value = midparent + noise(h2 / 2)
        else:
            value = (genetic + partner) / 2 + noise(h2 / 2)
        columns.append(value + noise(1 - h2))
    return np.column_stack(columns)


def family_history(
    ids: pd.Series, genetic: pd.Series, h2: float, prevalence: float
) -> pd.DataFrame:
    """A table for --family_history, of the trait after which `genetic` is named."""
    liabilities = relatives_liabilities(genetic.to_numpy(), h2, np.random.default_rng(1)).ravel()
    return pd.DataFrame(
        {
            "IID": ids.to_numpy().repeat(len(NUCLEAR)),
            "trait": genetic.name,
            "relative": np.tile(NUCLEAR, len(ids)),
            "status": (liabilities > np.quantile(liabilities, 1 - prevalence)).astype(int),
        }
    )
