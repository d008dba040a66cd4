"""Calibration slope, intercept and curve: regressions of pseudo-observations on the risks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crosspgs.risk.measures.calibration import Row, with_interval
from crosspgs.risk.models.smoothing import KNOTS, natural_spline
from crosspgs.risk.sampling import quantiles
from crosspgs.stats.inference import Z_95

MAX_STEPS, TOLERANCE = 50, 1e-7
CASES_FOR_FOUR_KNOTS = 200
CURVE_POINTS = 49
EDGE = 1e-9  # keeps the link finite


class _Fit(NamedTuple):
    coefficients: np.ndarray
    covariance: np.ndarray


def slope_and_intercept(
    risk: np.ndarray, pseudo: np.ndarray, weight: np.ndarray, variance_factor: float
) -> Row:
    """On the complementary log-log scale. The intercept is for a slope of 1."""
    link, ones = _link(risk), np.ones(len(risk))
    level = _regress(ones[None], link, pseudo, weight)
    start = link + np.nan_to_num(level.coefficients[0])
    both = _regress(np.array([ones, link - link.mean()]), start, pseudo, weight)
    error = np.sqrt(variance_factor * both.covariance[1, 1])
    return with_interval("slope", 1 + both.coefficients[1], error) | with_interval(
        "intercept", level.coefficients[0], np.sqrt(level.covariance[0, 0])
    )


def smooth_curve(
    risk: np.ndarray, pseudo: np.ndarray, weight: np.ndarray, cases: int
) -> Iterator[Row]:
    """The observed risk, by a natural spline, at every second percentile of the predicted."""
    link = _link(risk)
    knots = np.unique(quantiles(link, np.array(KNOTS[3 + (cases >= CASES_FOR_FOUR_KNOTS)]), weight))
    if len(knots) < 2:
        return
    level = np.nan_to_num(_regress(np.ones((1, len(risk))), link, pseudo, weight).coefficients[0])
    fit = _regress(natural_spline(link, knots).T, link + level, pseudo, weight)
    percentiles = np.linspace(2, 98, CURVE_POINTS)
    predicted = quantiles(risk, percentiles / 100, weight)
    basis = natural_spline(_link(predicted), knots)
    fitted = _link(predicted) + level + basis @ fit.coefficients
    spread = Z_95 * np.sqrt(np.einsum("ij,jk,ik->i", basis, fit.covariance, basis))
    columns = [percentiles, predicted, *_risk(np.array([fitted, fitted - spread, fitted + spread]))]
    names = ("percentile", "predicted", "observed", "observed_low", "observed_high")
    for values in zip(*columns, strict=True) if np.isfinite(fitted).all() else []:
        yield dict(zip(names, values, strict=True))


def _regress(x: np.ndarray, offset: np.ndarray, pseudo: np.ndarray, weight: np.ndarray) -> _Fit:
    """Estimating equations with constant variance, and their sandwich. `x` is terms x people."""
    beta = np.zeros(len(x))
    for _ in range(MAX_STEPS):
        hazard = np.exp((offset + beta @ x).clip(-30, 5))
        healthy = np.exp(-hazard)
        gradient, residual = x * (hazard * healthy), weight * (pseudo - 1 + healthy)
        information = gradient * weight @ gradient.T
        if not np.linalg.cond(information) < 1e12:
            break
        inverse = np.linalg.inv(information)
        step = inverse @ (gradient @ residual)
        beta += step / max(1, np.abs(step).max())
        if np.abs(step).max() < TOLERANCE:
            influence = inverse @ (gradient * residual)
            return _Fit(beta, influence @ influence.T)
    return _Fit(beta * np.nan, np.full((len(x), len(x)), np.nan))


def _link(risk: np.ndarray) -> np.ndarray:
    return np.log(-np.log1p(-risk.clip(EDGE, 1 - EDGE)))


def _risk(link: np.ndarray) -> np.ndarray:
    return -np.expm1(-np.exp(link.clip(max=5)))
