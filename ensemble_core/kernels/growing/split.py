"""The best split of one node, searched sixteen features at a time.

A channel is an amount summed over a run of the node's rows: each class's weight or, for
regression, the weights and the residuals. The search totals each channel left of each candidate
cut. A large node does that with a histogram. A small one, where a deep tree spends most of its
time, compares every row with every other, which needs no sorting and no branches.
"""

from typing import Any, NamedTuple

import numpy as np

from ensemble_core.kernels.growing.state import CODES, NOISE, Rules, Table, Work, random_below
from ensemble_core.kernels.lanes import LANES, if_below, inlined, largest, load, splat, store

_SMALL = 72  # rows, up to which comparing pairs beats a histogram
_CHUNK = 4096  # rows summed in float32 before their total is set aside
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
            for i in range(node.size):
                codes = load(work.codes, work.order[node.start + i] * table.stride + first)
                store(work.tile, _ROWS + i * LANES, codes)
        else:
            width, tried = _draw_tile(table, rules, work, node, tried, wanted)
        gain, place, cut = _search_tile(table, rules, work, node, width)
        if gain > best_gain:
            best_gain, best_cut = gain, cut
            best_lane = first + place if rules.every_lane else work.picked[place]
        if tried == wanted and best_lane < 0:
            wanted = min(wanted + rules.max_features, offer)
    return best_lane, best_cut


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
    for place in range(width):
        lane = work.picked[place]
        for i in range(node.size):
            code = work.codes[work.order[node.start + i] * table.stride + lane]
            work.tile[_ROWS + i * LANES + place] = code
    return width, tried


@inlined
def _search_tile(
    table: Table, rules: Rules, work: Work, node: Node, width: int
) -> tuple[Any, int, int]:
    """The best gain, or 0, with its place in the tile and its cut."""
    low = high = load(work.tile, _ROWS)
    for i in range(1, node.size):
        codes = load(work.tile, _ROWS + i * LANES)
        low, high = if_below(codes, low, codes, low), if_below(high, codes, codes, high)
    places, zero = load(work.places, 0), splat(0)
    high = if_below(places, splat(width), high, zero)

    if node.size == 2 and not rules.random_cuts:
        gains, cuts = if_below(low, high, splat(1), zero), low
    else:
        # The last cut has every row on its left, and so gives the totals.
        end = _ROWS + node.size * LANES
        by_histogram = node.size > _SMALL and not rules.random_cuts
        store(work.tile, end, high)
        if by_histogram:
            first, count = 0, int(largest(high)) + 1
        elif rules.random_cuts:
            store(work.tile, end, low + (high - low) * _noise(work))
            store(work.tile, end + LANES, high)
            first, count = end, 2
        else:
            first, count = _ROWS, node.size + 1
        for channel in range(node.channels + (rules.min_leaf > 1)):
            _sum_channel(work, channel, first, count, width, by_histogram)
        gains, cuts = _best_cuts(table, rules, work, node, first, count, low, high)

    gains = gains * (splat(1) + splat(_TIE) * _noise(work))
    gain = largest(gains)
    choice = int(largest(if_below(gains, splat(gain), zero, places * splat(CODES) + cuts)))
    return gain, choice >> 8, choice & 255


@inlined
def _noise(work: Work) -> Any:
    return load(work.noise, random_below(work, NOISE))


@inlined
def _sum_channel(
    work: Work, channel: int, first: int, count: int, width: int, by_histogram: bool
) -> None:
    begin, end = work.channels[3 * channel], work.channels[3 * channel + 1]
    amounts, out = work.channels[3 * channel + 2], channel * CODES * LANES
    start = begin
    while start < end:
        stop = min(start + _CHUNK, end)
        if by_histogram:
            _sum_by_histogram(work, start, stop, amounts, count, width, out, start > begin)
        else:
            _sum_by_pairs(work, start, stop, amounts, first, count, out, start > begin)
        start = stop


@inlined
def _sum_by_histogram(
    work: Work, start: int, stop: int, amounts: int, count: int, width: int, out: int, add: bool
) -> None:
    for i in range(start, stop):
        amount, row = work.amounts[amounts + i], _ROWS + i * LANES
        for place in range(LANES):
            if place < width:
                work.histogram[np.int64(work.tile[row + place]) * LANES + place] += amount
    total = splat(0)
    for cut in range(count):
        total += load(work.histogram, cut * LANES)
        store(work.histogram, cut * LANES, splat(0))
        _set_aside(work, out + cut * LANES, total, add)


@inlined
def _sum_by_pairs(
    work: Work, start: int, stop: int, amounts: int, first: int, count: int, out: int, add: bool
) -> None:
    # Four cuts at once, so that no addition waits for the one before it.
    for group in range((count + 3) >> 2):
        at = 4 * LANES * group
        cut_a, cut_b = load(work.tile, first + at), load(work.tile, first + at + LANES)
        cut_c = load(work.tile, first + at + 2 * LANES)
        cut_d = load(work.tile, first + at + 3 * LANES)
        a = b = c = d = splat(0)
        for i in range(start, stop):
            codes, amount = load(work.tile, _ROWS + i * LANES), splat(work.amounts[amounts + i])
            a = if_below(cut_a, codes, a, a + amount)
            b = if_below(cut_b, codes, b, b + amount)
            c = if_below(cut_c, codes, c, c + amount)
            d = if_below(cut_d, codes, d, d + amount)
        _set_aside(work, out + at, a, add)
        _set_aside(work, out + at + LANES, b, add)
        _set_aside(work, out + at + 2 * LANES, c, add)
        _set_aside(work, out + at + 3 * LANES, d, add)


@inlined
def _set_aside(work: Work, at: int, total: Any, add: bool) -> None:
    store(work.sums, at, total + load(work.sums, at) if add else total)


@inlined
def _sum(work: Work, channel: int, cut: int) -> Any:
    return load(work.sums, (channel * CODES + cut) * LANES)


@inlined
def _weight(table: Table, work: Work, node: Node, cut: int) -> Any:
    weight = _sum(work, 0, cut)
    if table.classes:
        for channel in range(1, node.channels):
            weight += _sum(work, channel, cut)
    return weight


@inlined
def _best_cuts(
    table: Table, rules: Rules, work: Work, node: Node, first: int, count: int, low: Any, high: Any
) -> tuple[Any, Any]:
    """Each lane's greatest fall in squared error, which for classes is Gini impurity."""
    last, zero, one = count - 1, splat(0), splat(1)
    per_weight = one / _weight(table, work, node, last)
    best_gains = best_cuts = zero
    for i in range(last):
        share = _weight(table, work, node, i) * per_weight
        squares = splat(1e-30)  # a split that gains nothing may still open the way to one that does
        # Channel 0 holds the weights, or the mirror image of the only other class.
        for channel in range(node.channels == 2, node.channels):
            excess = _sum(work, channel, i) - _sum(work, channel, last) * share
            squares += excess * excess
        balance = share * (one - share)
        gains = squares / if_below(balance, splat(1e-6), splat(1e-6), balance)

        cuts = load(work.tile, first + i * LANES)
        gains = if_below(cuts, low, zero, if_below(cuts, high, gains, zero))
        if rules.min_leaf > 1:
            left, least = _sum(work, node.channels, i), splat(rules.min_leaf)
            gains = if_below(left, least, zero, gains)
            gains = if_below(splat(node.size) - left, least, zero, gains)
        best_cuts = if_below(best_gains, gains, cuts, best_cuts)
        best_gains = if_below(best_gains, gains, gains, best_gains)
    return best_gains, best_cuts
