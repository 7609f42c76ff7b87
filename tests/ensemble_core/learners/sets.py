"""Small training sets, and fitting on them."""

from itertools import pairwise

import numpy as np
import pytest

from ensemble_core.features.training_set import Feature, TrainingSet
from ensemble_core.learners.base import Sample


def training_set(x, y, classes=0, levels=None, weight=None):
    """Columns are named x0, x1, ...; `levels` maps a category's position to its levels."""
    x = np.ascontiguousarray(x, np.float64).reshape(len(y), -1)
    features = tuple(Feature(f"x{j}", f"x{j}", (levels or {}).get(j, 0)) for j in range(x.shape[1]))
    weight = np.ones(len(y)) if weight is None else weight / weight.mean()
    return TrainingSet(x, np.asarray(y, np.float64), weight, np.arange(len(y)), features, classes)


def fit(learner, data, counts=None, seed=0):
    counts = np.ones(data.rows) if counts is None else np.asarray(counts, np.float64)
    return learner.fit(data, Sample(counts, seed)).predictor


def awkward(classes, rows=150, seed=0):
    """Gaps, huge and tiny magnitudes, a constant, an empty column and a category of many levels."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 8))
    signal = x[:, 0] + x[:, 1]
    x[:, 1] *= 1e200
    x[:, 2] *= 1e-200
    x[:, 3], x[:, 4] = 7, np.nan
    x[:, 5], x[:, 6] = rng.integers(3, size=rows), rng.integers(3000, size=rows)
    x[rng.random(x.shape) < 0.05] = np.nan
    x[:2, 7] = 1.7e308, -1.7e308
    y = np.argsort(np.argsort(signal)) * classes // rows if classes else signal
    return training_set(x, y, classes, {5: 3, 6: 3000}, rng.uniform(0.2, 3, rows))


def rmse(predicted, truth):
    return np.sqrt(np.mean((predicted[:, 0] - truth) ** 2))


def assert_is_gradient(gradient, loss, parameters, starts):
    """Along the gradient within each span of `parameters`, the loss rises as fast as it says."""
    for start, stop in pairwise(starts):
        slope, before = np.linalg.norm(gradient[start:stop]), parameters.copy()
        ends = []
        for step in (0.01, -0.01):
            parameters[start:stop] += step * gradient[start:stop] / slope
            ends.append(loss())
            parameters[:] = before
        assert (ends[0] - ends[1]) / 0.02 == pytest.approx(slope, rel=0.02)
