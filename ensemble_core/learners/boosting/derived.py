"""Recipes for features that are made from other features."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ensemble_core.arrays import Bytes, Floats, Indices
from ensemble_core.learners.boosting.derived_jit import LINEAR, PAIR, make_codes
from ensemble_core.learners.shared.bins import MAX_EDGES
from ensemble_core.stored import Stored


@dataclass(frozen=True)
class Recipes(Stored):
    """Each recipe turns a row into one more bin code, and takes its data from the arrays in turn.

    LEVEL    the entry of a table for category `first`; entry 0 is for a missing level
    PAIR     the entry of a `height` by `width` table for the codes of `first` and `second`
    LINEAR   a sum of `height` terms, in which a missing value adds nothing
    RATIO    `first / second`
    PRODUCT  `first * second`
    """

    kind = "recipes"

    # kind, first, second, height, width
    heads: Indices = field(default_factory=lambda: np.empty((0, 5), np.int64))
    tables: Bytes = field(default_factory=lambda: np.empty(0, np.uint8))
    # feature, centre, weight
    terms: Floats = field(default_factory=lambda: np.empty((0, 3)))
    # A padded row for each recipe that computes a number.
    edges: NDArray[np.float32] = field(
        default_factory=lambda: np.empty((0, MAX_EDGES + 1), np.float32)
    )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        parts = [cls(), *parts]
        return cls(
            *(np.concatenate([getattr(p, each.name) for p in parts]) for each in fields(cls))
        )

    @cached_property
    def steps(self) -> Indices:
        """The heads, each followed by where its table or terms start, and its row of edges."""
        kinds, sizes = self.heads[:, 0], self.heads[:, 3] * self.heads[:, 4]
        computed = kinds >= LINEAR
        starts = np.where(computed, np.cumsum(sizes * computed), np.cumsum(sizes * ~computed))
        return np.column_stack([self.heads, starts - sizes, np.cumsum(computed) - 1])

    @property
    def coded_features(self) -> Indices:
        """The features whose own codes these recipes read."""
        return self.heads[self.heads[:, 0] == PAIR, 1:3].ravel()

    def extend(self, x: Floats, codes: Bytes) -> Bytes:
        """The codes of `x`, features by rows, followed by those of the recipes."""
        extended = np.empty((len(codes) + len(self.heads), len(x)), np.uint8)
        extended[: len(codes)] = codes
        make_codes(x, self.steps, self.tables, self.terms, self.edges, extended)
        return extended
