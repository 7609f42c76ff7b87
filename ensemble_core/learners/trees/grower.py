"""A training set laid out once for the tree trainer, with room for each thread to grow trees in."""

import threading

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.jit.simd import LANES
from ensemble_core.learners.shared.bins import shared_codes
from ensemble_core.learners.trees.predictor import Coding, DeepTrees
from ensemble_core.learners.trees.state_jit import Rules, Table, allocate
from ensemble_core.learners.trees.train_jit import grow

# Every tree stores a byte for each level. Levels rarer than these count as one.
MAX_LEVELS = 4096


class Nursery:
    def __init__(self, data: TrainingSet) -> None:
        edges, codes = shared_codes(data)
        levels = data.levels
        real = np.isfinite(edges) & (levels == 0)[:, None]
        slots = np.where(levels > 0, np.minimum(levels, MAX_LEVELS) + 1, 0)
        self._coding = Coding(edges[real], real.sum(axis=1), slots)
        self._table = _lay_out(data, codes, slots)
        self._outputs = data.outputs
        self._rooms = threading.local()

    @classmethod
    def of(cls, data: TrainingSet) -> "Nursery":
        # It points to the targets, but only a tree reads them, and only those that it drew.
        return data.shared("nursery", lambda: cls(data))

    def grow(self, rules: Rules, counts: Floats, seed: int) -> DeepTrees:
        if len(counts) != self._table.rows:
            raise ValueError(f"expected {self._table.rows} counts, not {len(counts)}")
        if not hasattr(self._rooms, "work"):
            self._rooms.work = allocate(self._table)
        work = self._rooms.work
        used, base, scale = grow(
            self._table, rules, work, np.ascontiguousarray(counts, float), seed
        )
        return DeepTrees(
            self._coding,
            self._outputs,
            words=work.words[:used].copy(),
            sizes=np.array([used]),
            scales=np.array([[base, scale]]),
            ranks=work.ranks[None].copy(),
        )


def _lay_out(data: TrainingSet, codes: np.ndarray, slots: np.ndarray) -> Table:
    features = len(slots)
    categories = np.flatnonzero(slots)
    twinned = np.flatnonzero((codes.min(axis=1) == 0) & (slots == 0))
    lanes = features + len(twinned)
    by_row = np.zeros((data.rows, -(-lanes // LANES) * LANES), np.uint8)
    by_row[:, :features] = codes.T
    by_row[:, features:lanes] = codes[twinned].T - 1
    twins = np.where(slots > 0, -1, 0)
    twins[twinned] = np.arange(features, lanes)
    of_categories = Coding(np.empty(0), np.zeros_like(categories), slots[categories])
    return Table(
        rows=data.rows,
        classes=data.n_classes,
        lanes=lanes,
        stride=by_row.shape[1],
        codes=by_row,
        columns=np.append(2 * np.arange(features), 2 * twinned + 1),
        twins=twins,
        n_categories=len(categories),
        categories=categories,
        slot_starts=np.append(0, np.cumsum(slots[categories])),
        slots=of_categories.apply(
            data.x.take(categories, axis=1), np.arange(len(categories))
        ).T.copy(),
        y=np.require(data.y, float, ["C", "W"]),
        weight=np.require(data.weight, float, ["C", "W"]),
    )
