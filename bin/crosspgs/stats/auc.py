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


def status_auc(risk: np.ndarray, case: np.ndarray, variance_factor: float) -> Auc:
    """As `weighted_auc` for a mask of cases, but far quicker if they are few.

    The controls between two successive cases all count the same, so they are taken together. The
    `influence` is that of such cells: it has the right sum of squares, but is not one a person.
    """
    values, cases_at = np.unique(risk[case], return_counts=True)
    controls = np.sort(risk[~case])
    edges = np.column_stack([controls.searchsorted(values, side) for side in ("left", "right")])
    controls_in = np.diff(edges.ravel(), prepend=0, append=len(controls))
    # Cells of controls alternate: below a value of the cases, and tied with it.
    cell = np.r_[np.arange(len(controls_in)), 2 * np.arange(len(values)) + 1]
    people = np.r_[controls_in, cases_at]
    holds_cases = np.arange(len(cell)) >= len(controls_in)
    auc = weighted_auc(cell, people * holds_cases, people * ~holds_cases)
    return Auc(auc.estimate, auc.influence / np.sqrt(people.clip(1)), variance_factor)
