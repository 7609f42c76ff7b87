"""Target encodings: a level, or a pair of levels, replaced by the mean target of its rows."""

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.bins import shared_codes
from ensemble_core.boosting.inputs import Made
from ensemble_core.features import TrainingSet
from ensemble_core.kernels.made import LEVEL, PAIR
from ensemble_core.predictors.made import Recipes

_FOLDS = 5
_PRIOR_ROWS = 10.0
_BINS = 64
_QUANTILE_ROWS = 2000
_PAIR_CODES = 64  # rarer levels share the last code, which keeps a pair's table small
_CLASSES = 8  # the commonest get an encoding each


def target_columns(y: Floats, weight: Floats, n_classes: int) -> Floats:
    """The target as rows of numbers with a mean of 0: one, or one for each common class."""
    columns = y[None]
    if n_classes > 2:
        shares = np.bincount(y.astype(np.int64), weight)
        columns = y == np.argsort(-shares, kind="stable")[:_CLASSES, None]
    return columns - np.average(columns, axis=1, weights=weight, keepdims=True)


class Encoder:
    """Encodes from `rows` alone, each of which gets the value that the other folds give it."""

    def __init__(
        self, data: TrainingSet, rows: Indices, weight: Floats, rng: np.random.Generator
    ) -> None:
        self._data, self._rows, self._weight = data, rows, weight[rows]
        self._weighted = target_columns(data.y[rows], self._weight, data.n_classes) * self._weight
        units, unit_of_row = np.unique(data.units[rows], return_inverse=True)
        self._fold = rng.permutation(len(units))[unit_of_row] % _FOLDS

    def category(self, feature: int) -> list[Made]:
        cells = np.nan_to_num(self._data.x[self._rows, feature], nan=-1).astype(np.int64) + 1
        return self._encode(
            [LEVEL, feature, feature, self._data.features[feature].levels + 1, 1], cells
        )

    def pair(self, first: int, second: int) -> list[Made]:
        codes = shared_codes(self._data).codes
        down, across = codes[first, self._rows], codes[second, self._rows]
        height, width = (min(int(each.max()) + 2, _PAIR_CODES) for each in (down, across))
        cells = np.minimum(down, height - 1).astype(np.int64) * width
        return self._encode(
            [PAIR, first, second, height, width], cells + np.minimum(across, width - 1)
        )

    def _encode(self, head: list[int], cells: Indices) -> list[Made]:
        size = head[3] * head[4]
        slots = cells * _FOLDS + self._fold

        def by_fold(values: Floats) -> Floats:
            return np.bincount(slots, values, size * _FOLDS).reshape(size, _FOLDS)

        weights = by_fold(self._weight)
        all_weight = weights.sum(axis=1, keepdims=True) + _PRIOR_ROWS
        made = []
        for sums in map(by_fold, self._weighted):
            all_sums = sums.sum(axis=1, keepdims=True)
            means = (all_sums / all_weight).ravel()
            others = ((all_sums - sums) / (all_weight - weights)).ravel()
            ordered = np.sort(others[slots[:: len(slots) // _QUANTILE_ROWS + 1]])
            edges = ordered[np.arange(1, _BINS) * len(ordered) // _BINS]
            table, held_out = (
                (1 + np.searchsorted(edges, each)).astype(np.uint8) for each in (means, others)
            )
            made.append(Made(Recipes(np.array([head]), tables=table), held_out[slots]))
        return made
