"""One logistic regression by Newton's method, with or without Firth's penalty."""

from dataclasses import dataclass

import numpy as np

from crosspgs.parallel import chunks

MOST_STEPS = 200
LONGEST_STEP, SATURATED = 4.0, 12.0  # in log odds
CONVERGED = 1e-9  # the squared length of a step, in standard errors
NO_INFORMATION = 1e-7  # a direction with less than this share of the largest eigenvalue is ignored
LARGEST_SE = 100.0  # per SD: beyond it, the estimate is on its way to infinity
ROWS_IN_CACHE = 2048


@dataclass(frozen=True)
class LogisticFit:
    coefficients: np.ndarray
    information: np.ndarray
    covariance: np.ndarray
    log_odds: np.ndarray
    converged: bool


def fit_logistic(x: np.ndarray, case: np.ndarray, firth: bool = False) -> LogisticFit:
    """Regress `case` on `x`, whose first column is ones and whose others are of like scale.

    Redundant columns do no harm. Nor does a category without cases: its risk goes to zero, and
    the other coefficients to what they are without its people.
    """
    coefficients = np.zeros(x.shape[1])
    coefficients[0] = np.log((case.sum() + 0.5) / (len(case) - case.sum() + 0.5))
    log_odds = np.full(len(case), coefficients[0])
    for _ in range(MOST_STEPS):
        risk, weight = risk_and_weight(log_odds)
        information = cross_products(x, weight)
        covariance = step_inverse = pseudo_inverse(information)
        outcome, trials = case, np.ones(len(case))
        if firth:  # the penalty gives each person half their hat value as case, half as control
            hat = weight * leverage(x, covariance)
            outcome, trials = case + hat / 2, 1 + hat
            step_inverse = pseudo_inverse(cross_products(x, weight * trials))
        gradient = (outcome - trials * risk) @ x
        step = step_inverse @ gradient
        if converged := bool(step @ gradient < CONVERGED):
            break
        change = x @ step
        length = _safe_length(log_odds, change, outcome, trials)
        coefficients, log_odds = coefficients + length * step, log_odds + length * change
    return LogisticFit(coefficients, information, covariance, log_odds, converged)


def last_effect(x: np.ndarray, case: np.ndarray, firth: bool = False) -> tuple[float, float, bool]:
    """The last column's log odds ratio and se, and whether they needed Firth's penalty."""
    for penalised in (True,) if firth else (False, True):
        fit = fit_logistic(x, case, penalised)
        # Along a direction of separation no information is left, and the inverse leaves it out.
        estimable = (fit.covariance @ fit.information)[-1, -1] > 0.999
        se = np.sqrt(fit.covariance[-1, -1])
        if fit.converged and estimable and se < LARGEST_SE:
            return fit.coefficients[-1], se, penalised
    return np.nan, np.nan, False


def risk_and_weight(log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each person's probability of being a case, and the variance of their status."""
    odds = np.exp(log_odds.clip(-30, 30))
    spared = 1 / (1 + odds)
    risk = odds * spared
    return risk, risk * spared


def cross_products(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    total, root = np.zeros((x.shape[1], x.shape[1])), np.sqrt(weight)
    for rows in chunks(len(x), ROWS_IN_CACHE):
        weighted = x[rows] * root[rows, None]
        total += weighted.T @ weighted
    return total


def leverage(x: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The variance of each person's fitted log odds."""
    return np.einsum("ij,ij->i", x @ covariance, x)


def pseudo_inverse(information: np.ndarray) -> np.ndarray:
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
    length = LONGEST_STEP / np.abs(change[np.abs(log_odds) < SATURATED]).max(initial=LONGEST_STEP)
    furthest = np.abs(change).max()
    while length * furthest > 1 and likelihood(length) < likelihood(0):
        length /= 2
    return length
