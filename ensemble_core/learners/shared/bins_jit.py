"""From numbers to bin codes."""

import numpy as np

from ensemble_core.arrays import Bytes, Floats
from ensemble_core.jit.cache import compiled


@compiled(inline="always")
def code_of(value: float, edges: Floats, feature: int) -> np.uint8:
    """0 if missing, else 1 + the count of edges below `value`. `edges` comes from `pad_edges`."""
    row, below = np.uint64(feature), np.uint64(0)
    for shift in range(7, -1, -1):
        step = np.uint64(1 << shift)
        below += step * np.uint64(edges[row, below + step - np.uint64(1)] < value)
    return np.uint8(below + np.uint64(value == value))


@compiled
def code_columns(x: Floats, edges: Floats, codes: Bytes) -> None:
    # A block of rows stays in the cache while each of its columns is searched.
    for start in range(0, len(x), 256):
        for feature in range(x.shape[1]):
            for row in range(start, min(start + 256, len(x))):
                codes[feature, row] = code_of(x[row, feature], edges, feature)
