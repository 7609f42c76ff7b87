"""From a model's raw scores to its prediction."""

import math

from numba import njit

from ensemble_core.arrays import Floats

IDENTITY, SOFTMAX, VOTE = 0, 1, 2
_LARGEST = 1e300  # leaves room to add up many copies


@njit(nogil=True, cache=True, error_model="numpy", inline="always")
def add_linked(scores: Floats, link: int, out: Floats, row: int) -> None:
    """Add the prediction to a row of `out`. `scores` is overwritten."""
    if link == IDENTITY:
        out[row, 0] += min(_LARGEST, max(-_LARGEST, scores[0]))
        return
    best = 0
    for k in range(1, len(scores)):
        if scores[k] > scores[best]:
            best = k
    if link == VOTE:
        out[row, best] += 1.0
        return
    top, total = scores[best], 0.0
    for k in range(len(scores)):
        scores[k] = 1.0 if k == best else math.exp(scores[k] - top)
        total += scores[k]
    for k in range(len(scores)):
        out[row, k] += scores[k] / total


@njit(nogil=True, cache=True, error_model="numpy")
def average(out: Floats, copies: int) -> None:
    for row in range(len(out)):
        for k in range(out.shape[1]):
            out[row, k] /= copies
