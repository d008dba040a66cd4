"""Who fell ill and when. A value is 0 or 1 until there are folds, and then a martingale residual.

That is whether a person fell ill, less the hazard that they ran. Regressing it on a variant is the
score test of a Cox model with age as its time scale.
"""

import numpy as np
import pandas as pd

from crosspgs.stats.adjust import residuals
from crosspgs.stats.cox import STRATUM_YEARS, RiskSets
from crosspgs.stats.probit import observed_to_liability
from crosspgs.stats.tuning import Tuning
from crosspgs.traits.kind import RawPhenotype, TraitKind

ENTRY_BAND_YEARS = 5  # a case without a date is compared with those who entered in its band
MOMENT_YEARS = 1e-3  # whoever falls ill on the first day was at risk on it


class Onset(TraitKind):
    """A disease in a follow-up, with the age at its diagnosis."""

    name = "onset"
    h2_scale = "liability"
    has_effects = False  # the risk models give its hazard ratios
    or_leave_out = ", or a published score with --weights"

    def recognises(self, phenotype: RawPhenotype) -> bool:
        """Never: it comes from --followup."""
        return False

    def groups(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """Those who fell ill, and those who did not."""
        return {"cases": values > 0, "controls": values <= 0}

    def case_balance(self, values: np.ndarray) -> float:
        """The variance is the information on a log ratio, which is 1/4 with half cases."""
        return 4 * float(np.nanvar(values))

    def h2_factor(self, values: np.ndarray, prevalence: float | None) -> float:
        """As for a disease whose cases are those who fell ill."""
        ill = float(np.mean(values > 0))
        return observed_to_liability(ill, ill)

    def derive(
        self, values: np.ndarray, histories: pd.DataFrame, relative: np.ndarray | None = None
    ) -> np.ndarray:
        """`histories` has `sex` as a number, and the ages at `entry` and at the `end`.

        A prevalent case ends before entry, or at NaN if the diagnosis has no date. The years
        before entry have hazards of their own, since cohorts lack some or all of those cases.
        `relative` has each person's relative hazard, if they differ.
        """
        relative = np.ones(len(values)) if relative is None else relative
        sex, entry, end = histories[["sex", "entry", "end"]].to_numpy(float).T
        ill = values == 1
        undated = np.isnan(end)
        earlier = end < entry
        birth = np.zeros(len(end))
        age_and_sex = 3 * (entry // ENTRY_BAND_YEARS) + sex  # sex is 0, 1 or 2

        during_followup = _martingale(~undated & ~earlier, ill, entry, end, sex, relative)
        before_entry = _martingale(~undated, earlier, birth, np.fmin(entry, end), sex, relative)
        at_unknown_age = _martingale(~earlier, undated, birth, birth, age_and_sex, relative)
        return during_followup + before_entry + at_unknown_age

    def metrics(
        self,
        scores: np.ndarray,
        group: Tuning,
        units: np.ndarray,
        prevalence: float | None,
        factors: np.ndarray,
    ) -> pd.DataFrame:
        """A robust test, since residuals vary more where more people fall ill."""
        products = scores * residuals(group.trait, group.basis)
        spread = np.sqrt(np.square(products).sum(axis=1) * factors)
        return pd.DataFrame({"z": products.sum(axis=1) / np.where(spread > 0, spread, np.nan)})

    def sentence(self, transform: str) -> str:
        """How the residuals were made."""
        return (
            "The trait was the martingale residual of the disease's onset, with age as the time "
            "scale and hazards estimated within each half and sex. Diagnoses before entry "
            "were included, with separate hazards."
        )


def _martingale(
    at_risk: np.ndarray,
    event: np.ndarray,
    start: np.ndarray,
    stop: np.ndarray,
    strata: np.ndarray,
    relative: np.ndarray,
) -> np.ndarray:
    """Events less the cumulative hazard, in one stretch of life; 0 for those not `at_risk`."""
    residual = np.zeros(len(event))
    if not event[at_risk].any():
        return residual
    # Each stratum is moved to ages of its own, so that no risk set holds two of them.
    shift = STRATUM_YEARS * strata[at_risk]
    stop = np.maximum(stop, start + MOMENT_YEARS)[at_risk]
    start = start[at_risk]
    # Rounded, so that ages that were tied still are after the sums that made them.
    sets = RiskSets((stop + shift).round(6), event[at_risk], (start + shift).round(6))
    relative = relative[at_risk]
    residual[at_risk] = event[at_risk] - relative * sets.exposure(sets.totals(relative))
    return residual
