"""Vectors of floats and raw addresses for Numba loops.

Numba's own loops keep their sums in memory. A `Vector` stays in registers: it is a few parts of 64
bytes, which LLVM splits further where registers are narrower. Each function takes its
element type and width from a vector `like`.

Addresses are plain integers, so that one loop can serve any number of tensors.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

_I32, _PART = ir.IntType(32), 64


class Vector(types.Type):
    def __init__(self, dtype: types.Float, parts: int) -> None:
        self.dtype, self.parts = dtype, parts
        element = ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType()
        self.part = ir.VectorType(element, 8 * _PART // dtype.bitwidth)
        super().__init__(f"Vector({dtype}, {parts})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.ArrayType(vector.part, vector.parts))


def _emit(result: Any, operands: tuple[Any, ...], body: Callable[..., Any]) -> tuple[Any, Any]:
    """The signature and code generator of an intrinsic whose code is `body(builder, *args)`."""
    return result(*operands), lambda context, builder, _, args: body(builder, *args)


def partwise(vector: Vector, operands: tuple[Any, ...], body: Callable[..., Any]) -> Any:
    """An intrinsic whose result has the parts `body(builder, part, *parts_of_args)`."""

    def whole(builder: Any, *args: Any) -> Any:
        parts = []
        for part in range(vector.parts):
            pieces = [
                builder.extract_value(arg, part) if isinstance(kind, Vector) else arg
                for arg, kind in zip(args, operands, strict=True)
            ]
            parts.append(body(builder, part, *pieces))
        return cgutils.pack_array(builder, parts)

    return _emit(vector, operands, whole)


def splat_lanes(builder: Any, value: Any, lanes: int) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _I32(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, lanes)(None))


def call_llvm(builder: Any, name: str, vector: Any, result: Any, *args: Any) -> Any:
    name = f"llvm.{name}.v{vector.count}f{8 * _PART // vector.count}" + ".p0" * ("masked" in name)
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _place(builder: Any, vector: Any, part: int, address: Any, size: Any) -> tuple[Any, Any, Any]:
    """The pointer to a part, its alignment, and the mask of its lanes within `size` bytes."""
    lanes, start = vector.count, part * _PART
    pointer = builder.inttoptr(builder.add(address, address.type(start)), vector.as_pointer())
    bytes_ = ir.VectorType(_I32, lanes)(list(range(start, start + _PART, _PART // lanes)))
    limit = splat_lanes(builder, builder.trunc(size, _I32), lanes)
    return pointer, _I32(_PART // lanes), builder.icmp_signed("<", bytes_, limit)


@intrinsic(prefer_literal=True)
def zeros(_: Any, scalar: Any, size: Any) -> Any:
    """A zero vector with the type of `scalar`, of `size` bytes: a constant multiple of 64."""
    vector = Vector(scalar, size.literal_value // _PART)
    return partwise(vector, (scalar, size), lambda *_: vector.part(None))


@intrinsic
def nbytes(_: Any, like: Any) -> Any:
    """The size of a vector or a scalar."""
    size = like.parts * _PART if isinstance(like, Vector) else like.bitwidth // 8
    return _emit(types.int64, (like,), lambda *_: ir.IntType(64)(size))


@intrinsic
def peek(_: Any, like: Any, address: Any, index: Any) -> Any:
    """Element `index` of the array at `address`, whose type is that of the scalar `like`."""

    def body(b: Any, x: Any, address: Any, index: Any) -> Any:
        return b.load(b.gep(b.inttoptr(address, x.type.as_pointer()), [index]))

    return _emit(like, (like, types.int64, types.int64), body)


@intrinsic
def load(_: Any, like: Any, address: Any, size: Any) -> Any:
    """The vector at `address`, reading at most `size` bytes; lanes past them are zero."""

    def body(b: Any, part: int, x: Any, address: Any, size: Any) -> Any:
        place = _place(b, x.type, part, address, size)
        return call_llvm(b, "masked.load", x.type, x.type, *place, x.type(None))

    return partwise(like, (like, types.int64, types.int64), body)


@intrinsic
def store(_: Any, value: Any, address: Any, size: Any) -> Any:
    """Write at most `size` bytes of a vector."""

    def body(b: Any, part: int, x: Any, address: Any, size: Any) -> Any:
        pointer, align, mask = _place(b, x.type, part, address, size)
        with b.if_else(b.icmp_signed(">=", size, size.type((part + 1) * _PART))) as (whole, some):
            with whole:  # some CPUs are slow at masked stores
                b.store(x, pointer, align=align.constant)
            with some:
                call_llvm(b, "masked.store", x.type, ir.VoidType(), x, pointer, align, mask)
        return x

    return partwise(value, (value, types.int64, types.int64), body)


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    return partwise(a, (a, a), lambda builder, _, x, y: builder.fadd(x, y))


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, where `a` is a vector or a scalar."""

    def body(builder: Any, _: int, x: Any, y: Any, z: Any) -> Any:
        x = x if isinstance(a, Vector) else splat_lanes(builder, x, y.type.count)
        return call_llvm(builder, "fmuladd", y.type, y.type, x, y, z)

    return partwise(b, (a if isinstance(a, Vector) else b.dtype, b, b), body)
