"""What numba lacks for tight loops: sixteen floats as one value, and arrays as bare pointers.

These are LLVM's generic vectors, which it maps to whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_jitable, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)

# A part of a kernel. It is never called from Python, and costs nothing to call.
inlined = register_jitable(forceinline=True, error_model="numpy")


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _LanesType()


@intrinsic
def unchecked(_: Any, fields: Any) -> Any:
    """A named tuple with each array as a flat pointer, which saves counting its references and
    testing for negative indices. The caller keeps the arrays alive."""
    kinds = [types.CPointer(k.dtype) if isinstance(k, types.Array) else k for k in fields]
    result = types.BaseTuple.from_types(kinds, fields.instance_class)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        values = [
            context.make_array(k)(context, builder, v).data if isinstance(k, types.Array) else v
            for k, v in zip(fields, cgutils.unpack_tuple(builder, args[0]), strict=True)
        ]
        return context.make_tuple(builder, result, values)

    return result(fields), emit


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """One number in every lane."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        value = context.cast(builder, args[0], number, types.float32)
        first = builder.insert_element(_VECTOR(None), value, _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))

    return _LANES(number), emit


def _address(builder: Any, pointer: Any, start: Any, element: Any) -> Any:
    kind = ir.VectorType(element, LANES)
    return builder.bitcast(builder.gep(pointer, [start]), kind.as_pointer())


@intrinsic
def load(_: Any, pointer: Any, start: Any) -> Any:
    """Sixteen floats or bytes."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        element = context.get_data_type(pointer.dtype)
        values = builder.load(_address(builder, args[0], args[1], element), align=1)
        return values if pointer.dtype == types.float32 else builder.uitofp(values, _VECTOR)

    return _LANES(pointer, types.intp), emit


@intrinsic
def store(_: Any, pointer: Any, start: Any, lanes: Any) -> Any:
    """Write sixteen floats, or bytes rounded down."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        element, values = context.get_data_type(pointer.dtype), args[2]
        if pointer.dtype != types.float32:
            values = builder.fptoui(values, ir.VectorType(element, LANES))
        builder.store(values, _address(builder, args[0], args[1], element), align=1)

    return types.void(pointer, types.intp, lanes), emit


@intrinsic
def if_below(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if a < b else otherwise`."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], args[1]), args[2], args[3])

    return _LANES(a, b, then, otherwise), emit


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """The largest lane. None may be NaN."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [_VECTOR])
        name = f"llvm.vector.reduce.fmax.v{LANES}f32"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, args, fastmath=("nnan",))

    return types.float32(lanes), emit


def _define(operators: list[Callable[..., Any]], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _LANES(a, b), lambda _, builder, __, args: getattr(builder, instruction)(*args)

    def choose(a, b):  # type: ignore[no-untyped-def]  # numba wants the lambda's own signature
        return (lambda a, b: apply(a, b)) if a == b == _LANES else None

    for each in operators:
        overload(each)(choose)


_define([operator.add, operator.iadd], "fadd")
_define([operator.sub], "fsub")
_define([operator.mul], "fmul")
_define([operator.truediv], "fdiv")
