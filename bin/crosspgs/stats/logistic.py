"""One logistic regression by Newton's method, with or without Firth's penalty."""

from dataclasses import dataclass

import numpy as np

from crosspgs.parallel import chunks

MOST_LOGISTIC_STEPS = 200  # Firth's fit can converge slowly
LARGEST_MOVE = 4.0  # the most that one step may change a person's log odds
SATURATED = 12.0  # beyond these log odds a person's risk is as good as 0 or 1
CONVERGED = 1e-9  # the fit ends when a step's squared length, in standard errors, is below this
NO_INFORMATION = 1e-7  # a direction with less than this share of the largest eigenvalue is ignored
LARGEST_SE = 100.0  # an estimate with a larger standard error per SD is on its way to infinity
ROWS_IN_CACHE = 2048  # the weighted copy of this many people's rows stays in the CPU's cache


@dataclass(frozen=True)
class LogisticFit:
    """A fitted model. The matrices are columns x columns, and `log_odds` is over the people."""

    coefficients: np.ndarray
    information: np.ndarray
    covariance: np.ndarray
    log_odds: np.ndarray
    converged: bool


def fit_logistic(
    x: np.ndarray,
    case: np.ndarray,
    firth: bool = False,
    start: np.ndarray | None = None,
    tolerance: float = CONVERGED,
) -> LogisticFit:
    """Regress `case` (1 or 0) on `x` (people x columns), with Firth's penalty if `firth` is set.

    The first column of `x` must be ones, and the others of a similar scale. The search begins at
    the coefficients `start`, if they are given, and `tolerance` is as CONVERGED.

    Redundant columns do no harm. Nor does a category without cases: its risk goes to zero, and
    the other coefficients to what they are without its people.
    """
    coefficients = np.zeros(x.shape[1])
    coefficients[0] = np.log((case.sum() + 0.5) / (len(case) - case.sum() + 0.5))
    log_odds = np.full(len(case), coefficients[0])
    if start is not None:
        coefficients, log_odds = start, x @ start
    for _ in range(MOST_LOGISTIC_STEPS):
        risk, weight = risk_and_weight(log_odds)
        information = cross_products(x, weight)
        covariance = pseudo_inverse(information)
        step_inverse = covariance
        outcome = case
        trials = np.ones(len(case))
        if firth:
            # The penalty adds half of each person's hat value as a case, and half as a control.
            hat = weight * leverage(x, covariance)
            outcome = case + hat / 2
            trials = 1 + hat
            step_inverse = pseudo_inverse(cross_products(x, weight * trials))
        gradient = (outcome - trials * risk) @ x
        step = step_inverse @ gradient
        converged = bool(step @ gradient < tolerance)
        if converged:
            break
        change = x @ step
        length = _safe_length(log_odds, change, outcome, trials)
        coefficients = coefficients + length * step
        log_odds = log_odds + length * change
    return LogisticFit(coefficients, information, covariance, log_odds, converged)


def last_effect(x: np.ndarray, case: np.ndarray, firth: bool = False) -> tuple[float, float, bool]:
    """Return the last column's log odds ratio, its SE, and whether Firth's penalty was used.

    The arguments are those of `fit_logistic`. The penalty is also used if the plain fit gives no
    finite estimate. If neither does, the estimate and its SE are NaN.
    """
    for penalised in (True,) if firth else (False, True):
        fit = fit_logistic(x, case, penalised)
        # Along a direction of separation no information is left, and the inverse leaves it out.
        estimable = (fit.covariance @ fit.information)[-1, -1] > 0.999
        se = np.sqrt(fit.covariance[-1, -1])
        if fit.converged and estimable and se < LARGEST_SE:
            return fit.coefficients[-1], se, penalised
    return np.nan, np.nan, False


def risk_and_weight(log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each person's probability of being a case, and the variance of their status."""
    odds = np.exp(log_odds.clip(-30, 30))
    chance_of_control = 1 / (1 + odds)
    risk = odds * chance_of_control
    return risk, risk * chance_of_control


def cross_products(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return x' diag(weight) x, where `x` is people x columns."""
    total = np.zeros((x.shape[1], x.shape[1]))
    root = np.sqrt(weight)
    for rows in chunks(len(x), ROWS_IN_CACHE):
        weighted = x[rows] * root[rows, None]
        total += weighted.T @ weighted
    return total


def leverage(x: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Return the variance of each person's fitted log odds, given that of the coefficients."""
    return np.einsum("ij,ij->i", x @ covariance, x)


def pseudo_inverse(information: np.ndarray) -> np.ndarray:
    """Invert a symmetric matrix along the directions in which it has information."""
    values, vectors = np.linalg.eigh(information)
    kept = values > NO_INFORMATION * values[-1]
    return vectors[:, kept] / values[kept] @ vectors[:, kept].T


def _safe_length(
    log_odds: np.ndarray, change: np.ndarray, outcome: np.ndarray, trials: np.ndarray
) -> float:
    """Halve a step until it raises the likelihood, as one that moves nobody far always does."""

    def likelihood(length: float) -> float:
        moved = log_odds + length * change
        return outcome @ moved - trials @ (moved.clip(0) + np.log1p(np.exp(-np.abs(moved))))

    # A leap to where the risk is 0 or 1 would leave no information by which to find the way back.
    unsaturated = np.abs(log_odds) < SATURATED
    length = LARGEST_MOVE / np.abs(change[unsaturated]).max(initial=LARGEST_MOVE)
    furthest = np.abs(change).max()
    while length * furthest > 1 and likelihood(length) < likelihood(0):
        length /= 2
    return length
