"""Haplotype r2 between nearby variants, and greedy clumping on it."""

import math

import numpy as np

from crosspgs.kernels.jit import Bool1, Int1, Long1, Word2, Word3, kernel, part
from crosspgs.kernels.layout import LOW_BITS
from crosspgs.kernels.simd.vectors import count_bits, item

TWO_COPIES, ONE_COPY, CALLED = range(3)  # the bit planes of a variant


def bit_planes(rows: Word2) -> Word3:
    """Turn packed rows into variants x (two copies, one copy, called) x words of 64 people.

    The rows' padding must be missing calls.
    """
    first = rows[:, ::2]
    second = rows[:, 1::2]
    low = (first & LOW_BITS) | ((second & LOW_BITS) << 1)
    high = ((first >> 1) & LOW_BITS) | (second & ~LOW_BITS)
    return np.stack([~low & ~high, ~low & high, ~low | high], axis=1)


@part
def _likeliest_split(both: float, first: float, second: float, neither: float, h: float) -> float:
    """Of the share `h` of double heterozygotes' haplotype pairs, the part that is in phase.

    The other arguments are the shares of haplotypes whose phase is plain. The likelihood is flat
    at the roots of a cubic (Hill 1974).
    """
    a = (both + neither - first - second - 3 * h) / 2
    b = (both * neither + first * second + h * (first + second - both - neither + h)) / 2
    c = -h * both * neither / 2
    # Solve x^3 + a x^2 + b x + c = 0 in closed form.
    q = (a * a - 3 * b) / 9
    r = (2 * a**3 - 9 * a * b + 27 * c) / 54
    if r * r >= q**3:  # there is one real root
        root = -math.copysign(np.cbrt(abs(r) + math.sqrt(r * r - q**3)), r)
        return min(max(root + (q / root if root else 0.0) - a / 3, 0.0), h)
    angle = math.acos(r / math.sqrt(q**3))
    best = 0.0
    best_likelihood = -np.inf
    for turn in range(2):  # the smallest and largest roots; the middle one is a minimum
        x = -2 * math.sqrt(q) * math.cos((angle + 2 * np.pi * turn) / 3) - a / 3
        x = min(max(x, 0.0), h)
        likelihood = h * math.log((both + x) * (neither + x) + (first + h - x) * (second + h - x))
        for known, gain in ((both, x), (neither, x), (first, h - x), (second, h - x)):
            if known > 0:
                likelihood += known * math.log(known + gain)
        if likelihood > best_likelihood:
            best = x
            best_likelihood = likelihood
    return best


@part
def _exceeds(planes: Word3, x: int, y: int, threshold: float) -> bool:
    """Whether r2 is above `threshold`, among the people called at both variants."""
    people = x_two = x_one = y_two = y_one = two_two = two_one = one_one = 0
    for word in range(planes.shape[2]):
        x2 = item(planes, (x, TWO_COPIES, word))
        y2 = item(planes, (y, TWO_COPIES, word))
        x1 = item(planes, (x, ONE_COPY, word))
        y1 = item(planes, (y, ONE_COPY, word))
        called = item(planes, (x, CALLED, word)) & item(planes, (y, CALLED, word))
        people += count_bits(called)
        x_two += count_bits(x2 & called)
        x_one += count_bits(x1 & called)
        y_two += count_bits(y2 & called)
        y_one += count_bits(y1 & called)
        two_two += count_bits(x2 & y2)
        two_one += count_bits((x2 & y1) | (x1 & y2))
        one_one += count_bits(x1 & y1)
    total = 2 * people  # haplotypes
    x_count = 2 * x_two + x_one
    y_count = 2 * y_two + y_one
    if not (0 < x_count < total and 0 < y_count < total):
        return False
    together = 2 * two_two + two_one  # haplotypes that plainly carry both alleles
    p = x_count / total
    q = y_count / total
    both = together / total
    h = one_one / total  # the double heterozygotes, whose phase is unknown
    limit = threshold * p * (1 - p) * q * (1 - q)
    if max((both - p * q) ** 2, (both + h - p * q) ** 2) <= limit:  # whatever the phase
        return False
    first = x_count - together - one_one
    second = y_count - together - one_one
    neither = total - together - first - second - 2 * one_one
    in_phase = _likeliest_split(both, first / total, second / total, neither / total, h)
    return (both + in_phase - p * q) ** 2 > limit


@kernel
def find_links(planes: Word3, reach: Long1, threshold: float, linked: Bool1) -> None:
    """Mark in `linked` the pairs whose r2 is above `threshold`.

    Each variant is tested against the next `reach[variant]`, and `linked` follows that order.
    """
    pair = 0
    for variant in range(len(reach)):
        for other in range(variant + 1, variant + 1 + reach[variant]):
            linked[pair] = _exceeds(planes, variant, other, threshold)
            pair += 1


@kernel
def take_greedily(order: Long1, starts: Long1, partners: Int1, is_index: Bool1) -> None:
    """Walk `order`, marking in `is_index` each variant that no marked variant is linked to.

    A variant is linked to `partners[starts[variant]:starts[variant + 1]]`.
    """
    absorbed = np.zeros(len(is_index), np.bool_)
    for variant in order:
        if not absorbed[variant]:
            is_index[variant] = True
            for link in range(starts[variant], starts[variant + 1]):
                absorbed[partners[link]] = True
