"""Weights that let the people whose outcome at the horizon is known stand for everybody."""

from dataclasses import dataclass

import numpy as np

from crosspgs.risk import CENSORED, DISEASE
from crosspgs.risk.models.cox import RiskSets, fit_cox

RIDGE = 1.0  # keeps the fit finite where, say, nobody with a past endoscopy is screened


@dataclass(frozen=True)
class Outcomes:
    case: np.ndarray  # diagnosed by the horizon; people who died first are non-cases
    weight: np.ndarray  # 1 / P(not lost); 0 for those who were lost

    @property
    def case_weight(self) -> np.ndarray:
        return np.where(self.case, self.weight, 0.0)

    @property
    def control_weight(self) -> np.ndarray:
        return np.where(self.case, 0.0, self.weight)


class Censoring:
    """Cox models of loss to screening and of any other loss, given the risk factors.

    The two differ in their timing and in what they depend on, so one model would fit neither.
    """

    def __init__(
        self,
        time: np.ndarray,
        status: np.ndarray,
        screened: np.ndarray,
        covariates: np.ndarray,
        horizon: float,
    ) -> None:
        self.case = (status == DISEASE) & (time <= horizon)
        self.lost = (status == CENSORED) & (time < horizon)
        # An event precedes a loss at the same moment.
        self.time = np.where(self.lost, np.nextafter(time, np.inf), np.minimum(time, horizon))
        self.causes = []
        for lost in (self.lost & screened, self.lost & ~screened):
            if lost.any():
                beta = fit_cox(covariates, RiskSets(self.time, lost), RIDGE).coefficients
                linear = covariates @ beta
                self.causes.append((lost, np.exp(linear - linear.mean())))

    def outcomes(self, rows: np.ndarray) -> Outcomes:
        """Weigh a group by its own baselines, since groups may be followed for different times."""
        hazard = np.zeros(len(rows))
        for lost, relative_risk in self.causes:
            sets = RiskSets(self.time[rows], lost[rows])
            baseline = sets.cumulative_hazard(sets.totals(relative_risk[rows]))
            hazard += baseline[sets.stop] * relative_risk[rows]
        known = ~self.lost[rows]
        return Outcomes(self.case[rows], np.exp(hazard, where=known, out=np.zeros(len(rows))))
