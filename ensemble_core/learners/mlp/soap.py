"""One-sided SOAP: Adam in the eigenbasis of each layer's gradients, on the side of its inputs.

Correlated inputs slow Adam down, and this basis separates them.
"""

from functools import cached_property

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.learners.mlp.train_jit import backpropagate
from ensemble_core.learners.mlp.trainer import Trainer
from ensemble_core.learners.shared.embedding_jit import Singles
from ensemble_core.learners.shared.embedding_train_jit import adam

# These multiply the learning rate. They leave the weight decay as it is under Adam.
_SCALE_PACE, _CURVE_PACE, _LAYER_PACE = 3.0, 1.5, 1 / 3
_MEMORY = 0.95
# These count steps. The basis also changes at each power of 2.
_SAMPLED_EVERY, _ROTATED_EVERY = 4, 128
_MOST_ROTATED = 512  # A layer with more inputs takes plain Adam steps.
_HIDDEN_VALUES = 0.03  # This share of values is read as missing, less as the rate falls.


class _RotatedLayer:
    def __init__(self, weights: Singles, gradient: Singles) -> None:
        self.weights, self.gradient = weights, gradient
        self.flat = np.zeros((4, weights.size), np.float32)  # `adam` describes the rows.
        self.change, self.slopes, self.mean, self.square = self.flat.reshape(4, *weights.shape)
        self.basis = np.eye(len(weights), dtype=np.float32)
        self.products = np.zeros_like(self.basis)

    def step(self, number: int, rate: float, decay: float) -> None:
        if number % _SAMPLED_EVERY == 0 or number < 4 * _SAMPLED_EVERY:
            self.products *= 0.9
            self.products += self.gradient @ self.gradient.T
        if number % _ROTATED_EVERY == 0 or number.bit_count() == 1:
            self._rotate()
        np.dot(self.basis.T, self.gradient, out=self.slopes)
        self.change.fill(0)
        adam(self.flat, 0, self.weights.size, number, rate, 0.0, _MEMORY)
        self.weights *= 1 - rate * decay
        self.weights += self.basis @ self.change

    def _rotate(self) -> None:
        """Find the new basis, and carry Adam's moments over to it."""
        basis = np.linalg.eigh(self.products).eigenvectors
        turn = basis.T @ self.basis
        self.mean[:], self.square[:] = turn @ self.mean, turn**2 @ self.square
        self.basis = basis


class SoapTrainer(Trainer):
    @cached_property
    def _rotated(self) -> list[_RotatedLayer | None]:
        return [
            _RotatedLayer(weights, gradient) if len(weights) <= _MOST_ROTATED else None
            for weights, gradient in zip(self.layers(), self.layers(part=1), strict=True)
        ]

    def _take_steps(self, batches: Indices, masks: Indices, heights: Floats) -> None:
        embedding, objective, state = self.embedding, self.objective, self.state
        features, decay = embedding.features, float(self.settings.weight_decay)
        in_order = np.arange(batches.shape[1])
        steps = zip(batches, masks, heights.tolist(), strict=True)
        for number, (rows, mask, height) in enumerate(steps, self.steps_taken):
            places = self._places[rows]
            places[self._rng.random(places.shape, np.float32) < _HIDDEN_VALUES * height] = 0
            backpropagate(
                embedding.grid.layout, embedding.ordered, embedding.base, places,
                objective.targets[rows], self._weight[rows], objective.loss, self.sizes,
                self.starts, state, in_order, self._keep[mask:], self._work,
            )  # fmt: skip
            rate = self.settings.learning_rate * height
            adam(state, 0, features, number, _SCALE_PACE * rate, 0.0, _MEMORY)
            curves = features, self.starts[0]
            adam(state, *curves, number, _CURVE_PACE * rate, decay / _CURVE_PACE, _MEMORY)
            rate, pull = _LAYER_PACE * rate, decay / _LAYER_PACE
            for position, layer in enumerate(self._rotated):
                if layer:
                    layer.step(number, rate, pull)
                else:
                    adam(state, *self.starts[position : position + 2], number, rate, pull, _MEMORY)
