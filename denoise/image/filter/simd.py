"""Explicit float32 vectors for numba kernels.

The groups' matrices are too small for BLAS calls to pay, and LLVM's auto-vectoriser does not keep tiles of them
in registers. These intrinsics emit LLVM's portable vector types, which it lowers to AVX-512, AVX2 or NEON.
Indices are never negative, and are checked when numba's bounds checking is on.
"""

import operator
import os
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, overload, register_model

CPU_FEATURES = os.environ.get("NUMBA_CPU_FEATURES", get_host_cpu_features())
LANES = 16 if "+avx512f" in CPU_FEATURES else 8
_INT32 = ir.IntType(32)
intrinsic: Any = extending.intrinsic  # numba's own annotation does not drop the typing argument, as calls do


class Vector(types.Type):
    """The numba type of `width` floats held in registers."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector{width}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, _floats(vector.width))


def _floats(width: int) -> ir.VectorType:
    return ir.VectorType(ir.FloatType(), width)


def _ints(values: Any) -> ir.Constant:
    values = list(values)
    return ir.Constant(ir.VectorType(_INT32, len(values)), values)


def _repeat(builder: Any, scalar: Any, width: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, _INT32(0))
    return builder.shuffle_vector(single, single, _ints([0] * width))


def _fma(builder: Any, *vectors: Any) -> Any:
    kind = vectors[0].type
    name = f"llvm.fmuladd.v{kind.count}f32"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind] * 3), name), vectors
    )


def _address(context: Any, builder: Any, kinds: Any, values: Any, width: int, below: int = 0) -> Any:
    """Point at `width` floats of the array `values[0]`, from the index `values[1]` and `below` rows further down."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    many = isinstance(kinds[1], types.BaseTuple)
    parts = zip(cgutils.unpack_tuple(builder, values[1]), kinds[1], strict=True) if many else [(values[1], kinds[1])]
    index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    index[0] = builder.add(index[0], index[0].type(below))
    if context.enable_boundscheck:
        last = [*index[:-1], builder.add(index[-1], index[-1].type(width - 1))]
        cgutils.get_item_pointer(context, builder, kinds[0], array, last, boundscheck=True)
    first = cgutils.get_item_pointer(context, builder, kinds[0], array, index, boundscheck=context.enable_boundscheck)
    return builder.bitcast(first, _floats(width).as_pointer())


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, index: Any, width: Any) -> Any:
    """Read `width` consecutive floats. `width` is a constant."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        size = width.literal_value
        return builder.load(_address(context, builder, signature.args, values, size), align=4, typ=_floats(size))

    return Vector(width.literal_value)(array, index, width), emit


@intrinsic(prefer_literal=True)
def spread(typing: Any, array: Any, index: Any, width: Any) -> Any:
    """Read one float into every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        single = builder.load(_address(context, builder, signature.args, values, 1), align=4, typ=_floats(1))
        return builder.shuffle_vector(single, single, _ints([0] * width.literal_value))

    return Vector(width.literal_value)(array, index, width), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector to consecutive floats."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature.args, values, vector.width), align=4)

    return types.void(array, index, vector), emit


@intrinsic(prefer_literal=True)
def full(typing: Any, value: Any, width: Any) -> Any:
    """Put a number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _repeat(builder, context.cast(builder, values[0], value, types.float32), width.literal_value)

    return Vector(width.literal_value)(value, width), emit


@intrinsic
def fma(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """Return left * right + addend."""
    return left(left, right, addend), lambda context, builder, signature, values: _fma(builder, *values)


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """Add the lanes, pairwise."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rest, width = values[0], vector.width
        while width := width // 2:
            halves = (builder.shuffle_vector(rest, rest, _ints(range(first, first + width))) for first in (0, width))
            rest = builder.fadd(*halves)
        return builder.extract_element(rest, _INT32(0))

    return types.float32(vector), emit


@intrinsic
def lane(typing: Any, vector: Any, index: Any) -> Any:
    """Return one lane."""
    return types.float32(vector, index), lambda context, builder, signature, values: builder.extract_element(*values)


@intrinsic
def with_lane(typing: Any, vector: Any, index: Any, value: Any) -> Any:
    """Return the vector with one lane replaced."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.insert_element(values[0], context.cast(builder, values[2], value, types.float32), values[1])

    return vector(vector, index, value), emit


@intrinsic
def transpose_tile(typing: Any, source: Any, source_index: Any, target: Any, target_index: Any) -> Any:
    """Copy a square of LANES x LANES floats, transposed."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def address(side: slice, row: int) -> Any:
            return _address(context, builder, signature.args[side], values[side], LANES, row)

        rows = [builder.load(address(slice(2), row), align=4, typ=_floats(LANES)) for row in range(LANES)]
        for bit in (1 << power for power in range(LANES.bit_length() - 1)):
            # Swap this bit of the row number with the same bit of the column number.
            upper = _ints(LANES + column - bit if column & bit else column for column in range(LANES))
            lower = _ints(LANES + column if column & bit else column + bit for column in range(LANES))
            rows = [
                builder.shuffle_vector(rows[row & ~bit], rows[row | bit], lower if row & bit else upper)
                for row in range(LANES)
            ]
        for row, vector in enumerate(rows):
            builder.store(vector, address(slice(2, 4), row), align=4)

    return types.void(source, source_index, target, target_index), emit


@intrinsic(prefer_literal=True)
def multiply_tile(typing: Any, left: Any, right: Any, out: Any, corner: Any, depth: Any, add: Any, vectors: Any) -> Any:
    """Write, or add, 4 rows by `vectors` vectors of left[:, :depth] @ right[:depth] to `out`, from `corner` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def address(argument: int, row: Any, column: Any, width: int, below: int = 0, across: int = 0) -> Any:
            index = cgutils.pack_array(builder, [row, builder.add(column, column.type(across * LANES))])
            kinds = (signature.args[argument], corner)
            return _address(context, builder, kinds, (values[argument], index), width, below)

        def read(pointer: Any, width: int = LANES) -> Any:
            return builder.load(pointer, align=4, typ=_floats(width))

        row, column = cgutils.unpack_tuple(builder, values[3])
        places = [(below, across) for below in range(4) for across in range(vectors.literal_value)]
        sums = {place: cgutils.alloca_once_value(builder, _floats(LANES)(None)) for place in places}
        with builder.if_then(values[5]):
            for place in places:
                builder.store(read(address(2, row, column, LANES, *place)), sums[place])
        with cgutils.for_range(builder, values[4]) as loop:
            for below, across in places:
                single = read(address(0, row, loop.index, 1, below), 1)
                factor = builder.shuffle_vector(single, single, _ints([0] * LANES))
                vector = read(address(1, loop.index, column, LANES, 0, across))
                builder.store(_fma(builder, factor, vector, read(sums[below, across])), sums[below, across])
        for place in places:
            builder.store(read(sums[place]), address(2, row, column, LANES, *place), align=4)

    return types.void(left, right, out, corner, types.intp, types.boolean, vectors), emit


@intrinsic
def store_keys(typing: Any, array: Any, index: Any, vector: Any, first_tag: Any) -> Any:
    """Store non-negative floats as int32 keys that sort alike, with consecutive tags in their low 12 bits."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        width = vector.width
        tags = builder.add(_repeat(builder, builder.trunc(values[3], _INT32), width), _ints(range(width)))
        keys = builder.or_(builder.and_(builder.bitcast(values[2], tags.type), _ints([0x7FFFF000] * width)), tags)
        target = _address(context, builder, signature.args, values, width)
        builder.store(builder.bitcast(keys, _floats(width)), target, align=4)

    return types.void(array, index, vector, types.int64), emit


@intrinsic
def bits_below(typing: Any, array: Any, index: Any, limit: Any) -> Any:
    """Return a 64-bit mask of which of the next 64 int32 keys are under `limit`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats = builder.load(_address(context, builder, signature.args, values, 64), align=4, typ=_floats(64))
        limits = _repeat(builder, builder.trunc(values[2], _INT32), 64)
        return builder.bitcast(builder.icmp_signed("<", builder.bitcast(floats, limits.type), limits), ir.IntType(64))

    return types.int64(array, index, types.int64), emit


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    """Count the set bits."""
    return types.int64(types.int64), lambda context, builder, signature, values: builder.ctpop(values[0])


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """Return the position of the lowest set bit."""
    return types.int64(types.int64), lambda context, builder, _, values: builder.cttz(values[0], cgutils.false_bit)


def _define_operator(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def lanewise(typing: Any, left: Any, right: Any) -> Any:
        return left(left, right), lambda context, builder, signature, values: getattr(builder, instruction)(*values)

    @overload(symbol)
    def select(left: Any, right: Any) -> Any:
        if isinstance(left, Vector) and left == right:

            def apply(left: Any, right: Any) -> Any:
                return lanewise(left, right)

            return apply


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
