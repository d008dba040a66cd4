"""A Gibbs sweep over the effects of several ancestries, each with its own statistics and LD.

This is `sweep_ancestries` of plain_sweeps.py, made fast; read that first.

A variant has an effect in all of them or in none, as in PRS-CSx (Ruan et al. 2022). In a slab of
variance v, ancestry k's effect is `loading[k] * c + d[k]`: c is common and has the variance v, and
d[k] has the variance `specific[k] * v`. So effects correlate, as in MUSSEL (Jin et al. 2024), yet
drawing them takes no matrix.

Effects are per SD of the whole cohort's genotypes. RELATIVE_SD turns one into an effect per SD of
an ancestry's own, which is what its statistics, its band and the state's first two rows hold.
"""

import math
from typing import Annotated, Any

import numba as nb
import numpy as np

from crosspgs.kernels.band import EFFECTS, OTHERS, spread, spread_within
from crosspgs.kernels.gibbs import (
    CHANCES,
    EXPECTED,
    FAINTEST,
    HALF,
    LANES,
    NORMAL,
    ONE,
    SHARES,
    SLOPES,
    STRETCH,
    SURPLUS,
    UNSEEN,
    VARIANCES,
    ZERO,
    _add,
    _factors,
    _random,
)
from crosspgs.kernels.jit import Float1, Float2, Float3, Int2, Long1, kernel, part
from crosspgs.kernels.layout import PANEL
from crosspgs.kernels.simd.floats import exp, if_above, lanes_above, reciprocal, sqrt
from crosspgs.kernels.simd.vectors import filled, item, lane, load, lowest_bit, store, to_floats

MOST_BANDS = 6  # a kernel has one signature, so fewer are padded with repeats
Bands = Annotated[tuple, nb.types.UniTuple(nb.int16[::1], MOST_BANDS)]
Long2 = Annotated[np.ndarray, nb.int64[:, ::1]]

MARGINAL, SIZE, RELATIVE_SD, EVIDENCE, LACKING = range(
    5
)  # an ancestry's data; the sweep writes EVIDENCE
LOADING, SPECIFIC = range(2)  # what is known of each ancestry
# For each slab and variant: its prior variance, the posterior variance of c, its odds if every
# effect looks like 0, and from LEFT on, each d's posterior over its prior variance, given c.
PRIOR, COMMON, ODDS, LEFT = range(4)


@part
def _precision(data: Float3, ancestry: int, first: int) -> Any:
    ratio = load(data, (ancestry, RELATIVE_SD, first), PANEL)
    return load(data, (ancestry, SIZE, first), PANEL) * ratio * ratio


@part
def _evidence(data: Float3, state: Float3, k: int, first: int) -> Any:
    """What the other variants leave of 16 marginal effects, times its precision."""
    zero, unseen = filled(ZERO, PANEL), load(state, (k, UNSEEN, first), PANEL)
    others = load(state, (k, OTHERS, first), PANEL)
    others = others - if_above(load(data, (k, LACKING, first), PANEL), zero, zero, unseen)
    left = load(data, (k, MARGINAL, first), PANEL) - others
    return left * load(data, (k, SIZE, first), PANEL) * load(data, (k, RELATIVE_SD, first), PANEL)


@part
def _prepare(
    data: Float3,
    sharing: Float2,
    prior: Float1,
    factors: tuple[Any, Any],
    first: int,
    slabs: Float3,
    at: int,
) -> None:
    """Fill in `slabs` for 16 variants."""
    zero, none = filled(ZERO, PANEL), ONE - item(prior, (SHARES,)) - item(prior, (SHARES + 1,))
    for slab in range(2):
        variance, told, product = factors[0] * item(prior, (VARIANCES + slab,)), zero, zero + ONE
        for k in range(len(data)):
            precision, loading = _precision(data, k, first), item(sharing, (k, LOADING))
            left = reciprocal(precision * variance * item(sharing, (k, SPECIFIC)) + ONE)
            store(slabs, (slab, LEFT + k, at), left)
            told, product = told + precision * left * (loading * loading), product * left
        left = reciprocal(told * variance + ONE)
        odds = sqrt(left * product) * factors[1] * (item(prior, (SHARES + slab,)) / none)
        store(slabs, (slab, PRIOR, at), variance)
        store(slabs, (slab, COMMON, at), variance * left)
        store(slabs, (slab, ODDS, at), if_above(told, zero, odds, zero))


@part
def _weigh(
    data: Float3, sharing: Float2, first: int, slabs: Float3, slab: int, at: int
) -> tuple[Any, Any]:
    """The posterior mean of c in a slab, and the part of its log odds that the evidence gives."""
    pull = squares = filled(ZERO, PANEL)
    for k in range(len(data)):
        evidence = load(data, (k, EVIDENCE, first), PANEL)
        shrunk = evidence * load(slabs, (slab, LEFT + k, at), PANEL)
        pull = pull + shrunk * item(sharing, (k, LOADING))
        squares = squares + shrunk * evidence * item(sharing, (k, SPECIFIC))
    common = pull * load(slabs, (slab, COMMON, at), PANEL)
    return common, (common * pull + squares * load(slabs, (slab, PRIOR, at), PANEL)) * HALF


@part
def _exp_above(x: Any) -> Any:
    faintest = x * ZERO + FAINTEST
    return exp(if_above(x, faintest, x, faintest))


@part
def _normal(key: int, first: int, place: int) -> float:
    return item(NORMAL, (lane(_random(key, first)[1], place),))


@part
def _record(
    data: Float3,
    sharing: Float2,
    first: int,
    slabs: Float3,
    slab: int,
    at: int,
    common: Any,
    chance: Any,
    state: Float3,
) -> Any:
    """Add a slab's part of the conditional means, and return its pull on the log variance."""
    variance, one = load(slabs, (slab, PRIOR, at), PANEL), filled(ONE, PANEL)
    doubt, inverse = load(slabs, (slab, COMMON, at), PANEL), reciprocal(variance)
    squares, measured = common * common * inverse, one - doubt * inverse
    for k in range(len(data)):
        left, loading = load(slabs, (slab, LEFT + k, at), PANEL), item(sharing, (k, LOADING))
        own, lean = variance * item(sharing, (k, SPECIFIC)), _precision(data, k, first) * loading
        rest = (load(data, (k, EVIDENCE, first), PANEL) - lean * common) * left
        squares = squares + own * rest * rest
        measured = measured + one - left - own * doubt * left * left * lean * lean
        mean = chance * (common * loading + own * rest)
        store(state, (k, EXPECTED, first), load(state, (k, EXPECTED, first), PANEL) + mean)
    # A variant counts once, however many ancestries measure it, or the EM step would overshoot.
    return chance * (squares - measured) * reciprocal(if_above(measured, one, measured, one))


@kernel
def sweep_ancestries(
    starts: Long2,
    firsts: Int2,
    values: Bands,
    data: Float3,
    sharing: Float2,
    slab_variance: Float1,
    prior: Float1,
    features: Float2,
    annotated: Float2,
    keys: Long1,
    state: Float3,
    tallies: Float2,
) -> None:
    """As `sweep_band`, for ancestries along the first axes.

    `slab_variance` has the variance of each variant's present slab, or 0.
    """
    count, variants = len(data), len(slab_variance)
    zero, lanes = filled(ZERO, PANEL), to_floats(load(LANES, (0,), PANEL))
    slabs = np.empty((2, LEFT + count, STRETCH), np.float32)
    earlier = np.empty((count, 1 + UNSEEN, STRETCH), np.float32)
    for start in range(-(keys[0] % STRETCH // PANEL) * PANEL, variants, STRETCH):
        low, high = max(start, 0), min(start + STRETCH, variants)
        for first in range(low, high, PANEL):
            factors = _factors(prior, features, annotated, first)
            _prepare(data, sharing, prior, factors, first, slabs, first - low)
            for k in range(count):
                for row in (EFFECTS, OTHERS, UNSEEN):
                    store(earlier, (k, row, first - low), load(state, (k, row, first), PANEL))

        for key in keys:
            for first in range(low, high, PANEL):
                uniform, at, place = _random(key, first)[0], first - low, -1
                held = lanes_above(load(slab_variance, (first,), PANEL), zero)
                while True:
                    for k in range(count):
                        latest = _evidence(data, state, k, first)
                        seen = load(data, (k, EVIDENCE, first), PANEL)
                        store(
                            data, (k, EVIDENCE, first), if_above(lanes, zero + place, latest, seen)
                        )
                    # Odds are relative to the wide slab, so that no z overflows.
                    narrow_mean, narrow = _weigh(data, sharing, first, slabs, np.int64(0), at)
                    wide_mean, wide = _weigh(data, sharing, first, slabs, np.int64(1), at)
                    a = load(slabs, (0, ODDS, at), PANEL) * _exp_above(narrow - wide)
                    b = load(slabs, (1, ODDS, at), PANEL)
                    total = a + b + _exp_above(zero - wide)
                    in_a_slab = lanes_above(a + b, uniform * total)
                    place += 1 + lowest_bit((in_a_slab | held) >> np.uint64(place + 1))
                    if place >= PANEL:
                        break

                    variant, slab = first + place, int(lane(b - uniform * total, place) > 0)
                    has_effect = in_a_slab >> np.uint64(place) & np.uint64(1)
                    variance = slabs[slab, PRIOR, at + place] if has_effect else ZERO
                    slab_variance[variant], common, sign = variance, 0.0, 0.0
                    if has_effect:
                        # Signed, so that the chain is the same whichever allele is counted.
                        for k in range(count):
                            sign += data[k, MARGINAL, variant] * data[k, SIZE, variant]
                        width = math.copysign(math.sqrt(slabs[slab, COMMON, at + place]), sign)
                        common = lane(wide_mean if slab else narrow_mean, place)
                        common += width * _normal(key, first, place)
                    for k in range(count):
                        drawn = ZERO
                        if has_effect:
                            left, own = (
                                slabs[slab, LEFT + k, at + place],
                                variance * sharing[k, SPECIFIC],
                            )
                            mean = sharing[k, LOADING] * common + own * data[k, EVIDENCE, variant]
                            width = math.copysign(math.sqrt(own * left), sign)
                            effect = left * mean + width * _normal(key + 1 + k, first, place)
                            drawn = np.float32(effect * data[k, RELATIVE_SD, variant])
                        band, change = (
                            (starts[k], firsts[k], values[k]),
                            drawn - state[k, EFFECTS, variant],
                        )
                        if change == 0:
                            continue
                        spread_within(band, variant, change, state[k, OTHERS], low, high)
                        lacking = item(data, (k, LACKING, variant))
                        if lacking:
                            spread_within(
                                band, variant, change * lacking, state[k, UNSEEN], low, high
                            )
                        state[k, EFFECTS, variant] = drawn

                inverse, surplus = reciprocal(total), zero
                for slab in range(2):
                    chance, means = (b if slab else a) * inverse, wide_mean if slab else narrow_mean
                    pull = _record(data, sharing, first, slabs, slab, at, means, chance, state)
                    _add(tallies, SHARES + slab, 0, chance)
                    _add(tallies, VARIANCES + slab, 0, chance + pull)
                    surplus = surplus + pull
                for feature in range(len(features)):
                    _add(
                        tallies,
                        SLOPES + feature,
                        0,
                        surplus * load(features, (feature, first), PANEL),
                    )
                if len(annotated):
                    _add(annotated, CHANCES, first, (a + b) * inverse)
                    _add(annotated, SURPLUS, first, surplus)

        for k in range(count):
            band, others, unseen = (
                (starts[k], firsts[k], values[k]),
                state[k, OTHERS],
                state[k, UNSEEN],
            )
            for first in range(low, high, PANEL):
                for row in (OTHERS, UNSEEN):
                    store(state, (k, row, first), load(earlier, (k, row, first - low), PANEL))
            for variant in range(low, high):
                change = state[k, EFFECTS, variant] - earlier[k, EFFECTS, variant - low]
                if change != 0:
                    spread(band, variant, change, others)
                    lacking = item(data, (k, LACKING, variant))
                    if lacking:
                        spread(band, variant, change * lacking, unseen)
