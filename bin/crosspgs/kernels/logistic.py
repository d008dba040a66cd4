"""The sums behind a Newton step of many logistic regressions that differ in one dosage column."""

from typing import Any

import numpy as np

from crosspgs.kernels.jit import Float2, Float3, Float4, Long1, Word3, kernel, part
from crosspgs.kernels.layout import PANEL, TILE
from crosspgs.kernels.missing import find_missing
from crosspgs.kernels.simd.floats import exp, if_above, reciprocal
from crosspgs.kernels.simd.vectors import filled, item, load, store

ZERO = np.float32(0)
FURTHEST_LOG_ODDS = np.float32(30)  # larger ones are clipped, so that their odds stay finite

# A fit's parameters are two rows, each with a value per covariate and then one more:
EFFECTS = 0  # the covariates' effects, then the dosage's;
PROJECTION = 1  # the covariates' prediction of the dosage, then 1 / the dosage's information.
MOMENTS = 5  # the number of sums that `_add_moments` makes


@kernel
def add_missing_terms(tiles: Word3, terms: Float2, x: Float2, sums: Float3) -> None:
    """Add, over the people without a call, each of their `terms` times their `x`.

    `sums` is variants x terms (a multiple of four) x the columns of `x` (whole panels).
    """
    slots = np.empty(len(tiles) * TILE + 4, np.int32)
    for variant in range(len(sums)):
        people = find_missing(tiles, np.int64(0), len(tiles), variant, slots)
        for term in range(0, sums.shape[1], 4):
            for column in range(0, x.shape[1], PANEL):
                a = load(sums, (variant, term, column), PANEL)
                b = load(sums, (variant, term + 1, column), PANEL)
                c = load(sums, (variant, term + 2, column), PANEL)
                d = load(sums, (variant, term + 3, column), PANEL)
                for at in range(people):
                    person = item(slots, (at,))
                    values = load(x, (person, column), PANEL)
                    a += values * item(terms, (person, term))
                    b += values * item(terms, (person, term + 1))
                    c += values * item(terms, (person, term + 2))
                    d += values * item(terms, (person, term + 3))
                store(sums, (variant, term, column), a)
                store(sums, (variant, term + 1, column), b)
                store(sums, (variant, term + 2, column), c)
                store(sums, (variant, term + 3, column), d)


@kernel
def find_ranges(dosages: Float3, rows: Long1, status: Float2, tiles: Long1, ranges: Float4) -> None:
    """Widen `ranges` to cover the dosages of the people in `tiles`, for each of the `rows`.

    `dosages` is variants x tiles x slots, and `status` is tiles x slots. `ranges` is rows x
    (lowest, highest dosage) x (controls, cases) x 16 lanes.
    """
    half = filled(np.float32(0.5), PANEL)
    for fit in range(len(rows)):
        for group in range(2):
            low = load(ranges, (fit, 0, group, 0), PANEL)
            high = load(ranges, (fit, 1, group, 0), PANEL)
            for tile in tiles:
                for slot in range(0, TILE, PANEL):
                    other = load(status, (tile, slot), PANEL) - group
                    dosage = load(dosages, (item(rows, (fit,)), tile, slot), PANEL)
                    # People of the other group become NaN, which no comparison picks.
                    dosage = if_above(half, other * other, dosage, half * np.nan)
                    low = if_above(low, dosage, dosage, low)
                    high = if_above(dosage, high, dosage, high)
            store(ranges, (fit, 0, group, 0), low)
            store(ranges, (fit, 1, group, 0), high)


@part
def _predict(design: Float3, tile: int, parameters: Float3, fit: int, work: Float2) -> None:
    """Put the covariates' part of the log odds, and of the dosage, in `work`."""
    for slot in range(0, TILE, 2 * PANEL):
        a = b = c = d = filled(ZERO, PANEL)
        for column in range(design.shape[1]):
            left = load(design, (tile, column, slot), PANEL)
            right = load(design, (tile, column, slot + PANEL), PANEL)
            effect = item(parameters, (fit, EFFECTS, column))
            slope = item(parameters, (fit, PROJECTION, column))
            a += left * effect
            b += right * effect
            c += left * slope
            d += right * slope
        store(work, (0, slot), a)
        store(work, (0, slot + PANEL), b)
        store(work, (1, slot), c)
        store(work, (1, slot + PANEL), d)


@part
def _to_risk(dosages: Float3, row: int, tile: int, effect: float, work: Float2) -> None:
    """Turn `_predict`'s rows into the risk and the adjusted dosage, both NaN without a call."""
    zero = filled(ZERO, PANEL)
    furthest = filled(FURTHEST_LOG_ODDS, PANEL)
    for slot in range(0, TILE, PANEL):
        dosage = load(dosages, (row, tile, slot), PANEL)
        log_odds = load(work, (0, slot), PANEL) + dosage * effect
        size = if_above(log_odds, zero, log_odds, zero - log_odds)
        rarer = reciprocal(exp(if_above(furthest, size, size, furthest)) + 1)
        store(work, (0, slot), if_above(log_odds, zero, zero + 1 - rarer, rarer))
        store(work, (1, slot), dosage - load(work, (1, slot), PANEL))


@part
def _add_moments(
    status: Float2,
    leverage: Float2,
    tile: int,
    inverse: float,
    work: Float2,
    sums: Float3,
    fit: int,
) -> None:
    """Sum what involves no covariate. Leave the residual and weight x adjusted dosage in `work`."""
    zero = weights = score = information = skew = kurtosis = filled(ZERO, PANEL)
    for slot in range(0, TILE, PANEL):
        risk = load(work, (0, slot), PANEL)
        adjusted = load(work, (1, slot), PANEL)
        residual = load(status, (tile, slot), PANEL) - risk
        known = adjusted * residual  # NaN unless there is both a call and a status
        weight = if_above(known, zero - np.inf, risk - risk * risk, zero)
        residual = if_above(known, zero - np.inf, residual, zero)
        adjusted = if_above(known, zero - np.inf, adjusted, zero)
        square = weight * adjusted * adjusted
        pull = zero + 0.5 - risk
        # Firth's penalty pulls each risk towards a half, in proportion to the person's hat value.
        residual += (weight * load(leverage, (tile, slot), PANEL) + square * inverse) * pull
        store(work, (0, slot), residual)
        store(work, (1, slot), weight * adjusted)
        weights += weight
        score += residual * adjusted
        information += square
        skew += square * adjusted * pull
        kurtosis += square * square
    for place, total in enumerate((weights, score, information, skew, kurtosis)):
        _add(sums, fit, place, total)


@part
def _add_covariates(design: Float3, tile: int, work: Float2, sums: Float3, fit: int) -> None:
    """Sum each covariate times each of the two rows that `_add_moments` left in `work`."""
    for column in range(0, design.shape[1], 2):
        a = b = c = d = filled(ZERO, PANEL)
        for slot in range(0, TILE, PANEL):
            first = load(design, (tile, column, slot), PANEL)
            second = load(design, (tile, column + 1, slot), PANEL)
            residual = load(work, (0, slot), PANEL)
            weighted_dosage = load(work, (1, slot), PANEL)
            a += first * residual
            b += first * weighted_dosage
            c += second * residual
            d += second * weighted_dosage
        for place, total in enumerate((a, b, c, d)):
            _add(sums, fit, MOMENTS + 2 * column + place, total)


@part
def _add(sums: Float3, fit: int, place: int, vector: Any) -> None:
    store(sums, (fit, place, 0), load(sums, (fit, place, 0), PANEL) + vector)


@kernel
def add_derivatives(
    design: Float3,
    status: Float2,
    leverage: Float2,
    dosages: Float3,
    rows: Long1,
    tiles: Long1,
    parameters: Float3,
    work: Float2,
    sums: Float3,
) -> None:
    """Sum over the people in `tiles`, for a fit to each of the `rows` of `dosages`.

    `design` is tiles x covariates (an even number) x slots, and `work` is 2 x slots. `sums` is
    fits x terms x 16 lanes: the moments, then each covariate times the residual and times the
    weighted, adjusted dosage. Firth's penalty is off where `leverage` and the inverse
    information are zero.
    """
    last = design.shape[1]
    for tile in tiles:
        for fit in range(len(rows)):
            _predict(design, tile, parameters, fit, work)
            _to_risk(dosages, rows[fit], tile, parameters[fit, EFFECTS, last], work)
            _add_moments(status, leverage, tile, parameters[fit, PROJECTION, last], work, sums, fit)
            _add_covariates(design, tile, work, sums, fit)
