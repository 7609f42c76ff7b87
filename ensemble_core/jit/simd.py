"""What numba lacks for tight loops: sixteen numbers as one value, and arrays as bare pointers.

These are LLVM's generic vectors, which it maps to whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_jitable, register_model

LANES = 16
_INDEX = ir.IntType(32)

intrinsic: Any = extending.intrinsic  # its stubs count the typing context as a caller's argument
# A part of a kernel. It is never called from Python, and costs nothing to call.
inlined = register_jitable(forceinline=True, no_cfunc_wrapper=True, error_model="numpy")


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.real = dtype, dtype == types.float32
        self.vector = ir.VectorType(
            ir.FloatType() if self.real else ir.IntType(dtype.bitwidth), LANES
        )
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, kind.vector)


@intrinsic
def unchecked(_: Any, fields: Any) -> Any:
    """A named tuple with each array as a flat pointer, which saves counting its references and
    testing for negative indices. The arrays must be the kernel's arguments, which outlive it."""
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
def prefetch(_: Any, pointer: Any, index: Any) -> Any:
    """Start fetching an element into the cache."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(builder.gep(args[0], [args[1]]), cgutils.voidptr_t)
        builder.call(fetch, [address, _INDEX(0), _INDEX(3), _INDEX(1)])  # read, keep, data

    return types.void(pointer, types.intp), emit


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """One number in every lane, as a float32 or an int32."""
    kind = _Lanes(types.float32 if isinstance(number, types.Float) else types.int32)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        value = context.cast(builder, args[0], number, kind.dtype)
        first = builder.insert_element(kind.vector(None), value, _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))

    return kind(number), emit


def _address(builder: Any, pointer: Any, start: Any, kind: _Lanes) -> Any:
    return builder.bitcast(builder.gep(pointer, [start]), kind.vector.as_pointer())


@intrinsic
def load(_: Any, pointer: Any, start: Any) -> Any:
    """Sixteen elements: uint8, int32 or float32."""
    kind = _Lanes(pointer.dtype)

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.load(_address(builder, args[0], args[1], kind), align=1)

    return kind(pointer, types.intp), emit


@intrinsic
def store(_: Any, pointer: Any, start: Any, lanes: Any) -> Any:
    """Write sixteen elements, converted to the pointer's type."""
    kind = _Lanes(pointer.dtype)

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        values = _convert(builder, args[2], lanes, kind)
        builder.store(values, _address(builder, args[0], args[1], kind), align=1)

    return types.void(pointer, types.intp, lanes), emit


def _convert(builder: Any, values: Any, source: _Lanes, target: _Lanes) -> Any:
    if source == target:
        return values
    if source.real:
        return builder.fptoui(values, target.vector)
    if target.real:
        return (builder.sitofp if source.dtype.signed else builder.uitofp)(values, target.vector)
    return (builder.zext if target.dtype.signed else builder.trunc)(values, target.vector)


def _conversion(kind: _Lanes) -> Any:
    @intrinsic
    def convert(_: Any, lanes: Any) -> Any:
        return kind(lanes), lambda _, builder, __, args: _convert(builder, args[0], lanes, kind)

    return convert


floats, ints = _conversion(_Lanes(types.float32)), _conversion(_Lanes(types.int32))


@intrinsic
def unzip(_: Any, first: Any, second: Any) -> Any:
    """The even and the odd elements of two vectors laid end to end."""
    result = types.UniTuple(first, 2)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        picks = [ir.VectorType(_INDEX, LANES)(list(range(odd, 2 * LANES, 2))) for odd in (0, 1)]
        return context.make_tuple(
            builder, result, [builder.shuffle_vector(*args, p) for p in picks]
        )

    return result(first, first), emit


@intrinsic
def if_below(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if a < b else otherwise`."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        whole = builder.icmp_signed if a.dtype == types.int32 else builder.icmp_unsigned
        below = (builder.fcmp_ordered if a.real else whole)("<", args[0], args[1])
        return builder.select(below, args[2], args[3])

    return then(a, a, then, then) if (a, then) == (b, otherwise) else None, emit


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """The largest lane. None may be NaN."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        element = lanes.vector.element
        rule = "fmax" if lanes.real else "smax" if lanes.dtype.signed else "umax"
        name = f"llvm.vector.reduce.{rule}.v{LANES}{element.intrinsic_name}"
        kind = ir.FunctionType(element, [lanes.vector])
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, args, fastmath=("nnan",) if lanes.real else ())

    return lanes.dtype(lanes), emit


def _define(operators: list[Callable[..., Any]], on_floats: str, on_ints: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        instruction = on_floats if a.real else on_ints
        return a(a, b), lambda _, builder, __, args: getattr(builder, instruction)(*args)

    def choose(a, b):  # type: ignore[no-untyped-def]  # numba wants the lambda's own signature
        return (lambda a, b: apply(a, b)) if isinstance(a, _Lanes) and a == b else None

    for each in operators:
        overload(each)(choose)


_define([operator.add, operator.iadd], "fadd", "add")
_define([operator.sub], "fsub", "sub")
_define([operator.mul], "fmul", "mul")
_define([operator.truediv], "fdiv", "sdiv")
