"""Exact kernel regression within overlapping cells of bounded size."""

import math
from dataclasses import dataclass

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.dense import lapack
from ensemble_core.dense.descent import minimise
from ensemble_core.kernels.centres_training import covariance
from ensemble_core.kernels.distances import Shorts
from ensemble_core.kernels.grid import Singles

OVERLAP = 1.6
KNEE = 0.03


@dataclass(frozen=True)
class Cells:
    anchors: Singles
    members: Indices  # cells by points: a cell's own, then those nearest to its border
    home: Indices  # the cell that answers for each point


def divide(points: Singles, size: int) -> Cells:
    count = 1 if len(points) <= size else math.ceil(OVERLAP * len(points) / size)
    anchors = np.array([points[part].mean(axis=0) for part in _halve(points, count)])
    distances = (anchors**2).sum(axis=1)[:, None] - 2 * anchors @ points.T
    beyond = distances - distances.min(axis=0)
    members = np.argsort(beyond, axis=1, kind="stable")[:, :size]
    return Cells(anchors, members, distances.argmin(axis=0))


def _halve(points: Singles, count: int) -> list[Indices]:
    """`count` parts of equal size, cut across the widest dimension each time."""
    if count == 1:
        return [np.arange(len(points))]
    order = np.argsort(points[:, points.var(axis=0).argmax()], kind="stable")
    cut = len(points) * (count // 2) // count
    sides = (order[:cut], count // 2), (order[cut:], count - count // 2)
    return [side[part] for side, parts in sides for part in _halve(points[side], parts)]


def solve(
    centres: Shorts, unit: float, smoothness: float, noise: Singles, y: Singles
) -> tuple[Singles, Singles]:
    """The coefficients, and each centre's prediction from all the others."""
    matrix = np.empty((len(y), len(y)), np.float32)
    covariance(np.ascontiguousarray(centres.T, np.float32), centres, unit, smoothness, matrix)
    matrix.flat[:: len(y) + 1] += noise
    lapack.cholesky(matrix)
    lapack.invert_factor(matrix)
    matrix *= np.tri(len(y), dtype=np.bool_)
    coefficients = matrix.T @ (matrix @ y)
    return coefficients, y - coefficients / np.einsum("ij,ij->j", matrix, matrix)[:, None]


def calibrate(deviations: Floats, shares: Floats, truth: Floats, weight: Floats) -> Floats:
    """Two slopes and then each class's offset, which turn held-out scores into logits.

    Least squares gives scores that are roughly probabilities, so their softened logarithm
    is the natural start.
    """
    terms = np.stack([deviations, np.arcsinh((shares + deviations) / KNEE)])
    start = np.concatenate([[0.0, 1.0], np.log(shares) - np.arcsinh(shares / KNEE)])
    stiffness = np.concatenate([[0.1, 1.0], np.full(len(shares), 3.0)])

    def objective(point: Floats) -> tuple[float, Floats]:
        logits = np.tensordot(point[:2], terms, 1) + point[2:]
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        slopes = (np.exp(logits) - truth) * weight[:, None]
        pull = stiffness * (point - start)
        loss = pull @ (point - start) / 2 - weight @ (logits * truth).sum(axis=1)
        gradient = pull + np.concatenate([np.tensordot(terms, slopes, 2), slopes.sum(axis=0)])
        return loss / len(weight), gradient / len(weight)

    return minimise(objective, start, 1e-7, math.inf)[0]
