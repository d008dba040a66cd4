"""A Gibbs sweep over effects that are 0, or come from one of two normal slabs.

This is `sweep` of plain_sweeps.py, made fast; read that first. Most effects stay at 0, so 16
variants are looked at together, and looked at again after each one that moves. A slab's `left` is
its posterior over its prior variance, which is 1 less the shrinkage.
"""

import math
from typing import Any

import numpy as np

from crosspgs.kernels.band import EFFECTS, OTHERS, ROWS_IN_CACHE, Stored
from crosspgs.kernels.jit import Float1, Float2, Int1, Long1, kernel, part
from crosspgs.kernels.layout import PANEL
from crosspgs.kernels.simd.floats import if_above, lanes_above, reciprocal, sqrt
from crosspgs.kernels.simd.vectors import filled, item, lane, load, lowest_bit, store, to_floats
from crosspgs.kernels.sweeps import (
    EXPECTED,
    HALF,
    LANES,
    NORMAL,
    ONE,
    SHARES,
    UNSEEN,
    VARIANCES,
    ZERO,
    add_to,
    begin_run,
    bounded_exp,
    end_run,
    first_run_start,
    prior_factors,
    random_numbers,
    set_effect,
    tally_features,
)


@part
def _slabs(prior: Float1, variance_factor: Any, odds_factor: Any, size: Any) -> tuple[Any, ...]:
    """Each slab's `left`, and then each slab's odds if the effect looks like 0."""
    narrow_left = reciprocal(size * variance_factor * item(prior, (VARIANCES,)) + ONE)
    wide_left = reciprocal(size * variance_factor * item(prior, (VARIANCES + 1,)) + ONE)
    narrow_share, wide_share = item(prior, (SHARES,)), item(prior, (SHARES + 1,))
    zero = size * ZERO
    factor = if_above(size, zero, odds_factor * (ONE / (ONE - narrow_share - wide_share)), zero)
    narrow_odds = sqrt(narrow_left) * factor * narrow_share
    return narrow_left, wide_left, narrow_odds, sqrt(wide_left) * factor * wide_share


@part
def _stored_slabs(rows: Float2, at: int) -> tuple[Any, ...]:
    narrow_left, wide_left = load(rows, (0, at), PANEL), load(rows, (1, at), PANEL)
    return narrow_left, wide_left, load(rows, (2, at), PANEL), load(rows, (3, at), PANEL)


@part
def _odds(slabs: tuple[Any, ...], half_chi_square: Any) -> tuple[Any, Any, Any]:
    """The odds of each slab and their total with the spike's, scaled so that none overflows."""
    narrow_left, wide_left, narrow, wide = slabs
    narrow = narrow * bounded_exp(half_chi_square * (wide_left - narrow_left))
    spike = bounded_exp(half_chi_square * (wide_left - ONE))
    return narrow, wide, narrow + wide + spike


@part
def _draw(residual: float, size: float, left: float, quantile: int, marginal: float) -> Any:
    # Signed, so that the chain is the same whichever allele is counted.
    sd = math.copysign(math.sqrt((ONE - left) / size), marginal)
    return np.float32((ONE - left) * residual + sd * item(NORMAL, (quantile,)))


@part
def _record(
    slabs: tuple[Any, ...],
    odds: tuple[Any, ...],
    size: Any,
    residual: Any,
    features: Float2,
    annotated: Float2,
    first: int,
    state: Float2,
    tallies: Float2,
) -> None:
    """Add the conditional means of 16 effects to the state, and their moments to the tallies."""
    chi_square = size * residual * residual
    per_total = reciprocal(odds[2])
    mean = surplus = filled(ZERO, PANEL)
    for slab in range(2):
        chance, left = odds[slab] * per_total, slabs[slab]
        squares = chance * left * (chi_square - chi_square * left + ONE)
        add_to(tallies, SHARES + slab, 0, chance)
        add_to(tallies, VARIANCES + slab, 0, squares)
        mean = mean + (chance - chance * left) * residual
        surplus = surplus + squares - chance
    add_to(state, EXPECTED, first, mean)
    tally_features((odds[0] + odds[1]) * per_total, surplus, features, annotated, first, tallies)


@kernel
def sweep_band(
    starts: Long1,
    firsts: Int1,
    values: Stored,
    marginal: Float1,
    size: Float1,
    lacking: Float1,
    trust: float,
    prior: Float1,
    features: Float2,
    annotated: Float2,
    keys: Long1,
    state: Float2,
    tallies: Float2,
) -> None:
    """Make a sweep for each of the random `keys`, with the band's LD multiplied by `trust`.

    The first three arguments are the band. `lacking` is the share of the people in whom each
    variant was not measured, and may be empty. sweeps.py describes the other arrays.
    """
    band = starts, firsts, values
    zero, lanes = filled(ZERO, PANEL), to_floats(load(LANES, (0,), PANEL))
    run_slabs = np.empty((4, ROWS_IN_CACHE), np.float32)
    earlier = np.empty((len(state), ROWS_IN_CACHE), np.float32)
    for start in range(first_run_start(keys[0]), len(size), ROWS_IN_CACHE):
        low, high = max(start, 0), min(start + ROWS_IN_CACHE, len(size))
        begin_run(state, low, high, earlier)
        for first in range(low, high, PANEL):
            variance_factor, odds_factor = prior_factors(prior, features, annotated, first)
            n = load(size, (first,), PANEL)
            for row, vector in enumerate(_slabs(prior, variance_factor, odds_factor, n)):
                store(run_slabs, (row, first - low), vector)

        for key in keys:
            for first in range(low, high, PANEL):
                n, alone = load(size, (first,), PANEL), load(marginal, (first,), PANEL)
                slabs = _stored_slabs(run_slabs, first - low)
                uniform, quantiles = random_numbers(key, first)
                before = load(state, (EFFECTS, first), PANEL)
                had_effect = lanes_above(before * before, zero)
                residual, at = zero, -1
                while True:
                    latest = alone - load(state, (OTHERS, first), PANEL) * trust
                    if len(lacking):
                        unseen = load(state, (UNSEEN, first), PANEL) * trust
                        latest += if_above(load(lacking, (first,), PANEL), zero, zero, unseen)
                    # The variants up to `at` have been drawn, and keep the residual that they saw.
                    residual = if_above(lanes, zero + at, latest, residual)
                    odds = narrow, wide, total = _odds(slabs, n * HALF * residual * residual)
                    has_effect = lanes_above(narrow + wide, uniform * total)
                    at += 1 + lowest_bit((has_effect | had_effect) >> np.uint64(at + 1))
                    if at >= PANEL:
                        break
                    drawn = ZERO
                    if has_effect >> np.uint64(at) & np.uint64(1):
                        left = lane(if_above(wide, uniform * total, slabs[1], slabs[0]), at)
                        quantile, sign = lane(quantiles, at), lane(alone, at)
                        drawn = _draw(lane(residual, at), lane(n, at), left, quantile, sign)
                    share = lacking[first + at] if len(lacking) else ZERO
                    set_effect(band, first + at, drawn, share, state, low, high)
                _record(slabs, odds, n, residual, features, annotated, first, state, tallies)
        end_run(band, lacking, state, low, high, earlier)
