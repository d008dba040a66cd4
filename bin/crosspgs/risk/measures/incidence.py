"""The Aalen-Johansen estimate of cumulative incidence, with death as a competing event."""

from typing import NamedTuple

import numpy as np

from crosspgs.risk import CENSORED, DISEASE, Z95


class Incidence(NamedTuple):
    estimate: float
    se: float

    def interval(self) -> tuple[float, float]:
        """The 95% interval, on the log scale as in R's survfit."""
        if not self.estimate > 0:
            return np.nan, np.nan
        spread = np.exp(Z95 * self.se / self.estimate)
        return self.estimate / spread, min(self.estimate * spread, 1.0)


def followed_to(time: np.ndarray, status: np.ndarray, horizon: float) -> bool:
    """Whether somebody was, or else nobody was lost: otherwise no risk can be observed."""
    return len(time) > 0 and bool(time.max() >= horizon or (status != CENSORED).all())


def aalen_johansen(time: np.ndarray, status: np.ndarray, horizon: float) -> Incidence:
    """The risk of the disease by `horizon`; NaN if nobody was followed that long."""
    if not followed_to(time, status, horizon):
        return Incidence(np.nan, np.nan)
    ended = (status != CENSORED) & (time <= horizon)
    times, slot, events = np.unique(time[ended], return_inverse=True, return_counts=True)
    if not len(times):
        return Incidence(0.0, 0.0)
    cases = np.bincount(slot, status[ended] == DISEASE)
    at_risk = (len(time) - np.searchsorted(np.sort(time), times)).astype(float)
    surviving = np.append(1.0, np.cumprod(1 - events / at_risk)[:-1])  # just before each time
    incidence = np.cumsum(surviving * cases / at_risk)
    later = incidence[-1] - incidence
    variance = (  # the delta method
        later**2 * events / (at_risk * np.maximum(at_risk - events, 1))
        + surviving**2 * cases * (at_risk - cases) / at_risk**3
        - 2 * later * surviving * cases / at_risk**2
    ).sum()
    return Incidence(float(incidence[-1]), float(np.sqrt(max(variance, 0))))
