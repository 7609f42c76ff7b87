"""The arrays that growing a tree reads and writes. Compiled loops see each as a flat pointer."""

from typing import Any, NamedTuple

import numpy as np

from ensemble_core.jit.simd import SIMD_WIDTH, inlined

CODES = 256
NOISE = 1024
NODE_ROWS = CODES * SIMD_WIDTH  # where a node's rows begin in the tile
CHANNEL = (CODES + 1) * SIMD_WIDTH  # not a power of two, or channels would collide in the cache
# Amounts are whole numbers that add up to about this at most, so that their sums are exact.
FULL_SCALE = 2.0**30


class BinnedData(NamedTuple):
    """A training set as columns of bin codes: one for each feature, then the shifted columns.

    A numeric feature with missing values has a shifted column of `code - 1`, which wraps missing
    from 0 to 255. So the search learns the side for missing values without a special case.
    """

    rows: int
    classes: int
    n_columns: int
    stride: int  # `n_columns`, rounded up to whole SIMD vectors
    codes: Any  # rows by stride
    test_columns: Any  # for each column, twice its feature, plus 1 if it is shifted
    shifted: Any  # for each feature, its shifted column; 0 if it has none; -1 for a category
    n_categories: int
    categories: Any  # their features
    slot_starts: Any  # where each category's levels begin among those of all
    slots: Any  # rows by categories
    y: Any
    weight: Any


class Rules(NamedTuple):
    max_depth: int
    min_leaf: int
    max_features: int
    random_cuts: bool
    n_usable: int
    usable: Any
    all_columns: bool  # each node tries all the features


class Workspace(NamedTuple):
    """The memory in which one thread grows one tree at a time."""

    codes: Any  # of the drawn rows, sorted by class
    y: Any
    labels: Any  # `y` as whole numbers, for classes
    weight: Any
    units: Any  # the weights as whole numbers
    source: Any  # each drawn row's position in the training set
    order: Any  # two lists of drawn rows: a node is a range of one, its children of the other
    waiting: Any  # a stack of nodes
    pool: Any  # the usable features, shuffled as they are drawn
    picked: Any  # the columns in the tile, then -1
    in_block: Any  # where each picked column lies in one block of a row
    places: Any  # 0 to 15
    tile: Any  # every code as a cut, then sixteen codes for each row of a node, then more cuts
    amounts: Any  # what is summed for each row of a node: weights, residuals and ones
    channels: Any  # for each sum: its first row, its end and where its amounts begin
    histogram: Any  # all zeros between uses
    wide_histogram: Any  # the same memory
    sums: Any  # channels by cuts by columns: the totals left of each cut
    class_starts: Any
    class_scores: Any
    level_sums: Any
    level_keys: Any
    level_order: Any
    noise: Any  # uniform numbers, to be read sixteen at a time
    random: Any
    words: Any  # the tree, as `predict_jit` reads it
    ranks: Any  # the code of each level in this tree


class Node(NamedTuple):
    start: int  # in `Workspace.order`
    size: int
    channels: int  # 1 if the node is pure


def allocate(data: BinnedData) -> Workspace:
    rows, slots = data.rows, int(data.slot_starts[-1])
    channels = max(data.classes, 2) + 1
    tile = np.zeros((CODES + rows + 8, SIMD_WIDTH), np.uint8)
    tile[:CODES] = np.arange(CODES)[:, None]
    histogram = _aligned_zeros(2 * CODES * SIMD_WIDTH, np.int32)
    return Workspace(
        codes=_aligned_zeros(rows * data.stride, np.uint8),
        y=np.empty(rows),
        labels=np.empty(rows, np.int32),
        weight=np.empty(rows),
        units=np.empty(rows, np.int32),
        source=np.empty(rows, np.int32),
        order=np.empty(2 * rows, np.int32),
        waiting=np.empty((rows + 2, 5), np.int64),
        pool=np.empty(data.n_columns, np.int64),
        picked=np.empty(SIMD_WIDTH, np.int32),
        in_block=np.empty(SIMD_WIDTH, np.uint8),
        places=np.arange(SIMD_WIDTH, dtype=np.int32),
        tile=tile,
        amounts=np.ones((3, rows), np.int32),
        channels=np.empty((channels + 1, 3), np.int64),
        histogram=histogram,
        wide_histogram=histogram.view(np.int64),
        sums=_aligned_zeros(channels * CHANNEL, np.int32),
        class_starts=np.empty(channels, np.int64),
        class_scores=np.empty(channels),
        level_sums=np.empty((slots, 3)),
        level_keys=np.empty(slots),
        level_order=np.empty(slots, np.int64),
        noise=np.empty(NOISE + SIMD_WIDTH, np.float32),
        random=np.empty(1, np.uint64),
        words=np.empty(5 * rows + 3, np.int32),
        ranks=np.ones(slots, np.uint8),
    )


def _aligned_zeros(size: int, kind: type) -> np.ndarray:
    """Return an array that begins on a cache line, so that no vector straddles two."""
    room: np.ndarray = np.zeros(size + 64, kind)
    return room[-room.ctypes.data % 64 // room.itemsize :][:size]


@inlined
def random_below(work: Workspace, limit: int) -> int:
    """Draw an integer from the high half of a linear congruential generator."""
    work.random[0] = work.random[0] * np.uint64(6364136223846793005) + np.uint64(1)
    return int(np.int64(work.random[0] >> np.uint64(32)) * limit >> 32)


@inlined
def uniform(work: Workspace) -> float:
    return random_below(work, 1 << 16) / (1 << 16)
