"""Boosted trees and their derived features, as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ensemble_core.arrays import Bytes, Floats, Indices
from ensemble_core.checks import Widths, require, shaped, within
from ensemble_core.learners.boosting.predict_jit import (
    IDENTITY,
    LEAF_ZERO,
    LEVEL,
    LINEAR,
    LOGISTIC,
    PAIR,
    PRODUCT,
    SOFTMAX,
    derive_codes,
    predict_boosted,
)
from ensemble_core.learners.predictor import Predictor
from ensemble_core.learners.shared.bins_jit import MAX_EDGES, pad_edges
from ensemble_core.stored import Stored

MAX_LEAVES = 128  # With no more, a byte can number the nodes of a tree.
MAX_COLUMNS = 2**15


@dataclass(frozen=True)
class DerivedFeatures(Stored):
    """Features that are computed from other features. Each gives a row one more bin code.

    Each takes its data from the arrays in turn, and is of one of these kinds:

    LEVEL    the entry of a table for category `first`; entry 0 is for a missing level
    PAIR     the entry of a `height` by `width` table for the codes of `first` and `second`
    LINEAR   a sum of `height` terms, in which a missing value adds nothing
    RATIO    `first / second`
    PRODUCT  `first * second`
    """

    kind = "recipes"

    # Each row holds a derived feature's kind, first, second, height and width.
    heads: Indices = field(default_factory=lambda: np.empty((0, 5), np.int64))
    tables: Bytes = field(default_factory=lambda: np.empty(0, np.uint8))
    # Each row holds a term's feature, centre and weight.
    terms: Floats = field(default_factory=lambda: np.empty((0, 3)))
    # There is a padded row for each derived feature that computes a number.
    edges: NDArray[np.float32] = field(
        default_factory=lambda: np.empty((0, MAX_EDGES + 1), np.float32)
    )

    def check(self, widths: Widths) -> None:
        shaped(self.heads, None, 5)
        kinds, first, second, height, width = self.heads.T
        within(kinds, PRODUCT + 1)
        within(first[kinds != LINEAR], widths.features)
        within(second[(kinds != LINEAR) & (kinds != LEVEL)], widths.features)
        within(self.heads[:, 3:])
        sizes, computed = height * width, kinds >= LINEAR
        within(sizes)
        require(sizes[~computed], width[kinds == LINEAR])
        shaped(self.tables, sizes[~computed].sum())
        shaped(self.terms, sizes[computed].sum(), 3)
        within(self.terms[:, 0], widths.features)
        shaped(self.edges, computed.sum(), MAX_EDGES + 1)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        parts = [cls(), *parts]
        return cls(
            *(np.concatenate([getattr(p, each.name) for p in parts]) for each in fields(cls))
        )

    @cached_property
    def steps(self) -> Indices:
        """Return the heads, each with the start of its table or terms and its row of edges."""
        kinds, sizes = self.heads[:, 0], self.heads[:, 3] * self.heads[:, 4]
        computed = kinds >= LINEAR
        starts = np.where(computed, np.cumsum(sizes * computed), np.cumsum(sizes * ~computed))
        return np.column_stack([self.heads, starts - sizes, np.cumsum(computed) - 1])

    @property
    def coded_features(self) -> Indices:
        """Return the features whose bin codes the derived features read."""
        return self.heads[self.heads[:, 0] == PAIR, 1:3].ravel()

    def extend(self, x: Floats, codes: Bytes) -> Bytes:
        """Return the codes of `x`, features by rows, followed by those of the derived features."""
        extended = np.empty((len(codes) + len(self.heads), len(x)), np.uint8)
        extended[: len(codes)] = codes
        derive_codes(x, self.steps, self.tables, self.terms, self.edges, extended)
        return extended


@dataclass(frozen=True)
class BoostedTrees(Predictor):
    """A copy is one booster: a chain of trees for each raw score, and a link function.

    A node takes four bytes. A leaf is negative: `LEAF_ZERO` plus its value in the copy's units. A
    split is `column << 16 | threshold << 8 | distance`. A row moves `distance` nodes on if the
    column's byte is at most the threshold, and one further if not.

    A column is a bin code minus a shift, modulo 256. A shift of 1 sends missing values right, and a
    shift of a level's code singles that level out. Its source is a feature or, counting on from the
    features, one of the copy's derived features.
    """

    kind = "boosted_trees"

    edges: Floats  # All copies share the features' bin edges.
    # Each copy has its counts of trees, columns and derived features, and then its link.
    contents: Indices
    scales: Floats  # Each copy has the unit of its leaves, and then the start of each chain.
    sizes: Bytes  # These count each tree's nodes, in order of copy, chain and round.
    nodes: NDArray[np.int32]
    columns: NDArray[np.int32]  # Each row holds a source and a shift.
    recipes: DerivedFeatures  # Model files fix this field's name.

    def check(self, widths: Widths) -> None:
        shaped(self.edges, widths.features, MAX_EDGES + 1)
        shaped(self.contents, None, 4)
        shaped(self.scales, self.copies, None)
        within(self.contents)
        trees, columns, derived, links = self.contents.T
        within(links, SOFTMAX + 1)
        require(self._chains > 0, self._outputs == widths.outputs)
        require(trees % self._chains == 0, (links == LOGISTIC) == (links[0] == LOGISTIC))
        require(derived.sum() == len(self.recipes.heads), self.sizes)
        shaped(self.sizes, trees.sum())
        shaped(self.nodes, self.sizes.sum())
        shaped(self.columns, columns.sum(), 2)
        within(self.columns[:, 0], widths.features + np.repeat(derived, columns))
        # A split must test one of its copy's columns, and lead onwards within its own tree.
        splits = np.flatnonzero(self.nodes >= 0)
        owners = np.repeat(np.arange(len(self.sizes)), self.sizes)[splits]
        nodes, ends = self.nodes[splits], np.cumsum(self.sizes, dtype=np.int64)
        within(nodes >> 16, np.repeat(columns, trees)[owners])
        within(nodes & 255, ends[owners] - splits - 1, start=1)

    @property
    def copies(self) -> int:
        return len(self.contents)

    def predict(self, x: Floats, copies: range | None = None) -> Floats:
        first, last = (0, self.copies) if copies is None else (copies.start, copies.stop)
        out = np.zeros((len(x), self._outputs))
        predict_boosted(x, first, last, out, *self._arguments)
        return out

    def shortened(self, rounds: int) -> Self:
        """Return each copy as it was after at most this many rounds."""
        lengths = np.repeat(self.contents[:, 0] // self._chains, self._chains)
        kept = np.concatenate([np.arange(length) < rounds for length in lengths])
        contents = self.contents.copy()
        contents[:, 0] = np.minimum(contents[:, 0], rounds * self._chains)
        nodes = self.nodes[np.repeat(kept, self.sizes)]
        return replace(self, contents=contents, sizes=self.sizes[kept], nodes=nodes)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        arrays = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in ("contents", "scales", "sizes", "nodes", "columns")
        }
        derived = DerivedFeatures.join([part.recipes for part in parts])
        return replace(parts[0], recipes=derived, **arrays)

    @classmethod
    def warm(cls) -> None:
        cls(
            edges=pad_edges([np.empty(0)]),
            contents=np.array([[1, 0, 0, IDENTITY]]),
            scales=np.zeros((1, 2)),
            sizes=np.ones(1, np.uint8),
            nodes=np.array([LEAF_ZERO], np.int32),
            columns=np.empty((0, 2), np.int32),
            recipes=DerivedFeatures(),
        ).predict(np.zeros((1, 1)))

    @property
    def _chains(self) -> int:
        return self.scales.shape[1] - 1

    @cached_property
    def _outputs(self) -> int:
        return 2 if self.contents[0, 3] == LOGISTIC else self._chains

    @cached_property
    def _arguments(self) -> tuple[Any, ...]:
        spans = np.zeros((self.copies + 1, 4), np.int64)
        spans[1:, :3] = np.cumsum(self.contents[:, :3], axis=0)
        spans[:-1, 3] = self.contents[:, 3]
        roots = np.append(0, np.cumsum(self.sizes, dtype=np.int64))
        derived, sources = self.recipes, self.columns[:, 0]
        used = np.union1d(sources[sources < len(self.edges)], derived.coded_features)
        trees = (spans, self.scales, self.nodes, roots, self.columns, used, self.edges)
        return (*trees, derived.steps, derived.tables, derived.terms, derived.edges)
