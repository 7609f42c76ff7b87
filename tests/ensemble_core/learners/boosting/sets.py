"""Small generated training sets."""

import numpy as np

from ensemble_core.features.training_set import Feature, TrainingSet
from ensemble_core.learners.base import Sample

LEVELS = (0, 0, 0, 0, 4, 40, 300)


def training_set(x, y, levels=None, n_classes=0, weight=None, units=None):
    levels = levels or [0] * x.shape[1]
    return TrainingSet(
        np.ascontiguousarray(x, float),
        np.asarray(y, float),
        np.ones(len(y)) if weight is None else weight / weight.mean(),
        np.arange(len(y)) if units is None else units,
        tuple(Feature(f"x{i}", f"x{i}", each) for i, each in enumerate(levels)),
        n_classes,
    )


def mixed_set(rows=600, n_classes=0, seed=0):
    """Complete, gappy, huge and coarse numbers, then categories of few to many levels."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(rows, 4))
    categories = np.floor(rng.random((rows, 3)) ** 2 * LEVELS[4:])
    x = np.column_stack([numbers * [1, 1, 1e300, 2], categories])
    x[:, 3] = x[:, 3].round()
    x[:, [1, 3, 5]] += np.where(rng.random((rows, 3)) < 0.15, np.nan, 0)
    y = numbers.sum(axis=1) + categories[:, 0] + 3 * np.sin(categories[:, 1])
    y += np.isnan(x[:, [1, 3, 5]]) @ [4, -4, 2] + rng.normal(0, 0.3, rows)
    if n_classes:
        y = y.argsort().argsort() * n_classes // rows
    return training_set(x, y, LEVELS, n_classes)


def everything(data, seed=0, **options):
    return Sample(np.ones(data.rows), seed, **options)


def watching(data, part=0, **options):
    """A quarter of the rows is watched."""
    watched = np.arange(data.rows) % 4 == part
    return Sample(1.0 - watched, 0, np.flatnonzero(watched), **options)


def awkward_rows(data, edges, rows, seed=0):
    """Values on and beside bin edges, extremes, missing values and any level."""
    rng = np.random.default_rng(seed)
    columns = []
    for feature, cuts in zip(data.features, edges, strict=True):
        cuts = cuts[np.isfinite(cuts)]
        beside = [cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)]
        values = np.arange(feature.levels) if feature.levels else np.concatenate(beside)
        odd = [np.nan] if feature.levels else [np.nan, 1.7e308, -1.7e308, 0, 5e-324]
        usual = rng.choice(values, rows)
        columns.append(np.where(rng.random(rows) < 0.2, rng.choice(odd, rows), usual))
    return np.column_stack(columns)
