"""What the pipeline asks of a kind of trait. Its values are a number a person, NaN if unknown."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd

from crosspgs.stats.adjust import partial_correlations
from crosspgs.stats.tuning import Tuning
from crosspgs.traits.given import GivenPhenotype


class TraitKind(ABC):
    name: str
    regression: str  # the GWAS that suits it: a key of gwas.REGRESSIONS
    h2_scale: str
    measured: bool  # its values are on a scale, which --transform may change
    or_leave_out = ", or leave it out of --traits"  # ends the advice where too few have it

    @abstractmethod
    def recognises(self, given: GivenPhenotype) -> bool:
        """Whether a column of --pheno is of this kind, where the user has not said which it is."""

    def read(self, given: GivenPhenotype, declared: bool) -> np.ndarray:
        """Return each person's value. `declared` is whether the user named the kind."""
        return given.by_person(*given.numbers)

    def derive(self, values: np.ndarray, histories: pd.DataFrame) -> np.ndarray:
        """What scores are trained on. It is given one half-fold at a time, so it cannot leak."""
        return values

    @abstractmethod
    def groups(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """Masks of the people of whom each half-fold needs some, the cases first."""

    @abstractmethod
    def case_balance(self, values: np.ndarray) -> float:
        """The effective sample size of one of these people: 1, unless cases are few or many."""

    def h2_factor(self, values: np.ndarray, prevalence: float | None) -> float:
        """The factor from a share of these values' variance to `h2_scale`, for small effects."""
        return 1.0

    def explained(self, score: np.ndarray, group: Tuning, prevalence: float | None) -> float:
        """The share of the trait, given the covariates, that `score` explains, on `h2_scale`."""
        r = partial_correlations(score[None], group.trait, group.basis)[0]
        return float(r**2 * self.h2_factor(group.trait, prevalence))

    @abstractmethod
    def metrics(
        self, scores: np.ndarray, group: Tuning, prevalence: float | None, factors: np.ndarray
    ) -> pd.DataFrame:
        """A row for each of `scores`: its test's `z`, and any measures besides the correlation.

        `factors` widen their variances.
        """
