"""The design matrix of a linear model, built one block of rows at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.linear import predict_jit
from ensemble_core.learners.linear.predictor import Terms
from ensemble_core.learners.shared.summaries import has_missing, sorted_features
from ensemble_core.scoring.metrics import as_outputs

MAX_DIRECT_TERMS = 2500
_BLOCK_CELLS = 2**21
_KEPT_CELLS = 2**24


def make_terms(data: TrainingSet, usable: Indices, *, clipped: bool, degree: int = 1) -> Terms:
    """With `clipped`, outliers are clipped. Otherwise values are only kept from overflowing."""

    def compute() -> Terms:
        levels = data.levels[usable]
        numbers = usable[levels == 0]
        mean, std, *bounds = sorted_features(data).scales[numbers].T
        reach = np.full(len(numbers), 10 ** (100 / degree))
        limits = [(bound - mean) / std for bound in bounds] if clipped else [-reach, reach]
        products = _products(len(numbers), degree)
        indicated = (levels > 0) | has_missing(data)[usable]
        widths = 1 + levels[indicated]
        slots = 1 + len(numbers) + len(products) + np.cumsum(widths) - widths
        indicators = np.column_stack([usable[indicated], slots, levels[indicated]])
        return Terms(numbers, np.column_stack([mean, 1 / std, *limits]), products, indicators)

    return data.shared(("terms", usable.tobytes(), clipped, degree), compute)


def _products(numbers: int, degree: int) -> Indices:
    term: dict[tuple[int, ...], int] = {(j,): 1 + j for j in range(numbers)}
    pairs = []
    for power in range(2, degree + 1):
        for factors in combinations_with_replacement(range(numbers), power):
            pairs.append((term[factors[:-1]], term[factors[-1:]]))
            term[factors] = 1 + len(term)
    return np.array(pairs, np.int64).reshape(-1, 2)


@dataclass(frozen=True)
class Block:
    rows: Indices
    dense: Floats
    slots: Indices
    y: Floats
    weight: Floats

    def matrix(self, width: int) -> Floats:
        """Return the dense terms followed by a one-hot column for every indicator slot."""
        if width == self.dense.shape[1]:
            return self.dense
        full = np.zeros((len(self.rows), width))
        full[:, : self.dense.shape[1]] = self.dense
        rows, indicators = np.nonzero(self.slots >= 0)
        full[rows, self.slots[rows, indicators]] = 1
        return full


class Design:
    def __init__(self, data: TrainingSet, terms: Terms, counts: Floats) -> None:
        self.data, self.terms, self.counts = data, terms, counts
        self.rows = np.flatnonzero(counts)
        self.centre, self.std = 0.0, 1.0
        if not data.n_classes:  # Solvers get a centred target between -1 and 1, whatever its units.
            y = data.y[self.rows]
            self.centre = float((y / len(y)).sum())
            self.std = float(np.abs(y - self.centre).max()) or 1.0
        self._cells_a_row = terms.dense + len(terms.indicators) + data.outputs

    @property
    def is_narrow(self) -> bool:
        """Return whether a matrix of terms by terms is quick to build and to factor."""
        slots = self.terms.width - self.terms.dense
        affordable = max(self.terms.dense, min(600, math.sqrt(5e10 / len(self.rows))))
        return self.terms.width <= MAX_DIRECT_TERMS and slots <= affordable

    def block(self, rows: Indices) -> Block:
        dense = np.empty((len(rows), self.terms.dense))
        slots = np.empty((len(rows), len(self.terms.indicators)), np.int64)
        predict_jit.expand(self.data.x, rows, *self.terms.arrays, dense, slots)
        weight = self.data.weight[rows] * self.counts[rows]
        return Block(rows, dense, slots, (self.data.y[rows] - self.centre) / self.std, weight)

    def targets(self, block: Block) -> Floats:
        return as_outputs(block.y, self.data.n_classes)

    def blocks(self, size: int) -> Iterator[Block]:
        """Yield blocks that each span the table, so that a sorted table is sampled fairly."""
        count = math.ceil(len(self.rows) / size)
        for first in range(count):
            yield self.block(np.ascontiguousarray(self.rows[first::count]))

    def matrices(self) -> Iterator[tuple[Block, Floats]]:
        """Yield each block with its full matrix. With fewer rows than terms, there is one."""
        width = self.terms.width + self.data.outputs
        for block in self.blocks(max(_BLOCK_CELLS // width, 4 * width)):
            yield block, block.matrix(self.terms.width)

    def __iter__(self) -> Iterator[Block]:
        """Iterate over the blocks, which are cached for later passes if they are small."""
        if len(self.rows) * self._cells_a_row <= _KEPT_CELLS:
            return iter(self._kept)
        return self._in_order()

    @cached_property
    def _kept(self) -> list[Block]:
        return list(self._in_order())

    def _in_order(self) -> Iterator[Block]:
        size = max(_BLOCK_CELLS // 16 // self._cells_a_row, 256)
        for start in range(0, len(self.rows), size):
            yield self.block(self.rows[start : start + size])
