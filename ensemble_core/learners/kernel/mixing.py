"""The trainable step from embedded features to points, for kernel regression."""

import numpy as np

from ensemble_core.learners.kernel.train_jit import activations
from ensemble_core.learners.shared.embedding_jit import Singles

# Hidden units are many, so each counts for this much of a feature.
_HIDDEN_SCALE = 0.125


class Mixing:
    """Adds to each vector a mix of its own values and of a hidden layer's.

    Without hidden units the mix is linear. With them, what makes rows similar can differ from one
    part of the table to another. Each parameter is a pair of views: its values and its gradient.
    """

    def __init__(self, layer: Singles, weights: Singles, width: int, hidden: int) -> None:
        self.layer = layer.reshape(2, width + 1, hidden)  # The last row is the bias.
        self.weights = weights.reshape(2, width + hidden, width)
        self.width, self.hidden = width, hidden

    @staticmethod
    def sizes(width: int, hidden: int) -> tuple[int, int]:
        return (width + 1) * hidden, (width + hidden) * width

    def randomise(self, rng: np.random.Generator) -> None:
        self.layer[0] = rng.normal(size=self.layer[0].shape)
        self.layer[0, -1] /= 2

    def inputs(self, vectors: Singles) -> Singles:
        """Return the vectors with the hidden units' values after them."""
        return np.hstack([vectors, self._activations(vectors)[0]]) if self.hidden else vectors

    def matrix(self) -> Singles:
        """Return the matrix from `inputs` to points."""
        matrix = self.weights[0].copy()
        matrix[: self.width] += np.eye(self.width, dtype=np.float32)
        matrix[self.width :] *= _HIDDEN_SCALE
        return matrix

    def backpropagate(self, inputs: Singles, slopes: Singles) -> Singles:
        """Store the gradient, given `slopes` for the points. Return the slopes for the vectors."""
        self.weights[1] = inputs.T @ slopes
        self.weights[1, self.width :] *= _HIDDEN_SCALE
        vectors = inputs[:, : self.width]
        direct, inner = np.hsplit(slopes @ self.matrix().T, [self.width])
        inner = inner * self._activations(vectors)[1]
        self.layer[1, :-1], self.layer[1, -1] = vectors.T @ inner, inner.sum(axis=0)
        return direct + inner @ self.layer[0, :-1].T

    def _activations(self, vectors: Singles) -> tuple[Singles, Singles]:
        return activations(vectors @ self.layer[0, :-1] + self.layer[0, -1])
