"""Choices, reciprocals and exponentials for the float32 vectors of `simd`."""

from typing import Any

import numpy as np

from crosspgs.kernels.jit import part
from crosspgs.kernels.simd import intrinsic

SERIES = tuple(np.float32(1 / np.prod(32.0 * np.arange(1, power + 1))) for power in range(7))


@intrinsic
def if_above(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `left > right`, which a NaN never is, and else `otherwise`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return then(left, right, then, otherwise), emit


@intrinsic
def reciprocal(_: Any, vector: Any) -> Any:
    return vector(vector), lambda c, b, s, v: b.fdiv(v[0].type([1.0] * vector.width), v[0])


@part
def exp(x: Any) -> Any:
    """As the 32nd power of a short series: good to 1e-5 from 0 to 10, and still rising beyond."""
    a, b, c, d, e, f, g = SERIES
    square = x * x
    root = x * b + a + square * (x * d + c + square * (x * f + e + square * g))
    for _ in range(5):
        root = root * root
    return root
