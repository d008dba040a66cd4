"""Time-dependent AUC and Brier score, from censoring weights and one sort."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtr

from crosspgs.risk import Z95
from crosspgs.risk.censoring import Outcomes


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
    spread = Z95 * se / (estimate * (1 - estimate))
    return expit(logit(estimate) - spread), expit(logit(estimate) + spread)


def auc(risk: np.ndarray, outcomes: Outcomes, variance_factor: float = 1.0) -> Auc:
    """The chance that a case has a higher risk than a non-case; ties count a half."""
    cases, controls = outcomes.case_weight, outcomes.control_weight
    cases, controls = cases / cases.sum(), controls / controls.sum()
    _, rank = np.unique(risk, return_inverse=True)

    def share_below(weights: np.ndarray) -> np.ndarray:
        tied = np.bincount(rank, weights)
        return (tied.cumsum() - tied / 2)[rank]

    controls_below, cases_above = share_below(controls), 1 - share_below(cases)
    estimate = float(cases @ controls_below)
    influence = cases * (controls_below - estimate) + controls * (cases_above - estimate)
    return Auc(estimate, influence, variance_factor)


def auc_difference(a: Auc, b: Auc) -> tuple[float, float, float, float]:
    """Return b - a for the same people, its 95% interval and its two-sided p-value."""
    difference, influence = b.estimate - a.estimate, b.influence - a.influence
    se = np.sqrt(max(a.variance_factor, b.variance_factor) * influence @ influence)
    p = 2 * ndtr(-abs(difference) / se) if se > 1e-12 else np.nan
    return difference, difference - Z95 * se, difference + Z95 * se, p


def brier(risk: np.ndarray, outcomes: Outcomes) -> float:
    return float(np.average((outcomes.case - risk) ** 2, weights=outcomes.weight))
