"""Sums of many small trees. `predictors.boosted` describes the layout.

Leaves are whole numbers, so their sum is the same in any order and on either path.
Indices are unsigned so that numba does not test them for wrapping round.
"""

import numpy as np
from numpy import int64, uint8, uint64
from numpy.typing import NDArray

from ensemble_core.arrays import Bytes, Floats, Indices
from ensemble_core.jit.cache import compiled
from ensemble_core.learners.boosting.derived_jit import make_codes
from ensemble_core.learners.shared.bins_jit import code_of

IDENTITY, EXPONENTIAL, LOGISTIC, SOFTMAX = range(4)  # stored in model files
LANES = 256  # rows that go through a split together
LEAF_ZERO = -(2**30)  # the node of a leaf that adds nothing
_WALKERS = 256  # trees that one row goes down together
_FEW_ROWS = 24  # fewer are quicker one at a time than in mostly empty lanes

Nodes = NDArray[np.int32]
# Where its column starts, its threshold, its own place and its left child's.
Split = tuple[uint64, uint8, uint8, uint8]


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
    made_edges: NDArray[np.float32],
) -> None:
    """Add the mean of copies `first` to `last` to `out`."""
    lanes = LANES if len(x) >= _FEW_ROWS else 1
    most_columns = most_steps = 0
    for copy in range(first, last):
        most_columns = max(most_columns, spans[copy + 1, 1] - spans[copy, 1])
        most_steps = max(most_steps, spans[copy + 1, 2] - spans[copy, 2])
    chains = scales.shape[1] - 1
    codes = np.empty((x.shape[1] + most_steps, lanes), np.uint8)
    tested = np.empty(most_columns * lanes, np.uint8)
    at = np.empty(LANES, np.uint8)
    work = np.empty(max(_WALKERS, LANES), np.int64)
    totals = np.empty(lanes, np.int64)
    scores = np.empty((lanes, chains), np.float64)

    for start in range(0, len(x), lanes):
        block = x[start : start + lanes]
        for feature in used:
            for row in range(len(block)):
                codes[feature, row] = code_of(block[row, feature], edges, feature)
        for copy in range(first, last):
            own_steps = steps[spans[copy, 2] : spans[copy + 1, 2]]
            make_codes(block, own_steps, tables, terms, made_edges, codes)
            _shift(codes, columns[spans[copy, 1] : spans[copy + 1, 1]], tested)
            rounds = (spans[copy + 1, 0] - spans[copy, 0]) // chains
            for chain in range(chains):
                tree = spans[copy, 0] + chain * rounds
                if lanes == 1:
                    totals[0] = _walk(nodes, roots[tree : tree + rounds], tested, work)
                else:
                    _sweep(nodes, roots[tree : tree + rounds + 1], tested, at, work, totals)
                for row in range(len(block)):
                    units = totals[row] - rounds * LEAF_ZERO
                    scores[row, chain] = scales[copy, 1 + chain] + scales[copy, 0] * units
            _add_linked(scores, spans[copy, 3], last - first, out[start : start + lanes])


@compiled
def _shift(codes: Bytes, columns: NDArray[np.int32], tested: Bytes) -> None:
    lanes = uint64(codes.shape[1])
    for column in range(uint64(len(columns))):
        source, shift = uint64(columns[column, 0]), uint8(columns[column, 1])
        for lane in range(lanes):
            tested[column * lanes + lane] = codes[source, lane] - shift


@compiled
def _walk(nodes: Nodes, roots: Indices, tested: Bytes, walkers: Indices) -> int64:
    """One row goes a level at a time down many trees, which drop out without a branch."""
    total = int64(0)
    for start in range(0, len(roots), _WALKERS):
        left = uint64(0)
        for tree in range(uint64(start), uint64(min(start + _WALKERS, len(roots)))):
            node = int64(nodes[uint64(roots[tree])])
            walkers[left] = roots[tree]
            left += uint64(node >= 0)
            total += node & (node >> 63)
        while left:
            count, left = left, uint64(0)
            for walker in range(count):
                place = walkers[walker]
                node = int64(nodes[uint64(place)])
                place += (node & 255) + (tested[uint64(node >> 16)] > uint8(node >> 8))
                node = int64(nodes[uint64(place)])
                walkers[left] = place
                left += uint64(node >= 0)
                total += node & (node >> 63)
    return total


@compiled
def _sweep(
    nodes: Nodes, roots: Indices, tested: Bytes, at: Bytes, splits: Indices, totals: Indices
) -> None:
    """Each split in turn moves on the rows that stand at it. This is all bytes, and vectorises."""
    for lane in range(LANES):
        totals[lane] = 0
    for tree in range(len(roots) - 1):
        root, count = uint64(roots[tree]), uint64(0)
        for place in range(uint64(roots[tree + 1]) - root):
            splits[count] = place
            count += uint64(nodes[root + place] >= 0)
        for lane in range(LANES):
            at[lane] = 0
        # One split a pass would compile to masked stores, which stall. A repeat moves no row.
        last = int(count) - 1
        for split in range(0, last + 1, 3):
            one = _unpack(nodes, root, splits[uint64(split)])
            two = _unpack(nodes, root, splits[uint64(min(split + 1, last))])
            three = _unpack(nodes, root, splits[uint64(min(split + 2, last))])
            for lane in range(uint64(LANES)):
                now = _move(at[lane], one, tested[one[0] + lane])
                now = _move(now, two, tested[two[0] + lane])
                at[lane] = _move(now, three, tested[three[0] + lane])
        for lane in range(LANES):
            totals[lane] += nodes[root + at[lane]]


@compiled
def _unpack(nodes: Nodes, root: uint64, place: int64) -> Split:
    node = nodes[root + uint64(place)]
    return uint64(node >> 16) * uint64(LANES), uint8(node >> 8), uint8(place), uint8(place + node)


@compiled
def _move(now: uint8, split: Split, code: uint8) -> uint8:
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
