"""Comparisons, roots and exponentials for the float32 vectors of `simd`."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from crosspgs.kernels.jit import part
from crosspgs.kernels.simd.vectors import call_llvm, intrinsic, pick, view_as

SERIES = tuple(np.float32(math.log(2) ** power / math.factorial(power)) for power in range(7))
LOG2_E = np.float32(math.log2(math.e))
ROUNDER = np.float32(
    1.5 * 2**23
)  # added to a number, it leaves the nearest integer in the low bits


@intrinsic
def if_above(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `left > right`, which a NaN never is, and else `otherwise`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return then(left, right, then, otherwise), emit


@intrinsic
def lanes_above(_: Any, left: Any, right: Any) -> Any:
    """A word with a bit set for each lane where `left > right`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *values), ir.IntType(left.width))
        return builder.zext(bits, ir.IntType(64))

    return types.uint64(left, right), emit


@intrinsic
def reciprocal(_: Any, vector: Any) -> Any:
    return vector(vector), lambda c, b, s, v: b.fdiv(v[0].type([1.0] * vector.width), v[0])


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    name = f"llvm.sqrt.v{vector.width}f32"
    return vector(vector), lambda c, b, s, v: call_llvm(b, name, v[0].type, v[0])


@intrinsic
def add_lanes(_: Any, vector: Any) -> Any:
    """Their sum, by halves, which is the same order on every CPU."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left = values[0]
        while (half := left.type.count // 2) > 0:
            halves = (pick(builder, left, left, range(at, at + half)) for at in (0, half))
            left = builder.fadd(*halves)
        return builder.extract_element(left, ir.IntType(32)(0))

    return vector.element(vector), emit


@part
def exp(x: Any) -> Any:
    """For x from -80 to 80: a series for a fraction of a power of two, times a whole power."""
    a, b, c, d, e, f, g = SERIES
    rounded = x * LOG2_E + ROUNDER
    rest = x * LOG2_E - (rounded - ROUNDER)
    square = rest * rest
    series = rest * b + a + square * (rest * d + c + square * (rest * f + e + square * g))
    return view_as(view_as(series, np.int32) + (view_as(rounded, np.int32) << 23), np.float32)
