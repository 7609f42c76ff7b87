"""Find the best split of one node, searching a tile of sixteen columns at a time with SIMD.

The search needs the total of each channel to the left of each candidate cut. A channel is an amount
summed over a run of the node's rows: each class's weight or, for regression, the weights and the
residuals. A large node fills a histogram. A small one, of which a deep tree has very many, compares
every row with every other, with no sorting and no branches.
"""

from typing import Any

import numpy as np

from ensemble_core.jit.simd import (
    SIMD_WIDTH,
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
from ensemble_core.learners.trees.state_jit import (
    CHANNEL,
    CODES,
    NODE_ROWS,
    NOISE,
    BinnedData,
    Node,
    Rules,
    Workspace,
    random_below,
)
from ensemble_core.learners.trees.tile_jit import (
    MOST_TRIMMED,
    copy_columns,
    draw_columns,
    gather_columns,
    greater,
    lesser,
    trimmed_range,
)

# A histogram costs this much for each row and for each code, counted in comparisons of two rows.
_ROW_COST, _CODE_COST = 14, 8
_TIE = 2e-5  # Gains this close differ only by rounding, so one is picked at random.


@inlined
def best_split(data: BinnedData, rules: Rules, work: Workspace, node: Node) -> tuple[int, int]:
    """Return the column, or -1 if no split is allowed, and the highest code that goes left."""
    best_gain, best_column, best_cut = np.float32(0), -1, 0
    available = data.n_columns if rules.all_columns else rules.n_usable
    wanted = available if rules.all_columns else rules.max_features
    tried = 0
    while tried < wanted:
        first = tried
        if rules.all_columns:
            width = min(SIMD_WIDTH, available - tried)
            tried += width
            low, high = copy_columns(data, work, node, first)
        else:
            width, tried = draw_columns(data, rules, work, tried, wanted)
            low, high = gather_columns(data, work, node, width)
        gain, place, cut = _search_tile(data, rules, work, node, width, low, high)
        if gain > best_gain:
            best_gain, best_cut = gain, cut
            best_column = first + place if rules.all_columns else work.picked[place]
        if tried == wanted and best_column < 0:
            wanted = min(wanted + rules.max_features, available)
    return best_column, best_cut


@inlined
def _search_tile(
    data: BinnedData, rules: Rules, work: Workspace, node: Node, width: int, low: Any, high: Any
) -> tuple[Any, int, int]:
    """Return the best gain, or 0, with its position in the tile and its cut."""
    if node.size == 2 and not rules.random_cuts:
        gains, cuts = if_below(low, high, splat(1.0), splat(0.0)), ints(low)
    else:
        # The last cut has every row on its left, and so gives the totals.
        first, count = NODE_ROWS, node.size + 1
        end, is_large = NODE_ROWS + node.size * SIMD_WIDTH, False
        store(work.tile, end, high)
        if rules.random_cuts:
            store(work.tile, end, floats(low) + floats(high - low) * _noise(work))
            store(work.tile, end + SIMD_WIDTH, high)
            first, count = end, 2
        elif node.size > _ROW_COST:
            codes = largest(high) + 1
            if node.size * (node.size - _ROW_COST) > codes * _CODE_COST:
                first, count, is_large = 0, codes, True
        done, counts_rows = 0, rules.min_leaf > MOST_TRIMMED
        if is_large and not data.classes:
            _joint_histogram(data, work, node, count, width)
            done = 2
        for channel in range(done, node.channels + counts_rows):
            if is_large:
                _sum_by_histogram(work, channel, count, width)
            else:
                _sum_by_pairs(work, channel, first, count)
        if counts_rows:
            least, end_of_cuts = _allowed_by_counts(rules, work, node, first, count)
        elif rules.min_leaf > 1:
            least, end_of_cuts = trimmed_range(work, node, rules.min_leaf)
        else:
            least, end_of_cuts = ints(low), ints(high)
        gains, cuts = _best_cuts(data, work, node, first, count, least, end_of_cuts)

    places = load(work.places, 0)
    gains = gains * (splat(1.0) + splat(_TIE) * _noise(work))
    gains = if_below(places, splat(width), gains, splat(0.0))
    gain = largest(gains)
    choice = largest(if_below(gains, splat(gain), splat(0), places * splat(CODES) + cuts))
    return gain, choice >> 8, choice & 255


@inlined
def _noise(work: Workspace) -> Any:
    return load(work.noise, random_below(work, NOISE))


@inlined
def _weight(data: BinnedData, work: Workspace, node: Node, cut: int) -> Any:
    weight = _left_of(work, 0, cut)
    if data.classes:
        weight += _left_of(work, 1, cut)
        for channel in range(2, node.channels):
            weight += _left_of(work, channel, cut)
    return weight


@inlined
def _allowed_by_counts(
    rules: Rules, work: Workspace, node: Node, first: int, count: int
) -> tuple[Any, Any]:
    """Return each column's range of cuts that leave `min_leaf` rows on both sides."""
    least, last = splat(CODES), splat(-1)
    too_few, too_many = splat(rules.min_leaf - 1), splat(node.size - rules.min_leaf + 1)
    for i in range(count - 1):
        rows, cut = _left_of(work, node.channels, i), _codes_at(work, first + i * SIMD_WIDTH)
        least = lesser(least, if_below(too_few, rows, cut, splat(CODES)))
        last = greater(last, if_below(rows, too_many, cut, splat(-1)))
    return least, last + splat(1)


@inlined
def _best_cuts(
    data: BinnedData, work: Workspace, node: Node, first: int, count: int, least: Any, end: Any
) -> tuple[Any, Any]:
    """Return each column's best fall in squared error (for classes, Gini impurity), and its cut."""
    last, zero = count - 1, splat(0.0)
    total = _weight(data, work, node, last)
    per_weight = splat(1.0) / floats(total)
    mean = floats(_left_of(work, 1, last)) * per_weight
    best_gains, best_cuts = zero, splat(0)
    for i in range(last):
        # Of two channels, the first holds the weights or mirrors the second.
        weight = _weight(data, work, node, i)
        left, right = floats(weight), floats(total - weight)
        excess = floats(_left_of(work, 1, i)) - mean * left
        squares = excess * excess
        if node.channels > 2:
            share = left * per_weight
            for other in range(1, node.channels):
                channel = other if other > 1 else 0
                expected = floats(_left_of(work, channel, last)) * share
                excess = floats(_left_of(work, channel, i)) - expected
                squares += excess * excess
        # A split that gains nothing may still open the way to one that does.
        gains = squares / (left * right) + splat(1e-30)
        cut = _codes_at(work, first + i * SIMD_WIDTH)
        gains = if_below(cut, least, zero, if_below(cut, end, gains, zero))
        best_cuts = if_below(best_gains, gains, cut, best_cuts)
        best_gains = greater(best_gains, gains)
    return best_gains, best_cuts


@inlined
def _channel(work: Workspace, channel: int) -> tuple[int, int, int, int]:
    """Return a channel's first row, its end, and where its amounts and its sums begin."""
    at = 3 * channel
    return work.channels[at], work.channels[at + 1], work.channels[at + 2], channel * CHANNEL


@inlined
def _sum_by_histogram(work: Workspace, channel: int, count: int, width: int) -> None:
    start, stop, amounts, out = _channel(work, channel)
    for i in range(start, stop):
        amount, row = work.amounts[amounts + i], NODE_ROWS + i * SIMD_WIDTH
        for place in range(SIMD_WIDTH):  # The compiler unrolls a loop of fixed length.
            if place & ~1 < width:
                work.histogram[np.int64(work.tile[row + place]) * SIMD_WIDTH + place] += amount
    total = splat(0)
    for cut in range(count):
        total += load(work.histogram, cut * SIMD_WIDTH)
        store(work.histogram, cut * SIMD_WIDTH, splat(0))
        store(work.sums, out + cut * SIMD_WIDTH, total)


@inlined
def _joint_histogram(data: BinnedData, work: Workspace, node: Node, count: int, width: int) -> None:
    """Sum regression's two channels at once, as the halves of one 64-bit number."""
    for i in range(node.size):
        amount = work.amounts[i] + (work.amounts[data.rows + i] << 32)
        row = NODE_ROWS + i * SIMD_WIDTH
        for place in range(SIMD_WIDTH):
            if place & ~1 < width:
                work.wide_histogram[np.int64(work.tile[row + place]) * SIMD_WIDTH + place] += amount
    weights = residuals = splat(0)
    for cut in range(count):
        at = 2 * cut * SIMD_WIDTH
        low, high = unzip(load(work.histogram, at), load(work.histogram, at + SIMD_WIDTH))
        weights, residuals = weights + low, residuals + high
        store(work.histogram, at, splat(0))
        store(work.histogram, at + SIMD_WIDTH, splat(0))
        store(work.sums, cut * SIMD_WIDTH, weights)
        store(work.sums, CHANNEL + cut * SIMD_WIDTH, residuals)


@inlined
def _sum_by_pairs(work: Workspace, channel: int, first: int, count: int) -> None:
    start, stop, amounts, out = _channel(work, channel)
    # Four cuts at once share the loading of each row.
    for group in range((count + 3) >> 2):
        at = 4 * SIMD_WIDTH * group
        cut_a, cut_b = _codes_at(work, first + at), _codes_at(work, first + at + SIMD_WIDTH)
        cut_c = _codes_at(work, first + at + 2 * SIMD_WIDTH)
        cut_d = _codes_at(work, first + at + 3 * SIMD_WIDTH)
        a = b = c = d = splat(0)
        for i in range(start, stop):
            codes = _codes_at(work, NODE_ROWS + i * SIMD_WIDTH)
            amount = splat(work.amounts[amounts + i])
            a = if_below(cut_a, codes, a, a + amount)
            b = if_below(cut_b, codes, b, b + amount)
            c = if_below(cut_c, codes, c, c + amount)
            d = if_below(cut_d, codes, d, d + amount)
        store(work.sums, out + at, a)
        store(work.sums, out + at + SIMD_WIDTH, b)
        store(work.sums, out + at + 2 * SIMD_WIDTH, c)
        store(work.sums, out + at + 3 * SIMD_WIDTH, d)


@inlined
def _codes_at(work: Workspace, at: int) -> Any:
    return ints(load(work.tile, at))


@inlined
def _left_of(work: Workspace, channel: int, cut: int) -> Any:
    return load(work.sums, channel * CHANNEL + cut * SIMD_WIDTH)
