"""A trainable vector for each feature: piecewise linear in a number, or one for each level."""

from dataclasses import dataclass

import numpy as np

from ensemble_core.arrays import Floats, Indices, Mask
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.shared.embedding import KnotGrid
from ensemble_core.learners.shared.embedding_jit import (
    CELL,
    FEATURE,
    KNOT,
    OUTPUT,
    Singles,
    embed,
    locate,
)
from ensemble_core.learners.shared.embedding_train_jit import build_table
from ensemble_core.learners.shared.summaries import sorted_features

_MAX_LEVELS = 2048  # Rarer levels share the last vector.


@dataclass(frozen=True, eq=False)
class Embedding:
    grid: KnotGrid
    ordered: Mask  # This marks the numeric features.
    base: Singles  # The untrained table holds scaled numbers, and levels that are set well apart.

    @property
    def features(self) -> int:
        return len(self.ordered)

    @property
    def outputs(self) -> int:
        return int(self.grid.layout[-1, OUTPUT])

    def is_curve(self) -> Mask:
        """Return whether each cell of the table belongs to a numeric feature."""
        return np.repeat(self.ordered, np.diff(self.grid.layout[:, CELL]))

    def table(self, parameters: Singles) -> Singles:
        table = np.empty_like(self.base)
        build_table(self.grid.layout, self.ordered, self.base, parameters, table)
        return table

    def places(self, x: Floats) -> Singles:
        out = np.empty((len(x), self.features), np.float32)
        locate(x, self.grid.layout, self.grid.knots, out)
        return out

    def vectors(self, places: Singles, table: Singles) -> Singles:
        out = np.empty((len(places), self.outputs), np.float32)
        embed(places, self.grid.layout, table, out)
        return out


def make_embedding(
    data: TrainingSet, usable: Indices, *, knots: int, number_width: int, level_width: int
) -> Embedding:
    """Build an untrained embedding. The widths are limits: a binary feature needs one output."""

    def compute() -> Embedding:
        rng, levels = np.random.default_rng(0), np.minimum(data.levels[usable], _MAX_LEVELS)
        ordered = levels == 0
        number_knots, heights = (
            each[usable[ordered]] for each in sorted_features(data).knots(knots)
        )
        is_knot, sizes = ~np.isnan(number_knots), levels.copy()
        sizes[ordered] = is_knot.sum(axis=1)
        widths = np.clip(sizes - 1, 1, np.where(ordered, number_width, level_width))
        layout = np.zeros((len(usable) + 1, 4), np.int64)
        layout[:-1, FEATURE] = usable
        layout[1:, KNOT:] = np.cumsum([sizes, (sizes + 2) * widths, widths], axis=1).T

        # Find each knot's feature and its position there. A category's knots are its codes.
        owner = np.repeat(np.arange(len(usable)), sizes)
        place = np.arange(len(owner)) - layout[owner, KNOT]
        all_knots, of_number = place.astype(np.float64), ordered[owner]
        all_knots[of_number] = number_knots[is_knot]
        base = np.zeros(layout[-1, CELL], np.float32)
        base[(layout[owner, CELL] + (place + 1) * widths[owner])[of_number]] = heights[is_knot]
        for i in np.flatnonzero(levels):
            own = slice(layout[i, CELL] + widths[i], layout[i + 1, CELL] - widths[i])
            base[own] = _level_vectors(levels[i], level_width, rng).ravel()
        return Embedding(KnotGrid(layout, all_knots), ordered, base)

    return data.shared(("embedding", usable.tobytes(), knots, number_width, level_width), compute)


def _level_vectors(levels: int, width: int, rng: np.random.Generator) -> Floats:
    """Return unit vectors around 0 that are equally far apart, where the width allows."""
    if levels > width + 1:
        vectors = rng.normal(size=(levels, width))
        vectors[:width] = np.eye(width)
    elif levels > 1:
        vectors = np.linalg.qr(np.eye(levels) - 1 / levels)[0][:, :-1]
    else:
        return np.ones((1, 1))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
