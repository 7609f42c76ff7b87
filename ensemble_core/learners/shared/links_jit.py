"""Link functions, which turn raw scores into predictions. The link numbers are stored."""

import math

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.jit.cache import compiled

IDENTITY, SOFTMAX, VOTE = 0, 1, 2
_LARGEST = 1e300  # This leaves room to add up many copies.
# The logarithm of 2 is split into a short part and the rest, for precision.
_LOG_2 = (0.693147180369123816490, 1.90821492927058770002e-10)
_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_WIDE = 8  # Vector instructions pay off from this many scores.


@compiled(error_model="numpy", inline="always")
def _exp(value: float) -> float:
    """Return the exponential of a value of at most 0. Unlike `math.exp`, this vectorises."""
    value = max(value, -700.0)
    halvings = np.rint(value * (1 / _LOG_2[0]))
    rest, total = value - halvings * _LOG_2[0] - halvings * _LOG_2[1], 0.0
    for coefficient in _SERIES:
        total = total * rest + coefficient
    return total * np.int64((np.int64(halvings) + 1023) << 52).view(np.float64)


@compiled(error_model="numpy", inline="always")
def exponentiate(scores: Floats, top: float) -> float:
    """Replace each score with `exp(score - top)`, and return their sum."""
    total = 0.0
    if len(scores) >= _WIDE:
        for k in range(len(scores)):
            scores[k] = _exp(scores[k] - top)
    else:
        for k in range(len(scores)):
            scores[k] = 1.0 if scores[k] == top else math.exp(scores[k] - top)
    for k in range(len(scores)):
        total += scores[k]
    return total


@compiled(error_model="numpy", inline="always")
def add_linked(scores: Floats, link: int, out: Floats, row: int) -> None:
    """Add the prediction to a row of `out`. `scores` is overwritten."""
    if link == IDENTITY:
        out[row, 0] += min(_LARGEST, max(-_LARGEST, scores[0]))
        return
    best, top = 0, scores[0]
    for k in range(1, len(scores)):
        if scores[k] > top:
            best, top = k, scores[k]
    if link == VOTE:
        out[row, best] += 1.0
        return
    total = exponentiate(scores, top)
    for k in range(len(scores)):
        out[row, k] += scores[k] / total


@compiled(error_model="numpy")
def average(out: Floats, copies: int) -> None:
    if copies == 1:
        return
    for row in range(len(out)):
        for k in range(out.shape[1]):
            out[row, k] /= copies
