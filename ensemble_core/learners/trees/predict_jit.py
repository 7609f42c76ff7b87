"""The compiled loops that predict with deep trees.

A tree is a run of int32 words. A node has three: its test, `column << 8 | cut`, then the links for
codes up to the cut and above it. A feature has two columns: its code and, so that missing values
can go right, `code - 1` wrapped to a byte. A category's code is the tree's own rank of the level.

A positive link is the distance to the next node. A negative one is a leaf, and `~link` is
- for regression and two classes, a float32 (see `number_leaf`);
- for more classes, the class itself or, from `classes` up, where in the tree to find pairs of
  a class and its share, which add up to `WHOLE`.
"""

from typing import Any, NamedTuple

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.jit.cache import compiled
from ensemble_core.jit.simd import inlined, prefetch, unchecked
from ensemble_core.learners.shared.bins_jit import code_of

NODE = 3
FEATURE_SHIFT = 9  # Shifting a test by this gives its feature.
WHOLE = 1 << 30
_MOST_ROWS = 4096  # At most this many rows go through a tree while it is in the cache.
_FEW_ROWS = 128  # With fewer rows, several trees are walked together.
_TILE_BYTES = 1 << 19
_UPPER_NODES = 256  # A byte can number this many nodes at the top of a tree.


class _Trees(NamedTuple):
    words: Any
    starts: Any  # These say where each tree starts, and where the last ends.
    scales: Any
    ranks: Any
    slots: int  # Each tree has this many ranks.
    categories: Any
    n_categories: int


class _Batch(NamedTuple):
    coded: Any  # The shape is (features, rows).
    used: Any  # Only these features have codes.
    n_used: int
    rows: int
    out: Any
    outputs: int


class _Walks(NamedTuple):
    """A walk is one row on its way through one tree."""

    capacity: int
    tile: Any  # The codes have the shape (columns, walks).
    going: Any  # These walks are unfinished.
    nodes: Any  # Each unfinished walk is at one of these.
    links: Any  # Each walk took this link last.
    upper: Any  # The tree's upper nodes come first, and then the number of words beneath each.
    at_upper: Any  # Each walk is at one of these upper nodes.


@inlined
def number_leaf(value: float) -> int:
    """Encode a leaf. A float32 between -2 and 2 has a spare exponent bit, which marks it."""
    bits = np.int64(np.float32(min(max(value, -1.9999999), 1.9999999)).view(np.uint32))
    return ~int((bits << 1 | bits >> 31) & 0x7FFFFFFF)


@inlined
def _leaf_number(leaf: int) -> float:
    return np.float64(np.uint32(leaf >> 1 | leaf << 31).view(np.float32))


@compiled
def code_rows(x: Floats, used: Indices, edges: Floats, slots: Indices, coded: np.ndarray) -> None:
    """Fill `coded` with each number's bin code, and each category's slot (0 if unknown)."""
    for top in range(0, len(x), 256):
        for feature in used:
            for row in range(np.uint64(top), np.uint64(min(top + 256, len(x)))):
                value = x[row, feature]
                if slots[feature]:
                    coded[feature, row] = min(value + 1, slots[feature] - 1) if value >= 0 else 0
                else:
                    coded[feature, row] = code_of(value, edges, feature)


@compiled
def take_rows(coded: np.ndarray, rows: Indices, taken: np.ndarray) -> None:
    """Do `taken[:] = coded[:, rows]`, which numpy does several times as slowly."""
    for feature in range(len(coded)):
        for i in range(len(rows)):
            taken[feature, i] = coded[feature, np.uint64(rows[i])]


@compiled(error_model="numpy")
def average_trees(
    coded: np.ndarray,
    used: Indices,
    categories: Indices,
    words: np.ndarray,
    starts: Indices,
    scales: Floats,
    ranks: np.ndarray,
    first: int,
    end: int,
    out: Floats,
) -> None:
    """Put in `out`, which holds zeros, the mean of the trees from `first` to `end`."""
    features, rows = coded.shape
    wanted = rows if rows >= _FEW_ROWS else min(rows * (end - first), 4 * _FEW_ROWS)
    capacity = min(wanted, _MOST_ROWS, _TILE_BYTES // (2 * len(used) + 1))
    # An odd number of cache lines keeps the columns from colliding in the cache.
    capacity = (capacity + 63) & ~63 | 64
    small = np.empty((2 * features + 1) * capacity, np.uint8)
    places = np.empty(3 * capacity + 2 * _UPPER_NODES, np.int64)
    nodes, links, upper = places[capacity:], places[2 * capacity :], places[3 * capacity :]
    trees = _Trees(words, starts, scales, ranks, ranks.shape[1], categories, len(categories))
    batch = _Batch(coded, used, len(used), rows, out, out.shape[1])
    walks = _Walks(capacity, small[capacity:], places, nodes, links, upper, small)
    _average(trees, batch, walks, first, end)


@inlined
def _average(forest: _Trees, request: _Batch, scratch: _Walks, first: int, end: int) -> None:
    trees, batch, walks = unchecked(forest), unchecked(request), unchecked(scratch)
    for top in range(0, batch.rows, walks.capacity):
        rows = min(walks.capacity, batch.rows - top)
        together = 1 if rows >= _FEW_ROWS else min(walks.capacity // rows, end - first)
        _fill_tile(batch, walks, top, rows, together)
        for tree in range(first, end, together):
            count = min(together, end - tree)
            for copy in range(count):
                _rank_levels(trees, batch, walks, tree + copy, top, rows, copy * rows)
                for walk in range(copy * rows, (copy + 1) * rows):
                    walks.going[walk], walks.nodes[walk] = walk, trees.starts[tree + copy]
            if rows >= _FEW_ROWS:
                _apply_upper_nodes(trees, walks, tree, rows)
            _descend(trees, walks, count * rows)
            for copy in range(count):
                _add_leaves(trees, batch, walks, tree + copy, top, rows, copy * rows, end - first)
    if batch.outputs > 1:
        for at in range(0, batch.rows * batch.outputs, batch.outputs):
            if batch.outputs == 2:
                batch.out[at] = end - first - batch.out[at + 1]
            for label in range(batch.outputs):
                batch.out[at + label] /= end - first


@inlined
def _fill_tile(batch: _Batch, walks: _Walks, top: int, rows: int, copies: int) -> None:
    for half in range(2 * batch.n_used):
        column = 2 * batch.used[half >> 1] + (half & 1)
        source, at = (column >> 1) * batch.rows + top, column * walks.capacity
        if rows == 1:
            code = batch.coded[source] - (column & 1)
            for copy in range(copies):
                walks.tile[at + copy] = code
        else:
            for copy in range(copies):
                for row in range(rows):
                    walks.tile[at + copy * rows + row] = batch.coded[source + row] - (column & 1)


@inlined
def _rank_levels(
    trees: _Trees, batch: _Batch, walks: _Walks, tree: int, top: int, rows: int, walk: int
) -> None:
    for category in range(trees.n_categories):
        feature = trees.categories[2 * category]
        ranks = tree * trees.slots + trees.categories[2 * category + 1]
        source, at = feature * batch.rows + top, 2 * feature * walks.capacity + walk
        if rows == 1:
            walks.tile[at] = trees.ranks[ranks + batch.coded[source]]
        else:
            for row in range(rows):
                walks.tile[at + row] = trees.ranks[ranks + batch.coded[source + row]]


@inlined
def _apply_upper_nodes(trees: _Trees, walks: _Walks, tree: int, rows: int) -> None:
    """Apply each node with a large subtree to all rows.

    SIMD tests dozens of rows at a time, which is quicker than finding those that reach the node.
    """
    padded = (rows + 63) & ~63
    for walk in range(padded):
        walks.at_upper[walk] = 0
    size = trees.starts[tree + 1] - trees.starts[tree]
    walks.upper[0], walks.upper[_UPPER_NODES] = trees.starts[tree], size
    place, used = 0, 1
    while place < used < _UPPER_NODES - 1:
        node, beneath = walks.upper[place], walks.upper[_UPPER_NODES + place]
        if beneath > size // 64:
            test, left, right = trees.words[node], trees.words[node + 1], trees.words[node + 2]
            # A row that reaches a leaf waits at its parent.
            walks.upper[used], walks.upper[used + 1] = node + max(left, 0), node + max(right, 0)
            left_end = right if right > 0 else beneath
            walks.upper[_UPPER_NODES + used] = (left > 0) * (left_end - NODE)
            walks.upper[_UPPER_NODES + used + 1] = (right > 0) * (beneath - right)
            at, cut, here = (test >> 8) * walks.capacity, np.uint8(test), np.uint8(place)
            for walk in range(padded):
                now, child = walks.at_upper[walk], np.uint8(used + (walks.tile[at + walk] > cut))
                walks.at_upper[walk] = max(now, np.uint8(child * (now == here)))
            used += 2
        place += 1
    for walk in range(rows):
        walks.nodes[walk] = walks.upper[walks.at_upper[walk]]


@inlined
def _descend(trees: _Trees, walks: _Walks, count: int) -> None:
    """Take each walk one step in turn, without a branch, so that their waits for memory overlap."""
    while count:
        kept = 0
        for i in range(count):
            walk, node = walks.going[i], walks.nodes[i]
            test = np.int64(trees.words[node])
            right = walks.tile[(test >> 8) * walks.capacity + walk] > np.uint8(test)
            link = np.int64(trees.words[node + 1 + right])
            prefetch(trees.words, node + max(link, 0))
            walks.going[kept], walks.nodes[kept], walks.links[walk] = walk, node + link, link
            kept += 1 + int(link >> 63)  # A walk that reaches a leaf is not kept.
        count = kept


@inlined
def _add_leaves(
    trees: _Trees,
    batch: _Batch,
    walks: _Walks,
    tree: int,
    top: int,
    rows: int,
    walk: int,
    n_trees: int,
) -> None:
    if batch.outputs == 1:
        base, scale = trees.scales[2 * tree] / n_trees, trees.scales[2 * tree + 1] / n_trees
        for row in range(rows):
            batch.out[top + row] += base + scale * _leaf_number(~walks.links[walk + row])
        return
    for row in range(rows):
        leaf, out = ~walks.links[walk + row], (top + row) * batch.outputs
        if batch.outputs == 2:
            batch.out[out + 1] += _leaf_number(leaf)
        elif leaf < batch.outputs:
            batch.out[out + leaf] += 1
        else:
            at, given = trees.starts[tree] + leaf - batch.outputs, 0
            while given < WHOLE:
                batch.out[out + trees.words[at]] += trees.words[at + 1] / WHOLE
                at, given = at + 2, given + trees.words[at + 1]
