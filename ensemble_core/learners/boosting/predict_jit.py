"""The compiled loops that predict with boosted trees. `predictor` describes the layout.

Leaves are integers, so their sum is the same in any order, for one row or for a block of rows.
Indices are unsigned so that numba does not test them for negative values.
"""

import numpy as np
from numpy import int64, uint8, uint64
from numpy.typing import NDArray

from ensemble_core.arrays import Bytes, Floats, Indices
from ensemble_core.jit.cache import compiled
from ensemble_core.learners.shared.bins_jit import code_of

IDENTITY, EXPONENTIAL, LOGISTIC, SOFTMAX = range(4)  # Model files store these numbers.
_BLOCK_ROWS = 256  # This many rows go through a split together.
LEAF_ZERO = -(2**30)  # This node is a leaf that adds nothing.
_TREES_AT_ONCE = 256  # One row goes down this many trees together.
_FEW_ROWS = 24  # Fewer rows are quicker one at a time than in a mostly empty block.

Nodes = NDArray[np.int32]
# A split holds where its column starts, its threshold, its own position and its left child's.
_Unpacked = tuple[uint64, uint8, uint8, uint8]

# Model files store these kinds of derived feature. Two look a code up, and the rest bin a number.
LEVEL, PAIR, LINEAR, RATIO, PRODUCT = range(5)


@compiled
def predict_boosted(
    x: Floats,
    first: int,
    last: int,
    out: Floats,
    spans: Indices,
    scales: Floats,
    nodes: Nodes,
    roots: Indices,
    columns: NDArray[np.int32],
    used: Indices,
    edges: Floats,
    steps: Indices,
    tables: Bytes,
    terms: Floats,
    derived_edges: NDArray[np.float32],
) -> None:
    """Add the mean of copies `first` to `last` to `out`."""
    block_rows = _BLOCK_ROWS if len(x) >= _FEW_ROWS else 1
    most_columns = most_steps = 0
    for copy in range(first, last):
        most_columns = max(most_columns, spans[copy + 1, 1] - spans[copy, 1])
        most_steps = max(most_steps, spans[copy + 1, 2] - spans[copy, 2])
    chains = scales.shape[1] - 1
    codes = np.empty((x.shape[1] + most_steps, block_rows), np.uint8)
    tested = np.empty(most_columns * block_rows, np.uint8)
    at = np.empty(_BLOCK_ROWS, np.uint8)
    work = np.empty(max(_TREES_AT_ONCE, _BLOCK_ROWS), np.int64)
    totals = np.empty(block_rows, np.int64)
    scores = np.empty((block_rows, chains), np.float64)

    for start in range(0, len(x), block_rows):
        block = x[start : start + block_rows]
        for feature in used:
            for row in range(len(block)):
                codes[feature, row] = code_of(block[row, feature], edges, feature)
        for copy in range(first, last):
            own_steps = steps[spans[copy, 2] : spans[copy + 1, 2]]
            derive_codes(block, own_steps, tables, terms, derived_edges, codes)
            _shift(codes, columns[spans[copy, 1] : spans[copy + 1, 1]], tested)
            rounds = (spans[copy + 1, 0] - spans[copy, 0]) // chains
            for chain in range(chains):
                tree = spans[copy, 0] + chain * rounds
                if block_rows == 1:
                    totals[0] = _sum_for_row(nodes, roots[tree : tree + rounds], tested, work)
                else:
                    _sum_for_block(nodes, roots[tree : tree + rounds + 1], tested, at, work, totals)
                for row in range(len(block)):
                    units = totals[row] - rounds * LEAF_ZERO
                    scores[row, chain] = scales[copy, 1 + chain] + scales[copy, 0] * units
            _add_linked(scores, spans[copy, 3], last - first, out[start : start + block_rows])


@compiled
def _shift(codes: Bytes, columns: NDArray[np.int32], tested: Bytes) -> None:
    block_rows = uint64(codes.shape[1])
    for column in range(uint64(len(columns))):
        source, shift = uint64(columns[column, 0]), uint8(columns[column, 1])
        for row in range(block_rows):
            tested[column * block_rows + row] = codes[source, row] - shift


@compiled
def _sum_for_row(nodes: Nodes, roots: Indices, tested: Bytes, positions: Indices) -> int64:
    """Move one row down many trees, a level at a time. Finished trees drop out without a branch."""
    total = int64(0)
    for start in range(0, len(roots), _TREES_AT_ONCE):
        left = uint64(0)
        for tree in range(uint64(start), uint64(min(start + _TREES_AT_ONCE, len(roots)))):
            node = int64(nodes[uint64(roots[tree])])
            positions[left] = roots[tree]
            left += uint64(node >= 0)
            total += node & (node >> 63)
        while left:
            count, left = left, uint64(0)
            for active in range(count):
                place = positions[active]
                node = int64(nodes[uint64(place)])
                place += (node & 255) + (tested[uint64(node >> 16)] > uint8(node >> 8))
                node = int64(nodes[uint64(place)])
                positions[left] = place
                left += uint64(node >= 0)
                total += node & (node >> 63)
    return total


@compiled
def _sum_for_block(
    nodes: Nodes, roots: Indices, tested: Bytes, at: Bytes, splits: Indices, totals: Indices
) -> None:
    """Apply each split in turn to the block's rows that are at it. Byte arithmetic vectorises."""
    for row in range(_BLOCK_ROWS):
        totals[row] = 0
    for tree in range(len(roots) - 1):
        root, count = uint64(roots[tree]), uint64(0)
        for place in range(uint64(roots[tree + 1]) - root):
            splits[count] = place
            count += uint64(nodes[root + place] >= 0)
        for row in range(_BLOCK_ROWS):
            at[row] = 0
        # A pass applies three splits, since one would compile to masked stores, which stall.
        # Repeating the last split moves no row.
        last = int(count) - 1
        for split in range(0, last + 1, 3):
            one = _unpack(nodes, root, splits[uint64(split)])
            two = _unpack(nodes, root, splits[uint64(min(split + 1, last))])
            three = _unpack(nodes, root, splits[uint64(min(split + 2, last))])
            for row in range(uint64(_BLOCK_ROWS)):
                now = _move(at[row], one, tested[one[0] + row])
                now = _move(now, two, tested[two[0] + row])
                at[row] = _move(now, three, tested[three[0] + row])
        for row in range(_BLOCK_ROWS):
            totals[row] += nodes[root + at[row]]


@compiled
def _unpack(nodes: Nodes, root: uint64, place: int64) -> _Unpacked:
    node = nodes[root + uint64(place)]
    return (
        uint64(node >> 16) * uint64(_BLOCK_ROWS),
        uint8(node >> 8),
        uint8(place),
        uint8(place + node),
    )


@compiled
def _move(now: uint8, split: _Unpacked, code: uint8) -> uint8:
    _, threshold, place, child = split
    return uint8(child + (code > threshold)) if now == place else now


@compiled(error_model="numpy")
def _add_linked(scores: Floats, link: int, copies: int, out: Floats) -> None:
    for row in range(len(out)):
        score = scores[row, 0]
        if link == IDENTITY:
            out[row, 0] += score / copies
        elif link == EXPONENTIAL:
            out[row, 0] += np.exp(score) / copies
        elif link == LOGISTIC:
            odds = np.exp(min(score, 700.0))
            out[row, 0] += 1 / (1 + odds) / copies
            out[row, 1] += odds / (1 + odds) / copies
        else:
            total = 0.0
            for chain in range(scores.shape[1]):
                score = max(score, scores[row, chain])
            for chain in range(scores.shape[1]):
                scores[row, chain] = np.exp(scores[row, chain] - score)
                total += scores[row, chain]
            for chain in range(scores.shape[1]):
                out[row, chain] += scores[row, chain] / (total * copies)


@compiled(error_model="numpy")
def derive_codes(
    x: Floats,
    steps: Indices,
    tables: Bytes,
    terms: Floats,
    edges: NDArray[np.float32],
    codes: Bytes,
) -> None:
    """Fill in the derived features' rows of `codes`, which follow those of the features of `x`."""
    for step in range(len(steps)):
        kind, first, second = steps[step, 0], steps[step, 1], steps[step, 2]
        height, width = steps[step, 3], steps[step, 4]
        start, cuts = steps[step, 5], steps[step, 6]
        for row in range(len(x)):
            if kind == LEVEL:
                level = x[row, first]
                code = tables[start + (int(level) + 1 if 0 <= level < height - 1 else 0)]
            elif kind == PAIR:
                down = min(codes[first, row], height - 1)
                code = tables[start + down * width + min(codes[second, row], width - 1)]
            else:
                if kind == RATIO:
                    value = x[row, first] / x[row, second]
                elif kind == PRODUCT:
                    value = x[row, first] * x[row, second]
                else:
                    value = 0.0
                    for term in range(start, start + height):
                        part = (x[row, int(terms[term, 0])] - terms[term, 1]) * terms[term, 2]
                        value += part if part == part else 0.0
                code = code_of(value, edges, cuts)
            codes[x.shape[1] + step, row] = code
