"""Compiled loops that predict with kernel regression. `KernelPredictor` describes the arrays."""

import math

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.jit.cache import compiled
from ensemble_core.jit.matmul import COLUMNS, ROWS
from ensemble_core.learners.shared.activation_jit import activate
from ensemble_core.learners.shared.embedding_jit import OUTPUT, Singles, embed, locate
from ensemble_core.learners.shared.linalg_jit import Shorts, multiply, squared_distances
from ensemble_core.learners.shared.links_jit import IDENTITY, SOFTMAX, add_linked, average

UNIT, SMOOTHNESS, KNEE, SLOPE, CURVE, OFFSETS = range(6)  # These are the columns of `settings`.
_BLOCK = 256
_ONE, _EIGHTH = np.float32(1), np.float32(1 / 8)


@compiled(error_model="numpy", inline="always")
def similarity(r: np.float32, smoothness: np.float32) -> np.float32:
    """Interpolate from a Laplace kernel (smoothness 0) to a Matérn 3/2 (1). Averaging over a narrow
    range of length scales keeps it positive definite, and avoids computing an exponential."""
    u = _ONE / (_ONE + _EIGHTH * r)
    square = u * u
    fourth = square * square
    return fourth * fourth * (_ONE + smoothness * r * u)


@compiled(error_model="numpy")
def similarities(
    point: Singles, centres: Shorts, unit: float, smoothness: float, out: Singles
) -> None:
    squared_distances(point, centres, out)
    for j in range(centres.shape[1]):
        out[j] = similarity(np.sqrt(out[j]) * np.float32(unit), np.float32(smoothness))


@compiled(fastmath={"reassoc", "contract"})
def _dot(a: Singles, b: Singles) -> np.float32:
    total = np.float32(0)
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@compiled(error_model="numpy")
def project(
    places: Singles, layout: Indices, table: Singles, panels: Singles, hidden: int, dimensions: int
) -> Singles:
    """Project rows to points, rounded like the centres. The result has spare rows and columns."""
    depth = layout[-1, OUTPUT]
    inputs = np.zeros((len(places) + ROWS, depth + hidden), np.float32)
    points = np.empty((len(places) + ROWS, max(hidden, dimensions) + COLUMNS), np.float32)
    embed(places, layout, table, inputs)
    start = multiply(inputs, len(places), panels, 0, depth, hidden, points)
    for i in range(len(places)):
        for k in range(hidden):
            inputs[i, depth + k] = activate(points[i, k])[0]
    multiply(inputs, len(places), panels, start, depth + hidden, dimensions, points)
    for i in range(len(places)):
        for k in range(dimensions):
            points[i, k] = np.rint(points[i, k])
    return points


@compiled(error_model="numpy")
def predict(
    x: Floats,
    layout: Indices,
    knots: Floats,
    tables: Singles,
    panels: Singles,
    hidden: int,
    first_cells: Indices,
    anchors: Singles,
    centres: Shorts,
    coefficients: Singles,
    settings: Floats,
    out: Floats,
) -> None:
    dimensions, outputs, fitted = centres.shape[1], out.shape[1], coefficients.shape[1]
    places = np.empty((min(_BLOCK, len(x)), len(layout) - 1), np.float32)
    cells = np.empty(len(places), np.int64)
    near, scores = np.empty(centres.shape[2], np.float32), np.empty(outputs)
    for first in range(0, len(x), _BLOCK):
        rows = min(_BLOCK, len(x) - first)
        locate(x[first : first + rows], layout, knots, places)
        for copy in range(len(tables)):
            points = project(places[:rows], layout, tables[copy], panels[copy], hidden, dimensions)
            own = settings[copy]
            for i in range(rows):
                cells[i] = _nearest(points[i], anchors, first_cells[copy], first_cells[copy + 1])
            # Rows are taken one cell at a time, so that its centres stay in the CPU cache.
            for cell in range(first_cells[copy], first_cells[copy + 1]):
                for i in range(rows):
                    if cells[i] != cell:
                        continue
                    similarities(points[i], centres[cell], own[UNIT], own[SMOOTHNESS], near)
                    for k in range(fitted):
                        scores[k] = _dot(near, coefficients[cell, k])
                    if outputs > fitted:
                        scores[0], scores[1] = -scores[0], scores[0]
                    _calibrate(scores, own)
                    add_linked(scores, SOFTMAX if outputs > 1 else IDENTITY, out, first + i)
    average(out, len(tables))


@compiled
def _nearest(point: Singles, anchors: Singles, start: int, stop: int) -> int:
    best, least = start, np.float32(np.inf)
    for cell in range(start, stop):
        distance = np.float32(0)
        for k in range(anchors.shape[1]):
            distance += (point[k] - anchors[cell, k]) ** 2
        if distance < least:
            best, least = cell, distance
    return best


@compiled(error_model="numpy", inline="always")
def _calibrate(scores: Floats, own: Floats) -> None:
    """Turn scores into a value or into class logits, with the link that `calibration` fitted."""
    outputs = len(scores)
    for k in range(outputs):
        extra = own[OFFSETS + outputs + k]
        if outputs > 1:
            curve = math.asinh((extra + scores[k]) / own[KNEE])
        else:
            curve = math.exp(min(scores[k], extra) / own[KNEE])
        scores[k] = own[OFFSETS + k] + own[SLOPE] * scores[k] + own[CURVE] * curve
