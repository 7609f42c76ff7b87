"""Turn numbers into one-byte bin codes, which are all that trees look at.

Code 0 means missing. A number's code is 1 plus the count of its feature's edges below it, so `value
<= edges[i]` exactly when `1 <= code <= i + 1`.
"""

from collections.abc import Sequence

import numpy as np

from ensemble_core.arrays import Bytes, Floats
from ensemble_core.jit.cache import compiled

MAX_EDGES = 254


def pad_edges(edges: Sequence[Floats]) -> Floats:
    """Return a row for each feature, padded with infinity so that a search takes eight steps."""
    padded = np.full((len(edges), MAX_EDGES + 1), np.inf)
    for row, found in zip(padded, edges, strict=True):
        row[: len(found)] = found
    return padded


@compiled(inline="always")
def code_of(value: float, edges: Floats, feature: int) -> np.uint8:
    """Return the bin code of `value`. `edges` comes from `pad_edges`."""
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
