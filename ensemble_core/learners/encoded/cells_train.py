"""Choosing combinations of categories, and summing the target in their cells."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ensemble_core.arrays import Bytes, Floats, Indices
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Sample
from ensemble_core.learners.encoded.cells import CellStatistics, cell_keys
from ensemble_core.learners.encoded.folds import InnerFolds, targets_of
from ensemble_core.learners.shared.summaries import shuffled

_FOLDS = 10
_PRIOR_ROWS = 2.0
_MOST_CLASSES = 6
_MOST_COMBINED = 10  # The categories with the most levels are combined.
_LARGEST_GROUP = 3
_MOST_FEATURES, _MOST_CELLS = 120, 400_000
_SAMPLE = 20_000
# A group must have this many times the cells of each of its parts, and this many rows a cell.
_FINER, _FEWEST_ROWS = 1.1, 1.15


@dataclass(frozen=True)
class CellIndex:
    groups: Indices
    keys: NDArray[np.uint32]
    cells: Indices  # The shape is (groups, rows).


def fit_cell_statistics(
    data: TrainingSet, categories: Indices, sample: Sample
) -> tuple[CellStatistics, Floats]:
    """Return the encoding, and every row's held-out features."""
    index = data.shared(("cells", categories.tobytes()), lambda: _index(data, categories))
    inner = InnerFolds.of(data, sample, _FOLDS, _MOST_CLASSES)
    amounts = inner.weight * np.vstack([np.ones(data.rows), inner.targets.T])
    spread = np.sqrt(np.average(inner.targets**2, axis=0, weights=inner.weight)) + 1e-9
    totals, features = np.zeros((len(amounts), len(index.keys) + 1)), []
    for cells in index.cells:
        own, places = np.unique(cells, return_inverse=True)
        slots = places * _FOLDS + inner.fold
        by_fold = np.array([np.bincount(slots, each, len(own) * _FOLDS) for each in amounts])
        whole = by_fold.reshape(len(amounts), -1, _FOLDS).sum(axis=2)
        totals[:, own] = whole
        features.append(
            _statistics(whole[:, places] - by_fold[:, slots] * (inner.weight > 0), spread)
        )
    encoding = CellStatistics(index.groups, index.keys, _statistics(totals, spread)[None])
    return encoding, np.hstack(features).astype(np.float64)


def _statistics(sums: Floats, spread: Floats) -> Bytes:
    """From each cell's weight and summed targets, return its size and shrunk means as bytes."""
    size = np.maximum(sums[0], 0)
    means = sums[1:] / (size + _PRIOR_ROWS) / spread[:, None]
    codes = np.vstack([16 * np.log1p(size), 128 + 48 * np.arcsinh(2 * means)])
    return np.ascontiguousarray(codes.T.round().clip(0, 255), np.uint8)


def _index(data: TrainingSet, categories: Indices) -> CellIndex:
    groups = _choose_groups(data, categories)
    keys, cells = np.unique(cell_keys(data.x, groups).T, return_inverse=True)
    return CellIndex(groups, keys, cells.reshape(len(groups), data.rows))


def _choose_groups(data: TrainingSet, categories: Indices) -> Indices:
    """Take the smallest groups first, leaving out those that add little to their parts."""
    finest = categories[np.argsort(-data.levels[categories], kind="stable")].tolist()
    x, most = (
        data.x[shuffled(data)[:_SAMPLE]],
        _MOST_FEATURES // (1 + targets_of(data, _MOST_CLASSES)),
    )
    cells: dict[tuple[int, ...], int] = {}
    chosen: list[tuple[int, ...]] = []
    room = _MOST_CELLS * len(x) / data.rows
    for size in range(1, _LARGEST_GROUP + 1):
        for group in combinations(
            finest[:_MOST_COMBINED] if size > 1 else finest[: most // 2], size
        ):
            padded = (group * _LARGEST_GROUP)[:_LARGEST_GROUP]
            cells[group] = count = len(np.unique(cell_keys(x, np.array([padded]))))
            finest_part = max(cells.get(part, 0) for part in combinations(group, size - 1))
            is_useful = _FINER * finest_part < count < min(len(x) / _FEWEST_ROWS, room)
            if len(chosen) < most and (size == 1 or is_useful):
                chosen.append(padded)
                room -= count
    return np.array(chosen)
