"""Predictions of deep trees.

A tree is a run of int32 words. A node is three: its test, `column << 8 | cut`, then the links for
codes up to the cut and above it. A feature has two columns: its code and, so that missing values
can go right, `code - 1` wrapped to a byte. A category's code is the tree's own rank of the level.

A positive link is the distance to the next node. A negative one is a leaf, and `~link` is
- for regression and two classes, a float32 (see `number_leaf`);
- for more classes, the class itself or, from `classes` up, where in the tree to find pairs of
  a class and its share, which add up to `WHOLE`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from ensemble_core.arrays import Floats, Indices
from ensemble_core.kernels.binning import code_of
from ensemble_core.kernels.lanes import inlined, unchecked

NODE = 3
WHOLE = 1 << 30
_WALKS = 1024  # pairs of a row and a tree that advance together
_TILE = 1 << 16  # features of those rows, at most, so that they stay in the cache


class _Walks(NamedTuple):
    words: Any
    tile: Any  # each walk's codes
    going: Any  # for each unfinished walk, `node << 16 | walk`
    leaves: Any


@inlined
def number_leaf(value: float) -> int:
    """A float32 below 2 in size has one exponent bit to spare, which marks the leaf."""
    bits = np.int64(np.float32(min(max(value, -1.9999999), 1.9999999)).view(np.uint32))
    return ~((bits << 1 | bits >> 31) & 0x7FFFFFFF)


@inlined
def _leaf_number(leaf: int) -> float:
    return np.float64(np.uint32(leaf >> 1 | leaf << 31).view(np.float32))


@njit(nogil=True, cache=True)
def code_rows(x: Floats, edges: Floats, slots: Indices, coded: np.ndarray) -> None:
    """Both columns of each number as one uint16, or a category's slot, which is 0 if unknown."""
    for row in range(len(x)):
        for feature in range(len(slots)):
            value = x[row, feature]
            if slots[feature]:
                coded[row, feature] = min(value + 1, slots[feature] - 1) if value >= 0 else 0
            else:
                code = np.int64(code_of(value, edges, feature))
                coded[row, feature] = (code - 1) << 8 | code


@njit(nogil=True, cache=True, error_model="numpy")
def average_trees(
    coded: np.ndarray,
    categories: Indices,
    words: np.ndarray,
    starts: Indices,
    scales: Floats,
    ranks: np.ndarray,
    first: int,
    end: int,
    out: Floats,
) -> None:
    """Put in `out`, which holds zeros, the mean of the trees from `first` to `end`.

    Many rows go through one tree together, or one row through many trees.
    """
    features, outputs, per_tree = coded.shape[1], out.shape[1], 1 / (end - first)
    room = min(_WALKS, max(_TILE // features, 16), len(coded) * (end - first))
    tile = np.empty(room * features, np.uint16)
    going, leaves = np.empty(room, np.int64), np.empty(room, np.int64)
    walks = unchecked(_Walks(words, tile.view(np.uint8), going, leaves))
    for top in range(0, len(coded), max(room, 1)):
        rows = min(room, len(coded) - top)
        together = min(room // rows, end - first)
        for copy in range(together):
            for row in range(rows):
                for feature in range(features):
                    at = np.uint64((copy * rows + row) * features + feature)
                    tile[at] = coded[np.uint64(top + row), feature]

        for lead in range(first, end, together):
            trees = min(together, end - lead)
            for category in range(len(categories)):
                feature, offset = categories[category, 0], categories[category, 1]
                for copy in range(trees):
                    for row in range(rows):
                        slot = np.uint64(offset + coded[np.uint64(top + row), np.uint64(feature)])
                        rank = ranks[np.uint64(lead + copy), slot]
                        walks.tile[2 * ((copy * rows + row) * features + feature)] = rank
            for copy in range(trees):
                for walk in range(copy * rows, (copy + 1) * rows):
                    walks.going[walk] = starts[lead + copy] << 16 | walk
            _walk(walks, trees * rows, 2 * features)
            for copy in range(trees):
                tree = lead + copy
                base, scale = scales[tree, 0] * per_tree, scales[tree, 1] * per_tree
                for row in range(rows):
                    leaf, place = walks.leaves[copy * rows + row], np.uint64(top + row)
                    if outputs == 1:
                        out[place, 0] += base + scale * _leaf_number(leaf)
                    elif outputs == 2:
                        out[place, 1] += _leaf_number(leaf)
                    elif leaf < outputs:
                        out[place, leaf] += 1
                    else:
                        at, given = starts[tree] + leaf - outputs, 0
                        while given < WHOLE:
                            out[place, walks.words[at]] += walks.words[at + 1] / WHOLE
                            at, given = at + 2, given + walks.words[at + 1]

    if outputs > 1:
        for row in range(len(out)):
            if outputs == 2:
                out[row, 0] = end - first - out[row, 1]
            for label in range(outputs):
                out[row, label] /= end - first
    # The pointers in `walks` do not keep these arrays alive.
    if room:
        tile[0] = going[0] = leaves[0] = 0


@inlined
def _walk(walks: _Walks, count: int, columns: int) -> None:
    """Take each walk one step in turn, without a branch, so that their waits for memory overlap."""
    while count:
        kept = 0
        for i in range(count):
            node, walk = walks.going[i] >> 16, walks.going[i] & 0xFFFF
            test = np.int64(walks.words[node])
            right = walks.tile[walk * columns + (test >> 8)] > np.uint8(test)
            link = np.int64(walks.words[node + 1 + right])
            walks.going[kept] = walks.going[i] + (link << 16)
            walks.leaves[walk] = ~link
            kept += link > 0
        count = kept
