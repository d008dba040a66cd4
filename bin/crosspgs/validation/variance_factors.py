"""By how much cross-prediction widens the test of a score against an outcome."""

from collections.abc import Collection

import numpy as np

from crosspgs.cohort.cohort import Cohort
from crosspgs.methods import BORROWED
from crosspgs.methods.candidates import ScoreName
from crosspgs.stats.adjust import residuals
from crosspgs.stats.inference import shared_variance, variance_factor
from crosspgs.stats.tuning import Tuning


class VarianceFactors:
    """They follow the share of an outcome's noise that reached a score through its training.

    For a score that borrows from other traits, that is at most the outcome's multiple R2 on them.
    """

    def __init__(self, cohort: Cohort, traits_lend: bool) -> None:
        self.cohort, self.traits_lend = cohort, traits_lend
        self._by_group: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}

    def of(self, names: Collection[ScoreName], members: np.ndarray, outcome: Tuning) -> np.ndarray:
        """For one trait's scores, in the group whose mask is `members`."""
        own = of_all = 0.0
        if len(outcome.people):
            if trained := self._trained(next(iter(names)).trait, members):
                own = of_all = shared_variance(outcome, trained)
            if self.traits_lend and own < 1 - 1e-9:
                traits, inverse = self._traits(members)
                along = traits @ _unit(outcome, members)
                of_all = np.clip(along @ inverse @ along, own, 1)
        return np.array(
            [
                variance_factor(
                    of_all if name.method == BORROWED else own, name.kind in ("external", "related")
                )
                for name in names
            ]
        )

    def _trained(self, trait: str, members: np.ndarray) -> Tuning | None:
        values = self.cohort.phenotypes([trait])[:, 0]
        if np.isnan(values[members]).all():
            return None
        return Tuning.on(members, values, self.cohort.covariates)

    def _traits(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """All of them among the `members`, and the inverse of their correlations."""
        if (key := members.tobytes()) not in self._by_group:
            groups = (self._trained(trait, members) for trait in self.cohort.layout.traits)
            traits = np.array([_unit(group, members) for group in groups])
            self._by_group[key] = traits, np.linalg.pinv(traits @ traits.T, 1e-5, hermitian=True)
        return self._by_group[key]


def _unit(group: Tuning | None, members: np.ndarray) -> np.ndarray:
    """The adjusted values at length 1, with 0 for the `members` who have none."""
    found = np.zeros(len(members), np.float32)
    if group:
        left = residuals(group.trait - group.trait.mean(), group.basis)
        found[group.people] = left / (np.linalg.norm(left) or 1)
    return found[members]
