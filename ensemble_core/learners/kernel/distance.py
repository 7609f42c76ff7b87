"""Learns the distance between rows for kernel regression.

Each step takes one neighbourhood of rows, and lowers its leave-one-out error or raises its marginal
likelihood. Both have a closed form. Neighbourhoods keep a step cheap, and show the fine detail that
a random sample of the same size would miss.
"""

import math
from dataclasses import dataclass

import numpy as np

from ensemble_core import awake
from ensemble_core.arrays import Indices
from ensemble_core.learners.kernel import lapack
from ensemble_core.learners.kernel.mixing import Mixing
from ensemble_core.learners.kernel.train_jit import batch_covariance, distance_slopes, mirror
from ensemble_core.learners.shared.embedding_jit import Singles
from ensemble_core.learners.shared.embedding_train import Embedding
from ensemble_core.learners.shared.embedding_train_jit import adam, table_gradient

_NEIGHBOURHOOD = 256
_MAX_MIXED = 160
_LEAST_NOISE = 1e-3  # This keeps float32 covariances positive definite.
# These rates are for scales, curves, the hidden layer, mixing, and then noise and smoothness.
_RATES = (0.08, 0.03, 0.03, 0.01, 0.1)
# These penalise the first four. They shrink as the target gets more predictable.
_PENALTIES = (25.0, 40.0, 0.0, 150.0)


@dataclass(frozen=True)
class Examples:
    places: Singles
    targets: Singles  # They are centred.
    weight: Singles

    def take(self, positions: Indices) -> "Examples":
        return Examples(self.places[positions], self.targets[positions], self.weight[positions])


class LearnedDistance:
    """The parameters lie in one vector, in this order: a scale and a curve for each feature, the
    hidden layer and the weights of `Mixing`, and the kernel's noise and smoothness."""

    def __init__(
        self,
        embedding: Embedding,
        examples: Examples,
        dimensions: int,
        penalty: float = 1.0,
        by_likelihood: bool = False,
        reach: float = 1.0,
        hidden: int = 0,
    ) -> None:
        self.embedding, self.examples, self.dimensions = embedding, examples, dimensions
        self._penalty, self._by_likelihood, self._reach = penalty, by_likelihood, reach
        mixed = embedding.outputs if embedding.outputs <= _MAX_MIXED else 0
        hidden = hidden if mixed else 0
        sizes = embedding.features, len(embedding.base), *Mixing.sizes(mixed, hidden), 2
        self._starts = np.cumsum([0, *sizes])
        self._state = np.zeros((4, self._starts[-1]), np.float32)
        layer, weights = np.hsplit(self._state[:2], self._starts[2:5])[1:3]
        self.mixing = Mixing(layer, weights, mixed, hidden)
        self._state[0, : embedding.features] = math.log(0.7 / math.sqrt(embedding.features or 1))
        self._state[0, -2] = math.log(0.1)
        self._axes: Singles | None = None
        self._variance = float((examples.weight @ examples.targets**2).sum() / len(examples.places))
        self._errors: list[float] = []
        self._amplitudes: list[float] = []

    def noise_of(self, weight: Singles) -> Singles:
        return _LEAST_NOISE + math.exp(self._state[0, -2]) / weight

    @property
    def smoothness(self) -> float:
        return (1 + math.tanh(self._state[0, -1] / 2)) / 2

    def table(self) -> Singles:
        return self.embedding.table(self._state[0])

    def projection(self) -> Singles:
        """Return the matrix from the mixing's inputs to points. Call `learn` first."""
        assert self._axes is not None
        return self.mixing.matrix() @ self._axes if self.mixing.width else self._axes

    def inputs(self, places: Singles) -> Singles:
        return self.mixing.inputs(self.embedding.vectors(places, self.table()))

    def learn(self, steps: int, rng: np.random.Generator, deadline: float) -> bool:
        """Train the parameters, and return whether the deadline cut training short."""
        steps = steps if self._variance else 0
        self.mixing.randomise(rng)
        # The first half learns which features matter. The second keeps only the principal axes.
        late = self._descend(range(steps // 2), steps, rng, deadline)
        points = self._points(self.inputs(self.examples.places[:500]))
        axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False).Vh
        self._axes = np.ascontiguousarray(axes[: self.dimensions].T)
        return late or self._descend(range(steps // 2, steps), steps, rng, deadline)

    def _descend(self, span: range, steps: int, rng: np.random.Generator, deadline: float) -> bool:
        places = self.examples.places
        size = min(_NEIGHBOURHOOD, len(places))
        for step in span:
            if awake.now() > deadline:
                return True
            if (step - span.start) % max(15, steps // 20) == 0:
                points = self._points(self.inputs(places))
                lengths = np.einsum("ij,ij->i", points, points)
            distances = lengths - 2 * (points @ points[rng.integers(len(places))])
            error = self.gradient(self.examples.take(self._batch(distances, size, rng)))
            self._errors.append(error / size)
            self._step(step, min(1.0, 2 * (1 - step / steps)), size / len(places))
        return False

    def _batch(self, distances: Singles, size: int, rng: np.random.Generator) -> Indices:
        """Draw from the nearest rows. Many steps on only the very nearest would overfit."""
        if self._reach == 1:
            return np.argpartition(distances, size - 1)[:size]
        count = round(size * min(self._reach, len(distances) / size) ** rng.random())
        return rng.choice(np.argpartition(distances, count - 1)[:count], size, replace=False)

    def _step(self, step: int, height: float, share: float) -> None:
        error = self._recent(self._errors)
        if not self._by_likelihood:
            self._state[1] /= error  # This puts it on the scale of a log likelihood.
        scales, curves, layer, weights = np.split(self._state[0], self._starts[1:-1])[:4]
        spread = scales - scales.sum() / max(len(scales), 1)
        departures = spread, curves, layer, self.mixing.width * weights
        pulls = [penalty * each for penalty, each in zip(_PENALTIES, departures, strict=True)]
        strength = self._penalty * share * min(error / self._variance, 1)
        self._state[1, :-2] += strength * np.concatenate(pulls)
        for start, stop, rate in zip(self._starts, self._starts[1:], _RATES, strict=False):
            adam(self._state, start, stop, step, rate * height, 0.0, 0.99)

    def _recent(self, values: list[float]) -> float:
        return max(float(np.mean(values[-15:])), 1e-6 * self._variance)

    def gradient(self, batch: Examples) -> float:
        """Store the objective's gradient, and return the batch's summed leave-one-out error."""
        embedding, table, gradient = self.embedding, self.table(), self._state[1]
        inputs = self.mixing.inputs(embedding.vectors(batch.places, table))
        points = self._points(inputs)
        r, inverse = np.empty((2, len(points), len(points)), np.float32)
        exact = points.astype(np.float64)  # In float32, the distances of near points would cancel.
        batch_covariance(exact @ exact.T, self.smoothness, r, inverse)
        inverse.flat[:: len(points) + 1] += self.noise_of(batch.weight)
        lapack.cholesky(inverse)
        lapack.invert_from_factor(inverse)
        mirror(inverse)

        solved, diagonal = inverse @ batch.targets, inverse.diagonal()[:, None]
        errors = solved / diagonal
        # The slopes are the gradient with respect to the covariances.
        if self._by_likelihood:
            self._amplitudes.append(float((solved * batch.targets).sum()) / len(points))
            slopes = inverse - solved @ (solved.T / self._recent(self._amplitudes))
        else:
            pulls = batch.weight[:, None] * errors / diagonal
            root = inverse * np.sqrt(2 * (pulls * errors).sum(axis=1))
            propagated = inverse @ pulls
            slopes = root @ root.T
            slopes -= np.hstack([propagated, solved]) @ np.hstack([solved, propagated]).T

        gradient[-2] = slopes.diagonal() @ (self.noise_of(batch.weight) - _LEAST_NOISE)
        in_smoothness = distance_slopes(r, self.smoothness, slopes)
        gradient[-1] = in_smoothness * self.smoothness * (1 - self.smoothness)
        back = 2 * (slopes.sum(axis=1, keepdims=True) * points - slopes @ points)
        if self._axes is not None:
            back = back @ self._axes.T
        if self.mixing.width:
            back = self.mixing.backpropagate(inputs, back)
        layout, places = embedding.grid.layout, batch.places
        table_gradient(layout, embedding.ordered, self._state[0], table, places, back, gradient)
        return float((batch.weight @ errors**2).sum())

    def _points(self, inputs: Singles) -> Singles:
        if self._axes is not None:
            return inputs @ self.projection()
        return inputs @ self.mixing.matrix() if self.mixing.width else inputs
