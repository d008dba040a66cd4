"""The liability that a person's relatives alone imply, as a term of risk models."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.family.incidence import Incidence
from crosspgs.family.intervals import Intervals
from crosspgs.family.liability import Relatives, expected_liability
from crosspgs.family.reports import RELATIVES
from crosspgs.tables.header import listing

FAMILY = "family_liability"  # the term's name
# The model's coefficient sets the term's size, so its heritability need not be the disease's. An
# estimate would use the outcomes against which the model is validated.
H2 = 0.5


@dataclass(frozen=True)
class FamilyScale:
    """All that the term depends on besides a person's own reports. A risk model keeps it."""

    trait: str
    incidences: dict[str, Incidence]  # by kind of relative

    @classmethod
    def learn(cls, trait: str, reports: pd.DataFrame) -> "FamilyScale":
        """Estimate it from a cohort's `reports`, as `FamilyHistory.reports` gives them."""
        incidences = {
            RELATIVES[kind]: Incidence.among(rows["affected"].to_numpy(), rows["age"].to_numpy())
            for kind, rows in reports.groupby("relative")
        }
        return cls(trait, incidences)

    def liabilities(self, reports: pd.DataFrame, people: int) -> np.ndarray:
        """Each person's expected genetic liability, or NaN if they have no report."""
        person, kind, affected, age = (
            reports[name].to_numpy() for name in ("person", "relative", "affected", "age")
        )
        low, high = np.empty((2, len(reports)))
        for place in np.unique(kind):
            if RELATIVES[place] not in self.incidences:
                raise InputError(
                    f"--family_history has a {RELATIVES[place]}, but the people on whom the risk "
                    f"model was made reported only: {listing(self.incidences)}. Use those words, "
                    "or drop the rows of other relatives."
                )
            rows = kind == place
            bounds = self.incidences[RELATIVES[place]].liabilities(affected[rows], age[rows])
            low[rows], high[rows] = bounds.low, bounds.high
        expected = expected_liability(
            people, None, Relatives(person, kind, Intervals(low, high)), H2
        )
        # Rounded, so that the same reports give the same number on any machine.
        return np.where(np.isin(np.arange(people), person), expected.round(6), np.nan)
