"""The compiled two-loop recursion of L-BFGS."""

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.jit.cache import compiled


@compiled(fastmath={"reassoc", "contract"})
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@compiled(error_model="numpy")
def quasi_newton(moves: Floats, changes: Floats, count: int, step: Floats) -> None:
    """Turn a gradient into the L-BFGS step, given ring buffers of moves and gradient changes."""
    memory = len(moves)
    shares, curvatures = np.empty(memory), np.empty(memory)
    oldest = max(count - memory, 0)
    for age in range(count - 1, oldest - 1, -1):
        m = age % memory
        curvatures[m] = _dot(moves[m], changes[m])
        shares[m] = _dot(moves[m], step) / curvatures[m]
        for j in range(len(step)):
            step[j] -= shares[m] * changes[m, j]
    if count:
        m = (count - 1) % memory
        scale = curvatures[m] / _dot(changes[m], changes[m])
        for j in range(len(step)):
            step[j] *= scale
    for age in range(oldest, count):
        m = age % memory
        share = shares[m] - _dot(changes[m], step) / curvatures[m]
        for j in range(len(step)):
            step[j] += share * moves[m, j]
