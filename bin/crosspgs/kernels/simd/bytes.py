"""Look-ups and dot products for vectors of bytes. Every CPU gives the same result."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir

from crosspgs.kernels.simd.vectors import call_llvm, has_feature, intrinsic, pick

SHORT, INT = ir.IntType(16), ir.IntType(32)


@intrinsic
def if_bit(_: Any, vector: Any, mask: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `vector & mask` is not zero, and else `otherwise`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.and_(values[0], values[1])
        return builder.select(builder.icmp_unsigned("!=", bits, bits.type(None)), *values[2:])

    return then(vector, mask, then, otherwise), emit


@intrinsic
def add_dots(_: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Add to each of the int32 `sums` the dot product of four bytes with four signed bytes.

    The unsigned ones may not exceed 128.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if has_feature(context, "avx512vnni"):
            return _by_registers(builder, _with_vnni, sums.width // 16, values)
        if has_feature(context, "avx2"):
            return _by_registers(builder, _with_avx2, sums.width // 8, values)
        return _anywhere(builder, *values)

    return sums(sums, unsigned, signed), emit


def _by_registers(builder: Any, dots: Callable[..., Any], count: int, values: Any) -> Any:
    """Halve the vectors until each fits a register."""
    if count == 1:
        return dots(builder, *values)
    halves = []
    for half in (0, 1):
        own = [
            pick(builder, v, v, np.split(np.arange(v.type.count), 2)[half].tolist()) for v in values
        ]
        halves.append(_by_registers(builder, dots, count // 2, own))
    return pick(builder, halves[0], halves[1], range(values[0].type.count))


def _with_vnni(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    return call_llvm(builder, "llvm.x86.avx512.vpdpbusd.512", sums.type, sums, unsigned, signed)


def _with_avx2(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    shorts = ir.VectorType(SHORT, 16)
    pairs = call_llvm(builder, "llvm.x86.avx2.pmadd.ub.sw", shorts, unsigned, signed)
    fours = call_llvm(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, shorts([1] * 16))
    return builder.add(sums, fours)


def _anywhere(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    wide = ir.VectorType(INT, unsigned.type.count)
    products = builder.mul(builder.zext(unsigned, wide), builder.sext(signed, wide))
    terms = (pick(builder, products, products, range(k, wide.count, 4)) for k in range(4))
    return reduce(builder.add, terms, sums)
