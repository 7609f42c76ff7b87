"""Features as short vectors, read from a table. `predictors.grid` describes the arrays."""

import math
from typing import TypeAlias

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ensemble_core.arrays import Floats, Indices

Singles: TypeAlias = NDArray[np.float32]

FEATURE, KNOT, CELL, OUTPUT = range(4)  # the columns of a layout


@njit(nogil=True, cache=True, error_model="numpy")
def locate(x: Floats, layout: Indices, knots: Floats, places: Singles) -> None:
    """Each value's place among its feature's knots, counted from 1. Missing is 0."""
    for i in range(len(x)):
        for j in range(len(layout) - 1):
            value = x[i, layout[j, FEATURE]]
            first, last = layout[j, KNOT], layout[j + 1, KNOT] - 1
            if math.isnan(value):
                places[i, j] = 0
            elif value <= knots[first]:
                places[i, j] = 1
            elif value >= knots[last]:
                places[i, j] = 1 + last - first
            else:
                low, span = np.uint64(first), np.uint64(last - first)
                while span > 1:
                    half = span >> np.uint64(1)
                    low += half * np.uint64(knots[low + half] <= value)
                    span -= half
                below, above = knots[low], knots[low + np.uint64(1)]
                places[i, j] = 1 + np.int64(low) - first + (value - below) / (above - below)


@njit(nogil=True, cache=True)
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
