"""Compiled loops that find a feature's scale, knots and bin edges from its sorted values."""

import math

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.jit.cache import compiled

LARGEST = 1e300  # Differences of values within this cannot overflow.
MEAN, STD, LOW, HIGH = range(4)  # These are the columns of `scales`.
_TAILS = (0.002, 0.01, 0.99, 0.998, 1.0)
EXTRA_KNOTS = len(_TAILS)
# Quantiles alone would put a long tail, or a wide and sparse range, into one bin.
_SHARE_BY_WIDTH = 0.25


@compiled(inline="always")
def _place(share: float, count: int) -> int:
    return int(np.rint(share * (count - 1)))


@compiled(error_model="numpy", fastmath={"reassoc"})
def find_scales(ordered: Floats, counts: Indices, scales: Floats) -> None:
    """Write each feature's clipping limits for outliers, and the mean and std after clipping."""
    for j in range(len(ordered)):
        values, count = ordered[j], counts[j]
        low, high = values[_place(0.01, count)], values[_place(0.99, count)]
        if low == high:
            low, high = values[0], values[count - 1]
        low, high = low - 3 * (high - low), high + 3 * (high - low)
        size = max(-max(values[0], low), min(values[count - 1], high))
        mean, std = values[0], 1.0  # A constant's std is 1, so that dividing by it is safe.
        if low < high and size >= 1 / LARGEST:
            total = squares = 0.0
            for i in range(count):
                total += min(max(values[i], low), high) / size
            for i in range(count):
                squares += (min(max(values[i], low), high) / size - total / count) ** 2
            mean, std = total / count * size, math.sqrt(squares / count) * size
        scales[j, MEAN], scales[j, STD] = mean, max(std, 1 / LARGEST)
        scales[j, LOW], scales[j, HIGH] = low, high


@compiled
def _find_runs(values: Floats, starts: Indices) -> int:
    """Write where each run of equal values starts and the last ends. Return the number of runs."""
    runs = 0
    for i in range(len(values)):
        starts[runs] = i
        runs += i == 0 or values[i] != values[i - 1]
    starts[runs] = len(values)
    return runs


@compiled(error_model="numpy")
def find_knots(
    ordered: Floats, counts: Indices, scales: Floats, wanted: int, knots: Floats, heights: Floats
) -> None:
    """Write the knots and, for each, the mean of its softly clipped z-score and its rank.

    The z-score keeps the spacing of the values, and the rank evens out a skewed column.
    """
    starts = np.empty(ordered.shape[1] + 1, np.int64)
    marked = np.empty(ordered.shape[1], np.bool_)
    for j in range(len(ordered)):
        values, count, found = ordered[j], counts[j], 0
        runs = _find_runs(values[:count], starts)
        for i in range(count):
            marked[i] = runs <= wanted
        for k in range(wanted):
            # Half follow the distinct values, so that a column of mostly zeros keeps its detail.
            share = k / (wanted - 1)
            marked[starts[_place(share, runs)] if k % 2 else _place(share, count)] = True
        for share in _TAILS:
            marked[_place(share, count)] = True
        for run in range(runs):
            first, end, is_knot = starts[run], starts[run + 1], False
            for i in range(first, end):
                is_knot |= marked[i]
            if is_knot:
                held = min(max(values[first], scales[j, LOW]), scales[j, HIGH])
                score = (held - scales[j, MEAN]) / scales[j, STD]
                rank = math.sqrt(3) * ((first + end) / count - 1)
                knots[j, found] = values[first]
                heights[j, found] = (score / math.sqrt(1 + (score / 3) ** 2) + rank) / 2
                found += 1


@compiled(error_model="numpy")
def _add_shares(sizes: Floats, edges: int, weight: float, quotas: Floats) -> None:
    """Share out the edges in proportion to `sizes`, giving no gap more than one."""
    unit = 0.0
    while True:
        full, rest = 0, 0.0
        for size in sizes:
            full += size * unit > 1
            rest += 0.0 if size * unit > 1 else size
        if not (edges - full) / rest > unit:
            break
        unit = (edges - full) / rest
    for i in range(len(sizes)):
        quotas[i] += weight * min(sizes[i] * unit, 1.0)


@compiled(error_model="numpy")
def find_cuts(values: Floats, edges: Floats) -> int:
    """Write bin edges, each midway between two neighbouring values, and return their number.

    If there are more gaps than edges, they are chosen mostly by row count and partly by width.
    """
    starts = np.empty(len(values) + 1, np.int64)
    gaps = max(_find_runs(values, starts) - 1, 0)
    widths, row_counts, quotas = np.empty(gaps), np.empty(gaps), np.empty(gaps)
    widest = 2.3e-308
    for i in range(gaps):
        widths[i] = values[starts[i + 1]] / 2 - values[starts[i]] / 2
        row_counts[i] = starts[i + 2] - starts[i]
        widest = max(widest, widths[i])
    if gaps <= len(edges):
        quotas.fill(1.0)
    else:
        quotas.fill(0.0)
        for i in range(gaps):
            widths[i] = max(widths[i] / widest, 1e-100)
        _add_shares(row_counts, len(edges), 1 - _SHARE_BY_WIDTH, quotas)
        _add_shares(widths, len(edges), _SHARE_BY_WIDTH, quotas)
    found, filled = 0, 0.0
    for i in range(gaps):
        filled += quotas[i]
        if filled >= found + 0.5 and found < len(edges):
            low, high = values[starts[i]], values[starts[i + 1]]
            middle = low / 2 + high / 2
            edges[found] = middle if low <= middle < high else low
            found += 1
    return found
