"""The counting that bagging does for every member, without the GIL."""

import numpy as np
from numpy.typing import NDArray

from ensemble_core.arrays import Floats, Indices
from ensemble_core.jit.cache import compiled


@compiled
def add_rows(total: Floats, rows: Indices, values: Floats) -> None:
    """Do `total[rows] += values`, which numpy does in three slower passes."""
    for i in range(len(rows)):
        for j in range(values.shape[1]):
            total[rows[i], j] += values[i, j]


@compiled
def count_draws(
    drawn: Indices, below: NDArray[np.int32], starts: Indices, ends: Indices, counts: Floats
) -> None:
    """Count the draws that fell in each row's range of places. `below` starts as zeros."""
    for place in drawn:
        below[place + 1] += 1
    for place in range(1, len(below)):
        below[place] += below[place - 1]
    for row in range(len(counts)):
        counts[row] = below[ends[row]] - below[starts[row]]
