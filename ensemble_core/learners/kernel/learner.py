"""Kernel regression (the mean of a Gaussian process) under a learned metric."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.fitting import share_of_time
from ensemble_core.learners.kernel.calibration import ClassScale, LogScale, PlainScale, Scale
from ensemble_core.learners.kernel.cells import fit_cells
from ensemble_core.learners.kernel.metric import Examples, Metric
from ensemble_core.learners.kernel.predict_jit import project
from ensemble_core.learners.kernel.predictor import Centres
from ensemble_core.learners.mlp.predictor import pack
from ensemble_core.learners.shared.distances_jit import GROUP
from ensemble_core.learners.shared.embedding_jit import Singles
from ensemble_core.learners.shared.embedding_train import Embedding, make_embedding

_MOST_CELLS = 20_000_000  # rows times embedded features
_REACH = 32_000  # of a centre's 16-bit coordinates


class Kernel(Learner):
    """Interpolates smoothly between similar rows, and learns what makes rows similar."""

    learner: Literal["kernel"] = "kernel"
    steps: int | None = Field(
        None,
        ge=0,
        le=10_000,
        description="Steps spent learning the similarity. Default: 60 to 300, more for more rows.",
    )
    centres: int = Field(800, ge=64, le=5000, description="The most rows behind one prediction.")
    max_rows: int = Field(
        30_000, ge=64, le=200_000, description="The most rows to keep; a larger table is sampled."
    )
    dimensions: int = Field(16, ge=1, le=256, description="The most directions kept for each row.")
    log_target: bool = Field(
        False,
        description="Regression: fit the target's logarithm, which suits a long upper tail. "
        "Predictions are still means, in the target's units.",
    )

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        rng, usable = np.random.default_rng(sample.seed), self.usable(data.features)
        embedding = make_embedding(data, usable, knots=33, number_width=1, level_width=8)
        most = min(self.max_rows, _MOST_CELLS // max(embedding.outputs, 1))
        drawn = rng.permutation(np.flatnonzero(sample.counts))[:most]
        rows, places, weight = _without_copies(data, embedding, drawn, sample.counts)
        scale: Scale
        if data.n_classes:
            scale = ClassScale(data.y[rows], weight, data.n_classes)
        else:
            scale = (LogScale if self.log_target else PlainScale)(data.y[rows], weight)
        examples = Examples(places, scale.targets.astype(np.float32), weight.astype(np.float32))

        metric = Metric(embedding, examples, self.dimensions)
        steps = min(max(len(rows) // 40, 60), 300) if self.steps is None else self.steps
        late = metric.learn(steps, rng, share_of_time(sample.deadline, 0.5))
        table, (panels, points, unit) = metric.table(), _rounded_points(metric)
        cells = fit_cells(metric, points, unit, self.centres, sample.deadline)
        known = np.flatnonzero(cells.has_held_out)
        link = scale.link(known, cells.held_out[known].astype(np.float64))
        predictor = Centres(
            grid=embedding.grid,
            tables=table[None],
            panels=panels[None],
            first_cells=np.array([0, len(cells.anchors)]),
            anchors=cells.anchors,
            centres=cells.centres,
            coefficients=cells.coefficients,
            settings=np.array([[unit, metric.smoothness, *link]]),
        )
        return Fit(predictor, cut_short=late or cells.cut_short)


def _without_copies(
    data: TrainingSet, embedding: Embedding, rows: Indices, counts: Floats
) -> tuple[Indices, Singles, Floats]:
    """Rows, their places and weights. Copies become one row, or each would give the others away."""
    places = embedding.places(data.x[rows])
    mixed = (places * np.cos(np.arange(embedding.features))).sum(axis=1)
    keys = np.column_stack([data.units[rows], data.y[rows], mixed])
    _, first, original = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    order = np.argsort(first)
    weight = np.bincount(original, data.weight[rows] * counts[rows])[order]
    return rows[first[order]], places[first[order]], np.maximum(weight / weight.mean(), 1e-6)


def _rounded_points(metric: Metric) -> tuple[Singles, Singles, float]:
    """The packed projection, the examples as the predictor will see them, and one unit's length."""
    embedding, places, table = metric.embedding, metric.examples.places, metric.table()
    projection = metric.projection()
    reach = np.abs(embedding.vectors(places, table) @ projection).max(initial=1e-3)
    # Not from the projection, which few rows make narrower: all copies must have one shape.
    dimensions = GROUP * max(math.ceil(min(metric.dimensions, embedding.outputs) / GROUP), 1)
    layer = np.pad(projection * (_REACH / reach), [(0, 1), (0, dimensions - projection.shape[1])])
    panels = pack(layer)
    points = project(places, embedding.grid.layout, table, panels, dimensions)
    return panels, points[: len(places), :dimensions].copy(), float(reach) / _REACH
