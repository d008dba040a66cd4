"""The sums behind a Newton step of many logistic regressions that differ in one dosage column."""

import numpy as np

from crosspgs.kernels.jit import Float2, Float3, Float4, Long1, Word3, kernel, part
from crosspgs.kernels.layout import PANEL, TILE
from crosspgs.kernels.missing import find_missing
from crosspgs.kernels.simd import filled, item, load, store

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)
FURTHEST_LOG_ODDS = np.float32(30)
SERIES = tuple(np.float32(1 / (32 * term)) for term in range(6, 0, -1))

# A fit's parameters are two rows, each with a value per covariate and then one more:
EFFECTS = 0  # the covariates' effects, then the dosage's;
PROJECTION = 1  # the covariates' prediction of the dosage, then 1 / the dosage's information.

# Each person's terms. `rest` is the dosage less its prediction.
RESIDUAL, WEIGHTED_REST, SCORE, INFORMATION, WEIGHT, SKEW, KURTOSIS = range(7)
TERMS = 7


@kernel
def add_missing_terms(tiles: Word3, terms: Float2, x: Float2, sums: Float3) -> None:
    """Add, over the people without a call, each of their `terms` times their `x`.

    `sums` is variants x terms (a multiple of four) x the columns of `x` (whole panels).
    """
    found = np.empty(len(tiles) * TILE + 4, np.int32)
    for variant in range(len(sums)):
        people = find_missing(tiles, np.int64(0), len(tiles), variant, found)
        for term in range(0, sums.shape[1], 4):
            for column in range(0, x.shape[1], PANEL):
                a = load(sums, (variant, term, column), PANEL)
                b = load(sums, (variant, term + 1, column), PANEL)
                c = load(sums, (variant, term + 2, column), PANEL)
                d = load(sums, (variant, term + 3, column), PANEL)
                for at in range(people):
                    person = item(found, (at,))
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
def widen_ranges(dosages: Float3, rows: Long1, status: Float2, ranges: Float3) -> None:
    """Track the highest dosage, and the highest negated one, of controls and of cases.

    `ranges` is rows x 4 x a tile's slots. A NaN status or dosage counts for neither.
    """
    for fit in range(len(rows)):
        row = rows[fit]
        for tile in range(len(status)):
            for bound in range(4):
                wanted, sign = np.float32(bound // 2), np.float32(1 - 2 * (bound % 2))
                for slot in range(TILE):
                    value, highest = (
                        sign * item(dosages, (row, tile, slot)),
                        ranges[fit, bound, slot],
                    )
                    higher = (status[tile, slot] == wanted) & (value > highest)
                    ranges[fit, bound, slot] = value if higher else highest


@part
def _exp(x: np.float32) -> np.float32:
    """For x from 0 to 30, as the 32nd power of a short series: unlike libm's, it vectorises."""
    a, b, c, d, e, f = SERIES
    root = ONE + x * f * (
        ONE + x * e * (ONE + x * d * (ONE + x * c * (ONE + x * b * (ONE + x * a))))
    )
    for _ in range(5):
        root *= root
    return root


@part
def _predict(design: Float3, tile: int, parameters: Float3, fit: int, terms: Float2) -> None:
    """Put the covariates' part of the log odds, and of the dosage, in the first two `terms`."""
    for slot in range(0, TILE, 2 * PANEL):
        a = b = c = d = filled(ZERO, PANEL)
        for column in range(design.shape[1]):
            left = load(design, (tile, column, slot), PANEL)
            right = load(design, (tile, column, slot + PANEL), PANEL)
            effect = item(parameters, (fit, EFFECTS, column))
            slope = item(parameters, (fit, PROJECTION, column))
            a, b, c, d = a + left * effect, b + right * effect, c + left * slope, d + right * slope
        store(terms, (0, slot), a)
        store(terms, (0, slot + PANEL), b)
        store(terms, (1, slot), c)
        store(terms, (1, slot + PANEL), d)


@part
def _accumulate(design: Float3, tile: int, terms: Float2, sums: Float4, fit: int) -> None:
    columns = design.shape[1]
    for column in range(0, columns, 2):
        a = b = c = d = filled(ZERO, PANEL)
        for slot in range(0, TILE, PANEL):
            first = load(design, (tile, column, slot), PANEL)
            second = load(design, (tile, column + 1, slot), PANEL)
            residual = load(terms, (RESIDUAL, slot), PANEL)
            rest = load(terms, (WEIGHTED_REST, slot), PANEL)
            a, b = a + first * residual, b + first * rest
            c, d = c + second * residual, d + second * rest
        store(sums, (fit, column, 0, 0), load(sums, (fit, column, 0, 0), PANEL) + a)
        store(sums, (fit, column, 1, 0), load(sums, (fit, column, 1, 0), PANEL) + b)
        store(sums, (fit, column + 1, 0, 0), load(sums, (fit, column + 1, 0, 0), PANEL) + c)
        store(sums, (fit, column + 1, 1, 0), load(sums, (fit, column + 1, 1, 0), PANEL) + d)
    for term in range(SCORE, TERMS):
        total = filled(ZERO, PANEL)
        for slot in range(0, TILE, PANEL):
            total += load(terms, (term, slot), PANEL)
        place = (fit, columns, term - SCORE, 0)
        store(sums, place, load(sums, place, PANEL) + total)


@kernel
def add_derivatives(
    design: Float3,
    status: Float2,
    leverage: Float2,
    dosages: Float3,
    rows: Long1,
    tiles: Long1,
    parameters: Float3,
    sums: Float4,
) -> None:
    """Sum the terms of the people in `tiles`, for a fit to each of the `rows` of `dosages`.

    `design` is tiles x covariates (an even number) x slots. `sums` is fits x (covariates + 3) x
    2 x 16 lanes: each covariate times the first two terms, then the other five terms. Firth's
    penalty is off where `leverage` and the inverse information are zero.
    """
    terms = np.empty((TERMS, TILE), np.float32)
    last = design.shape[1]
    for tile in tiles:
        for fit in range(len(rows)):
            _predict(design, tile, parameters, fit, terms)
            row, effect = rows[fit], parameters[fit, EFFECTS, last]
            inverse = parameters[fit, PROJECTION, last]
            for slot in range(TILE):
                dosage, case = item(dosages, (row, tile, slot)), item(status, (tile, slot))
                known = dosage + case >= ZERO
                dosage = dosage if known else ZERO
                log_odds = item(terms, (0, slot)) + effect * dosage
                rest = dosage - item(terms, (1, slot))
                rarer = ONE / (ONE + _exp(min(abs(log_odds), FURTHEST_LOG_ODDS)))
                risk = ONE - rarer if log_odds > ZERO else rarer
                weight = rarer * (ONE - rarer) if known else ZERO
                square = weight * rest * rest
                hat = weight * item(leverage, (tile, slot)) + square * inverse
                residual = case - risk + hat * (HALF - risk) if known else ZERO
                terms[0, RESIDUAL * TILE + slot] = residual
                terms[0, WEIGHTED_REST * TILE + slot] = weight * rest
                terms[0, SCORE * TILE + slot] = residual * rest
                terms[0, INFORMATION * TILE + slot] = square
                terms[0, WEIGHT * TILE + slot] = weight
                terms[0, SKEW * TILE + slot] = square * rest * (HALF - risk)
                terms[0, KURTOSIS * TILE + slot] = square * square
            _accumulate(design, tile, terms, sums, fit)
