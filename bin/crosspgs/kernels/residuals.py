"""Updates the residuals of many regressions at once, after a block of variants has changed.

Arrays over people are tiles x panels x 256 people x 32 regressions, as `add_byte_scores` fills
them. A regression is one lane of every vector, so none feels another, even in rounding.
"""

import numpy as np

from crosspgs.kernels.byte_products import COLUMNS, LARGEST, LINE, Signed4
from crosspgs.kernels.jit import Float1, Float3, Float4, kernel
from crosspgs.kernels.layout import TILE
from crosspgs.kernels.simd.floats import ROUNDER, if_above, reciprocal
from crosspgs.kernels.simd.vectors import filled, item, load, store, view_as

COVARIATES_AT_ONCE = 4  # their number is padded to a multiple of this
ZERO, TINY = np.float32(0), np.float32(1e-30)
STEP, ONSAGER_KEPT, ONSAGER_ADDED, SLOPES = range(4)  # the rows of an update's `factors`


@kernel
def add_moments(scores: Float4, weights: Float4, covariates: Float3, moments: Float3) -> None:
    """Add the weighted sums of the `scores` times each covariate, and of their squares.

    `covariates` is tiles x people x covariates. `moments` is panels x (covariates + 1) x 32.
    """
    count = covariates.shape[2]
    weighted = np.empty((TILE, COLUMNS), np.float32)
    for tile in range(len(scores)):
        for panel in range(len(moments)):
            squares = load(moments, (panel, count, 0), COLUMNS)
            for person in range(TILE):
                score = load(scores, (tile, panel, person, 0), COLUMNS)
                product = score * load(weights, (tile, panel, person, 0), COLUMNS)
                store(weighted, (person, 0), product)
                squares += product * score
            store(moments, (panel, count, 0), squares)

            for first in range(0, count, COVARIATES_AT_ONCE):
                a = b = c = d = filled(ZERO, COLUMNS)
                for person in range(TILE):
                    product = load(weighted, (person, 0), COLUMNS)
                    a += product * item(covariates, (tile, person, first))
                    b += product * item(covariates, (tile, person, first + 1))
                    c += product * item(covariates, (tile, person, first + 2))
                    d += product * item(covariates, (tile, person, first + 3))
                for offset, total in enumerate((a, b, c, d)):
                    at = panel, first + offset, 0
                    store(moments, at, load(moments, at, COLUMNS) + total)


@kernel
def subtract_scores(
    scores: Float4,
    weights: Float4,
    covariates: Float3,
    factors: Float3,
    residuals: Float4,
    onsager: Float4,
) -> None:
    """Take a step of the `scores`, less what the covariates explain, out of the `residuals`.

    The residuals are weighted, and hold the `onsager` term, which is renewed too. `factors` is
    panels x (SLOPES + covariates) x 32. The `scores` are left at 0.
    """
    zero = filled(ZERO, COLUMNS)
    for tile in range(len(scores)):
        for panel in range(len(factors)):
            step = load(factors, (panel, STEP, 0), COLUMNS)
            kept = load(factors, (panel, ONSAGER_KEPT, 0), COLUMNS)
            added = load(factors, (panel, ONSAGER_ADDED, 0), COLUMNS)
            for person in range(TILE):
                even = odd = zero
                for covariate in range(0, covariates.shape[2], 2):
                    slope = load(factors, (panel, SLOPES + covariate, 0), COLUMNS)
                    even += slope * item(covariates, (tile, person, covariate))
                    slope = load(factors, (panel, SLOPES + covariate + 1, 0), COLUMNS)
                    odd += slope * item(covariates, (tile, person, covariate + 1))
                at = tile, panel, person, 0
                change = (load(scores, at, COLUMNS) - even - odd) * load(weights, at, COLUMNS)
                residual, old_term = load(residuals, at, COLUMNS), load(onsager, at, COLUMNS)
                new_term = old_term * kept + residual * added
                store(residuals, at, residual - change * step + (new_term - old_term))
                store(onsager, at, new_term)
                store(scores, at, zero)


@kernel
def round_residuals(
    residuals: Float4, dither: Float1, rounded: Signed4, scales: Float3, sums: Float3
) -> None:
    """Round the `residuals` to the bytes and `scales` that `add_byte_products` takes.

    The `dither`, between -1/2 and 1/2 for each person of a tile, keeps the small residuals of a
    rare disease's controls right on average. `sums` (panels x 2 x 32) gains the sums of the
    rounded residuals, and of the squares of the exact ones.
    """
    zero, words = filled(ZERO, COLUMNS), rounded.view(np.uint32)
    for tile in range(len(residuals)):
        for panel in range(len(sums)):
            largest, squares = zero + TINY, zero
            for person in range(TILE):
                residual = load(residuals, (tile, panel, person, 0), COLUMNS)
                size = if_above(residual, zero, residual, zero - residual)
                largest = if_above(size, largest, size, largest)
                squares += residual * residual
            scale = largest * np.float32(1 / LARGEST)
            per_scale, total = reciprocal(scale), zero
            for four in range(LINE):
                packed = filled(np.uint32(0), COLUMNS)
                for depth in range(4):
                    person = depth * LINE + four
                    residual = load(residuals, (tile, panel, person, 0), COLUMNS)
                    shifted = residual * per_scale + item(dither, (person,)) + ROUNDER
                    total += shifted - ROUNDER
                    packed = packed | (view_as(shifted, np.uint32) & 0xFF) << 8 * depth
                store(words, (tile, panel, four, 0), packed)
            store(scales, (tile, panel, 0), scale)
            store(sums, (panel, 0, 0), load(sums, (panel, 0, 0), COLUMNS) + total * scale)
            store(sums, (panel, 1, 0), load(sums, (panel, 1, 0), COLUMNS) + squares)
