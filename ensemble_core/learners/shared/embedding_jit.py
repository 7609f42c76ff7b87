"""Compiled loops that look up a short vector for each feature. `KnotGrid` describes the arrays."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ensemble_core.arrays import Floats, Indices
from ensemble_core.jit.cache import compiled

Singles: TypeAlias = NDArray[np.float32]

FEATURE, KNOT, CELL, OUTPUT = range(4)  # These are the columns of a layout.
_BLOCK = 64
_COUNTED = 96  # Counting up to this many knots vectorises, and beats a search that mispredicts.


@compiled(error_model="numpy")
def locate(x: Floats, layout: Indices, knots: Floats, places: Singles) -> None:
    """Write each value's position among its feature's knots, counted from 1. Missing is 0."""
    for start in range(0, len(x), _BLOCK):
        for j in range(len(layout) - 1):
            own = knots[layout[j, KNOT] : layout[j + 1, KNOT]]
            for i in range(start, min(start + _BLOCK, len(x))):
                value = x[i, layout[j, FEATURE]]
                passed, stop = 0, len(own)
                while stop - passed > _COUNTED:
                    middle = (passed + stop) // 2
                    passed, stop = (middle, stop) if own[middle] <= value else (passed, middle)
                for k in range(np.uint64(passed), np.uint64(stop)):
                    passed += own[k] <= value
                if 0 < passed < len(own):
                    below = own[passed - 1]
                    places[i, j] = passed + (value - below) / (own[passed] - below)
                else:
                    places[i, j] = 0 if math.isnan(value) else max(passed, 1)


@compiled
def embed(places: Singles, layout: Indices, table: Singles, out: Singles) -> None:
    """Interpolate between the table's vectors on either side of each place."""
    for j in range(len(layout) - 1):
        # Unsigned indices spare the loops numba's check for negative ones.
        cell, output = np.uint64(layout[j, CELL]), np.uint64(layout[j, OUTPUT])
        width = np.uint64(layout[j + 1, OUTPUT]) - output
        for i in range(len(places)):
            slot = np.uint64(np.int32(places[i, j]))
            along = places[i, j] - np.float32(np.int32(places[i, j]))
            at = cell + slot * width
            for k in range(width):
                below = table[at + k]
                out[i, output + k] = below + along * (table[at + width + k] - below)
