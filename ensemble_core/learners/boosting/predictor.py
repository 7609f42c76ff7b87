"""Boosted trees as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ensemble_core.arrays import Bytes, Floats, Indices
from ensemble_core.learners.boosting.derived import Recipes
from ensemble_core.learners.boosting.predict_jit import (
    IDENTITY,
    LEAF_ZERO,
    LOGISTIC,
    predict_boosted,
)
from ensemble_core.learners.predictor import Predictor
from ensemble_core.learners.shared.bins import pad_edges

MAX_LEAVES = 128  # so that a byte can number the nodes of a tree
MAX_COLUMNS = 2**15


@dataclass(frozen=True)
class BoostedTrees(Predictor):
    """A copy is one booster: a chain of trees for each score, and a link from scores to outputs.

    A node takes four bytes. A leaf is negative: `LEAF_ZERO` plus its value in the copy's units.
    A split is `column << 16 | threshold << 8 | distance`. A row goes `distance` nodes on if the
    column's byte is at most the threshold, and one further if not.

    A column is a bin code less a shift, wrapping round. A shift of 1 sends missing values right,
    and a shift of a level's code singles that level out. Its source is a feature or, counting on
    from the features, one of the copy's recipes.
    """

    kind = "boosted_trees"

    edges: Floats  # of the features, shared by all copies
    contents: Indices  # for each copy: its numbers of trees, columns and recipes, then its link
    scales: Floats  # for each copy: the unit of its leaves, then the start of each chain
    sizes: Bytes  # nodes in each tree, by copy, then chain, then round
    nodes: NDArray[np.int32]
    columns: NDArray[np.int32]  # source, shift
    recipes: Recipes

    @property
    def copies(self) -> int:
        return len(self.contents)

    def predict(self, x: Floats, copies: range | None = None) -> Floats:
        first, last = (0, self.copies) if copies is None else (copies.start, copies.stop)
        out = np.zeros((len(x), self._outputs))
        predict_boosted(x, first, last, out, *self._arguments)
        return out

    def shortened(self, rounds: int) -> Self:
        """Each copy as it was after at most this many rounds."""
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
        return replace(parts[0], recipes=Recipes.join([part.recipes for part in parts]), **arrays)

    @classmethod
    def warm(cls) -> None:
        cls(
            edges=pad_edges([np.empty(0)]),
            contents=np.array([[1, 0, 0, IDENTITY]]),
            scales=np.zeros((1, 2)),
            sizes=np.ones(1, np.uint8),
            nodes=np.array([LEAF_ZERO], np.int32),
            columns=np.empty((0, 2), np.int32),
            recipes=Recipes(),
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
        made, sources = self.recipes, self.columns[:, 0]
        used = np.union1d(sources[sources < len(self.edges)], made.coded_features)
        trees = (spans, self.scales, self.nodes, roots, self.columns, used, self.edges)
        return (*trees, made.steps, made.tables, made.terms, made.edges)
