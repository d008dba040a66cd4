"""The people whose genotypes are tested, with their covariates, relatives and traits."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from crosspgs.association.relatives import Relatives
from crosspgs.cohort.cohort import Cohort
from crosspgs.gwas.steps.run import adjust_for_sex
from crosspgs.stats.adjust import independent_rows, uncorrelated
from crosspgs.traits.onset import Onset


def design_of(covariates: np.ndarray) -> np.ndarray:
    """An intercept, then uncorrelated columns of variance 1 that span the `covariates`."""
    if not len(covariates):
        return np.ones((0, 1))
    distinct = covariates[:, independent_rows(covariates.T, range(covariates.shape[1]))]
    return np.column_stack([np.ones(len(covariates)), uncorrelated(distinct)])


@dataclass(frozen=True)
class Participants:
    """The people whose genotypes are tested, whether or not they have a given trait."""

    rows: np.ndarray  # in the cohort
    design: np.ndarray  # from `design_of`
    ancestry: np.ndarray  # the same, of those covariates with which genotypes vary
    relatives: Relatives
    histories: pd.DataFrame
    _relatives_among: dict[bytes, Relatives] = field(default_factory=dict)

    @cached_property
    def ancestry_axes(self) -> np.ndarray:
        """Covariates x axes: `ancestry` in terms of `design`, both without their intercepts."""
        return self.design[:, 1:].T @ self.ancestry[:, 1:] / len(self.rows)

    def relatives_among(self, members: np.ndarray) -> Relatives:
        """They are kept, since they serve every chromosome, and often several traits."""
        key = members.tobytes()
        if key not in self._relatives_among:
            self._relatives_among[key] = self.relatives.among(members)
        return self._relatives_among[key]


def own_values(cohort: Cohort, as_given: Cohort, trait: str) -> np.ndarray:
    """Everybody's own value. For an onset that is whether they fell ill, not their residual."""
    values = cohort.measured([trait])[:, 0]
    if isinstance(cohort.kind(trait), Onset):
        values = np.where(np.isnan(values), np.nan, as_given.measured([trait])[:, 0])
    return values.astype(np.float64)


def participants_of(
    cohort: Cohort, present: np.ndarray, sex: np.ndarray | None = None
) -> Participants:
    """Those whom the mask `present` marks. On X they need a `sex`, which joins the covariates."""
    covariates, ancestry = cohort.covariates, cohort.pcs
    if sex is not None:
        present = present & ~np.isnan(sex)
        covariates = adjust_for_sex(covariates, (sex == 1) & present, (sex == 0) & present)[0]
        ancestry = np.column_stack([ancestry, sex])
    return Participants(
        np.flatnonzero(present),
        design_of(covariates[present]),
        design_of(ancestry[present]),
        Relatives(cohort.relatives, len(present)).among(present),
        cohort.histories[present],
    )
