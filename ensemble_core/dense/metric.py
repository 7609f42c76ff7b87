"""Learns what "near" means for kernel regression, by gradient descent on small neighbourhoods."""

import math
import time

import numpy as np

from ensemble_core.arrays import Indices
from ensemble_core.dense import lapack
from ensemble_core.dense.embedding import Embedding
from ensemble_core.kernels.centres_training import batch_covariance, distance_slopes, mirror
from ensemble_core.kernels.embedding_training import adam, build_table, table_gradient
from ensemble_core.kernels.grid import Singles

T = dict(
    batch=256,
    scale=0.08,
    table=0.02,
    mix=0.01,
    decay=1.0,
    mixdecay=1.0,
    loo=0,
    local=1.0,
    floor=1e-3,
)
_MAX_MIXED = 128


class Metric:
    """A curve and a scale for each feature, a matrix that mixes them, the noise and the
    kernel's smoothness. They lie in one vector, in that order."""

    def __init__(self, embedding: Embedding) -> None:
        self.embedding = embedding
        self._mixed = embedding.outputs if embedding.outputs <= _MAX_MIXED else 0
        self._table_end = embedding.features + len(embedding.base)
        self._state = np.zeros((4, self._table_end + self._mixed**2 + 2), np.float32)
        self._state[0, : embedding.features] = math.log(0.7 / math.sqrt(embedding.features or 1))
        self._state[0, -2] = math.log(0.1)

    @property
    def noise(self) -> float:
        return T["floor"] + math.exp(self._state[0, -2])

    @property
    def smoothness(self) -> float:
        return 1 / (1 + math.exp(-self._state[0, -1]))

    def table(self) -> Singles:
        embedding, table = self.embedding, np.empty_like(self.embedding.base)
        build_table(embedding.grid.layout, embedding.ordered, embedding.base, self._state[0], table)
        return table

    def mix(self, vectors: Singles) -> Singles:
        return vectors + vectors @ self._mixing(0) if self._mixed else vectors

    def _mixing(self, row: int) -> Singles:
        return self._state[row, self._table_end : -2].reshape(self._mixed, self._mixed)

    def learn(
        self,
        rows: Indices,
        targets: Singles,
        weight: Singles,
        steps: int,
        rng: np.random.Generator,
        deadline: float,
    ) -> bool:
        """`targets` and `weight` go with `rows`. Says whether the deadline came first."""
        features, size = self.embedding.features, self._state.shape[1]
        for step in range(steps):
            if time.time() > deadline:
                return True
            if step % 10 == 0:
                points = self.mix(self.embedding.vectors(rows, self.table()))
                lengths = (points**2).sum(axis=1)
            if rng.random() < T["local"]:
                distances = lengths - 2 * points @ points[rng.integers(len(rows))]
            else:
                distances = rng.random(len(rows))
            batch = np.argpartition(distances, min(T["batch"], len(rows)) - 1)[: T["batch"]]
            self._gradient(rows[batch], targets[batch], weight[batch])
            rate = min(1.0, 2 * (1 - step / steps))
            adam(self._state, 0, features, step, T["scale"] * rate, 0.0, 0.99)
            adam(self._state, features, self._table_end, step, T["table"] * rate, T["decay"], 0.99)
            adam(self._state, self._table_end, size - 2, step, T["mix"] * rate, T["mixdecay"], 0.99)
            adam(self._state, size - 2, size, step, 0.12 * rate, 0.0, 0.99)
        return False

    def _gradient(self, rows: Indices, y: Singles, weight: Singles) -> None:
        """Of the negative log marginal likelihood, with the signal's variance at its best."""
        embedding, table, gradient = self.embedding, self.table(), self._state[1]
        vectors = embedding.vectors(rows, table)
        points = self.mix(vectors)
        r, inverse = np.empty((2, len(rows), len(rows)), np.float32)
        batch_covariance(np.ascontiguousarray(points.T), self.smoothness, r, inverse)
        inverse.flat[:: len(rows) + 1] += self.noise / weight
        lapack.cholesky(inverse)
        lapack.invert_from_factor(inverse)
        mirror(inverse)
        solved = inverse @ y
        if T["loo"]:
            d = inverse.diagonal()[:, None]
            e = solved / d
            a = (inverse @ (e / d)) @ solved.T
            half = inverse * np.sqrt((e * e / d).sum(axis=1))
            slopes = 2 * half @ half.T - a - a.T
        else:
            self.variance = (
                0.8 * getattr(self, "variance", 0)
                + 0.2 * float(np.vdot(y, solved)) / y.size
                + 1e-12
            )
            self.seen = 0.8 * getattr(self, "seen", 0) + 0.2
            slopes = inverse - solved @ (
                solved.T / np.float32(self.variance / self.seen * y.shape[1])
            )
        gradient[-2] = (slopes.diagonal() / weight).sum() * math.exp(self._state[0, -2])
        in_smoothness = distance_slopes(r, self.smoothness, slopes)
        gradient[-1] = in_smoothness * self.smoothness * (1 - self.smoothness)
        in_points = 2 * (slopes.sum(axis=1, keepdims=True) * points - slopes @ points)
        if self._mixed:
            self._mixing(1)[:] = vectors.T @ in_points
            in_points += in_points @ self._mixing(0).T
        layout, places = embedding.grid.layout, embedding.places[rows]
        table_gradient(
            layout, embedding.ordered, self._state[0], table, places, in_points, gradient
        )

    variance = 0.0
