"""A measurement."""

import numpy as np
import pandas as pd

from crosspgs.stats.inference import accuracy
from crosspgs.stats.tuning import Tuning
from crosspgs.traits.given import GivenPhenotype
from crosspgs.traits.kind import TraitKind


class Quantitative(TraitKind):
    name, regression, h2_scale, measured = "quantitative", "linear", "observed", True

    def recognises(self, given: GivenPhenotype) -> bool:
        return True

    def groups(self, values: np.ndarray) -> dict[str, np.ndarray]:
        return {}

    def case_balance(self, values: np.ndarray) -> float:
        return 1.0

    def metrics(
        self, scores: np.ndarray, group: Tuning, prevalence: float | None, factors: np.ndarray
    ) -> pd.DataFrame:
        return pd.DataFrame({"z": accuracy(scores, group.trait, group.basis, factors).z})
