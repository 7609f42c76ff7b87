"""Compiled loops that predict with linear models. `predictor` describes the arrays."""

import math

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.jit.cache import compiled
from ensemble_core.learners.shared.links_jit import add_linked, average


@compiled
def expand(
    x: Floats,
    rows: Indices,
    numbers: Indices,
    scaling: Floats,
    products: Indices,
    indicators: Indices,
    dense: Floats,
    slots: Indices,
) -> None:
    """Write each row's dense terms, and the slot that each indicator turns on (-1 for none)."""
    for i in range(len(rows)):
        row = rows[i]
        dense[i, 0] = 1.0
        for j in range(len(numbers)):
            value = (x[row, numbers[j]] - scaling[j, 0]) * scaling[j, 1]
            clipped = min(max(value, scaling[j, 2]), scaling[j, 3])
            dense[i, 1 + j] = 0.0 if math.isnan(value) else clipped
        for j in range(len(products)):
            dense[i, 1 + len(numbers) + j] = dense[i, products[j, 0]] * dense[i, products[j, 1]]
        for j in range(len(indicators)):
            value = x[row, indicators[j, 0]]
            if math.isnan(value):
                slots[i, j] = indicators[j, 1]
            elif 0 <= value < indicators[j, 2]:
                slots[i, j] = indicators[j, 1] + 1 + int(value)
            else:
                slots[i, j] = -1


@compiled(fastmath={"reassoc", "contract"})
def _score(weights: Floats, dense: Floats, slots: Indices, scores: Floats) -> None:
    """Compute the scores of each row from weights that are laid out as scores by terms."""
    for i in range(len(scores)):
        for k in range(len(weights)):
            total = 0.0
            for j in range(dense.shape[1]):
                total += weights[k, j] * dense[i, j]
            for j in range(slots.shape[1]):
                if slots[i, j] >= 0:
                    total += weights[k, np.uint64(slots[i, j])]
            scores[i, np.uint64(scores.shape[1] - len(weights) + k)] = total


@compiled
def _score_across(weights: Floats, dense: Floats, slots: Indices, scores: Floats) -> None:
    """Compute the scores from weights laid out as terms by scores, which suits many classes."""
    for i in range(len(scores)):
        for j in range(dense.shape[1]):
            term = dense[i, j]
            for k in range(scores.shape[1]):
                scores[i, k] += term * weights[j, k]
        for j in range(slots.shape[1]):
            if slots[i, j] >= 0:
                for k in range(scores.shape[1]):
                    scores[i, k] += weights[np.uint64(slots[i, j]), k]


@compiled
def predict(
    x: Floats,
    numbers: Indices,
    scaling: Floats,
    products: Indices,
    indicators: Indices,
    weights: Floats,
    across: bool,
    link: int,
    out: Floats,
) -> None:
    block = min(len(x), 32)
    rows = np.empty(block, np.int64)
    dense = np.empty((block, 1 + len(numbers) + len(products)))
    slots = np.empty((block, len(indicators)), np.int64)
    scores = np.empty((block, out.shape[1]))
    for start in range(0, len(x), 32):
        count = min(block, len(x) - start)
        for i in range(count):
            rows[i] = start + i
        expand(x, rows[:count], numbers, scaling, products, indicators, dense, slots)
        for copy in range(len(weights)):
            scores.fill(0.0)
            if across:
                _score_across(weights[copy], dense, slots, scores[:count])
            else:
                _score(weights[copy], dense, slots, scores[:count])
            for i in range(count):
                add_linked(scores[i], link, out, start + i)
    average(out, len(weights))
