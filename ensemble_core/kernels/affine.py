"""Inference for models that are linear in their terms. `predictors.affine` describes the arrays."""

import math

import numpy as np
from numba import njit

from ensemble_core.arrays import Floats, Indices
from ensemble_core.kernels.links import add_linked, average


@njit(nogil=True, cache=True)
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
            fenced = min(max(value, scaling[j, 2]), scaling[j, 3])
            dense[i, 1 + j] = 0.0 if math.isnan(value) else fenced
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


@njit(nogil=True, cache=True, fastmath={"reassoc", "contract"})
def _score(weights: Floats, copy: int, k: int, dense: Floats, slots: Indices, i: int) -> float:
    total = 0.0
    for j in range(dense.shape[1]):
        total += weights[copy, k, j] * dense[i, j]
    for j in range(slots.shape[1]):
        if slots[i, j] >= 0:
            total += weights[copy, k, slots[i, j]]
    return total


@njit(nogil=True, cache=True)
def predict(
    x: Floats,
    numbers: Indices,
    scaling: Floats,
    products: Indices,
    indicators: Indices,
    weights: Floats,
    link: int,
    out: Floats,
) -> None:
    block = min(len(x), 32)
    rows = np.empty(block, np.int64)
    dense = np.empty((block, 1 + len(numbers) + len(products)))
    slots = np.empty((block, len(indicators)), np.int64)
    scores = np.empty(out.shape[1])
    unscored = len(scores) - weights.shape[1]
    for start in range(0, len(x), 32):
        count = min(block, len(x) - start)
        for i in range(count):
            rows[i] = start + i
        expand(x, rows[:count], numbers, scaling, products, indicators, dense, slots)
        for i in range(count):
            for copy in range(len(weights)):
                scores[0] = 0.0
                for k in range(weights.shape[1]):
                    scores[unscored + k] = _score(weights, copy, k, dense, slots, i)
                add_linked(scores, link, out, start + i)
    average(out, len(weights))
