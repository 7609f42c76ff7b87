"""Compute one tile of a matrix product, held in vector registers from start to finish.

numba's vectoriser stores its sums after every step, which costs most of the processor's speed, so
this loop is written in LLVM's vector types. LLVM fits them to whatever the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

ROWS, COLUMNS = 4, 32

_VECTOR = ir.VectorType(ir.FloatType(), COLUMNS)


@intrinsic
def multiply_tile(
    _: Any, inputs: Any, row: Any, packed: Any, start: Any, depth: Any, out: Any, column: Any
) -> Any:
    """Fill the tile of `out` at (`row`, `column`) with `inputs[:, :depth] @ weights + bias`.

    From `start`, `packed` holds `depth` rows of weights and then the bias, each `COLUMNS`
    long. Every sum runs in the same order, so a row's result does not depend on its neighbours.
    """
    signature = types.void(inputs, types.intp, packed, types.intp, types.intp, out, types.intp)
    return signature, _emit


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    _, row, _, start, depth, _, column = arguments
    inputs, packed, out = 0, 2, 5

    def pointer(argument: int, *index: Any) -> Any:
        kind = signature.args[argument]
        array = context.make_array(kind)(context, builder, arguments[argument])
        return cgutils.get_item_pointer(context, builder, kind, array, index)

    def as_vector(address: Any) -> Any:
        return builder.bitcast(address, _VECTOR.as_pointer())

    def packed_row(k: Any) -> Any:
        at = builder.add(start, builder.mul(k, k.type(COLUMNS)))
        return builder.load(as_vector(pointer(packed, at)), align=4)

    def broadcast(value: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), COLUMNS)(None))

    multiply_add = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_VECTOR, [_VECTOR] * 3), f"llvm.fmuladd.v{COLUMNS}f32"
    )
    rows = [builder.add(row, row.type(i)) for i in range(ROWS)]
    sums = [cgutils.alloca_once_value(builder, packed_row(depth)) for _ in rows]
    with cgutils.for_range(builder, depth) as loop:
        weights = packed_row(loop.index)
        for i, total in zip(rows, sums, strict=True):
            value = broadcast(builder.load(pointer(inputs, i, loop.index)))
            builder.store(builder.call(multiply_add, [value, weights, builder.load(total)]), total)
    for i, total in zip(rows, sums, strict=True):
        builder.store(builder.load(total), as_vector(pointer(out, i, column)), align=4)
