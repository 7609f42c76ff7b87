"""Small training sets for the tests of trees."""

import numpy as np

from ensemble_core.features.training_set import Feature, TrainingSet
from ensemble_core.learners.base import Sample


def training_set(x, y, classes=0, weight=None, levels=None, units=None):
    x = np.ascontiguousarray(np.asarray(x, float).reshape(len(y), -1))
    levels = levels or {}
    return TrainingSet(
        x=x,
        y=np.asarray(y, float),
        weight=np.ones(len(y)) if weight is None else weight / np.mean(weight),
        units=np.arange(len(y)) if units is None else units,
        features=tuple(Feature(f"x{i}", f"x{i}", levels.get(i, 0)) for i in range(x.shape[1])),
        n_classes=classes,
    )


def fitted(learner, data, counts=None, seed=0, **limits):
    counts = np.ones(data.rows) if counts is None else counts
    return learner.fit(data, Sample(counts, seed, **limits)).predictor


def messy(seed, rows, columns, classes):
    """Ties, missing values, a constant, a category and weights."""
    rng = np.random.default_rng(seed)
    x = rng.integers(0, rng.integers(1, 200, columns), (rows, columns)).astype(float)
    signal = (x / (x.max(axis=0) + 1)) @ rng.normal(size=columns) + rng.normal(0, 0.5, rows)
    y = signal.argsort().argsort() * classes // rows if classes else signal
    x[rng.random(x.shape) < rng.choice([0, 0.2], columns)] = np.nan
    levels = {columns - 1: 200} if columns > 2 else {}
    return training_set(x, y, classes, rng.uniform(0.1, 3, rows), levels)


def column(*values):
    return np.array(values, float).reshape(-1, 1)
