"""Fixed-width vectors for Numba, which cannot keep a short array in registers by itself.

A vector comes from `load` or `filled`, takes the usual operators (with another vector or a
number), and goes back with `store`. LLVM maps them to the CPU at hand, so one source serves x86
and ARM. Nothing here checks bounds or takes negative indices.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

intrinsic: Any = extending.intrinsic  # its stubs count the typing context among the arguments

AVX_PERMUTE = "llvm.x86.avx.vpermilvar.ps.256"
FLAGS = ir.VectorType(ir.IntType(1), 16)


class Vector(types.Type):
    def __init__(self, element: Any, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"Vector({element}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Point at `array[index]`, the first two arguments of the call."""
    array_type, index_type = signature.args[:2]
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    ]
    array = context.make_array(array_type)(context, builder, values[0])
    return cgutils.get_item_pointer(context, builder, array_type, array, index)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    blank = context.get_value_type(vector)(ir.Undefined)
    number = context.cast(builder, value, kind, vector.element)
    first = builder.insert_element(blank, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), vector.width)(None))


@intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    """`array[index]`, without the test for a negative index."""
    return array.dtype(array, index), lambda c, b, s, v: b.load(_address(c, b, s, v))


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, width: Any) -> Any:
    """The `width` elements that start at `array[index]`."""
    vector = Vector(array.dtype, width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(vector)
        address = builder.bitcast(_address(context, builder, signature, values), kind.as_pointer())
        return builder.load(address, align=1)

    return vector(array, index, width), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write `vector` over the elements that start at `array[index]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)

    return (types.void(array, index, vector), emit) if vector.element == array.dtype else None


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching the cache line of `array[index]`, which may lie beyond the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        for_reading, keep_in_level_2, is_data = map(cgutils.int32_t, (0, 2, 1))
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, keep_in_level_2, is_data])

    return types.void(array, index), emit


@intrinsic(prefer_literal=True)
def filled(_: Any, number: Any, width: Any) -> Any:
    """A vector with `number` in each lane."""
    vector = Vector(types.unliteral(number), width.literal_value)
    return vector(number, width), lambda c, b, s, v: _as_vector(c, b, v[0], number, vector)


@intrinsic
def widen(_: Any, vector: Any) -> Any:
    """A float32 vector as float64."""
    wide = Vector(types.float64, vector.width)
    return wide(vector), lambda c, b, s, v: b.fpext(v[0], c.get_value_type(wide))


@intrinsic
def to_floats(_: Any, vector: Any) -> Any:
    """Integers as the nearest float32."""
    floats, convert = (
        Vector(types.float32, vector.width),
        "sitofp" if vector.element.signed else "uitofp",
    )
    return floats(vector), lambda c, b, s, v: getattr(b, convert)(v[0], c.get_value_type(floats))


@intrinsic
def view_as(_: Any, vector: Any, element: Any) -> Any:
    """The same bits as elements of another type, such as `np.uint8`."""
    kind = element.instance_type
    viewed = Vector(kind, vector.width * vector.element.bitwidth // kind.bitwidth)
    return viewed(vector, element), lambda c, b, s, v: b.bitcast(v[0], c.get_value_type(viewed))


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> Any:
    return vector.element(vector, index), lambda c, b, s, v: b.extract_element(*v)


def has_feature(context: Any, name: str) -> bool:
    return f"+{name}" in context.codegen().magic_tuple()[2].split(",")


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def pick(builder: Any, left: Any, right: Any, lanes: Iterable[int]) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


@intrinsic
def look_up(_: Any, table: Any, codes: Any) -> Any:
    """`table[code & 3]` for each of 16 codes, from a float32 table of four."""

    def with_selects(builder: Any, table: Any, codes: Any) -> Any:
        low, high = (
            builder.trunc(builder.lshr(codes, codes.type([bit] * 16)), FLAGS) for bit in (0, 1)
        )
        a, b, c, d = (pick(builder, table, table, [entry] * 16) for entry in range(4))
        return builder.select(high, builder.select(low, d, c), builder.select(low, b, a))

    def with_avx(builder: Any, table: Any, codes: Any) -> Any:
        twice = pick(builder, table, table, [0, 1, 2, 3] * 2)
        halves = [pick(builder, codes, codes, range(start, start + 8)) for start in (0, 8)]
        first, second = (call_llvm(builder, AVX_PERMUTE, twice.type, twice, h) for h in halves)
        return pick(builder, first, second, range(16))

    def with_avx512(builder: Any, table: Any, codes: Any) -> Any:
        repeated = pick(builder, table, table, [0, 1, 2, 3] * 4)
        return call_llvm(
            builder, "llvm.x86.avx512.vpermilvar.ps.512", repeated.type, repeated, codes
        )

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if has_feature(context, "avx512f"):
            return with_avx512(builder, *values)
        return (with_avx if has_feature(context, "avx2") else with_selects)(builder, *values)

    return Vector(types.float32, 16)(table, codes), emit


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda c, b, s, v: b.ctpop(v[0])


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit; 64 if there is none."""
    return types.int64(types.uint64), lambda c, b, s, v: b.cttz(v[0], cgutils.false_bit)


def _define(operations: list[Callable[..., Any]], on_integers: str, on_floats: str = "") -> None:
    """Make `vector OP vector` and `vector OP number` the named LLVM instruction."""

    def result_type(_: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, right_type = signature.args
        right = _as_vector(context, builder, values[1], right_type, vector)
        if isinstance(vector.element, types.Float):  # "contract" lets a * b + c be one instruction
            return getattr(builder, on_floats)(values[0], right, flags=["contract"])
        return getattr(builder, on_integers)(values[0], right)

    for operation in operations:
        type_callable(operation)(result_type)
        lower_builtin(operation, Vector, Vector)(emit)
        lower_builtin(operation, Vector, types.Number)(emit)


_define([operator.add, operator.iadd], "add", "fadd")
_define([operator.sub, operator.isub], "sub", "fsub")
_define([operator.mul], "mul", "fmul")
_define([operator.truediv], "", "fdiv")
_define([operator.and_], "and_")
_define([operator.or_], "or_")
_define([operator.xor], "xor")
_define([operator.lshift], "shl")
_define([operator.rshift], "lshr")
