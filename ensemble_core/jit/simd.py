"""SIMD vectors of sixteen numbers, and arrays as bare pointers, both of which numba lacks.

The vectors are LLVM's generic ones, which it maps to whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_jitable, register_model

SIMD_WIDTH = 16
_INDEX = ir.IntType(32)

# Its stubs wrongly count the typing context as a caller's argument.
intrinsic: Any = extending.intrinsic
# This marks a part of a compiled loop, which is never called from Python and costs nothing to call.
inlined = register_jitable(forceinline=True, no_cfunc_wrapper=True, error_model="numpy")


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.real = dtype, dtype == types.float32
        self.vector = ir.VectorType(
            ir.FloatType() if self.real else ir.IntType(dtype.bitwidth), SIMD_WIDTH
        )
        super().__init__(f"Vector({dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, kind.vector)


@intrinsic
def unchecked(_: Any, fields: Any) -> Any:
    """Return a named tuple with each array replaced by a flat pointer.

    This saves counting references and testing for negative indices. The arrays must be arguments of
    the compiled loop, so that they outlive the pointers.
    """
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
        # The constants ask to read data, and to keep it in every cache.
        builder.call(fetch, [address, _INDEX(0), _INDEX(3), _INDEX(1)])

    return types.void(pointer, types.intp), emit


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """Return a float32 or int32 vector with `number` in every element."""
    kind = _Vector(types.float32 if isinstance(number, types.Float) else types.int32)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        value = context.cast(builder, args[0], number, kind.dtype)
        first = builder.insert_element(kind.vector(None), value, _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, SIMD_WIDTH)(None))

    return kind(number), emit


def _address(builder: Any, pointer: Any, start: Any, kind: _Vector) -> Any:
    return builder.bitcast(builder.gep(pointer, [start]), kind.vector.as_pointer())


@intrinsic
def load(_: Any, pointer: Any, start: Any) -> Any:
    """Read sixteen elements of uint8, int32 or float32."""
    kind = _Vector(pointer.dtype)

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.load(_address(builder, args[0], args[1], kind), align=1)

    return kind(pointer, types.intp), emit


@intrinsic
def store(_: Any, pointer: Any, start: Any, operand: Any) -> Any:
    """Write sixteen elements, converted to the pointer's type."""
    kind = _Vector(pointer.dtype)

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        values = _convert(builder, args[2], operand, kind)
        builder.store(values, _address(builder, args[0], args[1], kind), align=1)

    return types.void(pointer, types.intp, operand), emit


def _convert(builder: Any, values: Any, source: _Vector, target: _Vector) -> Any:
    if source == target:
        return values
    if source.real:
        return builder.fptoui(values, target.vector)
    if target.real:
        return (builder.sitofp if source.dtype.signed else builder.uitofp)(values, target.vector)
    return (builder.zext if target.dtype.signed else builder.trunc)(values, target.vector)


def _conversion(kind: _Vector) -> Any:
    @intrinsic
    def convert(_: Any, operand: Any) -> Any:
        return kind(operand), lambda _, builder, __, args: _convert(builder, args[0], operand, kind)

    return convert


floats, ints = _conversion(_Vector(types.float32)), _conversion(_Vector(types.int32))


@intrinsic
def unzip(_: Any, first: Any, second: Any) -> Any:
    """Return the even and the odd elements of two vectors laid end to end."""
    result = types.UniTuple(first, 2)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        picks = [
            ir.VectorType(_INDEX, SIMD_WIDTH)(list(range(odd, 2 * SIMD_WIDTH, 2))) for odd in (0, 1)
        ]
        return context.make_tuple(
            builder, result, [builder.shuffle_vector(*args, p) for p in picks]
        )

    return result(first, first), emit


@intrinsic
def if_below(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Return `then if a < b else otherwise`, element by element."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        whole = builder.icmp_signed if a.dtype == types.int32 else builder.icmp_unsigned
        below = (builder.fcmp_ordered if a.real else whole)("<", args[0], args[1])
        return builder.select(below, args[2], args[3])

    return then(a, a, then, then) if (a, then) == (b, otherwise) else None, emit


@intrinsic
def largest(_: Any, operand: Any) -> Any:
    """Return the largest element. No element may be NaN."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        element = operand.vector.element
        rule = "fmax" if operand.real else "smax" if operand.dtype.signed else "umax"
        name = f"llvm.vector.reduce.{rule}.v{SIMD_WIDTH}{element.intrinsic_name}"
        kind = ir.FunctionType(element, [operand.vector])
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, args, fastmath=("nnan",) if operand.real else ())

    return operand.dtype(operand), emit


def _define(operators: list[Callable[..., Any]], on_floats: str, on_ints: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        instruction = on_floats if a.real else on_ints
        return a(a, b), lambda _, builder, __, args: getattr(builder, instruction)(*args)

    def choose(a, b):  # type: ignore[no-untyped-def]  # numba wants the lambda's own signature
        return (lambda a, b: apply(a, b)) if isinstance(a, _Vector) and a == b else None

    for each in operators:
        overload(each)(choose)


_define([operator.add, operator.iadd], "fadd", "add")
_define([operator.sub], "fsub", "sub")
_define([operator.mul], "fmul", "mul")
_define([operator.truediv], "fdiv", "sdiv")
