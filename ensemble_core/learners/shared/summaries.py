"""Summary statistics of single columns. Those of features never use the target."""

from dataclasses import dataclass

import numpy as np

from ensemble_core.arrays import Floats, Indices, Mask
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.shared.summaries_jit import (
    EXTRA_KNOTS,
    LARGEST,
    find_knots,
    find_scales,
)

_MOST_ROWS, _FEWEST_ROWS = 20_000, 2_000
_MAX_SORTED_VALUES = 10_000_000


@dataclass(frozen=True)
class SortedFeatures:
    """Every feature's sorted values, from a bounded number of rows."""

    ordered: Floats  # Each feature has a row, padded with NaN.
    counts: Indices
    scales: Floats  # They come from `find_scales`.

    def knots(self, wanted: int) -> tuple[Floats, Floats]:
        """Return each feature's knots, padded with NaN, and the scaled value at each knot."""
        knots, heights = np.full((2, len(self.counts), wanted + EXTRA_KNOTS), np.nan)
        find_knots(self.ordered, self.counts, self.scales, wanted, knots, heights)
        return knots, heights


def mean_and_std(values: Floats, weight: Floats | None = None) -> tuple[float, float]:
    """Return the mean and std without overflow. A constant's std is 1, so it can be divided by."""
    size = float(np.abs(values).max())
    if size < 1 / LARGEST or values.min() == values.max():
        return float(values[0]), 1.0
    mean = np.average(values / size, weights=weight)
    std = np.sqrt(np.average((values / size - mean) ** 2, weights=weight))
    return float(mean * size), max(float(std * size), 1 / LARGEST)


def sorted_features(data: TrainingSet) -> SortedFeatures:
    def compute() -> SortedFeatures:
        most = np.clip(_MAX_SORTED_VALUES // len(data.features), _FEWEST_ROWS, _MOST_ROWS)
        x = data.x if data.rows <= most else data.x[shuffled(data)[:most]]
        ordered = _sorted(x.T)
        counts = np.count_nonzero(ordered == ordered, axis=1)
        if len(x) < data.rows:
            # A sparse feature may have its only informative values in the rows that were left out.
            last = ordered[np.arange(len(counts)), counts - 1]
            for j in np.flatnonzero((counts < 100) | (ordered[:, 0] == last)):
                values = _sorted(data.x[~np.isnan(data.x[:, j]), j])
                counts[j] = min(len(values), most)
                chosen = np.linspace(0, len(values) - 1, counts[j], dtype=int)
                ordered[j, : counts[j]] = values[chosen]
        ordered[counts == 0, 0], counts = 0, np.maximum(counts, 1)
        scales = np.empty((len(counts), 4))
        find_scales(ordered, counts, scales)
        return SortedFeatures(ordered, counts, scales)

    return data.shared("sorted_features", compute)


def shuffled(data: TrainingSet) -> Indices:
    """Return all the rows, in one random order that every fit shares."""
    return data.shared("shuffled rows", lambda: np.random.default_rng(0).permutation(data.rows))


def has_missing(data: TrainingSet) -> Mask:
    return data.shared("has gaps", lambda: np.isnan(data.x.min(axis=0, initial=0)))


def class_frequencies(y: Floats, weight: Floats, n_classes: int) -> Floats:
    """Return the class frequencies, smoothed by one extra row so that none is 0."""
    totals = np.bincount(y.astype(np.int64), weight / weight.mean(), n_classes) + 1 / n_classes
    return totals / totals.sum()


def _sorted(values: Floats) -> Floats:
    ordered: Floats = np.clip(values, -LARGEST, LARGEST, order="C")
    ordered.sort()
    return ordered
