"""The best split of one node, searched sixteen features at a time.

A channel is an amount summed over a run of the node's rows: each class's weight or, for
regression, the weights and the residuals. The search totals each channel left of each candidate
cut. A large node does that with a histogram. A small one, where a deep tree spends most of its
time, compares every row with every other, which needs no sorting and no branches.
"""

from typing import Any, NamedTuple

import numpy as np

from ensemble_core.kernels.growing.state import (
    CHANNEL,
    CODES,
    NOISE,
    Rules,
    Table,
    Work,
    random_below,
)
from ensemble_core.kernels.lanes import (
    LANES,
    floats,
    if_below,
    inlined,
    ints,
    largest,
    load,
    splat,
    store,
    unzip,
)

# The cost of a histogram for each row and for each code, in comparisons of two rows.
_FEW_ROWS, _SCAN_COST = 14, 8
_ROWS = CODES * LANES  # where a node's rows begin in the tile
_TIE = 2e-5  # gains this close differ only by rounding, so chance decides


class Node(NamedTuple):
    start: int  # in `Work.order`
    size: int
    channels: int


@inlined
def best_split(table: Table, rules: Rules, work: Work, node: Node) -> tuple[int, int]:
    """The lane, or -1 if no split is allowed, and the highest code that goes left."""
    best_gain, best_lane, best_cut = np.float32(0), -1, 0
    offer = table.lanes if rules.every_lane else rules.n_usable
    wanted = offer if rules.every_lane else rules.max_features
    tried = 0
    while tried < wanted:
        first = tried
        if rules.every_lane:
            width = min(LANES, offer - tried)
            tried += width
            low = high = load(work.codes, work.order[node.start] * table.stride + first)
            for i in range(node.size):
                codes = load(work.codes, work.order[node.start + i] * table.stride + first)
                store(work.tile, _ROWS + i * LANES, codes)
                low, high = _widen(low, high, codes)
        else:
            width, tried = _draw_tile(table, rules, work, node, tried, wanted)
            low = high = load(work.tile, _ROWS)
            for i in range(1, node.size):
                low, high = _widen(low, high, load(work.tile, _ROWS + i * LANES))
        gain, place, cut = _search_tile(table, rules, work, node, width, low, high)
        if gain > best_gain:
            best_gain, best_cut = gain, cut
            best_lane = first + place if rules.every_lane else work.picked[place]
        if tried == wanted and best_lane < 0:
            wanted = min(wanted + rules.max_features, offer)
    return best_lane, best_cut


@inlined
def _widen(low: Any, high: Any, codes: Any) -> tuple[Any, Any]:
    return if_below(codes, low, codes, low), if_below(high, codes, codes, high)


@inlined
def _draw_tile(
    table: Table, rules: Rules, work: Work, node: Node, tried: int, wanted: int
) -> tuple[int, int]:
    """Fill the tile with random features that the node has not tried, and their twins."""
    width = 0
    while tried < wanted and width < LANES - (table.lanes > rules.n_usable):
        other = tried + random_below(work, rules.n_usable - tried)
        feature = work.pool[other]
        work.pool[other] = work.pool[tried]
        work.pool[tried] = work.picked[width] = feature
        tried, width = tried + 1, width + 1
        if table.twins[feature] > 0:
            work.picked[width] = table.twins[feature]
            width += 1
    for i in range(node.size):
        row = work.order[node.start + i] * table.stride
        for place in range(LANES):
            if place < width:
                work.tile[_ROWS + i * LANES + place] = work.codes[row + work.picked[place]]
    return width, tried


@inlined
def _search_tile(
    table: Table, rules: Rules, work: Work, node: Node, width: int, low: Any, high: Any
) -> tuple[Any, int, int]:
    """The best gain, or 0, with its place in the tile and its cut."""
    if node.size == 2 and not rules.random_cuts:
        gains, cuts = if_below(low, high, splat(1.0), splat(0.0)), ints(low)
    else:
        # The last cut has every row on its left, and so gives the totals.
        first, count = _ROWS, node.size + 1
        end, by_histogram = _ROWS + node.size * LANES, False
        store(work.tile, end, high)
        if rules.random_cuts:
            store(work.tile, end, floats(low) + floats(high - low) * _noise(work))
            store(work.tile, end + LANES, high)
            first, count = end, 2
        elif node.size > _FEW_ROWS:
            codes = largest(high) + 1
            if node.size * (node.size - _FEW_ROWS) > codes * _SCAN_COST:
                first, count, by_histogram = 0, codes, True
        done = 0
        if by_histogram and not table.classes:
            _sum_both_by_histogram(table, work, node, count, width)
            done = 2
        for channel in range(done, node.channels + (rules.min_leaf > 1)):
            if by_histogram:
                _sum_by_histogram(work, channel, count, width)
            else:
                _sum_by_pairs(work, channel, first, count)
        gains, cuts = _best_cuts(table, rules, work, node, first, count)

    places = load(work.places, 0)
    gains = gains * (splat(1.0) + splat(_TIE) * _noise(work))
    gains = if_below(places, splat(width), gains, splat(0.0))
    gain = largest(gains)
    choice = largest(if_below(gains, splat(gain), splat(0), places * splat(CODES) + cuts))
    return gain, choice >> 8, choice & 255


@inlined
def _noise(work: Work) -> Any:
    return load(work.noise, random_below(work, NOISE))


@inlined
def _channel(work: Work, channel: int) -> tuple[int, int, int, int]:
    """Its first row, its end, and where its amounts and its sums begin."""
    at = 3 * channel
    return work.channels[at], work.channels[at + 1], work.channels[at + 2], channel * CHANNEL


@inlined
def _sum_by_histogram(work: Work, channel: int, count: int, width: int) -> None:
    start, stop, amounts, out = _channel(work, channel)
    for i in range(start, stop):
        amount, row = work.amounts[amounts + i], _ROWS + i * LANES
        for place in range(LANES):
            if place & ~1 < width:
                work.histogram[np.int64(work.tile[row + place]) * LANES + place] += amount
    total = splat(0)
    for cut in range(count):
        total += load(work.histogram, cut * LANES)
        store(work.histogram, cut * LANES, splat(0))
        store(work.sums, out + cut * LANES, total)


@inlined
def _sum_both_by_histogram(table: Table, work: Work, node: Node, count: int, width: int) -> None:
    """Regression's two channels at once, as the halves of one 64-bit number."""
    for i in range(node.size):
        amount, row = work.amounts[i] + (work.amounts[table.rows + i] << 32), _ROWS + i * LANES
        for place in range(LANES):
            if place & ~1 < width:
                work.wide_histogram[np.int64(work.tile[row + place]) * LANES + place] += amount
    weights = residuals = splat(0)
    for cut in range(count):
        at = 2 * cut * LANES
        low, high = unzip(load(work.histogram, at), load(work.histogram, at + LANES))
        weights, residuals = weights + low, residuals + high
        store(work.histogram, at, splat(0))
        store(work.histogram, at + LANES, splat(0))
        store(work.sums, cut * LANES, weights)
        store(work.sums, CHANNEL + cut * LANES, residuals)


@inlined
def _sum_by_pairs(work: Work, channel: int, first: int, count: int) -> None:
    start, stop, amounts, out = _channel(work, channel)
    # Four cuts at once share the loading of each row.
    for group in range((count + 3) >> 2):
        at = 4 * LANES * group
        cut_a, cut_b = _codes(work, first + at), _codes(work, first + at + LANES)
        cut_c, cut_d = _codes(work, first + at + 2 * LANES), _codes(work, first + at + 3 * LANES)
        a = b = c = d = splat(0)
        for i in range(start, stop):
            codes, amount = _codes(work, _ROWS + i * LANES), splat(work.amounts[amounts + i])
            a = if_below(cut_a, codes, a, a + amount)
            b = if_below(cut_b, codes, b, b + amount)
            c = if_below(cut_c, codes, c, c + amount)
            d = if_below(cut_d, codes, d, d + amount)
        store(work.sums, out + at, a)
        store(work.sums, out + at + LANES, b)
        store(work.sums, out + at + 2 * LANES, c)
        store(work.sums, out + at + 3 * LANES, d)


@inlined
def _codes(work: Work, at: int) -> Any:
    return ints(load(work.tile, at))


@inlined
def _sum(work: Work, channel: int, cut: int) -> Any:
    return load(work.sums, channel * CHANNEL + cut * LANES)


@inlined
def _weight(table: Table, work: Work, node: Node, cut: int) -> Any:
    weight = _sum(work, 0, cut)
    if table.classes:
        weight += _sum(work, 1, cut)
        for channel in range(2, node.channels):
            weight += _sum(work, channel, cut)
    return weight


@inlined
def _best_cuts(
    table: Table, rules: Rules, work: Work, node: Node, first: int, count: int
) -> tuple[Any, Any]:
    """Each lane's greatest fall in squared error, which for classes is Gini impurity."""
    last, zero = count - 1, splat(0.0)
    total = _weight(table, work, node, last)
    per_weight = splat(1.0) / floats(total)
    mean = floats(_sum(work, 1, last)) * per_weight
    best_gains, best_cuts = zero, splat(0)
    for i in range(last):
        # Of two channels, the first holds the weights or mirrors the second.
        weight = _weight(table, work, node, i)
        left, right = floats(weight), floats(total - weight)
        excess = floats(_sum(work, 1, i)) - mean * left
        squares = excess * excess
        if node.channels > 2:
            share = left * per_weight
            for other in range(1, node.channels):
                channel = other if other > 1 else 0
                excess = floats(_sum(work, channel, i)) - floats(_sum(work, channel, last)) * share
                squares += excess * excess
        balance = left * right
        # A split that gains nothing may still open the way to one that does.
        gains = if_below(zero, balance, squares / balance + splat(1e-30), zero)
        if rules.min_leaf > 1:
            rows, least = _sum(work, node.channels, i), splat(rules.min_leaf)
            gains = if_below(rows, least, zero, gains)
            gains = if_below(splat(node.size) - rows, least, zero, gains)
        best_cuts = if_below(best_gains, gains, _codes(work, first + i * LANES), best_cuts)
        best_gains = if_below(best_gains, gains, gains, best_gains)
    return best_gains, best_cuts
