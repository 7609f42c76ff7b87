"""A trainable vector for each feature: piecewise linear in a number, or one for each level."""

from dataclasses import dataclass

import numpy as np

from ensemble_core.arrays import Floats, Indices, Mask
from ensemble_core.dense.columns import Survey, survey
from ensemble_core.features import TrainingSet
from ensemble_core.kernels.embedding_training import build_table
from ensemble_core.kernels.grid import CELL, OUTPUT, Singles, embed, locate
from ensemble_core.predictors.grid import Grid

_MAX_LEVELS = 2048  # rarer levels share the last vector


@dataclass(frozen=True, eq=False)
class Embedding:
    grid: Grid
    ordered: Mask  # which features are numbers
    base: Singles  # the table before training: scaled numbers, and levels set well apart

    @property
    def features(self) -> int:
        return len(self.ordered)

    @property
    def outputs(self) -> int:
        return int(self.grid.layout[-1, OUTPUT])

    def is_curve(self) -> Mask:
        """For each cell of the table, whether it belongs to a number."""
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
    """The widths are upper limits: a feature with two values needs only one output."""

    def compute() -> Embedding:
        rng = np.random.default_rng(0)
        layout = np.zeros((len(usable) + 1, 4), np.int64)
        all_knots, tables = [np.empty(0)], [np.empty(0)]
        for i, j in enumerate(usable):
            if levels := min(data.features[j].levels, _MAX_LEVELS):
                own = np.arange(levels, dtype=np.float64)
                vectors = _level_vectors(levels, level_width, rng)
            else:
                own, scaled = _number_knots(survey(data, j), knots)
                vectors = np.zeros((len(own), min(number_width, max(len(own) - 1, 1))))
                vectors[:, 0] = scaled
            table = np.pad(vectors, [(1, 1), (0, 0)])
            layout[i + 1] = layout[i] + (0, len(own), table.size, table.shape[1])
            all_knots.append(own)
            tables.append(table.ravel())
        layout[:-1, 0] = usable
        grid = Grid(layout, np.concatenate(all_knots))
        ordered = np.array([not data.features[j].levels for j in usable], np.bool_)
        return Embedding(grid, ordered, np.concatenate(tables).astype(np.float32))

    return data.shared(("embedding", usable.tobytes(), knots, number_width, level_width), compute)


def _number_knots(values: Survey, count: int) -> tuple[Floats, Floats]:
    """Knots, and at each the mean of the number's softly clipped standard score and its rank.

    The score keeps the spacing of the values, and the rank opens up a skewed column.
    """
    # Half follow the distinct values, so that a column of mostly zeros keeps its detail.
    shares = np.linspace(0, 1, count)
    distinct = Survey(np.unique(values.values))
    ends = np.array([0.002, 0.01, 0.99, 0.998, 1])
    chosen = [values.quantiles(shares[::2]), distinct.quantiles(shares[1::2])]
    knots = np.unique(np.concatenate([*chosen, values.quantiles(ends)]))
    if len(distinct.values) <= count:
        knots = distinct.values
    mean, spread = values.standard()
    scaled = (np.clip(knots, *values.fences()) - mean) / spread
    ranks = sum(np.searchsorted(values.values, knots, side) for side in ("left", "right"))
    ranked = np.sqrt(3) * (ranks / len(values.values) - 1)
    return knots, (scaled / np.hypot(1, scaled / 3) + ranked) / 2


def _level_vectors(levels: int, width: int, rng: np.random.Generator) -> Floats:
    """Vectors of length 1 around 0, equally far apart where the width allows."""
    if levels > width + 1:
        vectors = rng.normal(size=(levels, width))
        vectors[:width] = np.eye(width)
    elif levels > 1:
        vectors = np.linalg.qr(np.eye(levels) - 1 / levels)[0][:, :-1]
    else:
        return np.ones((1, 1))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
