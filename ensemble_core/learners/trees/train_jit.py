"""Grow one tree, depth first, in the layout that `predict_jit` reads."""

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.jit.cache import compiled
from ensemble_core.jit.simd import SIMD_WIDTH, inlined, unchecked
from ensemble_core.learners.trees.predict_jit import NODE, WHOLE, number_leaf
from ensemble_core.learners.trees.rows_jit import (
    copy_drawn,
    rank_levels,
    round_weights,
    scale_targets,
)
from ensemble_core.learners.trees.split_jit import best_split
from ensemble_core.learners.trees.state_jit import (
    FULL_SCALE,
    NOISE,
    BinnedData,
    Node,
    Rules,
    Workspace,
    random_below,
    uniform,
)


@compiled(error_model="numpy")
def grow(
    shared: BinnedData, limits: Rules, buffers: Workspace, counts: Floats, seed: int
) -> tuple[int, float, float]:
    """Fill `buffers.words` and `buffers.ranks`. Return the words used and the leaves' scaling."""
    data, rules, work = unchecked(shared), unchecked(limits), unchecked(buffers)
    work.random[0] = seed
    for i in range(NOISE + SIMD_WIDTH):
        work.noise[i] = uniform(work)
    for i in range(rules.n_usable):
        work.pool[i] = rules.usable[i]
    drawn = copy_drawn(data, work, counts)
    if not drawn:
        raise ValueError("a tree needs at least one row")
    round_weights(work, drawn)
    base, scale = (0.0, 1.0) if data.classes else scale_targets(work, drawn)
    if data.n_categories:
        rank_levels(data, work, drawn)

    # Until the root splits, it is a node that sends every row left.
    work.words[0], work.words[2] = 255, -1
    used, waiting = 0, _push(work, 0, 0, drawn, 0, 0, 1)
    while waiting:
        waiting -= 5
        start, size = work.waiting[waiting], work.waiting[waiting + 1]
        depth, parent = work.waiting[waiting + 2], work.waiting[waiting + 3]
        link = parent + work.waiting[waiting + 4]
        may_split = size >= 2 * rules.min_leaf and depth < rules.max_depth
        if size == 1 or (data.classes <= 2 and not may_split):
            channels = min(size, 2)  # A leaf of one number needs no sums.
        elif data.classes:
            channels = _class_channels(work, start, size)
        else:
            channels = _residual_channels(data, work, start, size)
        # This channel counts rows, for `min_leaf`.
        _set_channel(work, channels, 0, size, 2 * data.rows)
        node = Node(start, size, channels)
        column, cut = -1, 0
        if node.channels > 1 and may_split:
            column, cut = best_split(data, rules, work, node)
        if column < 0:
            used = _add_leaf(data, work, node, link, max(used, NODE))
            continue
        children = start - data.rows if depth & 1 else start + data.rows
        left, gap = _partition(data, work, node, column, cut, children)
        work.words[used] = _test(data, rules, work, node, column, cut, left, gap)
        work.words[link] = used - parent
        waiting = _push(work, waiting, children + left, size - left, depth + 1, used, 2)
        waiting = _push(work, waiting, children, left, depth + 1, used, 1)
        used += NODE
    return used, base, scale


@inlined
def _push(
    work: Workspace, top: int, start: int, size: int, depth: int, parent: int, side: int
) -> int:
    work.waiting[top], work.waiting[top + 1], work.waiting[top + 2] = start, size, depth
    work.waiting[top + 3], work.waiting[top + 4] = parent, side
    return top + 5


@inlined
def _class_channels(work: Workspace, start: int, size: int) -> int:
    """Set up a channel for each class that is present, and return how many there are."""
    last, previous = 0, work.labels[work.order[start]]  # `last` counts in threes, as channels do.
    for i in range(size):
        row = work.order[start + i]
        work.amounts[i] = work.units[row]
        label = work.labels[row]
        last += 3 * (label != previous)
        work.channels[last + 1] = i + 1
        previous = label
    begin = 0
    for channel in range(last // 3 + 1):
        end = work.channels[3 * channel + 1]
        _set_channel(work, channel, begin, end, 0)
        begin = end
    return last // 3 + 1


@inlined
def _residual_channels(data: BinnedData, work: Workspace, start: int, size: int) -> int:
    """Set up a channel of weights and, unless the targets are all equal, one of residuals."""
    first = work.y[work.order[start]]
    total, moment, deviation = 0, 0.0, 0.0
    for i in range(size):
        row = work.order[start + i]
        work.amounts[i] = work.units[row]
        residual = work.units[row] * (work.y[row] - first)
        total, moment = total + work.units[row], moment + residual
        deviation += abs(residual)
    if deviation < 1e-290:
        return 1
    # Each node centres and scales its residuals, so that sums are equally precise at every depth.
    mean, scale = first + moment / total, FULL_SCALE / (deviation + abs(moment))
    for i in range(size):
        residual = work.y[work.order[start + i]] - mean
        work.amounts[data.rows + i] = int(work.amounts[i] * residual * scale)
    _set_channel(work, 0, 0, size, 0)
    _set_channel(work, 1, 0, size, data.rows)
    return 2


@inlined
def _set_channel(work: Workspace, channel: int, begin: int, end: int, amounts: int) -> None:
    at = 3 * channel
    work.channels[at], work.channels[at + 1], work.channels[at + 2] = begin, end, amounts


@inlined
def _partition(
    data: BinnedData, work: Workspace, node: Node, column: int, cut: int, to: int
) -> tuple[int, int]:
    """Divide the rows between the children. Return how many went left, and the gap above `cut`."""
    left, right = to, to + node.size - 1
    gap = np.uint64(255)
    for i in range(node.size):
        row = work.order[node.start + i]
        above = np.int64(work.codes[row * data.stride + column]) - (cut + 1)
        # Writing both saves a branch, and one is overwritten later.
        work.order[left] = work.order[right] = row
        goes_left = -int(above >> 63)
        left, right = left + goes_left, right + goes_left - 1
        gap = min(gap, np.uint64(above))  # A negative difference wraps to a huge one.
    return left - to, int(np.int64(gap))


@inlined
def _test(
    data: BinnedData,
    rules: Rules,
    work: Workspace,
    node: Node,
    column: int,
    cut: int,
    left: int,
    gap: int,
) -> int:
    """Encode a split as a node's first word, and choose a side for values that it never saw."""
    tested = data.test_columns[column]
    shift, shifted = tested & 1, data.shifted[tested >> 1]
    missing = False
    if shifted > 0:
        for i in range(node.size):
            missing |= work.codes[work.order[node.start + i] * data.stride + column] == 255 * shift
    if missing and (cut + 1 + gap == 255 if shift else cut == 0):
        cut = 254 * shift  # This separates missing values from all numbers.
    elif not rules.random_cuts:
        cut += (gap + random_below(work, 2)) >> 1
    if not missing and shifted >= 0:
        to_right = np.int64(2 * left < node.size)  # Missing values join the larger side.
        tested, cut = tested - shift + to_right, cut + shift - to_right
    return tested << 8 | cut


@inlined
def _add_leaf(data: BinnedData, work: Workspace, node: Node, link: int, used: int) -> int:
    first = work.y[work.order[node.start]]
    total = moment = 0.0
    if node.channels > 1:
        for i in range(node.size):
            row = work.order[node.start + i]
            total += work.weight[row]
            moment += work.weight[row] * (work.y[row] - first)
    if data.classes <= 2:
        work.words[link] = number_leaf(first + moment / total if moment else first)
        return used
    if node.channels == 1:
        work.words[link] = ~int(first)
        return used
    work.words[link] = ~(data.classes + used)
    running, given = 0.0, 0
    for channel in range(node.channels):
        begin, end = work.channels[3 * channel], work.channels[3 * channel + 1]
        for i in range(begin, end):
            running += work.weight[work.order[node.start + i]]
        share = int(running / total * WHOLE + 0.5) - given
        work.words[used], work.words[used + 1] = work.labels[work.order[node.start + begin]], share
        used, given = used + 2, given + share
    return used
