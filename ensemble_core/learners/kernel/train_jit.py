"""Compiled loops that train kernel regression."""

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.jit.cache import compiled
from ensemble_core.learners.kernel.predict_jit import similarities, similarity
from ensemble_core.learners.shared.activation_jit import activate
from ensemble_core.learners.shared.embedding_jit import Singles
from ensemble_core.learners.shared.linalg_jit import Shorts

_ONE = np.float32(1)


@compiled(error_model="numpy")
def covariance(
    points: Singles, centres: Shorts, unit: float, smoothness: float, out: Singles
) -> None:
    for i in range(len(points)):
        similarities(points[i], centres, unit, smoothness, out[i])


@compiled(error_model="numpy")
def batch_covariance(products: Floats, smoothness: float, r: Singles, out: Singles) -> None:
    """Compute the distances `r` and the similarities between points from their dot products."""
    squares = np.empty(len(r))
    for i in range(len(r)):
        squares[i] = products[i, i]
    for i in range(len(r)):
        own = squares[i]
        for j in range(len(r)):
            r[i, j] = max(own + squares[j] - 2 * products[i, j], 0.0)
        for j in range(len(r)):
            r[i, j] = np.sqrt(r[i, j])
            out[i, j] = similarity(r[i, j], np.float32(smoothness))


@compiled(error_model="numpy")
def activations(sums: Singles) -> tuple[Singles, Singles]:
    """Return the hidden units' values and their derivatives."""
    values, slopes = np.empty_like(sums), np.empty_like(sums)
    for i in range(len(sums)):
        for k in range(sums.shape[1]):
            values[i, k], slopes[i, k] = activate(sums[i, k])
    return values, slopes


@compiled
def mirror(matrix: Singles) -> None:
    """Copy the lower triangle to the upper."""
    for i in range(len(matrix)):
        for j in range(i):
            matrix[j, i] = matrix[i, j]


@compiled(error_model="numpy", fastmath={"reassoc", "contract"})
def distance_slopes(r: Singles, smoothness: float, slopes: Singles) -> float:
    """Turn `slopes`, the gradient for the similarities, into the gradient for the distances divided
    by those distances. Return the derivative for the smoothness."""
    s, total = np.float32(smoothness), np.float32(0)
    for i in range(len(r)):
        for j in range(len(r)):
            u = _ONE / (_ONE + np.float32(1 / 8) * r[i, j])
            fourth = (u * u) * (u * u)
            common = slopes[i, j] * fourth * fourth * u
            total += common * r[i, j]
            slope = common * ((s - _ONE) / (r[i, j] + np.float32(1e-9)) - np.float32(9 / 8) * s * u)
            slopes[i, j] = slope if r[i, j] > np.float32(1e-4) else np.float32(0)
    return float(total)
