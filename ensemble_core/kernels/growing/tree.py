"""Grows one tree, depth first, in the form that `kernels.forest` reads."""

import numpy as np
from numba import njit

from ensemble_core.arrays import Floats
from ensemble_core.kernels.forest import NODE, WHOLE, number_leaf
from ensemble_core.kernels.growing.rows import copy_drawn, rank_levels, shrink_targets
from ensemble_core.kernels.growing.split import Node, best_split
from ensemble_core.kernels.growing.state import NOISE, Rules, Table, Work, random_below, uniform
from ensemble_core.kernels.lanes import LANES, inlined, unchecked


@njit(nogil=True, cache=True, error_model="numpy")
def grow(
    shared: Table, limits: Rules, room: Work, counts: Floats, seed: int
) -> tuple[int, float, float]:
    """Fill `room.words` and `room.ranks`. Returns the words used, and the leaves' base and scale."""
    table, rules, work = unchecked(shared), unchecked(limits), unchecked(room)
    work.random[0] = seed
    for i in range(NOISE + LANES):
        work.noise[i] = uniform(work)
    for i in range(rules.n_usable):
        work.pool[i] = rules.usable[i]
    drawn = copy_drawn(table, work, counts)
    if not drawn:
        raise ValueError("a tree needs at least one row")
    base, scale = (0.0, 1.0) if table.classes else shrink_targets(work, drawn)
    if table.n_categories:
        rank_levels(table, work, drawn)

    # Until the root splits, it is a node that sends every row left.
    work.words[0], work.words[2] = 255, -1
    used, waiting = 0, _push(work, 0, 0, drawn, 0, 0, 1)
    while waiting:
        waiting -= 5
        start, size = work.waiting[waiting], work.waiting[waiting + 1]
        depth, parent = work.waiting[waiting + 2], work.waiting[waiting + 3]
        link = parent + work.waiting[waiting + 4]
        node, mean = _describe(table, work, start, size)
        lane, cut = -1, 0
        if node.channels > 1 and size >= 2 * rules.min_leaf and depth < rules.max_depth:
            lane, cut = best_split(table, rules, work, node)
        if lane < 0:
            used = _add_leaf(table, work, node, mean, link, max(used, NODE))
            continue
        children = start - table.rows if depth & 1 else start + table.rows
        left, work.words[used] = _partition(table, rules, work, node, lane, cut, children)
        work.words[link] = used - parent
        waiting = _push(work, waiting, children + left, size - left, depth + 1, used, 2)
        waiting = _push(work, waiting, children, left, depth + 1, used, 1)
        used += NODE
    return used, base, scale


@inlined
def _push(work: Work, top: int, start: int, size: int, depth: int, parent: int, side: int) -> int:
    work.waiting[top], work.waiting[top + 1], work.waiting[top + 2] = start, size, depth
    work.waiting[top + 3], work.waiting[top + 4] = parent, side
    return top + 5


@inlined
def _describe(table: Table, work: Work, start: int, size: int) -> tuple[Node, float]:
    """Set up a node's channels, of which a pure node has one, and find its mean target."""
    first = work.y[work.order[start]]
    if size == 1:
        return Node(start, size, 1), first
    channels, previous = 0, first
    total = moment = reach = 0.0
    for i in range(size):
        row = work.order[start + i]
        weight, y = work.weight[row], work.y[row]
        work.amounts[i] = weight
        total += weight
        moment += weight * (y - first)
        if table.classes:
            channels += y != previous
            work.channels[3 * channels + 1] = i + 1
            previous = y
        else:
            reach = max(reach, abs(y - first))
    mean = first + moment / total

    if table.classes:
        channels += 1
        for channel in range(channels):
            begin = work.channels[3 * channel - 2] if channel else 0
            _set_channel(work, channel, begin, work.channels[3 * channel + 1], 0)
    else:
        # Centred and scaled in each node, so that float32 sums are as good deep down as at the top.
        channels, per_reach = 1 + (reach > 0), 1 / max(reach, 1e-300)
        for i in range(size):
            residual = (work.y[work.order[start + i]] - mean) * per_reach
            work.amounts[table.rows + i] = work.amounts[i] * residual
        _set_channel(work, 0, 0, size, 0)
        _set_channel(work, 1, 0, size, table.rows)
    _set_channel(work, channels, 0, size, 2 * table.rows)  # counts rows, for `min_leaf`
    return Node(start, size, channels), mean


@inlined
def _set_channel(work: Work, channel: int, begin: int, end: int, amounts: int) -> None:
    at = 3 * channel
    work.channels[at], work.channels[at + 1], work.channels[at + 2] = begin, end, amounts


@inlined
def _partition(
    table: Table, rules: Rules, work: Work, node: Node, lane: int, cut: int, children: int
) -> tuple[int, int]:
    """Deal the rows to the children. Returns how many went left, and the node's test."""
    column = table.columns[lane]
    twin = column & 1
    left, right = children, children + node.size - 1
    below = above = 255  # the distances from the cut to the nearest code on each side
    missing = False
    for i in range(node.size):
        row = work.order[node.start + i]
        code = np.int64(work.codes[row * table.stride + lane])
        work.order[left] = work.order[right] = row
        goes_left = np.int64(code <= cut)
        left, right = left + goes_left, right - 1 + goes_left
        below, above = min(below, (cut - code) & 511), min(above, (code - cut - 1) & 511)
        missing |= code == 255 * twin
    left -= children

    highest_left, lowest_right = cut - below, cut + 1 + above
    if missing and (lowest_right == 255 if twin else highest_left == 0):
        cut = 254 * twin  # parts missing values from all numbers, even those not seen here
    elif not rules.random_cuts:
        cut = (highest_left + lowest_right - random_below(work, 2)) >> 1
    if not missing and table.twins[column >> 1] >= 0:
        follows_right = np.int64(2 * left < node.size)  # missing values join the larger side
        column, cut = column - twin + follows_right, cut + twin - follows_right
    return left, column << 8 | cut


@inlined
def _add_leaf(table: Table, work: Work, node: Node, mean: float, link: int, used: int) -> int:
    if table.classes <= 2:
        work.words[link] = number_leaf(mean)
        return used
    if node.channels == 1:
        work.words[link] = ~int(mean)
        return used
    work.words[link] = ~(table.classes + used)
    total = running = 0.0
    for i in range(node.size):
        total += work.weight[work.order[node.start + i]]
    given = 0
    for channel in range(node.channels):
        begin, end = work.channels[3 * channel], work.channels[3 * channel + 1]
        for i in range(begin, end):
            running += work.weight[work.order[node.start + i]]
        share = int(running / total * WHOLE + 0.5) - given
        work.words[used], work.words[used + 1] = int(work.y[work.order[node.start + begin]]), share
        used, given = used + 2, given + share
    return used
