"""Arithmetic on a line, which is a `simd.Vector` of 64 bytes, and access to it by array index.

The rows of a connectome are too short for the compiler's own vectoriser, whose set-up and scalar
remainder would take most of the time.
"""

import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload
from numpy import ndarray as Array

from ptgeo.kernels import simd
from ptgeo.kernels.jit import serial
from ptgeo.kernels.simd import Vector, call_llvm, partwise, splat_lanes

BYTES = 64


@serial
def load(array: Array, index: tuple) -> Any:
    """The line that starts at `array[index]`, with zeros past the end of the last axis.

    An index that is one short takes that whole axis, which must then be exactly one line long.
    """
    address, size = _span(array, index)
    return simd.load(fill(array, 0), address, size)


@serial
def store(array: Array, index: tuple, line: Any) -> None:
    """Write `line` where `load` would read."""
    address, size = _span(array, index)
    simd.store(line, address, size)


@intrinsic
def _span(_: Any, array: Any, index: Any) -> Any:
    """The address of `array[index]`, and the bytes from there to the end of the last axis."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = context.make_array(array)(context, builder, args[0])
        at = cgutils.unpack_tuple(builder, args[1])
        number = at[0].type
        if len(at) < array.ndim:
            at, size = [*at, number(0)], number(BYTES)
        else:
            left = builder.sub(builder.extract_value(value.shape, array.ndim - 1), at[-1])
            size = builder.mul(left, number(array.dtype.bitwidth // 8))
        address = cgutils.get_item_pointer(context, builder, array, value, at)
        return cgutils.pack_array(builder, [builder.ptrtoint(address, number), size])

    return types.UniTuple(types.intp, 2)(array, types.UniTuple(types.intp, len(index))), emit


@intrinsic
def fill(_: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, in the precision of the array `like`."""
    line = Vector(like.dtype, 1)
    return partwise(
        line, (like, like.dtype), lambda b, _, __, x: splat_lanes(b, x, line.part.count)
    )


@intrinsic
def total(_: Any, line: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x, scalar = builder.extract_value(args[0], 0), line.part.element
        out = call_llvm(builder, "vector.reduce.fadd", x.type, scalar, scalar(0), x)
        out.fastmath.update(["reassoc", "nsz"])
        return out

    return line.dtype(line), emit


@intrinsic
def where_positive(_: Any, test: Any, value: Any) -> Any:
    """`value`, but 0 in the lanes where `test <= 0`."""

    def body(b: Any, _: int, x: Any, y: Any) -> Any:
        return b.select(b.fcmp_unordered(">", x, x.type(None)), y, x.type(None))

    return partwise(value, (test, value), body)


@intrinsic
def without(_: Any, line: Any, lane: Any) -> Any:
    """`line` with 0 in one lane."""
    zero = line.part.element(0)
    return partwise(line, (line, types.intp), lambda b, _, x, at: b.insert_element(x, zero, at))


def _unary(name: str) -> Callable[..., Any]:
    @intrinsic
    def apply(_: Any, line: Any) -> Any:
        return partwise(line, (line,), lambda b, _, x: call_llvm(b, name, x.type, x.type, x))

    return apply


def _binary(symbol: Any, name: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return partwise(a, (a, b), lambda ir, _, x, y: getattr(ir, name)(x, y, flags=["contract"]))

    def on_lines(a: Any, b: Any) -> Any:
        return apply(a, b)

    @overload(symbol)
    def choose(a: Any, b: Any) -> Any:
        return on_lines if isinstance(a, Vector) and a == b else None


absolute, sqrt = _unary("fabs"), _unary("sqrt")
_binary(operator.add, "fadd")
_binary(operator.sub, "fsub")
_binary(operator.mul, "fmul")
_binary(operator.truediv, "fdiv")
