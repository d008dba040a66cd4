"""What follows from acting on everybody whose risk reaches a threshold."""

import numpy as np

from crosspgs.risk.measures.calibration import Row, with_interval
from crosspgs.risk.measures.censoring import Outcomes
from crosspgs.risk.sampling import quantiles
from crosspgs.stats.auc import proportion_interval

DECISION_CURVE_POINTS = 50  # enough for a smooth line, and it gives round thresholds


def classify(
    risk: np.ndarray,
    outcomes: Outcomes,
    threshold: float,
    variance_factor: float,
    weight: np.ndarray | None = None,
) -> dict[str, float]:
    """Return the sensitivity, specificity and predictive values of `risk` >= `threshold`.

    They are weighted for censoring. The share `flagged` needs only the sampling `weight`.
    """
    flagged = risk >= threshold
    shares = {
        "sensitivity": (flagged, outcomes.case_weight),
        "specificity": (~flagged, outcomes.control_weight),
        "ppv": (outcomes.case, outcomes.weight * flagged),
        "npv": (~outcomes.case, outcomes.weight * ~flagged),
    }
    row = {"threshold": threshold, "flagged": float(np.average(flagged, weights=weight))}
    for name, (is_correct, weights) in shares.items():
        estimate = low = high = np.nan
        if weights.any():
            estimate = float(np.average(is_correct, weights=weights))
            influence = weights * (is_correct - estimate) / weights.sum()
            low, high = proportion_interval(estimate, influence, variance_factor)
        row |= {name: estimate, f"{name}_low": low, f"{name}_high": high}
    return row


def reclassify(
    old: np.ndarray, new: np.ndarray, outcomes: Outcomes, threshold: float, variance_factor: float
) -> Row:
    """Return the net reclassification improvement (NRI) from each person's `old` risk to the `new`.

    The row also has the shares of cases and of non-cases who cross the `threshold` each way.
    """
    moved = (new >= threshold).astype(float) - (old >= threshold)
    row: Row = {"threshold": threshold}
    total_nri = total_variance = 0.0
    for who, weights, improvement in (
        ("cases", outcomes.case_weight, moved),
        ("noncases", outcomes.control_weight, -moved),
    ):
        share = weights / weights.sum()
        nri = share @ improvement
        variance = variance_factor * np.square(share * (improvement - nri)).sum()
        row |= {f"{who}_up": share @ (moved > 0), f"{who}_down": share @ (moved < 0)}
        row |= with_interval(f"nri_{who}", nri, variance**0.5, limits=(-1, 1))
        total_nri += nri
        total_variance += variance
    return row | with_interval("nri", total_nri, total_variance**0.5, limits=(-2, 2))


def curve_thresholds(risks: list[np.ndarray], weight: np.ndarray | None) -> np.ndarray:
    """Return round, evenly spaced thresholds, up to the models' highest 99th percentile of risk."""
    highest = max(quantiles(risk, np.array(0.99), weight) for risk in risks)
    top = float(f"{highest:.1g}")
    return np.linspace(0, min(top, 0.95), DECISION_CURVE_POINTS + 1)[1:].round(12)


def net_benefit(risk: np.ndarray, outcomes: Outcomes, thresholds: np.ndarray) -> np.ndarray:
    """Return the net benefit at each of the ascending `thresholds`.

    That is the true positives less the false positives times the threshold's odds, per person.
    """
    reached = np.searchsorted(thresholds, risk, side="right")

    def flagged(weights: np.ndarray) -> np.ndarray:
        return np.bincount(reached, weights, len(thresholds) + 1)[:0:-1].cumsum()[::-1]

    odds = thresholds / (1 - thresholds)
    benefit = flagged(outcomes.case_weight) - odds * flagged(outcomes.control_weight)
    return benefit / outcomes.weight.sum()
