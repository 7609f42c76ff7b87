"""The best split of one node, searched sixteen features at a time."""

from typing import Any

import numpy as np

from ensemble_core.jit.simd import (
    LANES,
    floats,
    if_below,
    inlined,
    ints,
    largest,
    load,
    splat,
    store,
)
from ensemble_core.learners.trees.state_jit import (
    CODES,
    NODE_ROWS,
    NOISE,
    Node,
    Rules,
    Table,
    Work,
    random_below,
)
from ensemble_core.learners.trees.sums_jit import (
    both_by_histogram,
    by_histogram,
    by_pairs,
    codes_at,
    left_of,
)

# The cost of a histogram for each row and for each code, in comparisons of two rows.
_ROW_COST, _CODE_COST = 14, 8
_TIE = 2e-5  # gains this close differ only by rounding, so chance decides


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
                store(work.tile, NODE_ROWS + i * LANES, codes)
                low, high = _widen(low, high, codes)
        else:
            width, tried = _draw_tile(table, rules, work, node, tried, wanted)
            low = high = load(work.tile, NODE_ROWS)
            for i in range(1, node.size):
                low, high = _widen(low, high, load(work.tile, NODE_ROWS + i * LANES))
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
        # Codes left in the spare lanes would sway the choice of method, and so break ties.
        store(work.tile, NODE_ROWS + i * LANES, splat(0))
        for place in range(LANES):
            if place < width:
                work.tile[NODE_ROWS + i * LANES + place] = work.codes[row + work.picked[place]]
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
        first, count = NODE_ROWS, node.size + 1
        end, is_large = NODE_ROWS + node.size * LANES, False
        store(work.tile, end, high)
        if rules.random_cuts:
            store(work.tile, end, floats(low) + floats(high - low) * _noise(work))
            store(work.tile, end + LANES, high)
            first, count = end, 2
        elif node.size > _ROW_COST:
            codes = largest(high) + 1
            if node.size * (node.size - _ROW_COST) > codes * _CODE_COST:
                first, count, is_large = 0, codes, True
        done = 0
        if is_large and not table.classes:
            both_by_histogram(table, work, node, count, width)
            done = 2
        for channel in range(done, node.channels + (rules.min_leaf > 1)):
            if is_large:
                by_histogram(work, channel, count, width)
            else:
                by_pairs(work, channel, first, count)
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
def _weight(table: Table, work: Work, node: Node, cut: int) -> Any:
    weight = left_of(work, 0, cut)
    if table.classes:
        weight += left_of(work, 1, cut)
        for channel in range(2, node.channels):
            weight += left_of(work, channel, cut)
    return weight


@inlined
def _best_cuts(
    table: Table, rules: Rules, work: Work, node: Node, first: int, count: int
) -> tuple[Any, Any]:
    """Each lane's greatest fall in squared error, which for classes is Gini impurity."""
    last, zero = count - 1, splat(0.0)
    total = _weight(table, work, node, last)
    per_weight = splat(1.0) / floats(total)
    mean = floats(left_of(work, 1, last)) * per_weight
    best_gains, best_cuts = zero, splat(0)
    for i in range(last):
        # Of two channels, the first holds the weights or mirrors the second.
        weight = _weight(table, work, node, i)
        left, right = floats(weight), floats(total - weight)
        excess = floats(left_of(work, 1, i)) - mean * left
        squares = excess * excess
        if node.channels > 2:
            share = left * per_weight
            for other in range(1, node.channels):
                channel = other if other > 1 else 0
                excess = (
                    floats(left_of(work, channel, i)) - floats(left_of(work, channel, last)) * share
                )
                squares += excess * excess
        balance = left * right
        # A split that gains nothing may still open the way to one that does.
        gains = if_below(zero, balance, squares / balance + splat(1e-30), zero)
        if rules.min_leaf > 1:
            rows, least = left_of(work, node.channels, i), splat(rules.min_leaf)
            gains = if_below(rows, least, zero, gains)
            gains = if_below(splat(node.size) - rows, least, zero, gains)
        best_cuts = if_below(best_gains, gains, codes_at(work, first + i * LANES), best_cuts)
        best_gains = if_below(best_gains, gains, gains, best_gains)
    return best_gains, best_cuts
