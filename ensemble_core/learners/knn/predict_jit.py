"""Compiled loops that predict from neighbours. `KnnPredictor` describes the arrays."""

import math

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.jit.cache import compiled
from ensemble_core.learners.shared.embedding_jit import Singles, embed, locate
from ensemble_core.learners.shared.linalg_jit import Shorts, squared_distances
from ensemble_core.learners.shared.links_jit import average

_RUN = 64


@compiled
def _nearest(distances: Singles, weight: Singles, found: Indices) -> int:
    """List the nearest points that have weight, in order, and return how many there are."""
    count, bound = 0, np.float32(np.inf)
    for start in range(0, len(weight), _RUN):
        run, nearer = distances[start : start + _RUN], 0
        for j in range(len(run)):  # This loop vectorises, and rules out most runs.
            nearer += run[j] < bound
        for j in range(start, start + len(run) if nearer else start):
            if distances[j] < bound and weight[j] > 0:
                count = min(count + 1, len(found))
                at = count - 1
                while at and distances[found[at - 1]] > distances[j]:
                    found[at] = found[at - 1]
                    at -= 1
                found[at] = j
                if count == len(found):
                    bound = distances[found[count - 1]]
    return count


@compiled(error_model="numpy")
def predict(
    x: Floats,
    layout: Indices,
    knots: Floats,
    table: Singles,
    points: Shorts,
    targets: Floats,
    weights: Singles,
    priors: Floats,
    neighbours: int,
    by_distance: bool,
    out: Floats,
) -> None:
    places = np.empty((1, len(layout) - 1), np.float32)
    point = np.zeros((1, len(points)), np.float32)
    distances = np.empty(len(targets), np.float32)
    found, pull = np.empty(neighbours, np.int64), np.empty(neighbours)
    for i in range(len(x)):
        locate(x[i : i + 1], layout, knots, places)
        embed(places, layout, table, point)
        for k in range(len(points)):
            point[0, k] = np.rint(point[0, k])
        squared_distances(point[0], points, distances)
        for copy in range(len(weights)):
            count, total = _nearest(distances, weights[copy], found), 0.0
            for n in range(count):
                pull[n] = weights[copy, found[n]]
                if by_distance:
                    pull[n] /= math.sqrt(distances[found[n]]) + 1e-6
                total += pull[n]
            if out.shape[1] == 1:
                for n in range(count):
                    out[i, 0] += pull[n] / total * targets[found[n]]
                continue
            # The class frequencies count as one more neighbour, so that no probability is 0.
            for n in range(count):
                out[i, int(targets[found[n]])] += pull[n] / total * count / (count + 1)
            for k in range(out.shape[1]):
                out[i, k] += priors[copy, k] / (count + 1)
    average(out, len(weights))
