"""Loops that train an embedding's table.

Its parameters are the log of a scale for each feature, then a change for each cell. Along a
number the changes accumulate from knot to knot, so that what is learned tends to be smooth.
"""

import math

import numpy as np

from ensemble_core.arrays import Indices, Mask
from ensemble_core.jit.cache import compiled
from ensemble_core.learners.shared.embedding_jit import CELL, KNOT, OUTPUT, Singles


@compiled(error_model="numpy")
def build_table(
    layout: Indices, ordered: Mask, base: Singles, parameters: Singles, table: Singles
) -> None:
    changes = parameters[len(ordered) :]
    for j in range(len(ordered)):
        first, last = layout[j, CELL], layout[j + 1, CELL]
        width = layout[j + 1, OUTPUT] - layout[j, OUTPUT]
        knots = layout[j + 1, KNOT] - layout[j, KNOT]
        own, change, start = table[first:last], changes[first:last], base[first:last]
        for cell in range(len(own)):
            own[cell] = change[cell]
        if ordered[j]:
            step = 1 / math.sqrt(knots)
            for k in range(width):
                running = total = 0.0
                for slot in range(1, knots + 1):
                    running += step * change[slot * width + k]
                    own[slot * width + k] = running
                    total += running
                for slot in range(1, knots + 1):
                    own[slot * width + k] -= total / knots
        scale = np.float32(math.exp(parameters[j]))
        for cell in range(len(own)):
            own[cell] = scale * (start[cell] + own[cell])


@compiled(error_model="numpy")
def table_gradient(
    layout: Indices,
    ordered: Mask,
    parameters: Singles,
    table: Singles,
    places: Singles,
    slopes: Singles,
    gradient: Singles,
) -> None:
    """Write the parameters' gradient, given `slopes`, the gradient for the vectors at `places`."""
    for j in range(len(ordered)):
        first, last = layout[j, CELL], layout[j + 1, CELL]
        output = np.uint64(layout[j, OUTPUT])
        width = np.uint64(layout[j + 1, OUTPUT]) - output
        own = gradient[len(ordered) + first : len(ordered) + last]
        for cell in range(len(own)):
            own[cell] = 0
        for i in range(len(places)):
            at = np.uint64(np.int32(places[i, j])) * width
            along = places[i, j] - np.float32(np.int32(places[i, j]))
            for k in range(width):
                above = along * slopes[i, output + k]
                own[at + k] += slopes[i, output + k] - above
                own[at + width + k] += above
        scale, total = np.float32(math.exp(parameters[j])), 0.0
        for cell in range(len(own)):
            total += own[cell] * table[first + cell]
            own[cell] *= scale
        gradient[j] = total
        if ordered[j]:
            knots, stride = layout[j + 1, KNOT] - layout[j, KNOT], np.int64(width)
            step = 1 / math.sqrt(knots)
            for channel in range(stride):
                mean = running = 0.0
                for slot in range(1, knots + 1):
                    mean += own[slot * stride + channel] / knots
                for slot in range(knots, 0, -1):
                    running += own[slot * stride + channel] - mean
                    own[slot * stride + channel] = step * running


@compiled(error_model="numpy", fastmath={"contract"})
def adam(
    state: Singles, start: int, stop: int, step: int, rate: float, decay: float, memory: float
) -> None:
    """Take an AdamW step on a span of `state`, whose rows are values, gradient and two moments."""
    values, gradient = state[0, start:stop], state[1, start:stop]
    mean, square = state[2, start:stop], state[3, start:stop]
    size = np.float32(rate * math.sqrt(1 - memory ** (step + 1)) / (1 - 0.9 ** (step + 1)))
    kept, forget = np.float32(1 - rate * decay), np.float32(1 - memory)
    for i in range(len(values)):
        # The small constant keeps moments out of the subnormal range, where arithmetic is slow.
        slope = gradient[i] + np.float32(1e-15)
        mean[i] += np.float32(0.1) * (slope - mean[i])
        square[i] += forget * (slope * slope - square[i])
        values[i] = kept * values[i] - size * mean[i] / (np.sqrt(square[i]) + np.float32(1e-8))
