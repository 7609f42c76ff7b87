"""The arrays that growing a tree reads and writes. Compiled loops see each as a flat pointer."""

from typing import Any, NamedTuple

import numpy as np

from ensemble_core.jit.simd import SIMD_WIDTH, inlined

CODES = 256
NOISE = 1024
NODE_ROWS = CODES * SIMD_WIDTH  # A node's rows begin here in the tile.
CHANNEL = (CODES + 1) * SIMD_WIDTH  # With a power of two, channels would collide in the cache.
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
    stride: int  # This is `n_columns`, rounded up to whole SIMD vectors.
    codes: Any  # The shape is (rows, stride).
    test_columns: Any  # Each column has twice its feature, plus 1 if it is shifted.
    # Each feature has its shifted column, or 0 if it has none, or -1 if it is a category.
    shifted: Any
    n_categories: int
    categories: Any  # These are the positions of the categorical features.
    slot_starts: Any  # These say where each category's levels begin among those of all.
    slots: Any  # The shape is (rows, categories).
    y: Any
    weight: Any


class Rules(NamedTuple):
    max_depth: int
    min_leaf: int
    max_features: int
    random_cuts: bool
    n_usable: int
    usable: Any
    all_columns: bool  # If set, each node tries all the features.


class Workspace(NamedTuple):
    """The memory in which one thread grows one tree at a time."""

    codes: Any  # The drawn rows are sorted by class.
    y: Any
    labels: Any  # For classes, this is `y` as whole numbers.
    weight: Any
    units: Any  # These are the weights as whole numbers.
    source: Any  # This is each drawn row's position in the training set.
    order: Any  # A node is a range in one of two lists of rows, and its children in the other.
    waiting: Any  # This is a stack of nodes.
    pool: Any  # The usable features are shuffled here as they are drawn.
    picked: Any  # The tile's columns come first, and -1 fills the rest.
    in_block: Any  # This says where each picked column lies in one block of a row.
    places: Any  # These are the numbers 0 to 15.
    # It holds every code as a cut, then sixteen codes for each row of a node, then more cuts.
    tile: Any
    amounts: Any  # These weights, residuals and ones are summed for a node's rows.
    channels: Any  # Each sum has its first row, its end and the start of its amounts.
    histogram: Any  # It is all zeros between uses.
    wide_histogram: Any  # It shares the memory of `histogram`.
    sums: Any  # The totals left of each cut have the shape (channels, cuts, columns).
    class_starts: Any
    class_scores: Any
    level_sums: Any
    level_keys: Any
    level_order: Any
    noise: Any  # These uniform numbers are read sixteen at a time.
    random: Any
    words: Any  # This is the tree, as `predict_jit` reads it.
    ranks: Any  # This tree gives each level one of these codes.


class Node(NamedTuple):
    start: int  # This is a position in `Workspace.order`.
    size: int
    channels: int  # It is 1 if the node is pure.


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
