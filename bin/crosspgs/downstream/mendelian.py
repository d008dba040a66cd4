"""The causal effect of an exposure on an outcome, from an instrument for the exposure."""

from typing import Any

import numpy as np

from crosspgs.downstream.regression import Fit, Phenotype, regress
from crosspgs.downstream.uncertainty import Uncertainty

WEAK_F = 10  # below it an instrument is called weak, after Staiger and Stock (1997)


class Instrument:
    """An instrument's `values`, and its first stage: the regression of the `exposure` on it."""

    def __init__(
        self,
        values: np.ndarray,
        covariates: np.ndarray,
        exposure: Phenotype,
        uncertainty: Uncertainty,
    ) -> None:
        scaled = values / (np.nanstd(values) or 1)
        self.design = np.column_stack([np.ones(len(values)), covariates, scaled])
        self.exposure = exposure
        self.uncertainty = uncertainty
        self.first_stage = self._regress(exposure, self._people(exposure))
        strength = uncertainty.of(self.first_stage)
        # An instrument is built to raise its exposure, so one that lowers it has no strength.
        self.f = float(np.fmax(strength.values / strength.se, 0)[0] ** 2)

    def effect_on(self, outcome: Phenotype) -> dict[str, Any]:
        """Return a row of mendelian.tsv, with the test's `z` in place of its p-value.

        The test and the interval are Anderson and Rubin's, which hold however weak the instrument.
        """
        people = self._people(outcome)
        row = {"exposure": self.exposure.name, "outcome": outcome.name, "f": self.f}
        row |= {"n": len(people), "cases": outcome.cases(people)}
        both = self.uncertainty.of(self._regress(outcome, people), self.first_stage)
        row["z"] = both.z[0]
        estimate, low, high = both.ratio(0, 1)
        if np.isnan(low) or not self.f > 0:
            return row
        gradient = np.array([1, -estimate]) / both.values[1]
        se = np.sqrt(max(gradient @ both.covariance @ gradient, 0))
        return row | {"estimate": estimate, "se": se, "low": low, "high": high}

    def _people(self, phenotype: Phenotype) -> np.ndarray:
        return np.flatnonzero(~np.isnan(phenotype.values + self.design[:, -1]))

    def _regress(self, phenotype: Phenotype, people: np.ndarray) -> Fit:
        if not phenotype.suffices(people, 2):
            return Fit(np.full(1, np.nan), np.zeros((1, len(people))), people)
        everybody = len(people) == len(self.design)
        return regress(self.design if everybody else self.design[people], phenotype, people, 1)
