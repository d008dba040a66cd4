"""Linear and logistic regression, with each person's influence on the coefficients of interest."""

import math
from dataclasses import dataclass

import numpy as np

from crosspgs.parallel import chunks
from crosspgs.stats.logistic import (
    ROWS_IN_CACHE,
    SATURATED,
    LogisticFit,
    cross_products,
    fit_logistic,
    leverage,
    pseudo_inverse,
    risk_and_weight,
)

# Robust errors need this many people for each column of a regression; for a disease, this many
# cases and as many controls. It is the rule of Vittinghoff and McCulloch (2007).
FEWEST_A_COLUMN = 5
ESTIMABLE = 0.999  # a term is, if the data have information along this much of its direction
MOST_LEVERAGE = 0.999  # a person who is alone in a category has no residual to scale up
PILOT = 15_000  # a fit to a biobank starts from one to this many cases and as many controls
PILOT_DOUBT = 0.01  # the pilot mixes this much of the mean into each status, to stay finite
CLOSE_ENOUGH = 1e-4  # the biobank's fit ends within 0.01 standard errors of the maximum


@dataclass(frozen=True)
class Phenotype:
    """A trait or an outcome, with NaN for the people who lack it."""

    name: str
    values: np.ndarray
    binary: bool

    def cases(self, people: np.ndarray) -> float:
        """How many of these people are cases, or NaN if it is not binary."""
        return float(self.values[people].sum()) if self.binary else np.nan

    def suffices(self, people: np.ndarray, columns: int) -> bool:
        """Whether these people, who all have a value, can support so many columns."""
        cases = self.cases(people)
        scarcest = min(cases, len(people) - cases) if self.binary else len(people)
        return scarcest >= FEWEST_A_COLUMN * columns and np.ptp(self.values[people]) > 0


@dataclass(frozen=True)
class Fit:
    """Some terms of a regression. Those that it cannot estimate are NaN."""

    estimates: np.ndarray
    influence: np.ndarray  # terms x `people`: how much lower an estimate is without that person
    people: np.ndarray

    def combined(self, weights: np.ndarray) -> "Fit":
        """Return the sums of the terms that each row of `weights` gives."""
        return Fit(weights @ self.estimates, weights @ self.influence, self.people)


def regress(design: np.ndarray, phenotype: Phenotype, people: np.ndarray, terms: int) -> Fit:
    """Regress the phenotype of `people` on their `design`, and return its last `terms`.

    `design` is those people x columns, as `fit_logistic` takes it. The regression is logistic if
    the phenotype is binary. The squared influences add up to the robust variance HC3.
    """
    values = phenotype.values[people]
    if phenotype.binary:
        fit = _fit_status(design, values)
        fitted, weight = risk_and_weight(fit.log_odds)
        coefficients = np.where(fit.converged, fit.coefficients, np.nan)
        information, inverse = fit.information, fit.covariance
    else:
        weight = np.ones(len(people))
        information = cross_products(design, weight)
        inverse = pseudo_inverse(information)
        coefficients = inverse @ (values @ design)
        fitted = design @ coefficients

    influence = np.empty((terms, len(people)))
    for rows in chunks(len(people), ROWS_IN_CACHE):
        hat = np.minimum(weight[rows] * leverage(design[rows], inverse), MOST_LEVERAGE)
        left_out_residual = (values[rows] - fitted[rows]) / (1 - hat)
        influence[:, rows] = inverse[-terms:] @ design[rows].T * left_out_residual
    estimable = (inverse @ information).diagonal() > ESTIMABLE
    return Fit(np.where(estimable, coefficients, np.nan)[-terms:], influence, people)


def _fit_status(design: np.ndarray, case: np.ndarray) -> LogisticFit:
    """Fit a logistic regression. In a biobank, starting from a pilot's fit halves the work."""
    if len(case) < 6 * PILOT:
        return fit_logistic(design, case)
    cases, controls = np.flatnonzero(case == 1), np.flatnonzero(case == 0)
    case_gap, control_gap = (math.ceil(len(group) / PILOT) for group in (cases, controls))
    pilot = np.r_[cases[::case_gap], controls[::control_gap]]
    softened = (1 - PILOT_DOUBT) * case[pilot] + PILOT_DOUBT * case[pilot].mean()
    start = fit_logistic(design[pilot], softened, tolerance=1).coefficients
    start[0] += np.log(case_gap / control_gap)  # sampling by status changes only the intercept
    # From certainty of the wrong status, as in a category that the pilot hardly saw, Newton's
    # method has no way back.
    is_misled = ((1 - 2 * case) * (design @ start)).max() > SATURATED
    return fit_logistic(design, case, start=None if is_misled else start, tolerance=CLOSE_ENOUGH)
