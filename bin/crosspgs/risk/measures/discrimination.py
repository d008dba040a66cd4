"""Time-dependent AUC and Brier score, weighted for censoring."""

import numpy as np
from scipy.special import ndtr

from crosspgs.risk.measures.censoring import Outcomes
from crosspgs.stats.auc import Auc, weighted_auc
from crosspgs.stats.inference import Z_95


def auc(risk: np.ndarray, outcomes: Outcomes, variance_factor: float = 1.0) -> Auc:
    return weighted_auc(risk, outcomes.case_weight, outcomes.control_weight, variance_factor)


def auc_difference(a: Auc, b: Auc) -> tuple[float, float, float, float]:
    """Return b - a for the same people, its 95% interval and its two-sided p-value."""
    difference, influence = b.estimate - a.estimate, b.influence - a.influence
    se = np.sqrt(max(a.variance_factor, b.variance_factor) * influence @ influence)
    p = 2 * ndtr(-abs(difference) / se) if se > 1e-12 else np.nan
    return difference, difference - Z_95 * se, difference + Z_95 * se, p


def brier(risk: np.ndarray, outcomes: Outcomes) -> float:
    return float(np.average((outcomes.case - risk) ** 2, weights=outcomes.weight))
