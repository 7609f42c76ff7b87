"""The counting that bagging does for every member, without the GIL."""

import numpy as np
from numpy.typing import NDArray

from ensemble_core.arrays import Floats, Indices
from ensemble_core.jit.cache import compiled
from ensemble_core.jit.simd import inlined


@compiled
def add_rows(total: Floats, rows: Indices, values: Floats) -> None:
    """Do `total[rows] += values`, which numpy does in three slower passes."""
    for i in range(len(rows)):
        for j in range(values.shape[1]):
            total[rows[i], j] += values[i, j]


@inlined
def _scrambled(state: np.uint64) -> np.uint64:
    """This is the output function of the SplitMix64 generator."""
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state ^ state >> np.uint64(31)


@compiled
def count_draws(
    seed: int, draws: int, below: NDArray[np.int32], starts: Indices, ends: Indices, counts: Floats
) -> None:
    """Draw places, and count those in each row's range. `below` starts as zeros."""
    state, scale = _scrambled(np.uint64(seed)), (len(below) - 1) / 2.0**52
    for _ in range(draws):
        state += np.uint64(0x9E3779B97F4A7C15)
        below[1 + int(np.int64(_scrambled(state) >> np.uint64(12)) * scale)] += 1
    for place in range(1, len(below)):
        below[place] += below[place - 1]
    for row in range(len(counts)):
        counts[row] = below[ends[row]] - below[starts[row]]
