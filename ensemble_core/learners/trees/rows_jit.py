"""Copy the rows of a tree's sample, and put the levels of each category in order."""

import math
from typing import Any

from ensemble_core.jit.simd import SIMD_WIDTH, inlined, load, store
from ensemble_core.learners.trees.state_jit import CODES, FULL_SCALE, BinnedData, Workspace, uniform


@inlined
def copy_drawn(data: BinnedData, work: Workspace, counts: Any) -> int:
    """Copy the rows class by class, so that each class is one run of rows in every node."""
    drawn = 0
    for label in range(data.classes + 1):
        work.class_starts[label] = 0
    for row in range(data.rows):
        work.order[drawn] = row
        drawn += counts[row] > 0
    if data.classes:
        for i in range(drawn):
            work.class_starts[int(data.y[work.order[i]]) + 1] += 1
        for label in range(data.classes):
            work.class_starts[label + 1] += work.class_starts[label]
    for i in range(drawn):
        row, place = work.order[i], i
        if data.classes:
            label = int(data.y[row])
            place = work.class_starts[label]
            work.class_starts[label], work.labels[place] = place + 1, label
        work.order[i] = i
        work.source[place] = row
        work.y[place] = data.y[row]
        work.weight[place] = data.weight[row] * counts[row]
        for column in range(0, data.stride, SIMD_WIDTH):
            codes = load(data.codes, row * data.stride + column)
            store(work.codes, place * data.stride + column, codes)
    return drawn


@inlined
def round_weights(work: Workspace, drawn: int) -> None:
    total = 0.0
    for i in range(drawn):
        total += work.weight[i]
    scale = math.ldexp(FULL_SCALE, -math.frexp(total)[1])  # A power of two keeps counts exact.
    for i in range(drawn):
        work.units[i] = max(int(work.weight[i] * scale), 1)


@inlined
def scale_targets(work: Workspace, drawn: int) -> tuple[float, float]:
    """Rewrite targets as `base + scale * y` with `|y| < 2`, so that float32 leaves serve both
    huge values and small differences between large ones."""
    low = high = work.y[0]
    for i in range(drawn):
        low, high = min(low, work.y[i]), max(high, work.y[i])
    base = min(max(low, 0.0), high)
    scale = math.ldexp(1.0, min(max(math.frexp(max(high - base, base - low))[1], -1000), 1023))
    for i in range(drawn):
        work.y[i] = (work.y[i] - base) * (1 / scale)
    return base, scale


@inlined
def rank_levels(data: BinnedData, work: Workspace, drawn: int) -> None:
    """Give each level a code in the order of its mean target, so that one cut splits them well."""
    for label in range(data.classes):
        work.class_scores[label] = label if data.classes == 2 else uniform(work)
    for i in range(3 * data.slot_starts[data.n_categories]):
        work.level_sums[i] = 0.0
    mean = total = 0.0
    for i in range(drawn):
        mean += work.weight[i] * _score(data, work, i)
        total += work.weight[i]
    mean /= total

    variance = 0.0
    for i in range(drawn):
        weight, residual = work.weight[i] / total, _score(data, work, i) - mean
        variance += weight * residual * residual
        for category in range(data.n_categories):
            slot = _slot(data, work, i, category)
            work.level_sums[3 * slot] += weight
            work.level_sums[3 * slot + 1] += weight * weight
            work.level_sums[3 * slot + 2] += weight * residual

    for category in range(data.n_categories):
        first, end = data.slot_starts[category], data.slot_starts[category + 1]
        _draw_keys(work, first, end, math.sqrt(variance) + 1e-300)
        _sort_levels(work, first, end)
        _assign_codes(work, first, end)
    for i in range(drawn):
        for category in range(data.n_categories):
            rank = work.ranks[_slot(data, work, i, category)]
            work.codes[i * data.stride + data.categories[category]] = rank


@inlined
def _score(data: BinnedData, work: Workspace, i: int) -> float:
    return work.class_scores[work.labels[i]] if data.classes else work.y[i]


@inlined
def _slot(data: BinnedData, work: Workspace, i: int, category: int) -> int:
    return data.slot_starts[category] + data.slots[work.source[i] * data.n_categories + category]


@inlined
def _level(work: Workspace, slot: int, deviation: float) -> tuple[float, float]:
    """Return a level's effective number of rows, and its mean residual in standard deviations."""
    weight, squares = work.level_sums[3 * slot], work.level_sums[3 * slot + 1]
    if squares == 0:
        return 0.0, 0.0
    return weight * weight / squares, work.level_sums[3 * slot + 2] / weight / deviation


@inlined
def _draw_keys(work: Workspace, first: int, end: int, deviation: float) -> None:
    """Draw each level's effect from its posterior under a random-effects model.

    Raw means would carry a rare level's own targets into its code, and the tree would trust
    it. Here a column that explains no more than chance gets a random order, and a level with
    no rows falls somewhere else in every tree, so that a forest averages over the other levels.
    """
    rows = explained = seen = 0.0
    for slot in range(first, end):
        count, mean = _level(work, slot, deviation)
        rows += count
        explained += count * mean * mean
        seen += count > 0
    # This is two standard deviations above the mean of chi-squared.
    chance = seen - 1 + 2 * math.sqrt(2 * max(seen - 1, 0.0))
    signal = min(max(explained - chance, 0.0) / max(rows - chance, 1.0), 1 - 1e-9)
    for slot in range(first, end):
        count, mean = _level(work, slot, deviation)
        certainty = count * signal + 1 - signal
        noise = math.sqrt(12 * (1 - signal) / certainty) * (uniform(work) - 0.5)
        work.level_keys[slot] = mean * count * math.sqrt(signal) / certainty + noise
        work.level_order[slot] = slot


@inlined
def _sort_levels(work: Workspace, first: int, end: int) -> None:
    """Use a Shell sort, since numba's own sort takes seconds to compile."""
    order, keys, gap = work.level_order, work.level_keys, end - first
    while gap > 1:
        gap = gap // 3 + 1
        for i in range(first + gap, end):
            slot, place = order[i], i
            while place - gap >= first and keys[order[place - gap]] > keys[slot]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = slot


@inlined
def _assign_codes(work: Workspace, first: int, end: int) -> None:
    """Give a code to each level or, if there are too many, to each equal share of the weight."""
    before = 0.0
    for i in range(first, end):
        slot = work.level_order[i]
        share = work.level_sums[3 * slot]
        by_weight = int((before + share / 2) * (CODES - 2))
        work.ranks[slot] = 1 + (i - first if end - first < CODES else by_weight)
        before += share
