"""Build derived features: target encodings, and combinations of numeric features.

A target encoding replaces a value, or a pair of values, by the mean target of its rows. A
combination is a ratio, product or weighted sum, which a tree needs many splits to approximate.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Sample
from ensemble_core.learners.boosting.booster import BoosterInputs, DerivedInput, quantile_edges
from ensemble_core.learners.boosting.objectives import Objective
from ensemble_core.learners.boosting.predict_jit import LEVEL, LINEAR, PAIR, PRODUCT, RATIO
from ensemble_core.learners.boosting.predictor import DerivedFeatures
from ensemble_core.learners.shared.bins import find_edges, shared_codes
from ensemble_core.learners.shared.bins_jit import MAX_EDGES, pad_edges

Group = tuple[int, ...]  # A group is one feature, or two categories.

_FOLDS = 5
_PRIOR_ROWS = 10.0
_BINS = 64
_PAIR_CODES = 64  # Rarer levels share the last code, which keeps a pair's table small.
# A cell with this many rows in every fold keeps its overall mean. No one row moves that much,
# whereas trees would learn that a fold whose value is low has high targets.
_LARGE_CELL = 10.0

_SAME_UNITS = 3.0  # Numbers whose standard deviations are within this factor are added unscaled.
_OUTLIER = 4.0  # Projections clip values at this many standard deviations.
_COMPONENTS = 8


def cells_of(data: TrainingSet, group: Group, rows: Indices) -> tuple[list[int], Indices]:
    """Return the group's row of `DerivedFeatures.heads`, and each row's cell in its table."""
    first, second = group[0], group[-1]
    levels = [data.features[feature].levels for feature in group]
    if len(group) == 1 and levels[0]:
        cells = np.nan_to_num(data.x[rows, first], nan=-1).astype(np.int64) + 1
        return [LEVEL, first, second, levels[0] + 1, 1], cells
    sides = [min(each + 1, _PAIR_CODES) for each in levels]
    height, width = sides if len(group) == 2 else (MAX_EDGES + 2, 1)
    codes = shared_codes(data).codes
    down = np.minimum(codes[first, rows], height - 1).astype(np.int64)
    across = np.minimum(codes[second, rows], width - 1)
    return [PAIR, first, second, height, width], down * width + across


class OutOfFoldEncoder:
    """A target encoder that gives each training row the mean of the other folds."""

    def __init__(self, inputs: BoosterInputs, objective: Objective, sample: Sample) -> None:
        self._data, self._rows = inputs.data, inputs.rows
        self._weight = (inputs.data.weight * sample.counts)[inputs.rows]
        targets = objective.targets(self._data.y[self._rows])
        targets -= np.average(targets, axis=1, weights=self._weight, keepdims=True)
        self._weighted = targets * self._weight
        units, unit_of_row = np.unique(self._data.units[self._rows], return_inverse=True)
        shuffled = np.random.default_rng(sample.seed).permutation(len(units))
        self._fold = shuffled[unit_of_row] % _FOLDS

    def encode(self, group: Group) -> list[DerivedInput]:
        """Return a derived feature for each of the objective's targets."""
        head, cells = cells_of(self._data, group, self._rows)
        size, slots = head[3] * head[4], cells * _FOLDS + self._fold

        def by_fold(values: Floats | None) -> Floats:
            return np.bincount(slots, values, size * _FOLDS).reshape(size, _FOLDS).astype(float)

        is_large = by_fold(None).min(axis=1, keepdims=True) >= _LARGE_CELL
        weights = by_fold(self._weight)
        all_weight = weights.sum(axis=1, keepdims=True) + _PRIOR_ROWS
        derived = []
        for sums in map(by_fold, self._weighted):
            means = sums.sum(axis=1, keepdims=True) / all_weight
            others = (sums @ (1 - np.eye(_FOLDS))) / (all_weight - weights)
            trained_on = np.where(is_large, means, others).ravel()
            edges = quantile_edges(trained_on[slots], _BINS)
            table = (1 + np.searchsorted(edges, means.ravel())).astype(np.uint8)
            codes = (1 + np.searchsorted(edges, trained_on)).astype(np.uint8)
            definition = DerivedFeatures(np.array([head]), tables=table)
            derived.append(DerivedInput(definition, codes[slots]))
        return derived


@dataclass(frozen=True)
class Combination:
    head: list[int]
    values: Floats  # These are its values on the rows that it was designed on.
    terms: Floats = field(default_factory=lambda: np.empty((0, 3)))

    def as_input(self) -> DerivedInput:
        edges = pad_edges([find_edges(self.values)]).astype(np.float32)
        return DerivedInput(DerivedFeatures(np.array([self.head]), terms=self.terms, edges=edges))


class NumericFeatures:
    """Some numeric features of `x`, which are addressed by their position in `features`."""

    def __init__(self, x: Floats, features: Sequence[int]) -> None:
        self._features, self._values = np.array(features, np.int64), x.T[list(features)]
        counts = np.maximum(np.isfinite(self._values).sum(axis=1), 1)
        self._means = np.nansum(self._values, axis=1) / counts
        self._centred = np.nan_to_num(self._values - self._means[:, None], posinf=0, neginf=0)
        stds = np.sqrt((self._centred**2).sum(axis=1) / counts)
        self._stds = np.where(stds > 0, stds, 1)

    def of_pair(self, a: int, b: int) -> Iterator[Combination]:
        """Yield the ratio, product, sum and difference of two features."""
        first, second = self._features[[a, b]]
        yield Combination([RATIO, first, second, 0, 0], self._values[a] / self._values[b])
        yield Combination([PRODUCT, first, second, 0, 0], self._values[a] * self._values[b])
        factor = self._stds[a] / self._stds[b]
        factor = 1 if 1 / _SAME_UNITS < factor < _SAME_UNITS else factor
        yield self._linear([a, b], np.array([1.0, factor]))
        yield self._linear([a, b], np.array([1.0, -factor]))

    def projections(self, targets: Floats) -> list[Combination]:
        """Return a ridge fit to each target, and the leading principal components."""
        width, rows = self._values.shape
        scaled = (self._centred / self._stds[:, None]).clip(-_OUTLIER, _OUTLIER)
        covariance = scaled @ scaled.T / rows
        penalty = (0.01 + 2 * width / rows) * np.eye(width)
        centred = targets - targets.mean(axis=1, keepdims=True)
        fits = np.linalg.solve(covariance + penalty, scaled @ centred.T / rows).T
        components = np.linalg.eigh(covariance).eigenvectors.T[::-1][: min(_COMPONENTS, width // 3)]
        return [
            self._linear(list(range(width)), each / self._stds) for each in (*fits, *components)
        ]

    def _linear(self, places: list[int], weights: Floats) -> Combination:
        terms = np.column_stack([self._features[places], self._means[places], weights])
        return Combination([LINEAR, 0, 0, len(places), 1], weights @ self._centred[places], terms)
