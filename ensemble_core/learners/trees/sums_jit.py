"""The total of each channel to the left of each candidate cut, in sixteen lanes.

A channel is an amount summed over a run of the node's rows: each class's weight or, for
regression, the weights and the residuals. A large node fills a histogram. A small one, of which a
deep tree has very many, compares every row with every other, with no sorting and no branches.
"""

from typing import Any

import numpy as np

from ensemble_core.jit.simd import LANES, if_below, inlined, ints, load, splat, store, unzip
from ensemble_core.learners.trees.state_jit import CHANNEL, NODE_ROWS, Node, Table, Work


@inlined
def _channel(work: Work, channel: int) -> tuple[int, int, int, int]:
    """Its first row, its end, and where its amounts and its sums begin."""
    at = 3 * channel
    return work.channels[at], work.channels[at + 1], work.channels[at + 2], channel * CHANNEL


@inlined
def by_histogram(work: Work, channel: int, count: int, width: int) -> None:
    start, stop, amounts, out = _channel(work, channel)
    for i in range(start, stop):
        amount, row = work.amounts[amounts + i], NODE_ROWS + i * LANES
        for place in range(LANES):  # a fixed count, which the compiler unrolls
            if place & ~1 < width:
                work.histogram[np.int64(work.tile[row + place]) * LANES + place] += amount
    total = splat(0)
    for cut in range(count):
        total += load(work.histogram, cut * LANES)
        store(work.histogram, cut * LANES, splat(0))
        store(work.sums, out + cut * LANES, total)


@inlined
def both_by_histogram(table: Table, work: Work, node: Node, count: int, width: int) -> None:
    """Regression's two channels at once, as the halves of one 64-bit number."""
    for i in range(node.size):
        amount, row = work.amounts[i] + (work.amounts[table.rows + i] << 32), NODE_ROWS + i * LANES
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
def by_pairs(work: Work, channel: int, first: int, count: int) -> None:
    start, stop, amounts, out = _channel(work, channel)
    # Four cuts at once share the loading of each row.
    for group in range((count + 3) >> 2):
        at = 4 * LANES * group
        cut_a, cut_b = codes_at(work, first + at), codes_at(work, first + at + LANES)
        cut_c, cut_d = (
            codes_at(work, first + at + 2 * LANES),
            codes_at(work, first + at + 3 * LANES),
        )
        a = b = c = d = splat(0)
        for i in range(start, stop):
            codes, amount = codes_at(work, NODE_ROWS + i * LANES), splat(work.amounts[amounts + i])
            a = if_below(cut_a, codes, a, a + amount)
            b = if_below(cut_b, codes, b, b + amount)
            c = if_below(cut_c, codes, c, c + amount)
            d = if_below(cut_d, codes, d, d + amount)
        store(work.sums, out + at, a)
        store(work.sums, out + at + LANES, b)
        store(work.sums, out + at + 2 * LANES, c)
        store(work.sums, out + at + 3 * LANES, d)


@inlined
def codes_at(work: Work, at: int) -> Any:
    return ints(load(work.tile, at))


@inlined
def left_of(work: Work, channel: int, cut: int) -> Any:
    return load(work.sums, channel * CHANNEL + cut * LANES)
