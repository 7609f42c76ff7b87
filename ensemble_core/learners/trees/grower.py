"""Lay a training set out once, and grow trees on it with a workspace for each thread."""

import threading

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.jit.simd import SIMD_WIDTH
from ensemble_core.learners.shared.bins import shared_codes
from ensemble_core.learners.trees.predictor import Coding, DeepTrees
from ensemble_core.learners.trees.state_jit import BinnedData, Rules, allocate
from ensemble_core.learners.trees.train_jit import grow

# Every tree stores a byte for each level. Levels rarer than these count as one.
MAX_LEVELS = 4096


class TreeGrower:
    def __init__(self, data: TrainingSet) -> None:
        edges, codes = shared_codes(data)
        levels = data.levels
        real = np.isfinite(edges) & (levels == 0)[:, None]
        slots = np.where(levels > 0, np.minimum(levels, MAX_LEVELS) + 1, 0)
        self._coding = Coding(edges[real], real.sum(axis=1), slots)
        self._binned = _lay_out(data, codes, slots)
        self._outputs = data.outputs
        self._workspaces = threading.local()

    @classmethod
    def of(cls, data: TrainingSet) -> "TreeGrower":
        # Fits can share a grower, because a tree reads the targets of its own sample alone.
        return data.shared("grower", lambda: cls(data))

    def grow(self, rules: Rules, counts: Floats, seed: int) -> DeepTrees:
        if len(counts) != self._binned.rows:
            raise ValueError(f"expected {self._binned.rows} counts, not {len(counts)}")
        if not hasattr(self._workspaces, "work"):
            self._workspaces.work = allocate(self._binned)
        work, counts = self._workspaces.work, np.ascontiguousarray(counts, float)
        used, base, scale = grow(self._binned, rules, work, counts, seed)
        return DeepTrees(
            self._coding,
            self._outputs,
            words=work.words[:used].copy(),
            sizes=np.array([used]),
            scales=np.array([[base, scale]]),
            ranks=work.ranks[None].copy(),
        )


def _lay_out(data: TrainingSet, codes: np.ndarray, slots: np.ndarray) -> BinnedData:
    features = len(slots)
    categories = np.flatnonzero(slots)
    with_missing = np.flatnonzero((codes.min(axis=1) == 0) & (slots == 0))
    n_columns = features + len(with_missing)
    by_row = np.zeros((data.rows, -(-n_columns // SIMD_WIDTH) * SIMD_WIDTH), np.uint8)
    by_row[:, :features] = codes.T
    by_row[:, features:n_columns] = codes[with_missing].T - 1
    shifted = np.where(slots > 0, -1, 0)
    shifted[with_missing] = np.arange(features, n_columns)
    of_categories = Coding(np.empty(0), np.zeros_like(categories), slots[categories])
    level_slots = of_categories.apply(data.x.take(categories, axis=1), np.arange(len(categories)))
    return BinnedData(
        rows=data.rows,
        classes=data.n_classes,
        n_columns=n_columns,
        stride=by_row.shape[1],
        codes=by_row,
        test_columns=np.append(2 * np.arange(features), 2 * with_missing + 1),
        shifted=shifted,
        n_categories=len(categories),
        categories=categories,
        slot_starts=np.append(0, np.cumsum(slots[categories])),
        slots=level_slots.T.copy(),
        y=np.require(data.y, float, ["C", "W"]),
        weight=np.require(data.weight, float, ["C", "W"]),
    )
