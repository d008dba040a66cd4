"""The tails of a weighted sum of residuals, which are not normal if few people decide the sum.

That is so of a score test with few cases, or with few carriers. The saddlepoint approximation uses
the sum's whole cumulant generating function K, where the normal one uses only its variance.

A sum is made of *cells*. A cell has a `weight`, a `count` of people, and the `kind` of their
residuals. Row `kind` of `values` lists what such a residual can be, in rising order and with a mean
of 0, and the same row of `chances` how often.
"""

import numpy as np

from crosspgs.kernels.jit import Double1, Double2, Long1, kernel, part

MOST_STEPS = 100
SETTLED = 1e-10  # a search ends when the squared distance left, in SDs, is below this
NEARLY_NORMAL = 0.1  # within so many SDs of the mean, the formula loses precision and adds nothing


def case_residuals(risks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the `values` and `chances` of a status less its probability, for each of `risks`."""
    return np.column_stack([-risks, 1 - risks]), np.column_stack([1 - risks, risks])


def tail_z(
    scores: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    kinds: np.ndarray,
    values: np.ndarray,
    chances: np.ndarray,
    blur: float = 0.0,
) -> np.ndarray:
    """Return the normal deviates that are as far in their tails as the `scores` are in theirs.

    A deviate's two-sided p-value is thus twice the score's own tail, as in a likelihood-ratio test.
    `weights` and `counts` are scores x cells. `blur` is the variance of a normal term in each sum.
    """
    scores, weights, counts, values, chances = (
        np.array(array, np.float64, order="C")
        for array in (scores, weights, counts, values, chances)
    )
    deviates = np.empty(len(scores))
    _own_tails(scores, weights, counts, kinds.astype(np.int64), values, chances, blur, deviates)
    return deviates


@part
def _cumulants(
    t: float, weights: Double1, counts: Double1, kinds: Long1, values: Double2, chances: Double2
) -> tuple[float, float, float]:
    """K and its first two derivatives at `t`."""
    k0 = k1 = k2 = 0.0
    for cell in range(len(weights)):
        if counts[cell] <= 0:
            continue
        kind, weight = kinds[cell], weights[cell]
        tilt = t * weight
        largest = max(tilt * values[kind, 0], tilt * values[kind, -1])  # so that nothing overflows
        total = first = second = 0.0
        for at in range(values.shape[1]):
            value = values[kind, at]
            tilted = chances[kind, at] * np.exp(tilt * value - largest)
            total += tilted
            first += tilted * value
            second += tilted * value * value
        mean = first / total
        k0 += counts[cell] * (largest + np.log(total))
        k1 += counts[cell] * weight * mean
        k2 += counts[cell] * weight * weight * max(second / total - mean * mean, 0.0)
    return k0, k1, k2


@part
def _upper_tail(
    score: float,
    weights: Double1,
    counts: Double1,
    kinds: Long1,
    values: Double2,
    chances: Double2,
    blur: float,
    variance: float,
) -> float:
    """The normal deviate that is exceeded as often as `score`: Barndorff-Nielsen's formula."""
    # Newton's method finds the t at which K' is the score. K can grow exponentially, so t at most
    # doubles in a step, and it stays between the values that were too low and too high.
    first_step = 2 / np.abs(weights).max()
    t = min(score / variance, first_step)
    low, high = 0.0, np.inf
    for _ in range(MOST_STEPS):
        k0, k1, k2 = _cumulants(t, weights, counts, kinds, values, chances)
        k0, k1, k2 = k0 + blur * t * t / 2, k1 + blur * t, k2 + blur
        if k2 <= 0:
            break
        if (score - k1) ** 2 < SETTLED * k2:
            w = np.sqrt(2 * (t * score - k0))
            return w + np.log(t * np.sqrt(k2) / w) / w
        low, high = (t, high) if k1 < score else (low, t)
        t = min(t + (score - k1) / k2, 2 * t + first_step)
        if not low < t < high:
            t = (low + high) / 2
    return np.inf  # the sum cannot be as large as the score


@kernel
def _own_tails(
    scores: Double1,
    weights: Double2,
    counts: Double2,
    kinds: Long1,
    values: Double2,
    chances: Double2,
    blur: float,
    deviates: Double1,
) -> None:
    for row, score in enumerate(scores):
        variance = blur + _cumulants(0.0, weights[row], counts[row], kinds, values, chances)[2]
        deviates[row] = score / np.sqrt(variance)
        if abs(deviates[row]) > NEARLY_NORMAL:
            sign = np.sign(score)
            deviates[row] = sign * _upper_tail(
                abs(score), sign * weights[row], counts[row], kinds, values, chances, blur, variance
            )
