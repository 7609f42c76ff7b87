"""Target encodings: a value, or a pair of values, replaced by the mean target of its rows."""

from typing import TYPE_CHECKING

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.boosting.derived import Recipes
from ensemble_core.learners.boosting.derived_jit import LEVEL, PAIR
from ensemble_core.learners.boosting.inputs import Inputs, Made, quantile_edges
from ensemble_core.learners.boosting.objectives import Objective
from ensemble_core.learners.shared.bins import MAX_EDGES, shared_codes

if TYPE_CHECKING:
    from ensemble_core.learners.base import Sample

Group = tuple[int, ...]  # one feature, or two categories

_FOLDS = 5
_PRIOR_ROWS = 10.0
_BINS = 64
_PAIR_CODES = 64  # rarer levels share the last code, which keeps a pair's table small
# A cell with this many rows in every fold keeps its overall mean. No one row moves that much,
# whereas trees would learn that a fold whose value is low has high targets.
_WELL_KNOWN = 10.0


def cells_of(data: TrainingSet, group: Group, rows: Indices) -> tuple[list[int], Indices]:
    """The head of the group's recipe, and each row's place in its table."""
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


class Encoder:
    """Learns from the training rows alone, each of which gets what the other folds say of it."""

    def __init__(self, inputs: Inputs, objective: Objective, sample: "Sample") -> None:
        self._data, self._rows = inputs.data, inputs.rows
        self._weight = (inputs.data.weight * sample.counts)[inputs.rows]
        targets = objective.targets(self._data.y[self._rows])
        targets -= np.average(targets, axis=1, weights=self._weight, keepdims=True)
        self._weighted = targets * self._weight
        units, unit_of_row = np.unique(self._data.units[self._rows], return_inverse=True)
        self._fold = (
            np.random.default_rng(sample.seed).permutation(len(units))[unit_of_row] % _FOLDS
        )

    def encode(self, group: Group) -> list[Made]:
        """A made feature for each of the objective's targets."""
        head, cells = cells_of(self._data, group, self._rows)
        size, slots = head[3] * head[4], cells * _FOLDS + self._fold

        def by_fold(values: Floats | None) -> Floats:
            return np.bincount(slots, values, size * _FOLDS).reshape(size, _FOLDS).astype(float)

        well_known = by_fold(None).min(axis=1, keepdims=True) >= _WELL_KNOWN
        weights = by_fold(self._weight)
        all_weight = weights.sum(axis=1, keepdims=True) + _PRIOR_ROWS
        made = []
        for sums in map(by_fold, self._weighted):
            means = sums.sum(axis=1, keepdims=True) / all_weight
            others = (sums @ (1 - np.eye(_FOLDS))) / (all_weight - weights)
            trained_on = np.where(well_known, means, others).ravel()
            edges = quantile_edges(trained_on[slots], _BINS)
            table = (1 + np.searchsorted(edges, means.ravel())).astype(np.uint8)
            codes = (1 + np.searchsorted(edges, trained_on)).astype(np.uint8)
            made.append(Made(Recipes(np.array([head]), tables=table), codes[slots]))
        return made
