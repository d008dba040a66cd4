"""A disease, or any trait that is coded 1 for a case and 0 for a control."""

import numpy as np
import pandas as pd

from crosspgs.stats.tuning import Tuning
from crosspgs.traits.binary_metrics import binary_metrics, odds_ratio_z
from crosspgs.traits.kind import TraitKind


class Binary(TraitKind):
    name, regression, h2_scale, measured = "binary", "logistic", "half_cases", False

    def groups(self, values: np.ndarray) -> dict[str, np.ndarray]:
        return {"cases": values == 1, "controls": values == 0}

    def worth(self, values: np.ndarray) -> float:
        """Against a person of a study with as many cases as controls."""
        cases = float(np.nanmean(values))
        return 4 * cases * (1 - cases)

    def metrics(
        self, scores: np.ndarray, group: Tuning, prevalence: float | None, factors: np.ndarray
    ) -> pd.DataFrame:
        table = pd.DataFrame(
            binary_metrics(score, group.trait, group.basis, prevalence, factor)
            for score, factor in zip(scores, factors, strict=True)
        )
        table.insert(0, "cases", pd.array([int(group.trait.sum())] * len(table), "Int64"))
        return table.assign(z=odds_ratio_z(table["or_per_sd"], table["or_per_sd_high"]))
