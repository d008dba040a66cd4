"""Sweeps that update one variant's effect at a time, given a banded LD matrix.

Row v of the band is `values[starts[v]:starts[v + 1]]`. It begins at variant `first[v]`, and its
diagonal is stored as 0. `others` holds the band times the effects, and is kept up to date, so a
variant whose effect stays at 0 costs no more than a look.
"""

import math
from typing import Annotated

import numba as nb
import numpy as np

from crosspgs.kernels.jit import Double1, Double2, Int1, Long1, kernel, part

Float1 = Annotated[np.ndarray, nb.float32[::1]]
Stored = Annotated[np.ndarray, nb.types.Array(nb.int16, 1, "C", readonly=True)]

UNIT = 32767  # a stored correlation of 1
NORMAL_BITS = 12  # a table of 2**12 quantiles stands in for the normal distribution
COUNT, SQUARES, TILTED_COUNT, TILTED_SQUARES = range(4)  # what a sweep tallies for each slab


@part
def _spread(
    starts: Long1, first: Int1, values: Stored, variant: int, change: float, others: Float1
) -> None:
    start, at = np.uint64(starts[variant]), np.uint64(first[variant])
    step = np.float32(change / UNIT)
    for offset in range(np.uint64(starts[variant + 1]) - start):
        others[at + offset] += step * np.float32(values[start + offset])


@part
def _random_bits(counter: int) -> np.uint64:
    """SplitMix64's output for this counter. With no state, one draw cannot disturb the next."""
    bits = np.uint64(counter) * np.uint64(0x9E37_79B9_7F4A_7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58_476D_1CE4_E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D0_49BB_1331_11EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def multiply(starts: Long1, first: Int1, values: Stored, effects: Float1, others: Float1) -> None:
    """Add the band times `effects` to `others`."""
    for variant in range(len(effects)):
        _spread(starts, first, values, variant, effects[variant], others)


@kernel
def descend(
    starts: Long1,
    first: Int1,
    values: Stored,
    marginal: Float1,
    threshold: Float1,
    kept: Float1,
    tolerance: float,
    effects: Float1,
    others: Float1,
) -> float:
    """One sweep of the elastic net's coordinate descent; return the sum of squared changes.

    An effect is its residual, moved towards 0 by `threshold`, times `kept`. A change below
    `tolerance` is not worth its row of the band.
    """
    moved = 0.0
    for variant in range(len(effects)):
        residual = marginal[variant] - others[variant]
        excess = max(abs(residual) - threshold[variant], 0.0)
        change = math.copysign(excess, residual) * kept[variant] - effects[variant]
        if abs(change) > tolerance or (excess == 0 and change != 0):
            effects[variant] += change
            _spread(starts, first, values, variant, change, others)
            moved += change * change
    return moved


@kernel
def draw_effects(
    starts: Long1,
    first: Int1,
    values: Stored,
    marginal: Float1,
    size: Float1,
    trust: float,
    shares: Double1,
    variances: Double1,
    scale: Float1,
    tilt: Float1,
    normal: Double1,
    counter: int,
    effects: Float1,
    others: Float1,
    expected: Float1,
    tallies: Double2,
) -> None:
    """One Gibbs sweep under a spike at 0 and two normal slabs, the second the wider.

    `shares` are the slabs' prior probabilities, and `variances` x `scale` their variances. LD is
    multiplied by `trust`. Each effect's conditional mean is added to `expected`. `tallies` gets,
    for each slab, the expected number of variants and of squared effects over their prior
    variance, plain and weighted by `tilt`.
    """
    for variant in range(len(effects)):
        n = size[variant]
        if n == 0:
            continue
        residual = marginal[variant] - trust * others[variant]
        left_a = 1 / (1 + n * scale[variant] * variances[0])  # posterior over prior variance
        left_b = 1 / (1 + n * scale[variant] * variances[1])
        evidence = 0.5 * n * residual * residual
        # Relative to the wide slab, so that no z overflows.
        spike = (1 - shares[0] - shares[1]) * math.exp(evidence * (left_b - 1))
        a = shares[0] * math.sqrt(left_a) * math.exp(evidence * (left_b - left_a))
        b = shares[1] * math.sqrt(left_b)
        total = 1 / (spike + a + b)
        a, b = a * total, b * total
        expected[variant] += (a * (1 - left_a) + b * (1 - left_b)) * residual
        for slab, chance, left in ((0, a, left_a), (1, b, left_b)):
            square = chance * left * (1 + 2 * evidence * (1 - left))
            tallies[slab, COUNT] += chance
            tallies[slab, SQUARES] += square
            tallies[slab, TILTED_COUNT] += chance * tilt[variant]
            tallies[slab, TILTED_SQUARES] += square * tilt[variant]

        bits = _random_bits(counter + variant)
        uniform = np.int64(bits >> np.uint64(NORMAL_BITS)) * 0.5 ** (64 - NORMAL_BITS)
        drawn = 0.0
        if uniform < a + b:
            kept = 1 - (left_b if uniform < b else left_a)
            # Signed, so that the chain is the same whichever allele is counted.
            spread = math.copysign(math.sqrt(kept / n), marginal[variant])
            drawn = kept * residual + spread * normal[bits & np.uint64(2**NORMAL_BITS - 1)]
        if drawn != effects[variant]:
            _spread(starts, first, values, variant, drawn - effects[variant], others)
            effects[variant] = drawn
