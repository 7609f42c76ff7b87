"""Nearest neighbours. Copies share their points, and differ in the weight they give each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.checks import Widths, require, shaped, within
from ensemble_core.learners.knn import predict_jit
from ensemble_core.learners.predictor import Predictor
from ensemble_core.learners.shared.embedding import KnotGrid
from ensemble_core.learners.shared.embedding_jit import Singles
from ensemble_core.learners.shared.linalg_jit import GROUP, Shorts

_MAX_NEIGHBOURS = 2**24  # Each prediction sets memory aside for them.


@dataclass(frozen=True)
class KnnPredictor(Predictor):
    kind = "neighbours"

    grid: KnotGrid
    table: Singles
    rows: Indices  # These are the points' training rows, in rising order.
    points: Shorts  # The shape is (dimensions, points).
    targets: Floats
    weights: Singles  # The shape is (copies, points), with 0 where a copy lacks the point.
    priors: Floats  # Each copy has a row of class frequencies.
    neighbours: int
    by_distance: bool

    def check(self, widths: Widths) -> None:
        dimensions, points = self.points.shape
        shaped(self.table, self.grid.cells)
        shaped(self.rows, points)
        shaped(self.targets, points)
        shaped(self.weights, None, points)
        shaped(self.priors, self.copies, widths.outputs)
        require(self.copies, points, dimensions >= self.grid.width)
        within(self.neighbours, _MAX_NEIGHBOURS, start=1)
        if widths.outputs > 1:
            within(self.targets, widths.outputs)

    @property
    def copies(self) -> int:
        return len(self.weights)

    def predict(self, x: Floats, copies: range | None = None) -> Floats:
        chosen = slice(None) if copies is None else slice(copies.start, copies.stop)
        out = np.zeros((len(x), self.priors.shape[1]))
        predict_jit.predict(
            x, self.grid.layout, self.grid.knots, self.table, self.points, self.targets,
            self.weights[chosen], self.priors[chosen], self.neighbours, self.by_distance, out,
        )  # fmt: skip
        return out

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        rows = np.unique(np.concatenate([part.rows for part in parts]))
        points = np.empty((len(parts[0].points), len(rows)), np.int16)
        targets = np.zeros(len(rows))
        weights = np.zeros((sum(part.copies for part in parts), len(rows)), np.float32)
        first = 0
        for part in parts:
            at, known = np.searchsorted(rows, part.rows), part.weights.any(axis=0)
            points[:, at] = part.points
            targets[at[known]] = part.targets[known]
            weights[first : first + part.copies, at] = part.weights
            first += part.copies
        priors = np.concatenate([part.priors for part in parts])
        return replace(
            parts[0], rows=rows, points=points, targets=targets, weights=weights, priors=priors
        )

    @classmethod
    def warm(cls) -> None:
        table, points = np.zeros(3, np.float32), np.zeros((GROUP, 1), np.int16)
        rows, weights, one = np.zeros(1, np.int64), np.ones((1, 1), np.float32), np.ones((1, 1))
        cls(KnotGrid.tiny(), table, rows, points, one[0], weights, one, 1, True).predict(one)
