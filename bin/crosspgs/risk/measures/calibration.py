"""Calibration: expected against observed cases, the slope and curve, and the score's strata.

The slope, intercept and curve are regressions of pseudo-observations on the predicted risks.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crosspgs.risk import DISEASE, FEWEST_CASES, SCORE
from crosspgs.risk.measures.censoring import Incidence
from crosspgs.risk.models.factors import KNOTS, Factor, design, independent_columns, natural_spline
from crosspgs.risk.sampling import quantiles, sampling_weights, weights_or_ones
from crosspgs.stats.cox import RiskSets, fit_cox
from crosspgs.stats.inference import Z_95
from crosspgs.stats.newton import solve_by_newton

Row = dict[str, Any]  # of a published table, by the names of its columns

MOST_SLOPE_STEPS = 50  # of Newton's method, after which a regression has no solution
SLOPE_TOLERANCE = 1e-7  # far below any standard error
CASES_FOR_FOUR_KNOTS = 200  # with fewer, the curve's spline has three
CURVE_PERCENTILES = np.linspace(2, 98, 49)  # every second one
SMALLEST_RISK = 1e-9  # risks are kept this far from 0 and 1, where the link is infinite


def with_interval(
    name: str,
    estimate: float,
    se: float,
    exponent: bool = False,
    limits: tuple[float, float] = (-np.inf, np.inf),
) -> Row:
    """Return the columns `name`, `name`_low and `name`_high: an estimate and its 95% interval.

    All three are kept within `limits`. With `exponent`, the arguments are on the log scale.
    """
    values = np.clip([estimate, estimate - Z_95 * se, estimate + Z_95 * se], *limits)
    names = (name, f"{name}_low", f"{name}_high")
    return dict(zip(names, np.exp(values) if exponent else values, strict=True))


def ratio_to_count(
    expected_each: np.ndarray, case: np.ndarray, weight: np.ndarray, suffix: str = ""
) -> Row:
    """Return expected over observed cases (E/O), in columns whose names carry `suffix`.

    The arrays hold each person's expected cases, case status and sampling weight. The interval is
    that of a Poisson count, widened by the error of sampling.
    """
    expected = weight @ expected_each
    observed = weight @ case
    if not (observed and expected):
        return _ratio(expected, observed, 1.0, suffix)
    influence = case / observed - expected_each / expected
    sampling_variance = (weight * (weight - 1)) @ influence**2
    return _ratio(expected, observed, np.sqrt(1 / observed + sampling_variance), suffix)


def ratio_to_incidence(mean_risk: float, observed: float, incidence: Incidence) -> Row:
    """Return E/O for risks that come without hazards, as mean risk over observed risk.

    The column `expected` is that ratio times the `observed` number of cases.
    """
    if not incidence.estimate > 0:
        return _ratio(np.nan, observed, np.nan)
    expected = observed * mean_risk / incidence.estimate
    return _ratio(expected, observed, incidence.se / incidence.estimate)


def _ratio(expected: float, observed: float, log_se: float, suffix: str = "") -> Row:
    ratio = expected / observed if observed else np.nan
    spread = np.exp(Z_95 * log_se)
    return {
        f"expected{suffix}": expected,
        f"eo{suffix}": ratio,
        f"eo{suffix}_low": ratio / spread,
        f"eo{suffix}_high": ratio * spread,
    }


class _Fit(NamedTuple):
    coefficients: np.ndarray
    covariance: np.ndarray


def slope_and_intercept(
    risk: np.ndarray, pseudo: np.ndarray, weight: np.ndarray, variance_factor: float
) -> Row:
    """Return the calibration slope and intercept, on the complementary log-log scale.

    The arrays hold each person's predicted risk, pseudo-observation and sampling weight. The
    intercept is that for a slope of 1. Either is NaN if its regression has no solution.
    """
    link = _link(risk)
    ones = np.ones(len(risk))
    level = _PseudoRegression(ones[None], link, pseudo, weight).fit()
    offset = link + np.nan_to_num(level.coefficients[0])
    line = _PseudoRegression(np.array([ones, link - link.mean()]), offset, pseudo, weight).fit()
    slope_se = np.sqrt(variance_factor * line.covariance[1, 1])
    slope = with_interval("slope", 1 + line.coefficients[1], slope_se)
    intercept = with_interval("intercept", level.coefficients[0], np.sqrt(level.covariance[0, 0]))
    return slope | intercept


def smooth_curve(
    risk: np.ndarray, pseudo: np.ndarray, weight: np.ndarray, cases: int
) -> Iterator[Row]:
    """Yield the observed risk, by a natural spline, at every second percentile of the predicted.

    The arrays are those of `slope_and_intercept`. There are no rows if the fit has no solution.
    """
    link = _link(risk)
    knot_count = 4 if cases >= CASES_FOR_FOUR_KNOTS else 3
    knots = np.unique(quantiles(link, np.array(KNOTS[knot_count]), weight))
    if len(knots) < 2:
        return
    level = _PseudoRegression(np.ones((1, len(risk))), link, pseudo, weight).fit()
    intercept = np.nan_to_num(level.coefficients[0])
    fit = _PseudoRegression(natural_spline(link, knots).T, link + intercept, pseudo, weight).fit()

    predicted = quantiles(risk, CURVE_PERCENTILES / 100, weight)
    basis = natural_spline(_link(predicted), knots)
    fitted = _link(predicted) + intercept + basis @ fit.coefficients
    if not np.isfinite(fitted).all():
        return
    margin = Z_95 * np.sqrt(np.einsum("ij,jk,ik->i", basis, fit.covariance, basis))
    observed, low, high = _risk(np.array([fitted, fitted - margin, fitted + margin]))
    for point, percentile in enumerate(CURVE_PERCENTILES):
        yield {
            "percentile": percentile,
            "predicted": predicted[point],
            "observed": observed[point],
            "observed_low": low[point],
            "observed_high": high[point],
        }


@dataclass
class _PseudoRegression:
    """Estimating equations with a complementary log-log link and constant variance."""

    terms: np.ndarray  # terms x people
    offset: np.ndarray
    pseudo: np.ndarray
    weight: np.ndarray

    def fit(self) -> _Fit:
        """Return the coefficients and their sandwich covariance, or NaN without a solution."""
        size = len(self.terms)
        beta, converged = solve_by_newton(self._step, size, MOST_SLOPE_STEPS, SLOPE_TOLERANCE)
        if not converged:
            return _Fit(np.full(size, np.nan), np.full((size, size), np.nan))
        influence = self._inverse @ (self._gradient * self._residual)
        return _Fit(beta, influence @ influence.T)

    def _step(self, beta: np.ndarray) -> np.ndarray | None:
        """Return the Gauss-Newton step from `beta`, and keep what the sandwich needs."""
        hazard = np.exp((self.offset + beta @ self.terms).clip(-30, 5))
        healthy = np.exp(-hazard)
        self._gradient = self.terms * (hazard * healthy)
        self._residual = self.weight * (self.pseudo - 1 + healthy)
        information = self._gradient * self.weight @ self._gradient.T
        if not np.linalg.cond(information) < 1e12:
            return None
        self._inverse = np.linalg.inv(information)
        return self._inverse @ (self._gradient @ self._residual)


def _link(risk: np.ndarray) -> np.ndarray:
    return np.log(-np.log1p(-risk.clip(SMALLEST_RISK, 1 - SMALLEST_RISK)))


def _risk(link: np.ndarray) -> np.ndarray:
    return -np.expm1(-np.exp(link.clip(max=5)))


def hazard_ratio_per_sd(people: pd.DataFrame, sd: float, variance_factor: float) -> Row:
    """Return the hazard ratio per `sd` of the score, adjusted for age and sex.

    The Cox model runs by time since entry, over all follow-up.
    """
    case = people["status"].to_numpy() == DISEASE
    adjust = [name for name in ("age", "sex") if name in people and people[name].notna().all()]
    terms = design([Factor.describe(people[column]) for column in adjust], people)
    terms = terms.assign(**{SCORE: people[SCORE] / sd})
    terms = terms[independent_columns(terms)]
    estimate = se = np.nan
    note = "too few cases for a hazard ratio"
    if case.sum() >= FEWEST_CASES and SCORE in terms:
        risk_sets = RiskSets(people["time"].to_numpy(), case, weight=sampling_weights(people))
        fit = fit_cox(terms.to_numpy(float), risk_sets)
        if fit.converged:
            estimate = fit.coefficients[-1]
            se = fit.se[-1] * variance_factor**0.5
            note = ""
    counts = {"n": len(people), "cases": np.count_nonzero(case)}
    return counts | with_interval("hr", estimate, se, exponent=True) | {"note": note}


def relative_risks_by_stratum(
    people: pd.DataFrame,
    stratum: np.ndarray,
    middle: int,
    log_rr: np.ndarray,
    variance_factor: float,
) -> Iterator[Row]:
    """Yield each stratum's expected and observed hazard ratio against the stratum `middle`.

    `stratum` numbers each person's stratum of the score, and `log_rr` is the score's part of their
    linear predictor.
    """
    time = people["time"].to_numpy()
    case = people["status"].to_numpy() == DISEASE
    weight = weights_or_ones(people)
    sampling_weight = sampling_weights(people)
    reference = stratum == middle
    reference_log_rr = np.nan
    if reference.any():
        reference_log_rr = np.average(log_rr[reference], weights=weight[reference])
    for number in np.unique(stratum):
        inside = stratum == number
        observed = spread = np.nan
        note = ""
        if number == middle:
            observed = 1.0
            note = "reference"
        elif not (case[inside].any() and case[reference].any()):
            note = "no cases here or in the reference stratum"
        else:
            pair = inside | reference
            pair_weight = None if sampling_weight is None else weight[pair]
            risk_sets = RiskSets(time[pair], case[pair], weight=pair_weight)
            fit = fit_cox(inside[pair, None].astype(float), risk_sets)
            if fit.converged:
                observed = np.exp(fit.coefficients[0])
                spread = np.exp(Z_95 * fit.se[0] * np.sqrt(variance_factor))
            else:
                note = "too few cases for a hazard ratio"
        mean_log_rr = np.average(log_rr[inside], weights=weight[inside])
        yield {
            "stratum": number,
            "n": np.count_nonzero(inside),
            "cases": np.count_nonzero(case[inside]),
            "expected": np.exp(mean_log_rr - reference_log_rr),
            "observed": observed,
            "observed_low": observed / spread,
            "observed_high": observed * spread,
            "note": note,
        }
