"""What follows from acting on everybody whose risk reaches a threshold."""

import numpy as np

from crosspgs.risk.measures.censoring import Outcomes
from crosspgs.stats.auc import proportion_interval

CURVE_POINTS = 50


def classify(
    risk: np.ndarray, outcomes: Outcomes, threshold: float, variance_factor: float
) -> dict[str, float]:
    """Sensitivity, specificity and predictive values, weighted for censoring."""
    flagged = risk >= threshold
    shares = {
        "sensitivity": (flagged, outcomes.case_weight),
        "specificity": (~flagged, outcomes.control_weight),
        "ppv": (outcomes.case, outcomes.weight * flagged),
        "npv": (~outcomes.case, outcomes.weight * ~flagged),
    }
    row = {"threshold": threshold, "flagged": float(flagged.mean())}
    for name, (right, weights) in shares.items():
        estimate = low = high = np.nan
        if weights.any():
            estimate = float(np.average(right, weights=weights))
            influence = weights * (right - estimate) / weights.sum()
            low, high = proportion_interval(estimate, influence, variance_factor)
        row |= {name: estimate, f"{name}_low": low, f"{name}_high": high}
    return row


def curve_thresholds(risks: list[np.ndarray]) -> np.ndarray:
    """Round, evenly spaced thresholds, up to the risks that hardly anybody has."""
    top = float(f"{max(np.quantile(risk, 0.99) for risk in risks):.1g}")
    return np.linspace(0, min(top, 0.95), CURVE_POINTS + 1)[1:].round(12)


def net_benefit(risk: np.ndarray, outcomes: Outcomes, thresholds: np.ndarray) -> np.ndarray:
    """True positives less false positives x the odds of the threshold, per person."""
    reached = np.searchsorted(thresholds, risk, side="right")

    def flagged(weights: np.ndarray) -> np.ndarray:
        return np.bincount(reached, weights, len(thresholds) + 1)[:0:-1].cumsum()[::-1]

    odds = thresholds / (1 - thresholds)
    benefit = flagged(outcomes.case_weight) - odds * flagged(outcomes.control_weight)
    return benefit / outcomes.weight.sum()
