"""What the fast Gibbs sweeps share: random numbers, the prior's layout, and moving along the band.

Reading a variant's row of the band costs most. So a run of variants whose rows fit the cache gets
all its sweeps at once, and only the net change of their effects reaches the variants outside it.
Vectors hold 16 variants, and all arrays over the variants have a multiple of 16 entries.
"""

from statistics import NormalDist
from typing import Any

import numpy as np

from crosspgs.kernels.band import EFFECTS, OTHERS, ROWS_IN_CACHE, BandRows, spread, spread_within
from crosspgs.kernels.jit import Float1, Float2, borrowing_part, part
from crosspgs.kernels.layout import PANEL
from crosspgs.kernels.simd.floats import exp, if_above
from crosspgs.kernels.simd.vectors import filled, item, load, store, to_floats, view_as

# A prior is the two slabs' shares, their variances, and a slope of log variance on each feature.
# A sweep's tallies have the same places: each slab's expected number of effects, the sum of their
# squares over the prior variance, and for each feature the gradient of its slope.
SHARES, VARIANCES, SLOPES = 0, 2, 4
# A chain's state has four rows. EFFECTS are the present draws, and OTHERS the band times them.
# EXPECTED sums the conditional means. UNSEEN is the part of OTHERS that comes from people in whom
# the neighbours were not measured.
EXPECTED, UNSEEN = 2, 3
# `annotated` has what annotations add to each variant's log odds and log variance, and two tallies
# from which that is learnt. Without annotations it has no rows.
LOG_ODDS, LOG_VARIANCE, CHANCES, SURPLUS = range(4)

NORMAL_BITS = 10  # a table of 2**10 quantiles stands in for the normal distribution
NORMAL = np.array([NormalDist().inv_cdf((k + 0.5) / 2**NORMAL_BITS) for k in range(2**NORMAL_BITS)])
LANES = np.arange(PANEL, dtype=np.uint32)
ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)
LOWEST_EXPONENT = np.float32(-60)


@part
def _scramble(bits: Any) -> Any:
    """MurmurHash3's finaliser. With no state, one draw cannot disturb the next."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EB_CA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2_AE35)
    return bits ^ (bits >> 16)


@part
def random_numbers(key: int, first: int) -> tuple[Any, Any]:
    """For 16 variants from `first` on, a number between 0 and 1 and a place in NORMAL."""
    bits = _scramble((load(LANES, (0,), PANEL) + first) * np.uint32(0x9E37_79B9) ^ key)
    uniform = (to_floats(view_as(bits >> 9, np.int32)) + HALF) * np.float32(0.5**23)
    return uniform, _scramble(bits) >> 32 - NORMAL_BITS


@part
def prior_factors(
    prior: Float1, features: Float2, annotated: Float2, first: int
) -> tuple[Any, Any]:
    """The factors by which 16 variants' prior variances, and their odds of an effect, change."""
    log_variance = filled(ZERO, PANEL)
    odds_factor = filled(ONE, PANEL)
    if len(annotated):
        log_variance = load(annotated, (LOG_VARIANCE, first), PANEL)
        odds_factor = exp(load(annotated, (LOG_ODDS, first), PANEL))
    for feature in range(len(features)):
        log_variance += load(features, (feature, first), PANEL) * item(prior, (SLOPES + feature,))
    return exp(log_variance), odds_factor


@part
def bounded_exp(exponent: Any) -> Any:
    """The exponential, but never so small that the arithmetic slows down."""
    lowest = exponent * ZERO + LOWEST_EXPONENT
    return exp(if_above(exponent, lowest, exponent, lowest))


@part
def add_to(rows: Float2, row: int, at: int, vector: Any) -> None:
    """Add a vector to 16 entries of a row."""
    store(rows, (row, at), load(rows, (row, at), PANEL) + vector)


@part
def tally_features(
    chances: Any, surplus: Any, features: Float2, annotated: Float2, first: int, tallies: Float2
) -> None:
    """Tally 16 variants' `chances` of an effect, and by how much its square exceeds the prior's."""
    for feature in range(len(features)):
        add_to(tallies, SLOPES + feature, 0, surplus * load(features, (feature, first), PANEL))
    if len(annotated):
        add_to(annotated, CHANCES, first, chances)
        add_to(annotated, SURPLUS, first, surplus)


@part
def first_run_start(key: int) -> int:
    """Where the first run of variants starts, at or before 0, so that the runs' edges move."""
    return -(key % ROWS_IN_CACHE // PANEL) * PANEL


@part
def begin_run(state: Float2, low: int, high: int, earlier: Float2) -> None:
    """Copy the state of the variants from `low` to `high` to `earlier`."""
    for first in range(low, high, PANEL):
        for row in (EFFECTS, OTHERS, UNSEEN):
            store(earlier, (row, first - low), load(state, (row, first), PANEL))


@borrowing_part
def set_effect(
    band: BandRows, variant: int, effect: float, lacking: float, state: Float2, low: int, high: int
) -> None:
    """Give a variant a new `effect`, and let its neighbours in the run see it."""
    change = effect - item(state, (EFFECTS, variant))
    if change != 0:
        spread_within(band, variant, change, state[OTHERS], low, high)
        if lacking:
            spread_within(band, variant, change * lacking, state[UNSEEN], low, high)
        state[EFFECTS, variant] = effect


@borrowing_part
def end_run(
    band: BandRows, lacking: Float1, state: Float2, low: int, high: int, earlier: Float2
) -> None:
    """Let all neighbours see the net change of the run's effects. `lacking` may be empty."""
    for first in range(low, high, PANEL):
        for row in (OTHERS, UNSEEN):
            store(state, (row, first), load(earlier, (row, first - low), PANEL))
    for variant in range(low, high):
        change = item(state, (EFFECTS, variant)) - item(earlier, (EFFECTS, variant - low))
        if change != 0:
            spread(band, variant, change, state[OTHERS])
            if len(lacking) and lacking[variant]:
                spread(band, variant, change * lacking[variant], state[UNSEEN])
