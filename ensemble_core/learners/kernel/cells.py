"""Exact kernel regression within overlapping cells of bounded size."""

import math
import time
from dataclasses import dataclass

import numpy as np

from ensemble_core.arrays import Indices, Mask
from ensemble_core.learners.kernel import lapack
from ensemble_core.learners.kernel.metric import Metric
from ensemble_core.learners.kernel.train_jit import covariance
from ensemble_core.learners.shared.distances_jit import Shorts
from ensemble_core.learners.shared.embedding_jit import Singles

_OVERLAP = 1.6  # the cells that hold each row, on average
_HURRIED_CENTRES = 100  # what a cell uses once the deadline has passed


@dataclass(frozen=True)
class Cells:
    anchors: Singles
    centres: Shorts
    coefficients: Singles
    held_out: Singles  # each example's prediction from the others in its own cell
    has_held_out: Mask
    cut_short: bool


def fit_cells(metric: Metric, points: Singles, unit: float, size: int, deadline: float) -> Cells:
    """`points` are the metric's examples, in whole multiples of `unit`."""
    examples, size = metric.examples, min(size, len(points))
    count = 1 if size == len(points) else math.ceil(_OVERLAP * len(points) / size)
    anchors = np.array([points[part].mean(axis=0) for part in _halve(points, count)])

    def distances(anchor: Singles) -> Singles:
        return anchor @ anchor - 2 * (points @ anchor)  # less a term that all anchors share

    least = np.full(len(points), np.inf, np.float32)
    for anchor in anchors:
        np.minimum(least, distances(anchor), out=least)

    centres = np.zeros((count, points.shape[1], size), np.int16)
    coefficients = np.zeros((count, examples.targets.shape[1], size), np.float32)
    held_out, has_held_out = np.zeros_like(examples.targets), np.zeros(len(points), np.bool_)
    used = size
    for cell, anchor in enumerate(anchors):
        if time.time() > deadline:
            used = min(size, _HURRIED_CENTRES)
        # A cell takes its own rows, and then those nearest to its border.
        beyond = distances(anchor) - least
        members = np.argpartition(beyond, used - 1)[:used]
        centres[cell, :, :used] = points[members].T
        solved, predicted = _solve(metric, members, points[members], unit)
        coefficients[cell, :, :used] = solved.T
        own = beyond[members] <= 0
        held_out[members[own]], has_held_out[members[own]] = predicted[own], True
    return Cells(anchors, centres, coefficients, held_out, has_held_out, used < size)


def _halve(points: Singles, count: int) -> list[Indices]:
    """`count` parts of equal size, cut across the widest dimension each time."""
    if count == 1:
        return [np.arange(len(points))]
    order = np.argsort(points[:, points.var(axis=0).argmax()], kind="stable")
    cut = len(points) * (count // 2) // count
    sides = (order[:cut], count // 2), (order[cut:], count - count // 2)
    return [side[part] for side, parts in sides for part in _halve(points[side], parts)]


def _solve(
    metric: Metric, members: Indices, points: Singles, unit: float
) -> tuple[Singles, Singles]:
    """The coefficients, and each member's prediction from all the others."""
    own, centres = metric.examples.take(members), np.ascontiguousarray(points.T, np.int16)
    matrix = np.empty((len(points), len(points)), np.float32)
    covariance(points, centres, unit, metric.smoothness, matrix)
    matrix.flat[:: len(points) + 1] += metric.noise_of(own.weight)
    lapack.cholesky(matrix)
    lapack.invert_factor(matrix)
    matrix *= np.tri(len(points), dtype=np.bool_)
    solved = matrix.T @ (matrix @ own.targets)
    return solved, own.targets - solved / np.einsum("ij,ij->j", matrix, matrix)[:, None]
