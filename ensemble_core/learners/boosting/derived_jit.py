"""The codes of features that are made from other features."""

import numpy as np
from numpy.typing import NDArray

from ensemble_core.arrays import Bytes, Floats, Indices
from ensemble_core.jit.cache import compiled
from ensemble_core.learners.shared.bins_jit import code_of

# Stored in model files. The first two look a code up; the rest compute a number and bin it.
LEVEL, PAIR, LINEAR, RATIO, PRODUCT = range(5)


@compiled(error_model="numpy")
def make_codes(
    x: Floats,
    steps: Indices,
    tables: Bytes,
    terms: Floats,
    edges: NDArray[np.float32],
    codes: Bytes,
) -> None:
    """`codes` has a row for each feature of `x`, filled already, then one for each step."""
    for step in range(len(steps)):
        kind, first, second = steps[step, 0], steps[step, 1], steps[step, 2]
        height, width = steps[step, 3], steps[step, 4]
        start, cuts = steps[step, 5], steps[step, 6]
        for row in range(len(x)):
            if kind == LEVEL:
                level = x[row, first]
                code = tables[start + (int(level) + 1 if 0 <= level < height - 1 else 0)]
            elif kind == PAIR:
                down = min(codes[first, row], height - 1)
                code = tables[start + down * width + min(codes[second, row], width - 1)]
            else:
                if kind == RATIO:
                    value = x[row, first] / x[row, second]
                elif kind == PRODUCT:
                    value = x[row, first] * x[row, second]
                else:
                    value = 0.0
                    for term in range(start, start + height):
                        part = (x[row, int(terms[term, 0])] - terms[term, 1]) * terms[term, 2]
                        value += part if part == part else 0.0
                code = code_of(value, edges, cuts)
            codes[x.shape[1] + step, row] = code
