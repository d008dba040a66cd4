"""The area under the ROC curve, with weights, and its interval from one sort."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np


@dataclass(frozen=True)
class Auc:
    estimate: float
    influence: np.ndarray  # each person's share of the estimate's error
    variance_factor: float

    def interval(self) -> tuple[float, float]:
        return proportion_interval(self.estimate, self.influence, self.variance_factor)


def proportion_interval(
    estimate: float, influence: np.ndarray, variance_factor: float
) -> tuple[float, float]:
    """The 95% interval on the logit scale; none where the data show no spread."""
    se = np.sqrt(variance_factor * influence @ influence)
    if not (1e-12 < estimate < 1 - 1e-12 and se > 0):
        return np.nan, np.nan
    spread = NormalDist().inv_cdf(0.975) * se / (estimate * (1 - estimate))
    low, high = 1 / (1 + (1 - estimate) / estimate * np.exp([spread, -spread]))
    return low, high


def weighted_auc(
    risk: np.ndarray, cases: np.ndarray, controls: np.ndarray, variance_factor: float = 1.0
) -> Auc:
    """The chance that a case has a higher risk than a control; ties count a half.

    `cases` and `controls` are each person's weight as one and as the other.
    """
    cases, controls = cases / cases.sum(), controls / controls.sum()
    _, rank = np.unique(risk, return_inverse=True)

    def share_below(weights: np.ndarray) -> np.ndarray:
        tied = np.bincount(rank, weights)
        return (tied.cumsum() - tied / 2)[rank]

    controls_below, cases_above = share_below(controls), 1 - share_below(cases)
    estimate = float(cases @ controls_below)
    influence = cases * (controls_below - estimate) + controls * (cases_above - estimate)
    return Auc(estimate, influence, variance_factor)
