"""The compiled loop that compares rows with what training saw. It runs for every request."""

import numpy as np

from ensemble_core.arrays import Bytes, Floats, Mask
from ensemble_core.jit.cache import compiled

USUAL, FAR, MISSING = range(3)


@compiled
def mark_unusual(x: Floats, limits: Floats, complete: Mask, marks: Bytes) -> bool:
    """Mark each value, and say whether any is not usual."""
    found = False
    for row in range(len(x)):
        for feature in range(len(limits)):
            value, mark = x[row, feature], USUAL
            if value < limits[feature, 0] or value > limits[feature, 1]:
                mark = FAR
            elif complete[feature] and np.isnan(value):
                mark = MISSING
            marks[row, feature] = mark
            found |= mark != USUAL
    return found
