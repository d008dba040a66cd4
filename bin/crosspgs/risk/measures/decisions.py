"""What follows from acting on everybody whose risk reaches a threshold."""

import numpy as np

from crosspgs.risk.measures.calibration import Row, with_interval
from crosspgs.risk.measures.censoring import Outcomes
from crosspgs.risk.sampling import quantiles
from crosspgs.stats.auc import proportion_interval

CURVE_POINTS = 50


def classify(
    risk: np.ndarray,
    outcomes: Outcomes,
    threshold: float,
    variance_factor: float,
    weight: np.ndarray | None = None,
) -> dict[str, float]:
    """Sensitivity, specificity and predictive values, weighted for censoring."""
    flagged = risk >= threshold
    shares = {
        "sensitivity": (flagged, outcomes.case_weight),
        "specificity": (~flagged, outcomes.control_weight),
        "ppv": (outcomes.case, outcomes.weight * flagged),
        "npv": (~outcomes.case, outcomes.weight * ~flagged),
    }
    row = {"threshold": threshold, "flagged": float(np.average(flagged, weights=weight))}
    for name, (right, weights) in shares.items():
        estimate = low = high = np.nan
        if weights.any():
            estimate = float(np.average(right, weights=weights))
            influence = weights * (right - estimate) / weights.sum()
            low, high = proportion_interval(estimate, influence, variance_factor)
        row |= {name: estimate, f"{name}_low": low, f"{name}_high": high}
    return row


def reclassify(
    old: np.ndarray, new: np.ndarray, outcomes: Outcomes, threshold: float, variance_factor: float
) -> Row:
    """The shares who cross the threshold under the `new` risks, and the net improvement."""
    moved = (new >= threshold).astype(float) - (old >= threshold)
    row: Row = {"threshold": threshold}
    total, variance = 0.0, 0.0
    for who, weights, right in (
        ("cases", outcomes.case_weight, moved),
        ("noncases", outcomes.control_weight, -moved),
    ):
        share = weights / weights.sum()
        gain = share @ right
        own = variance_factor * np.square(share * (right - gain)).sum()
        row |= {f"{who}_up": share @ (moved > 0), f"{who}_down": share @ (moved < 0)}
        row |= with_interval(f"nri_{who}", gain, own**0.5, limits=(-1, 1))
        total, variance = total + gain, variance + own
    return row | with_interval("nri", total, variance**0.5, limits=(-2, 2))


def curve_thresholds(risks: list[np.ndarray], weight: np.ndarray | None) -> np.ndarray:
    """Round, evenly spaced thresholds, up to the risks that hardly anybody has."""
    top = float(f"{max(quantiles(risk, np.array(0.99), weight) for risk in risks):.1g}")
    return np.linspace(0, min(top, 0.95), CURVE_POINTS + 1)[1:].round(12)


def net_benefit(risk: np.ndarray, outcomes: Outcomes, thresholds: np.ndarray) -> np.ndarray:
    """True positives less false positives x the odds of the threshold, per person."""
    reached = np.searchsorted(thresholds, risk, side="right")

    def flagged(weights: np.ndarray) -> np.ndarray:
        return np.bincount(reached, weights, len(thresholds) + 1)[:0:-1].cumsum()[::-1]

    odds = thresholds / (1 - thresholds)
    benefit = flagged(outcomes.case_weight) - odds * flagged(outcomes.control_weight)
    return benefit / outcomes.weight.sum()
