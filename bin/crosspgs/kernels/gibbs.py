"""A Gibbs sweep over effects that are 0, or come from one of two normal slabs.

This is `sweep` of plain_sweeps.py, made fast; read that first. All arrays over the variants have a
multiple of 16 entries.
"""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from crosspgs.kernels.band import EFFECTS, OTHERS, Stored, spread, spread_within
from crosspgs.kernels.jit import Float1, Float2, Int1, Long1, kernel, part
from crosspgs.kernels.layout import PANEL
from crosspgs.kernels.simd.floats import exp, if_above, lanes_above, reciprocal, sqrt
from crosspgs.kernels.simd.vectors import (
    filled,
    item,
    lane,
    load,
    lowest_bit,
    store,
    to_floats,
    view_as,
)

# A prior is the slabs' shares, their variances, and a slope of log variance on each `feature`.
SHARES, VARIANCES, SLOPES = 0, 2, 4
# A sweep tallies, in the same places: each slab's expected number of effects, their squares over
# the prior variance, and for each feature its sum over the effects, weighted by that square less 1.
# A chain's state has the rows EFFECTS and OTHERS, the sum of the conditional means, and the part of
# OTHERS that comes from people in whom the neighbours were not measured.
EXPECTED, UNSEEN = 2, 3
# With annotations, `annotated` has what they add to each variant's prior, and its own two tallies.
# Without them it has no rows.
LOG_ODDS, LOG_VARIANCE, CHANCES, SURPLUS = range(4)

NORMAL_BITS = 10  # a table of 2**10 quantiles stands in for the normal distribution
NORMAL = np.array([NormalDist().inv_cdf((k + 0.5) / 2**NORMAL_BITS) for k in range(2**NORMAL_BITS)])
LANES = np.arange(PANEL, dtype=np.uint32)
STRETCH = 192  # variants; its edges move from one call to the next
ZERO, HALF, ONE, FAINTEST = (np.float32(number) for number in (0, 0.5, 1, -60))


@part
def _scramble(bits: Any) -> Any:
    """MurmurHash3's finaliser. With no state, one draw cannot disturb the next."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EB_CA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2_AE35)
    return bits ^ (bits >> 16)


@part
def _random(key: int, first: int) -> tuple[Any, Any]:
    """For 16 variants, a number between 0 and 1 and a place in NORMAL."""
    bits = _scramble((load(LANES, (0,), PANEL) + first) * np.uint32(0x9E37_79B9) ^ key)
    uniform = (to_floats(view_as(bits >> 9, np.int32)) + HALF) * np.float32(0.5**23)
    return uniform, _scramble(bits) >> 32 - NORMAL_BITS


@part
def _factors(prior: Float1, features: Float2, annotated: Float2, first: int) -> tuple[Any, Any]:
    """By which 16 variants' prior variances, and their odds of an effect, are multiplied."""
    total, boost = filled(ZERO, PANEL), filled(ONE, PANEL)
    if len(annotated):
        total = load(annotated, (LOG_VARIANCE, first), PANEL)
        boost = exp(load(annotated, (LOG_ODDS, first), PANEL))
    for feature in range(len(features)):
        total += load(features, (feature, first), PANEL) * item(prior, (SLOPES + feature,))
    return exp(total), boost


@part
def _slabs(prior: Float1, scale: Any, boost: Any, size: Any) -> tuple[Any, ...]:
    """Each slab's posterior over its prior variance, and its odds if the effect looks like 0."""
    left_a = reciprocal(size * scale * item(prior, (VARIANCES,)) + ONE)
    left_b = reciprocal(size * scale * item(prior, (VARIANCES + 1,)) + ONE)
    a, b, none = item(prior, (SHARES,)), item(prior, (SHARES + 1,)), size * ZERO
    tested = if_above(size, none, boost * (ONE / (ONE - a - b)), none)
    return left_a, left_b, sqrt(left_a) * tested * a, sqrt(left_b) * tested * b


@part
def _odds(slabs: tuple[Any, ...], evidence: Any) -> tuple[Any, Any, Any]:
    """Of the two slabs and of anything, relative to the wide slab so that no z overflows."""
    left_a, left_b, a, b = slabs
    faintest = evidence * ZERO + FAINTEST
    spike, narrow = evidence * (left_b - ONE), evidence * (left_b - left_a)
    a = a * exp(if_above(narrow, faintest, narrow, faintest))
    return a, b, a + b + exp(if_above(spike, faintest, spike, faintest))


@part
def _draw(residual: float, size: float, left: float, place: int, marginal: float) -> Any:
    # Signed, so that the chain is the same whichever allele is counted.
    width = math.copysign(math.sqrt((ONE - left) / size), marginal)
    return np.float32((ONE - left) * residual + width * item(NORMAL, (place,)))


@part
def _add(rows: Float2, row: int, at: int, vector: Any) -> None:
    store(rows, (row, at), load(rows, (row, at), PANEL) + vector)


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
    square, inverse = size * residual * residual, reciprocal(odds[2])
    mean = surplus = filled(ZERO, PANEL)
    for slab in range(2):
        chance, left = odds[slab] * inverse, slabs[slab]
        squares = chance * left * (square - square * left + ONE)
        _add(tallies, SHARES + slab, 0, chance)
        _add(tallies, VARIANCES + slab, 0, squares)
        mean, surplus = mean + (chance - chance * left) * residual, surplus + squares - chance
    for feature in range(len(features)):
        _add(tallies, SLOPES + feature, 0, surplus * load(features, (feature, first), PANEL))
    _add(state, EXPECTED, first, mean)
    if len(annotated):
        _add(annotated, CHANCES, first, (odds[0] + odds[1]) * inverse)
        _add(annotated, SURPLUS, first, surplus)


@part
def _rows_of(rows: Float2, at: int) -> tuple[Any, ...]:
    a, b = load(rows, (0, at), PANEL), load(rows, (1, at), PANEL)
    return a, b, load(rows, (2, at), PANEL), load(rows, (3, at), PANEL)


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
    """A sweep for each of `keys` on summary statistics, with LD multiplied by `trust`.

    Reading a row of the band costs most. So a stretch gets all its sweeps at once, and only the
    net change reaches the variants outside it. Most effects stay at 0, so 16 are looked at
    together, and again after each that moves.

    `lacking` is the share of the people in whom a variant was not measured, and `unseen` the band
    times that share of the effects; both may be empty. A variant that lacks nobody sees only the
    rest of a neighbour's effect. Else it would chase that neighbour's much wider draws.
    """
    band = starts, firsts, values
    effects, others, unseen = state[EFFECTS], state[OTHERS], state[UNSEEN]
    zero, lanes = filled(ZERO, PANEL), to_floats(load(LANES, (0,), PANEL))
    known, earlier = np.empty((4, STRETCH), np.float32), np.empty((3, STRETCH), np.float32)
    for start in range(-(keys[0] % STRETCH // PANEL) * PANEL, len(size), STRETCH):
        low, high = max(start, 0), min(start + STRETCH, len(size))
        for first in range(low, high, PANEL):
            n = load(size, (first,), PANEL)
            scales, boosts = _factors(prior, features, annotated, first)
            for row, vector in enumerate(_slabs(prior, scales, boosts, n)):
                store(known, (row, first - low), vector)
            for row in (EFFECTS, OTHERS):
                store(earlier, (row, first - low), load(state, (row, first), PANEL))
            if len(lacking):
                store(earlier, (2, first - low), load(unseen, (first,), PANEL))

        for key in keys:
            for first in range(low, high, PANEL):
                n, alone = load(size, (first,), PANEL), load(marginal, (first,), PANEL)
                slabs, (uniform, places) = _rows_of(known, first - low), _random(key, first)
                before, residual, at = load(effects, (first,), PANEL), zero, -1
                held = lanes_above(before * before, zero)
                while True:
                    latest = alone - load(others, (first,), PANEL) * trust
                    if len(lacking):
                        excess = load(unseen, (first,), PANEL) * trust
                        latest += if_above(load(lacking, (first,), PANEL), zero, zero, excess)
                    residual = if_above(lanes, zero + at, latest, residual)
                    a, b, total = _odds(slabs, n * HALF * residual * residual)
                    in_a_slab = lanes_above(a + b, uniform * total)
                    at += 1 + lowest_bit((in_a_slab | held) >> np.uint64(at + 1))
                    if at >= PANEL:
                        break
                    drawn = ZERO
                    if in_a_slab >> np.uint64(at) & np.uint64(1):
                        left = lane(if_above(b, uniform * total, slabs[1], slabs[0]), at)
                        place, sign = lane(places, at), lane(alone, at)
                        drawn = _draw(lane(residual, at), lane(n, at), left, place, sign)
                    step = drawn - lane(before, at)
                    spread_within(band, first + at, step, others, low, high)
                    if len(lacking) and lacking[first + at]:
                        spread_within(
                            band, first + at, step * lacking[first + at], unseen, low, high
                        )
                    effects[first + at] = drawn
                _record(
                    slabs, (a, b, total), n, residual, features, annotated, first, state, tallies
                )

        for first in range(low, high, PANEL):
            store(others, (first,), load(earlier, (OTHERS, first - low), PANEL))
            if len(lacking):
                store(unseen, (first,), load(earlier, (2, first - low), PANEL))
        for variant in range(low, high):
            change = effects[variant] - earlier[EFFECTS, variant - low]
            if change != 0:
                spread(band, variant, change, others)
                if len(lacking) and lacking[variant]:
                    spread(band, variant, change * lacking[variant], unseen)
