"""Compiled matrix products and distances. Stored points are int16, dimensions by points."""

from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ensemble_core.jit.cache import compiled
from ensemble_core.jit.matmul import COLUMNS, ROWS, multiply_tile
from ensemble_core.learners.shared.embedding_jit import Singles

Shorts: TypeAlias = NDArray[np.int16]

GROUP = 4  # Dimensions are padded to a multiple of this.


@compiled(fastmath={"contract"})
def squared_distances(point: Singles, others: Shorts, out: Singles) -> None:
    for j in range(others.shape[1]):
        out[j] = 0
    for group in range(len(others) // GROUP):
        k = GROUP * group
        p0, p1, p2, p3 = point[k], point[k + 1], point[k + 2], point[k + 3]
        for j in range(others.shape[1]):
            a, b = p0 - np.float32(others[k, j]), p1 - np.float32(others[k + 1, j])
            c, d = p2 - np.float32(others[k + 2, j]), p3 - np.float32(others[k + 3, j])
            out[j] += a * a + b * b + c * c + d * d


def pack(layer: Singles) -> Singles:
    """Lay out a layer (inputs and then the bias, by outputs) as panels of `COLUMNS` outputs."""
    padded = np.pad(layer, [(0, 0), (0, -layer.shape[1] % COLUMNS)])
    return padded.reshape(len(layer), -1, COLUMNS).transpose(1, 0, 2).astype(np.float32).ravel()


def packed_size(*widths: int) -> int:
    """Count the numbers in the packed layers between these widths."""
    return sum((depth + 1) * (width + -width % COLUMNS) for depth, width in pairwise(widths))


@compiled(error_model="numpy")
def multiply(
    inputs: Singles, rows: int, panels: Singles, start: int, depth: int, width: int, out: Singles
) -> int:
    """Apply the packed layer at `start` in whole tiles, and return where the next one starts."""
    for column in range(0, width, COLUMNS):
        for row in range(0, rows, ROWS):
            multiply_tile(inputs, row, panels, start, depth, out, column)  # type: ignore[call-arg]
        start += (depth + 1) * COLUMNS
    return start
