"""Kernel regression (the mean of a Gaussian process) under a learned metric."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from ensemble_core.dense.cells import KNEE, calibrate, divide, solve
from ensemble_core.dense.columns import class_shares, mean_and_spread, target_columns
from ensemble_core.dense.embedding import make_embedding
from ensemble_core.dense.metric import Metric
from ensemble_core.features import TrainingSet
from ensemble_core.kernels.centres import project
from ensemble_core.kernels.distances import GROUP
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.predictors.centres import Centres
from ensemble_core.predictors.network import pack


class Kernel(Learner):
    """Smooth interpolation between similar rows, which learns what makes rows similar."""

    learner: Literal["kernel"] = "kernel"
    steps: int = Field(100, ge=0, le=10_000, description="Steps spent learning the similarity.")
    centres: int = Field(1500, ge=16, le=8000, description="The most rows behind one prediction.")
    max_rows: int = Field(30_000, ge=16, le=200_000, description="A larger table is sampled.")
    dimensions: int = Field(32, ge=1, le=256, description="The most directions that are kept.")

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        rng = np.random.default_rng(sample.seed)
        usable = self.usable(data.features)
        embedding = make_embedding(data, usable, knots=33, number_width=1, level_width=8)
        rows = rng.permutation(np.flatnonzero(sample.counts))[: self.max_rows]
        y, weight = data.y[rows], data.weight[rows] * sample.counts[rows]
        weight /= weight.mean()
        truth = target_columns(y, data.n_classes)
        if data.n_classes:
            means, spread = class_shares(y, weight, data.n_classes), 1.0
        else:
            mean, spread = mean_and_spread(y, weight)
            means = np.array([mean])
        targets = ((truth - means) / spread)[:, int(data.n_classes == 2) :].astype(np.float32)
        w = weight.astype(np.float32)
        metric = Metric(embedding)
        cut_short = metric.learn(rows, targets, w, self.steps, rng, sample.deadline)
        table = metric.table()
        vectors = embedding.vectors(rows, table)
        dimensions = GROUP * math.ceil(max(min(self.dimensions, embedding.outputs), 1) / GROUP)
        mixed = metric.mix(vectors[:1000])
        axes = np.linalg.svd(mixed - mixed.mean(axis=0), full_matrices=False)[2][:dimensions].T
        layer = np.zeros((embedding.outputs + 1, dimensions), np.float32)
        layer[:-1, : axes.shape[1]] = metric.mix(np.eye(embedding.outputs, dtype=np.float32)) @ axes
        unit = max(float(np.abs(vectors @ layer[:-1]).max()), 1e-3) / 32000
        panels = pack(layer / np.float32(unit))
        points = project(embedding.places[rows], embedding.grid.layout, table, panels, dimensions)
        points = points[: len(rows), :dimensions]
        cells = divide(points, self.centres)
        centres = np.ascontiguousarray(points[cells.members].transpose(0, 2, 1), np.int16)
        coefficients, held_out = [], np.zeros(targets.shape)
        for cell, members in enumerate(cells.members):
            own, loo = solve(
                centres[cell], unit, metric.smoothness, metric.noise / w[members], targets[members]
            )
            coefficients.append(own.T)
            held_out[members[cells.home[members] == cell]] = loo[cells.home[members] == cell]
        if data.n_classes:
            if data.n_classes == 2:
                held_out = np.hstack([-held_out, held_out])
            slope, log_slope, *offsets = calibrate(held_out, means, truth, weight)
        else:
            slope, log_slope, offsets = spread, 0.0, list(means)
        settings = np.array([[unit, metric.smoothness, slope, log_slope, KNEE, *offsets, *means]])
        predictor = Centres(
            embedding.grid, table[None], panels[None], np.array([0, len(centres)]),
            cells.anchors, centres, np.ascontiguousarray(coefficients), settings,
        )  # fmt: skip
        return Fit(predictor, cut_short=cut_short)
