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
    """The factors by which the variance of a score's association with an outcome is multiplied.

    They follow the share of the outcome's noise that reached the score through its training. If
    the score `borrows_traits`, that is at most the outcome's multiple R2 on all the traits.
    """

    def __init__(self, cohort: Cohort, borrows_traits: bool) -> None:
        self.cohort = cohort
        self.borrows_traits = borrows_traits
        self._by_group: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}

    def of(self, names: Collection[ScoreName], members: np.ndarray, outcome: Tuning) -> np.ndarray:
        """Return a factor for each of one trait's scores, in the group that `members` masks."""
        with_trait, with_all_traits = self._shared_noise(next(iter(names)).trait, members, outcome)
        factors = []
        for name in names:
            shared = with_all_traits if name.method == BORROWED else with_trait
            factors.append(variance_factor(shared, name.kind in ("external", "related")))
        return np.array(factors)

    def _shared_noise(
        self, trait: str, members: np.ndarray, outcome: Tuning
    ) -> tuple[float, float]:
        """The outcome's variance shared with the `trait`, and with all that it may borrow."""
        if not len(outcome.people):
            return 0.0, 0.0
        trained = self._trained(trait, members)
        with_trait = shared_variance(outcome, trained) if trained else 0.0
        if self.borrows_traits and with_trait < 1 - 1e-9:
            traits, inverse = self._traits(members)
            correlations = traits @ _unit_residuals(outcome, members)
            return with_trait, np.clip(correlations @ inverse @ correlations, with_trait, 1)
        return with_trait, with_trait

    def _trained(self, trait: str, members: np.ndarray) -> Tuning | None:
        """The `members` who have a value of the trait, or None if there are none."""
        values = self.cohort.phenotypes([trait])[:, 0]
        if np.isnan(values[members]).all():
            return None
        return Tuning.on(members, values, self.cohort.covariates)

    def _traits(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the adjusted traits x `members`, and the inverse of their correlations."""
        key = members.tobytes()
        if key not in self._by_group:
            groups = (self._trained(trait, members) for trait in self.cohort.layout.traits)
            traits = np.array([_unit_residuals(group, members) for group in groups])
            self._by_group[key] = traits, np.linalg.pinv(traits @ traits.T, 1e-5, hermitian=True)
        return self._by_group[key]


def _unit_residuals(group: Tuning | None, members: np.ndarray) -> np.ndarray:
    """The adjusted values, scaled to length 1, with 0 for the `members` who have none."""
    values = np.zeros(len(members), np.float32)
    if group:
        residual = residuals(group.trait - group.trait.mean(), group.basis)
        values[group.people] = residual / (np.linalg.norm(residual) or 1)
    return values[members]
