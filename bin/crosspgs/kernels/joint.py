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

from crosspgs.kernels.band import OTHERS, ROWS_IN_CACHE
from crosspgs.kernels.jit import Float1, Float2, Float3, Int2, Long1, kernel, part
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

MOST_BANDS = 6  # a kernel has one signature, so fewer are padded with repeats
Bands = Annotated[tuple, nb.types.UniTuple(nb.int16[::1], MOST_BANDS)]
Long2 = Annotated[np.ndarray, nb.int64[:, ::1]]

# The rows of an ancestry's `data`. The sweep itself writes EVIDENCE.
MARGINAL, SIZE, RELATIVE_SD, EVIDENCE, LACKING = range(5)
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
    zero = filled(ZERO, PANEL)
    spike_share = ONE - item(prior, (SHARES,)) - item(prior, (SHARES + 1,))
    for slab in range(2):
        variance = factors[0] * item(prior, (VARIANCES + slab,))
        common_precision, volume = zero, zero + ONE
        for k in range(len(data)):
            precision, loading = _precision(data, k, first), item(sharing, (k, LOADING))
            left = reciprocal(precision * variance * item(sharing, (k, SPECIFIC)) + ONE)
            store(slabs, (slab, LEFT + k, at), left)
            common_precision = common_precision + precision * left * (loading * loading)
            volume = volume * left
        left = reciprocal(common_precision * variance + ONE)
        odds = sqrt(left * volume) * factors[1] * (item(prior, (SHARES + slab,)) / spike_share)
        store(slabs, (slab, PRIOR, at), variance)
        store(slabs, (slab, COMMON, at), variance * left)
        store(slabs, (slab, ODDS, at), if_above(common_precision, zero, odds, zero))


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
def _normal(key: int, variant: int) -> float:
    place = variant % PANEL
    return item(NORMAL, (lane(random_numbers(key, variant - place)[1], place),))


@part
def _refresh_evidence(data: Float3, state: Float3, first: int, last_drawn: int) -> None:
    """Update EVIDENCE for those of 16 variants that come after the one `last_drawn`."""
    lanes = to_floats(load(LANES, (0,), PANEL))
    drawn = filled(ZERO, PANEL) + last_drawn
    for k in range(len(data)):
        seen = load(data, (k, EVIDENCE, first), PANEL)
        latest = _evidence(data, state, k, first)
        store(data, (k, EVIDENCE, first), if_above(lanes, drawn, latest, seen))


@part
def _draw(
    data: Float3,
    sharing: Float2,
    slab: Float2,
    at: int,
    common_mean: float,
    key: int,
    variant: int,
    effects: Float1,
) -> None:
    """Fill `effects` with each ancestry's draw for a variant, which is at `at` in its `slab`."""
    sign = 0.0  # so that the chain is the same whichever allele is counted
    for k in range(len(data)):
        sign += data[k, MARGINAL, variant] * data[k, SIZE, variant]
    common = common_mean + math.copysign(math.sqrt(slab[COMMON, at]), sign) * _normal(key, variant)
    for k in range(len(data)):
        left = slab[LEFT + k, at]
        specific_variance = slab[PRIOR, at] * sharing[k, SPECIFIC]
        mean = sharing[k, LOADING] * common + specific_variance * data[k, EVIDENCE, variant]
        sd = math.copysign(math.sqrt(specific_variance * left), sign)
        effect = left * mean + sd * _normal(key + 1 + k, variant)
        effects[k] = effect * data[k, RELATIVE_SD, variant]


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
    """Add a slab's part of the conditional means, and return the gradient of its log variance."""
    one = filled(ONE, PANEL)
    variance = load(slabs, (slab, PRIOR, at), PANEL)
    common_variance = load(slabs, (slab, COMMON, at), PANEL)
    per_variance = reciprocal(variance)
    squares = common * common * per_variance  # of the effects, over their prior variances
    measured = one - common_variance * per_variance  # what the prior expects of `squares`
    for k in range(len(data)):
        left, loading = load(slabs, (slab, LEFT + k, at), PANEL), item(sharing, (k, LOADING))
        specific_variance = variance * item(sharing, (k, SPECIFIC))
        coupling = _precision(data, k, first) * loading
        rest = (load(data, (k, EVIDENCE, first), PANEL) - coupling * common) * left
        squares = squares + specific_variance * rest * rest
        through_common = specific_variance * common_variance * left * left * coupling * coupling
        measured = measured + one - left - through_common
        add_to(state[k], EXPECTED, first, chance * (common * loading + specific_variance * rest))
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
    ancestries, variants = len(data), len(slab_variance)
    zero = filled(ZERO, PANEL)
    slabs = np.empty((2, LEFT + ancestries, ROWS_IN_CACHE), np.float32)
    earlier = np.empty((ancestries, 1 + UNSEEN, ROWS_IN_CACHE), np.float32)
    effects = np.empty(ancestries, np.float32)
    for start in range(first_run_start(keys[0]), variants, ROWS_IN_CACHE):
        low, high = max(start, 0), min(start + ROWS_IN_CACHE, variants)
        for k in range(ancestries):
            begin_run(state[k], low, high, earlier[k])
        for first in range(low, high, PANEL):
            factors = prior_factors(prior, features, annotated, first)
            _prepare(data, sharing, prior, factors, first, slabs, first - low)

        for key in keys:
            for first in range(low, high, PANEL):
                uniform = random_numbers(key, first)[0]
                had_effect = lanes_above(load(slab_variance, (first,), PANEL), zero)
                at, place = first - low, -1
                while True:
                    _refresh_evidence(data, state, first, place)
                    narrow_mean, narrow_fit = _weigh(data, sharing, first, slabs, np.int64(0), at)
                    wide_mean, wide_fit = _weigh(data, sharing, first, slabs, np.int64(1), at)
                    # Odds are relative to the wide slab's, so that none overflows.
                    narrow = load(slabs, (0, ODDS, at), PANEL) * bounded_exp(narrow_fit - wide_fit)
                    wide = load(slabs, (1, ODDS, at), PANEL)
                    total = narrow + wide + bounded_exp(zero - wide_fit)
                    has_effect = lanes_above(narrow + wide, uniform * total)
                    place += 1 + lowest_bit((has_effect | had_effect) >> np.uint64(place + 1))
                    if place >= PANEL:
                        break

                    variant = first + place
                    effects[:] = slab_variance[variant] = 0
                    if has_effect >> np.uint64(place) & np.uint64(1):
                        slab = int(lane(wide - uniform * total, place) > 0)
                        mean = lane(wide_mean if slab else narrow_mean, place)
                        _draw(data, sharing, slabs[slab], at + place, mean, key, variant, effects)
                        slab_variance[variant] = slabs[slab, PRIOR, at + place]
                    for k in range(ancestries):
                        band = starts[k], firsts[k], values[k]
                        lacking = item(data, (k, LACKING, variant))
                        set_effect(band, variant, effects[k], lacking, state[k], low, high)

                per_total, surplus = reciprocal(total), zero
                for slab in range(2):
                    chance = (wide if slab else narrow) * per_total
                    common = wide_mean if slab else narrow_mean
                    gradient = _record(data, sharing, first, slabs, slab, at, common, chance, state)
                    add_to(tallies, SHARES + slab, 0, chance)
                    add_to(tallies, VARIANCES + slab, 0, chance + gradient)
                    surplus = surplus + gradient
                chances = (narrow + wide) * per_total
                tally_features(chances, surplus, features, annotated, first, tallies)

        for k in range(ancestries):
            band = starts[k], firsts[k], values[k]
            end_run(band, data[k, LACKING], state[k], low, high, earlier[k])
