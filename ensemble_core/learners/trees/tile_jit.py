"""Fill the tile with a node's codes in sixteen columns, and find the range of each column."""

from typing import Any

from llvmlite import ir

from ensemble_core.jit.simd import (
    SIMD_WIDTH,
    if_below,
    inlined,
    intrinsic,
    ints,
    load,
    splat,
    store,
)
from ensemble_core.learners.trees.state_jit import (
    NODE_ROWS,
    BinnedData,
    Node,
    Rules,
    Workspace,
    random_below,
)

MOST_TRIMMED = 3  # This is the largest rank that `trimmed_range` finds.
_MOST_SHUFFLED = 2 * SIMD_WIDTH  # Longer rows are quicker to read a code at a time.


@intrinsic
def _shuffled(_: Any, values: Any, places: Any) -> Any:
    """Return `values[places]`. An element whose place is out of range is undefined."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        result = args[0]
        for i in map(ir.IntType(32), range(SIMD_WIDTH)):  # LLVM makes one instruction of this.
            element = builder.extract_element(args[0], builder.extract_element(args[1], i))
            result = builder.insert_element(result, element, i)
        return result

    return values(values, places), emit


@inlined
def lesser(a: Any, b: Any) -> Any:
    return if_below(a, b, a, b)


@inlined
def greater(a: Any, b: Any) -> Any:
    return if_below(a, b, b, a)


@inlined
def _same_code(work: Workspace, code: int) -> Any:
    return load(work.tile, code * SIMD_WIDTH)


@inlined
def copy_columns(data: BinnedData, work: Workspace, node: Node, first: int) -> tuple[Any, Any]:
    """Take the columns from `first` on. Return the lowest and the highest code of each."""
    low, high = _same_code(work, 255), _same_code(work, 0)
    for i in range(node.size):
        codes = load(work.codes, work.order[node.start + i] * data.stride + first)
        store(work.tile, NODE_ROWS + i * SIMD_WIDTH, codes)
        low, high = lesser(low, codes), greater(high, codes)
    return low, high


@inlined
def draw_columns(
    data: BinnedData, rules: Rules, work: Workspace, tried: int, wanted: int
) -> tuple[int, int]:
    """Pick random features that the node has not tried, and their shifted columns."""
    store(work.picked, 0, splat(-1))
    width = 0
    while tried < wanted and width < SIMD_WIDTH - (data.n_columns > rules.n_usable):
        other = tried + random_below(work, rules.n_usable - tried)
        feature = work.pool[other]
        work.pool[other] = work.pool[tried]
        work.pool[tried] = work.picked[width] = feature
        tried, width = tried + 1, width + 1
        if data.shifted[feature] > 0:
            work.picked[width] = data.shifted[feature]
            width += 1
    return width, tried


@inlined
def gather_columns(data: BinnedData, work: Workspace, node: Node, width: int) -> tuple[Any, Any]:
    """Take the picked columns. Return the lowest and the highest code of each.

    Unused columns get zeros, since old codes would affect the choice of method, and so break ties.
    """
    zeros, limit = _same_code(work, 0), _same_code(work, SIMD_WIDTH)
    low, high = _same_code(work, 255), zeros
    if data.stride > _MOST_SHUFFLED:
        _gather_singly(data, work, node, width)
        for i in range(node.size):
            codes = load(work.tile, NODE_ROWS + i * SIMD_WIDTH)
            low, high = lesser(low, codes), greater(high, codes)
        return low, high
    for start in range(0, data.stride, SIMD_WIDTH):
        places, elsewhere = load(work.picked, 0) - splat(start), splat(SIMD_WIDTH)
        store(work.in_block, 0, if_below(places, splat(0), elsewhere, places))
        low, high = _same_code(work, 255), zeros
        for i in range(node.size):
            at, row = NODE_ROWS + i * SIMD_WIDTH, work.order[node.start + i] * data.stride
            own = load(work.in_block, 0)  # Outside the loop, LLVM would not see the shuffle.
            codes = load(work.tile, at) if start else zeros
            codes = if_below(own, limit, _shuffled(load(work.codes, row + start), own), codes)
            store(work.tile, at, codes)
            low, high = lesser(low, codes), greater(high, codes)
    return low, high


@inlined
def _gather_singly(data: BinnedData, work: Workspace, node: Node, width: int) -> None:
    for i in range(node.size):
        at, row = NODE_ROWS + i * SIMD_WIDTH, work.order[node.start + i] * data.stride
        store(work.tile, at, splat(0))
        for place in range(SIMD_WIDTH):  # The compiler unrolls a loop of fixed length.
            if place < width:
                work.tile[at + place] = work.codes[row + work.picked[place]]


@inlined
def trimmed_range(work: Workspace, node: Node, rank: int) -> tuple[Any, Any]:
    """Return each column's second or third code from either end, which is quicker than counting.

    The cuts from the one up to the other leave `rank` rows on both sides.
    """
    low = low_2 = low_3 = _same_code(work, 255)
    high = high_2 = high_3 = _same_code(work, 0)
    for i in range(node.size):
        codes = load(work.tile, NODE_ROWS + i * SIMD_WIDTH)
        low_3, high_3 = lesser(low_3, greater(low_2, codes)), greater(high_3, lesser(high_2, codes))
        low_2, high_2 = lesser(low_2, greater(low, codes)), greater(high_2, lesser(high, codes))
        low, high = lesser(low, codes), greater(high, codes)
    if rank == 2:
        return ints(low_2), ints(high_2)
    return ints(low_3), ints(high_3)
