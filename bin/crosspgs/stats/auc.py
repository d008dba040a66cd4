"""The area under the ROC curve, with weights, and its interval from one sort."""

from dataclasses import dataclass

import numpy as np

from crosspgs.stats.inference import Z_95


@dataclass(frozen=True)
class Auc:
    """An AUC, with what is needed for its interval and for comparing it with another."""

    estimate: float
    influence: np.ndarray  # each person's share of the estimate's error
    variance_factor: float

    def interval(self) -> tuple[float, float]:
        """Return the limits of the 95% confidence interval."""
        return proportion_interval(self.estimate, self.influence, self.variance_factor)


def proportion_interval(
    estimate: float, influence: np.ndarray, variance_factor: float
) -> tuple[float, float]:
    """Return a proportion's 95% interval, made on the logit scale.

    `influence` is each person's share of the estimate's error, and `variance_factor` multiplies the
    variance. Both limits are NaN if the estimate is 0 or 1, or has no error.
    """
    se = np.sqrt(variance_factor * influence @ influence)
    if not (1e-12 < estimate < 1 - 1e-12 and se > 0):
        return np.nan, np.nan
    half_width = Z_95 * se / (estimate * (1 - estimate))
    odds_against = (1 - estimate) / estimate
    low, high = 1 / (1 + odds_against * np.exp([half_width, -half_width]))
    return low, high


def weighted_auc(
    risk: np.ndarray, cases: np.ndarray, controls: np.ndarray, variance_factor: float = 1.0
) -> Auc:
    """Estimate the chance that a case has a higher `risk` than a control. Ties count a half.

    Each array has one value for each person. `cases` and `controls` are the person's weight as a
    case and as a control.
    """
    cases = cases / cases.sum()
    controls = controls / controls.sum()
    _, rank = np.unique(risk, return_inverse=True)

    def share_below(weights: np.ndarray) -> np.ndarray:
        tied = np.bincount(rank, weights)
        return (tied.cumsum() - tied / 2)[rank]

    controls_below = share_below(controls)
    cases_above = 1 - share_below(cases)
    estimate = float(cases @ controls_below)
    influence = cases * (controls_below - estimate) + controls * (cases_above - estimate)
    return Auc(estimate, influence, variance_factor)
