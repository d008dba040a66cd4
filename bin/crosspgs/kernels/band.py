"""Sweeps that update one variant's effect at a time, given a banded LD matrix.

Row v of the band is `values[starts[v]:starts[v + 1]]`. It begins at variant `first[v]`, and its
diagonal is stored as 0. Rows begin and end at multiples of 16 variants, and so must `others`. That
holds the band times the effects, and is kept up to date, so a variant whose effect stays at 0 costs
no more than a look.
"""

import math
from typing import Annotated

import numba as nb
import numpy as np

from crosspgs.kernels.jit import Double1, Double2, Float1, Float3, Int1, Long1, kernel, part
from crosspgs.kernels.layout import PANEL
from crosspgs.kernels.simd.floats import add_lanes
from crosspgs.kernels.simd.vectors import filled, item, load, prefetch, store, to_floats

Stored = Annotated[np.ndarray, nb.int16[::1]]
BandRows = tuple[Long1, Int1, Stored]  # `starts`, `first` and `values`

UNIT = 32767  # a stored correlation of 1
EFFECTS, OTHERS, MARGINAL, THRESHOLD, KEPT = range(5)  # the rows of an elastic net
ROWS_IN_CACHE = 192  # variants whose rows of the band fit the cache


@part
def spread_within(
    band: BandRows,
    variant: int,
    change: float,
    others: Float1,
    low: int,
    high: int,
) -> None:
    """Add `change` times a variant's row to `others[low:high]`."""
    starts, first, values = band
    start, step = item(first, (variant,)), np.float32(change / UNIT)
    shift = item(starts, (variant,)) - start
    for at in range(max(start, low), min(item(starts, (variant + 1,)) - shift, high), PANEL):
        row = to_floats(load(values, (at + shift,), PANEL))
        store(others, (at,), load(others, (at,), PANEL) + row * step)


@part
def spread(band: BandRows, variant: int, change: float, others: Float1) -> None:
    """Add `change` times a variant's whole row to `others`."""
    starts, _, values = band
    for at in range(item(starts, (variant,)), item(starts, (variant + 1,)), 2 * PANEL):
        prefetch(values, (at,))
    spread_within(band, variant, change, others, np.int64(0), len(others))


@kernel
def write_rows(
    correlations: Double2,
    first: int,
    stops: Long1,
    places: Double1,
    fade: Double1,
    noise: float,
    row_zero: Long1,
    values: Stored,
    ld_scores: Double1,
) -> None:
    """Store the `correlations` of some variants with those after them, on both sides of the band.

    Both axes begin at variant `first`, and variant v's row ends at `stops[v]`. A correlation is
    multiplied by the table `fade`, at the distance between the two variants' `places`. Entry
    (v, w) is `values[row_zero[v] + w]`. `ld_scores` gain the faded squares, less their `noise`.
    """
    for variant in range(first, first + len(correlations)):
        for other in range(variant + 1, stops[variant]):
            r = min(max(correlations[variant - first, other - first], -1.0), 1.0)
            faded = fade[int((places[other] - places[variant]) * (len(fade) - 1) + 0.5)]
            stored = np.int16(np.rint(r * faded * UNIT))
            values[row_zero[variant] + other] = values[row_zero[other] + variant] = stored
            ld_scores[variant] += (r * r - noise) * faded
            ld_scores[other] += (r * r - noise) * faded


@kernel
def multiply(starts: Long1, first: Int1, values: Stored, effects: Float1, others: Float1) -> None:
    """Add the band times `effects` to `others`."""
    for variant in range(len(effects)):
        if effects[variant] != 0:
            spread((starts, first, values), variant, effects[variant], others)


@kernel
def multiply_rows(
    starts: Long1, first: Int1, values: Stored, rows: Long1, weights: Float1, sd: Float1
) -> Float1:
    """Some `rows` of the correlation matrix, with its diagonal, times `weights` x `sd`."""
    products = np.empty(len(rows), np.float32)
    for number, variant in enumerate(rows):
        total, shift = filled(np.float32(0), PANEL), first[variant] - starts[variant]
        for at in range(starts[variant], starts[variant + 1], PANEL):
            effects = load(weights, (at + shift,), PANEL) * load(sd, (at + shift,), PANEL)
            total += to_floats(load(values, (at,), PANEL)) * effects
        products[number] = add_lanes(total) / UNIT + weights[variant] * sd[variant]
    return products


@kernel
def descend(
    starts: Long1,
    first: Int1,
    values: Stored,
    chosen: Long1,
    tolerances: Double1,
    fits: Float3,
    moved: Double1,
) -> None:
    """One sweep of coordinate descent for each `chosen` elastic net; `moved` gets its squares.

    An effect is its residual, moved towards 0 by its THRESHOLD, times KEPT. A change below the
    tolerance is not worth its row of the band. The fits go side by side, so that they find those
    rows in the cache.
    """
    for start in range(0, len(first), ROWS_IN_CACHE):
        for fit in chosen:
            net, others, tolerance = fits[fit], fits[fit, OTHERS], tolerances[fit]
            for variant in range(start, min(start + ROWS_IN_CACHE, len(first))):
                residual = item(net, (MARGINAL, variant)) - item(others, (variant,))
                excess = max(abs(residual) - item(net, (THRESHOLD, variant)), 0.0)
                change = math.copysign(excess, residual) * item(net, (KEPT, variant))
                change -= item(net, (EFFECTS, variant))
                if abs(change) > tolerance or (excess == 0 and change != 0):
                    net[EFFECTS, variant] += change
                    spread((starts, first, values), variant, change, others)
                    moved[fit] += change * change
