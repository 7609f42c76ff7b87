"""The stored part of a feature embedding, which the mlp, kernel and knn predictors share."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.stored import Stored


@dataclass(frozen=True)
class KnotGrid(Stored):
    """Places each value among its feature's knots, to look up a vector in a flat float32 table.

    A feature's part of a table has a vector for missing, one for each knot, and one of padding.
    A category's knots are its codes. Values beyond the knots count as the nearest one.
    """

    kind = "grid"

    # For each feature: its position, then its first knot, table cell and output.
    # A last row holds the totals.
    layout: Indices
    knots: Floats

    @classmethod
    def tiny(cls) -> Self:
        """Return a grid of one feature with one knot, for warming the compiled loops."""
        return cls(np.array([[0, 0, 0, 0], [0, 1, 3, 1]]), np.zeros(1))
