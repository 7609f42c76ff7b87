"""The stored part of a feature embedding, which the mlp, kernel and knn predictors share."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.checks import Widths, offsets, require, shaped, within
from ensemble_core.stored import Stored

_MAX_KNOTS = 2**23  # A place is a float32, which counts exactly up to here.


@dataclass(frozen=True)
class KnotGrid(Stored):
    """Places each value among its feature's knots, to look up a vector in a flat float32 table.

    A feature's part of a table has a vector for missing, one for each knot, and one of padding.
    A category's knots are its codes. Values beyond the knots count as the nearest one.
    """

    kind = "grid"

    # Each feature has its position, and then its first knot, table cell and output. A last row
    # holds the totals.
    layout: Indices
    knots: Floats

    def check(self, widths: Widths) -> None:
        shaped(self.layout, None, 4)
        shaped(self.knots, None)
        features, knots, cells, outputs = self.layout.T
        within(features[:-1], widths.features)
        offsets(knots, len(self.knots))
        offsets(cells, self.cells)
        offsets(outputs, self.width)
        within(self.layout[-1, 1:])
        counts = np.diff(knots)
        within(counts, _MAX_KNOTS)
        require(np.diff(cells) >= (np.maximum(counts, 1) + 2) * np.diff(outputs))
        # A value's place is an index, which is in range only among finite, ordered knots.
        owners = np.repeat(np.arange(len(counts)), counts)
        gaps = np.diff(self.knots)[np.diff(owners) == 0]
        require(gaps >= 0, np.isfinite(gaps), ~np.isnan(self.knots))

    @property
    def cells(self) -> int:
        return int(self.layout[-1, 2])

    @property
    def width(self) -> int:
        return int(self.layout[-1, 3])

    @classmethod
    def tiny(cls) -> Self:
        """Return a grid of one feature with one knot, for warming the compiled loops."""
        return cls(np.array([[0, 0, 0, 0], [0, 1, 3, 1]]), np.zeros(1))
