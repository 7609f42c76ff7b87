"""Scales and summaries of single columns. Those of features never look at the target."""

from dataclasses import dataclass

import numpy as np

from ensemble_core.arrays import Floats, Indices, Mask
from ensemble_core.features import TrainingSet

_SURVEYED_ROWS = 50_000
_LARGEST = 1e300  # differences of values within this cannot overflow


@dataclass(frozen=True)
class Survey:
    """The sorted values of one numeric feature, from a bounded number of rows."""

    values: Floats

    def quantiles(self, shares: Floats) -> Floats:
        return self.values[np.rint(shares * (len(self.values) - 1)).astype(np.int64)]

    def fences(self) -> tuple[float, float]:
        """Limits far outside the bulk of the values, which only wild ones pass."""
        low, high = self.quantiles(np.array([0.01, 0.99]))
        if low == high:
            low, high = self.values[0], self.values[-1]
        return low - 3 * (high - low), high + 3 * (high - low)

    def standard(self) -> tuple[float, float]:
        """The mean and the standard deviation, with wild values held at the fences."""
        return mean_and_spread(np.clip(self.values, *self.fences()))


def mean_and_spread(values: Floats, weight: Floats | None = None) -> tuple[float, float]:
    """Safe at any magnitude. The spread of a constant is 1, so that one can divide by it."""
    size = float(np.abs(values).max())
    if size < 1 / _LARGEST or values.min() == values.max():
        return float(values[0]), 1.0
    mean = np.average(values / size, weights=weight)
    spread = np.sqrt(np.average((values / size - mean) ** 2, weights=weight))
    return float(mean * size), max(float(spread * size), 1 / _LARGEST)


def survey(data: TrainingSet, feature: int) -> Survey:
    rows = data.shared("surveyed rows", lambda: shuffled(data)[:_SURVEYED_ROWS])
    values = _sorted(data.x[rows, feature])
    if len(rows) < data.rows and (len(values) < 100 or values[0] == values[-1]):
        values = _sorted(data.x[:, feature])  # what little it holds may lie in the other rows
    return Survey(values if len(values) else np.zeros(1))


def shuffled(data: TrainingSet) -> Indices:
    """All the rows, in one random order that every fit shares."""
    return data.shared("shuffled rows", lambda: np.random.default_rng(0).permutation(data.rows))


def has_gaps(data: TrainingSet) -> Mask:
    return data.shared("has gaps", lambda: np.isnan(data.x.min(axis=0, initial=0)))


def class_shares(y: Floats, weight: Floats, n_classes: int) -> Floats:
    """Smoothed by one row spread over all classes, so that none has a share of 0."""
    totals = np.bincount(y.astype(np.int64), weight / weight.mean(), n_classes) + 1 / n_classes
    return totals / totals.sum()


def _sorted(values: Floats) -> Floats:
    return np.sort(np.clip(values[~np.isnan(values)], -_LARGEST, _LARGEST))
