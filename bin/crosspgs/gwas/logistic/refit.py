"""Maximum-likelihood and Firth fits of single variants, from their decoded dosages.

Nearly all the cost of Newton's method is the covariates' block of the information, and a variant
hardly changes it. So the null model's is kept. The fixed point is still the exact estimate, and
the standard error barely depends on that block once the dosage is adjusted for the covariates.
"""

from dataclasses import dataclass

import numpy as np

from crosspgs.gwas.logistic.null_models import LogisticNullModel, NullFit
from crosspgs.kernels.layout import PANEL, TILE, aligned_zeros
from crosspgs.kernels.logistic import EFFECTS, MOMENTS, PROJECTION, add_derivatives, find_ranges
from crosspgs.kernels.solve import MAX_VIF
from crosspgs.stats.logistic import last_effect

SMALL_P_Z = 3.5  # below the z of p = 1e-4, by more than the error of any approximation here
MOST_QUICK_STEPS = 25  # a variant that needs more is fitted in full
LONGEST_BETA_STEP = 1.5  # steps in the log odds ratio are cut to this, so as not to overshoot
# A fit has settled when its step in the log odds ratio, times |z| if that is above 1, is below
# LAST_BETA_STEP, and the covariates' step changes the log odds by a mean square below the next.
LAST_BETA_STEP = 0.004
LAST_COVARIATE_STEP = 1e-4
# A fit has gone astray if its log odds ratio is above DIVERGED, or its information below the next.
DIVERGED = 10.0
VANISHED_INFORMATION = 1e-4


@dataclass(frozen=True)
class Start:
    """Starting values for each variant's fit. Zeros will do, at the price of a step or two."""

    beta: np.ndarray
    shift: np.ndarray  # variants x covariates: how their effects differ from the null model's
    projection: np.ndarray  # variants x covariates: the weighted regression of the dosage on them

    def __getitem__(self, index: np.ndarray) -> "Start":
        return Start(self.beta[index], self.shift[index], self.projection[index])


def refit(
    model: LogisticNullModel, dosages: np.ndarray, rows: np.ndarray, start: Start
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return beta, se and whether Firth's penalty was needed, for the `rows` of `dosages`.

    `dosages` is float32, variants x the design's slots, from 0 to 2 with NaN where missing.
    `start` and the results have one entry for each of the `rows`.
    """
    dosages = dosages.reshape(len(dosages), -1, TILE)
    testable, separated = _inspect(model, dosages, rows)
    firth = testable & (separated | model.separated)
    estimates = np.full((2, len(rows)), np.nan)
    for penalised in (False, True):
        chosen = np.flatnonzero(testable & (firth == penalised))
        if len(chosen):
            null = model.penalised if penalised else model.plain
            estimates[:, chosen] = _iterate(model, null, dosages, rows[chosen], start[chosen])
    beta, se = estimates
    # The quick Firth fit keeps the null model's leverages too, which does move its fixed point.
    # So where its p-value is small, the variant is fitted in full, as are those that failed.
    small_firth_p = firth & (abs(beta) > SMALL_P_Z * se)
    for fit in np.flatnonzero(testable & (np.isnan(beta) | small_firth_p)):
        beta[fit], se[fit], firth[fit] = _fit_in_full(model, dosages[rows[fit]], firth[fit])
    return beta, se, firth


def _inspect(
    model: LogisticNullModel, dosages: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Whether dosage and status both vary, and whether a dosage divides cases from controls."""
    ranges = np.empty((len(rows), 2, 2, PANEL), np.float32)
    ranges[:, 0] = np.inf
    ranges[:, 1] = -np.inf
    find_ranges(dosages, rows, model.status, model.tiles, ranges)
    # The lowest and the highest dosage, as (controls, cases) x variants.
    low = ranges[:, 0].min(axis=2).T
    high = ranges[:, 1].max(axis=2).T
    testable = np.isfinite(high).all(axis=0) & (high.max(axis=0) > low.min(axis=0))
    separated = (high <= low[::-1]).any(axis=0)
    return testable, separated


def _iterate(
    model: LogisticNullModel, null: NullFit, dosages: np.ndarray, rows: np.ndarray, start: Start
) -> np.ndarray:
    """Beta and se by quasi-Newton steps; NaN where they do not settle on a plain answer."""
    firth = null.leverage is not None
    leverage = np.zeros_like(model.status) if null.leverage is None else null.leverage
    parameters = np.zeros((len(rows), 2, model.design.columns + 1))
    parameters[:, EFFECTS, :-1] = null.coefficients + start.shift
    parameters[:, EFFECTS, -1] = start.beta
    parameters[:, PROJECTION, :-1] = start.projection
    estimates = np.full((2, len(rows)), np.nan)
    active = np.arange(len(rows))
    for _ in range(MOST_QUICK_STEPS):
        lanes = aligned_zeros((len(active), MOMENTS + 2 * model.design.columns, PANEL), np.float32)
        add_derivatives(
            model.design.x_by_tile,
            model.status,
            leverage,
            dosages,
            rows[active],
            model.tiles,
            parameters.astype(np.float32),
            aligned_zeros((2, TILE), np.float32),
            lanes,
        )
        sums = np.einsum("ftl->ft", lanes).astype(np.float64)
        with np.errstate(all="ignore"):
            se, settled, lost = _step(null, sums, parameters, firth)
        done = settled & ~lost
        estimates[:, active[done]] = parameters[done, EFFECTS, -1], se[done]
        unfinished = ~settled & ~lost
        active = active[unfinished]
        parameters = parameters[unfinished]
        if not len(active):
            break
    return estimates


def _step(
    null: NullFit, sums: np.ndarray, parameters: np.ndarray, firth: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Update `parameters`. Return each fit's se, and whether it has settled or gone astray."""
    effects = parameters[:, EFFECTS]
    projection = parameters[:, PROJECTION]
    weight, score, information, skew, kurtosis = sums[:, :MOMENTS].T
    by_covariate = sums[:, MOMENTS:].reshape(len(sums), -1, 2)
    gradient, coupling = by_covariate.transpose(2, 0, 1)
    # A product for each fit, so that its rounding does not depend on the other fits.
    solved = null.inverse @ by_covariate * (null.weighted_sums[0] / weight)[:, None, None]
    covariate_step = solved[..., 0]
    projection_step = solved[..., 1]
    # The dosage's information and score, once the covariates are allowed for.
    unexplained = information - (coupling * projection_step).sum(axis=1)
    se = 1 / np.sqrt(unexplained)
    slope = unexplained
    score = score - (gradient * projection_step).sum(axis=1)
    if firth:  # the hat values were made with the last step's information
        score += skew * (1 / unexplained - projection[:, -1])
        slope = unexplained + kurtosis / unexplained
        projection[:, -1] = 1 / unexplained
    step = score / slope
    beta_settled = abs(step) * np.maximum(1, abs(effects[:, -1]) / se) < LAST_BETA_STEP
    covariates_settled = (gradient * covariate_step).sum(axis=1) < LAST_COVARIATE_STEP * weight
    projection_settled = unexplained > 0.99 * information
    settled = beta_settled & covariates_settled & projection_settled

    step = step.clip(-LONGEST_BETA_STEP, LONGEST_BETA_STEP)
    projection[:, :-1] += projection_step
    effects[:, :-1] += covariate_step - step[:, None] * projection[:, :-1]
    effects[:, -1] += step
    lost = ~(unexplained > VANISHED_INFORMATION) | ~(abs(effects[:, -1]) < DIVERGED)
    return se, settled, lost


def _fit_in_full(
    model: LogisticNullModel, dosage: np.ndarray, firth: bool
) -> tuple[float, float, bool]:
    """One variant's beta, se and use of Firth's penalty, by plain Newton's method."""
    slots = model.slots()
    slots = slots[~np.isnan(dosage.take(slots))]
    x = np.column_stack([model.design.x[slots], dosage.take(slots)]).astype(np.float64)
    case = model.status.take(slots).astype(np.float64)
    adjusted = x[:, -1] - x[:, :-1] @ np.linalg.lstsq(x[:, :-1], x[:, -1], rcond=1e-5)[0]
    if adjusted.var() * MAX_VIF < x[:, -1].var():
        return np.nan, np.nan, False
    x[:, -1] = adjusted / adjusted.std()
    beta, se, firth = last_effect(x, case, firth)
    return beta / adjusted.std(), se / adjusted.std(), firth
