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
from crosspgs.traits.given import GivenPhenotype
from crosspgs.traits.kind import TraitKind

BAND_YEARS = 5
MOMENT = 1e-3  # years: whoever falls ill on the first day was at risk on it


class Onset(TraitKind):
    name, regression, h2_scale, measured = "onset", "linear", "liability", False
    or_leave_out = ", or a published score with --weights"

    def recognises(self, given: GivenPhenotype) -> bool:
        return False  # it comes from --followup

    def groups(self, values: np.ndarray) -> dict[str, np.ndarray]:
        return {"cases": values > 0, "controls": values <= 0}

    def case_balance(self, values: np.ndarray) -> float:
        """The variance is the information on a log ratio, which is 1/4 with half cases."""
        return 4 * float(np.nanvar(values))

    def h2_factor(self, values: np.ndarray, prevalence: float | None) -> float:
        """As for a disease whose cases are those who fell ill."""
        ill = float(np.mean(values > 0))
        return observed_to_liability(ill, ill)

    def derive(self, values: np.ndarray, histories: pd.DataFrame) -> np.ndarray:
        """`histories` has `sex` as a number, and the ages at `entry` and at the `end`.

        A prevalent case ends before entry, or at NaN if the diagnosis has no date. The years
        before entry have hazards of their own, since cohorts lack some or all of those cases.
        """
        sex, entry, end = histories[["sex", "entry", "end"]].to_numpy(float).T
        ill, undated, earlier = values == 1, np.isnan(end), end < entry
        birth, same_age = np.zeros(len(end)), 3 * (entry // BAND_YEARS) + sex
        return (
            _martingale(~undated & ~earlier, ill, entry, end, sex)
            + _martingale(~undated, earlier, birth, np.fmin(entry, end), sex)
            + _martingale(~earlier, undated, birth, birth, same_age)
        )

    def metrics(
        self, scores: np.ndarray, group: Tuning, prevalence: float | None, factors: np.ndarray
    ) -> pd.DataFrame:
        """A robust test, since residuals vary more where more people fall ill."""
        products = residuals(scores, group.basis) * residuals(group.trait, group.basis)
        spread = np.sqrt(np.square(products).sum(axis=1) * factors)
        return pd.DataFrame({"z": products.sum(axis=1) / np.where(spread > 0, spread, np.nan)})


def _martingale(
    at_risk: np.ndarray, event: np.ndarray, start: np.ndarray, stop: np.ndarray, strata: np.ndarray
) -> np.ndarray:
    """Events less the cumulative hazard, in one stretch of life; 0 for those not `at_risk`."""
    found, shift = np.zeros(len(event)), STRATUM_YEARS * strata[at_risk]
    if event[at_risk].any():
        start, stop = start[at_risk], np.maximum(stop, start + MOMENT)[at_risk]
        # Rounded, so that ages that were tied still are after the sums that made them.
        sets = RiskSets((stop + shift).round(6), event[at_risk], (start + shift).round(6))
        found[at_risk] = event[at_risk] - sets.exposure(sets.totals(np.ones(len(start))))
    return found
