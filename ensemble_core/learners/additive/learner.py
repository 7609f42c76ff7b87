"""A generalised additive model. It is stored as a network with no hidden layer."""

from typing import ClassVar, Literal

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.features.training_set import Outline, TrainingSet
from ensemble_core.learners.additive.basis import MOST_TERMS, Basis, make_basis
from ensemble_core.learners.additive.solver import solve
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.linear.learner import Ridge
from ensemble_core.learners.mlp.predictor import MlpPredictor
from ensemble_core.learners.shared.embedding import KnotGrid
from ensemble_core.learners.shared.embedding_jit import CELL
from ensemble_core.learners.shared.linalg_jit import pack
from ensemble_core.learners.shared.links_jit import IDENTITY, SOFTMAX
from ensemble_core.learners.shared.summaries import mean_and_std
from ensemble_core.scoring.metrics import as_outputs

_MOST_FEATURES, _MOST_CLASSES = 300, 10
_MOST_CELLS = 8_000_000  # A table with more rows times terms than this is sampled.


class Additive(Learner):
    """Adds up a smooth curve for each number and a value for each category. It suits few rows.

    With over 300 features or 10 classes, it is `ridge`.
    """

    stable: ClassVar[bool] = True

    learner: Literal["additive"] = "additive"

    def suits(self, outline: Outline) -> bool:
        """Its time grows with the cube of the features, and with the classes."""
        features = len(self.usable(outline.features))
        return features <= _MOST_FEATURES and outline.n_classes <= _MOST_CLASSES

    def seconds(self, outline: Outline) -> float:
        """Estimate the time of one fit."""
        terms = min(12 * len(self.usable(outline.features)), MOST_TERMS)
        each = 1e-9 * terms**3 + 2e-10 * min(outline.rows * terms, _MOST_CELLS) * terms
        return 0.01 + each * max(outline.n_classes - 1, 1)

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        if not self.suits(data.outline):
            return Ridge(features=self.features).fit(data, sample)
        usable = self.usable(data.features)
        basis = data.shared(("basis", usable.tobytes()), lambda: make_basis(data, usable))
        drawn = np.random.default_rng(sample.seed).permutation(np.flatnonzero(sample.counts))
        rows = np.sort(drawn[: _MOST_CELLS // (len(basis.groups) + data.outputs)])
        y, weight = data.y[rows], data.weight[rows] * sample.counts[rows]
        # The rows of one customer are not independent, so together they count as one.
        weight *= len(np.unique(data.units[rows])) / weight.sum()
        if data.n_classes:
            mean, std = 0.0, 1.0
            targets = as_outputs(y, data.n_classes)[:, int(data.n_classes == 2) :]
        else:
            mean, std = mean_and_std(y, weight)
            targets = (y[:, None] - mean) / std
        design = basis.design(data.x[rows])
        weights, late = solve(basis, design, targets, weight, data.n_classes > 0, sample.deadline)
        return Fit(_as_network(basis, weights, data.n_classes, mean, std), cut_short=late)


def _as_network(
    basis: Basis, weights: Floats, n_classes: int, mean: float, std: float
) -> MlpPredictor:
    """Each feature's embedding is its part of each score, and the one layer adds them up."""
    embedding, scores, outputs = basis.embedding, weights.shape[1], max(n_classes, 1)
    layout = embedding.grid.layout.copy()
    layout[:, CELL:] *= scores
    layer = np.vstack([np.tile(np.eye(scores), (embedding.features, 1)), weights[-1]])
    return MlpPredictor(
        grid=KnotGrid(layout, embedding.grid.knots),
        tables=(basis.values @ weights[:-1]).astype(np.float32).reshape(1, -1),
        sizes=np.array([len(layer) - 1, outputs]),
        panels=pack(np.pad(layer, [(0, 0), (outputs - scores, 0)]))[None],
        units=np.array([[mean, std]]),
        link=SOFTMAX if n_classes else IDENTITY,
    )
