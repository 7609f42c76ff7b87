"""Kernel regression (the mean of a Gaussian process) under a learned metric."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from ensemble_core.arrays import Floats, Indices
from ensemble_core.dense.calibration import KNEE, calibrate
from ensemble_core.dense.cells import Cells, fit_cells
from ensemble_core.dense.columns import class_shares, mean_and_spread, target_columns
from ensemble_core.dense.embedding import Embedding, make_embedding
from ensemble_core.dense.metric import Examples, Metric
from ensemble_core.features import TrainingSet
from ensemble_core.kernels.centres import project
from ensemble_core.kernels.distances import GROUP
from ensemble_core.kernels.grid import Singles
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.fitting import share_of_time
from ensemble_core.predictors.centres import Centres
from ensemble_core.predictors.network import pack

_MOST_CELLS = 20_000_000  # rows times embedded features
_CALIBRATED_CELLS = 200_000  # rows times classes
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
    centres: int = Field(1200, ge=64, le=5000, description="The most rows behind one prediction.")
    max_rows: int = Field(
        30_000, ge=64, le=200_000, description="The most rows to keep; a larger table is sampled."
    )
    dimensions: int = Field(32, ge=1, le=256, description="The most directions kept for each row.")

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        rng, usable = np.random.default_rng(sample.seed), self.usable(data.features)
        embedding = make_embedding(data, usable, knots=33, number_width=1, level_width=8)
        most = min(self.max_rows, _MOST_CELLS // max(embedding.outputs, 1))
        drawn = rng.permutation(np.flatnonzero(sample.counts))[:most]
        rows, weight = _without_copies(data, embedding, drawn, sample.counts)
        truth = target_columns(data.y[rows], data.n_classes)
        if data.n_classes:
            means, spread = class_shares(data.y[rows], weight, data.n_classes), 1.0
        else:
            mean, spread = mean_and_spread(data.y[rows], weight)
            means = np.array([mean])
        # Of two classes, the first's score is the second's negative.
        targets = ((truth - means) / spread)[:, int(data.n_classes == 2) :]
        examples = Examples(rows, targets.astype(np.float32), weight.astype(np.float32))

        metric = Metric(embedding, examples, self.dimensions)
        steps = min(max(len(rows) // 40, 60), 300) if self.steps is None else self.steps
        late = metric.learn(steps, rng, share_of_time(sample.deadline, 0.5))
        table, (panels, points, unit) = metric.table(), _rounded_points(metric)
        cells = fit_cells(metric, points, unit, self.centres, sample.deadline)
        link = _calibrated(cells, means, truth, weight) if data.n_classes else [spread, 0, *means]
        predictor = Centres(
            grid=embedding.grid,
            tables=table[None],
            panels=panels[None],
            first_cells=np.array([0, len(cells.anchors)]),
            anchors=cells.anchors,
            centres=cells.centres,
            coefficients=cells.coefficients,
            settings=np.array([[unit, metric.smoothness, KNEE, *link, *means]]),
        )
        return Fit(predictor, cut_short=late or cells.cut_short)


def _without_copies(
    data: TrainingSet, embedding: Embedding, rows: Indices, counts: Floats
) -> tuple[Indices, Floats]:
    """Rows and their weights. A row's copies join it, or each would give the others away."""
    mixed = (embedding.places[rows] * np.cos(np.arange(embedding.features))).sum(axis=1)
    keys = np.column_stack([data.units[rows], data.y[rows], mixed])
    _, first, original = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    order = np.argsort(first)
    weight = np.bincount(original, data.weight[rows] * counts[rows])[order]
    return rows[first[order]], np.maximum(weight / weight.mean(), 1e-6)


def _rounded_points(metric: Metric) -> tuple[Singles, Singles, float]:
    """The packed projection, the examples as the predictor will see them, and one unit's length."""
    embedding, rows, table = metric.embedding, metric.examples.rows, metric.table()
    projection = metric.projection()
    reach = np.abs(embedding.vectors(rows, table) @ projection).max(initial=1e-3)
    dimensions = GROUP * max(math.ceil(projection.shape[1] / GROUP), 1)
    layer = np.pad(projection * (_REACH / reach), [(0, 1), (0, dimensions - projection.shape[1])])
    panels = pack(layer)
    points = project(embedding.places[rows], embedding.grid.layout, table, panels, dimensions)
    return panels, points[: len(rows), :dimensions].copy(), float(reach) / _REACH


def _calibrated(cells: Cells, shares: Floats, truth: Floats, weight: Floats) -> list[float]:
    known = np.flatnonzero(cells.has_held_out)[: max(_CALIBRATED_CELLS // len(shares), 2000)]
    held_out = cells.held_out[known].astype(np.float64)
    if len(shares) == 2:
        held_out = np.hstack([-held_out, held_out])
    return list(calibrate(held_out, shares, truth[known], weight[known]))
