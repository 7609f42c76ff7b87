"""Nearest neighbours."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ensemble_core.arrays import Indices
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.knn.predictor import KnnPredictor
from ensemble_core.learners.shared.embedding_train import make_embedding
from ensemble_core.learners.shared.linalg_jit import GROUP, Shorts
from ensemble_core.learners.shared.summaries import class_frequencies, shuffled

# Embedded values lie between -3 and 3, so these multiples fit in 16 bits.
_UNIT = np.float32(10_000)
_STORED_CELLS = 1_000_000


class Knn(Learner):
    """Averages the nearest rows, with every feature on one scale that long tails do not upset."""

    stable: ClassVar[bool] = True

    learner: Literal["knn"] = "knn"
    neighbours: int = Field(15, ge=1, le=1000, description="How many rows to average.")
    weighting: Literal["distance", "uniform"] = Field(
        "distance", description="Whether nearer rows count for more."
    )
    max_rows: int | None = Field(
        None,
        ge=1,
        le=1_000_000,
        description="The most rows to keep; a larger table is sampled. Default: 2,000 to 50,000, "
        "fewer for more columns.",
    )

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        usable = self.usable(data.features)
        embedding = make_embedding(data, usable, knots=65, number_width=1, level_width=16)
        table = embedding.base * _UNIT

        def points_of(rows: Indices) -> Shorts:
            vectors = np.rint(embedding.vectors(embedding.places(data.x[rows]), table))
            padding = [(0, -embedding.outputs % GROUP), (0, 0)]
            return np.ascontiguousarray(np.pad(vectors.astype(np.int16).T, padding))

        most = self.max_rows or min(max(_STORED_CELLS // (embedding.outputs + 1), 2000), 50_000)
        if data.rows <= most:
            rows = np.arange(data.rows)
            points = data.shared(("neighbours", usable.tobytes()), lambda: points_of(rows))
        else:
            # Every fit prefers the same rows, so folds and bags mostly share their points.
            order = shuffled(data)
            rows = np.sort(order[sample.counts[order] > 0][:most])
            points = points_of(rows)
        weight = data.weight[rows] * sample.counts[rows]
        known = weight > 0
        y = np.where(known, data.y[rows], 0)
        prior = (
            class_frequencies(y[known], weight[known], data.n_classes) if data.n_classes else [0.0]
        )
        predictor = KnnPredictor(
            embedding.grid,
            table,
            rows,
            points,
            y,
            np.maximum(weight, 1e-30 * known).astype(np.float32)[None],
            np.array([prior]),
            self.neighbours,
            self.weighting == "distance",
        )
        return Fit(predictor)
