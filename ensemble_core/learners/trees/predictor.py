"""Deep trees as plain arrays, at twelve bytes a leaf. `predict_jit` describes the layout."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ensemble_core.arrays import Bytes, Floats, Indices
from ensemble_core.checks import Widths, require, shaped, within
from ensemble_core.learners.predictor import Predictor
from ensemble_core.learners.shared.bins_jit import MAX_EDGES, pad_edges
from ensemble_core.learners.trees.check_jit import are_sound
from ensemble_core.learners.trees.predict_jit import (
    FEATURE_SHIFT,
    average_trees,
    code_rows,
    take_rows,
)
from ensemble_core.stored import Stored

_WORDS_PER_FEATURE = 100


@dataclass(frozen=True, eq=False)
class Coding(Stored):
    """How rows become codes, which is the same for all trees of one training set."""

    kind: ClassVar[str] = "forest_coding"

    edges: Floats  # The edges of all features lie end to end.
    edge_counts: Indices
    slots: Indices  # A number has no slots. A category has one for unknown, and one for each level.

    def check(self, widths: Widths) -> None:
        shaped(self.slots, widths.features)
        shaped(self.edge_counts, widths.features)
        within(self.slots)
        within(self.edge_counts, MAX_EDGES + 1)
        shaped(self.edges, self.edge_counts.sum())

    @cached_property
    def categories(self) -> Indices:
        """Return each category's feature, and where its slots begin among those of all."""
        features = np.flatnonzero(self.slots)
        return np.column_stack([features, (np.cumsum(self.slots) - self.slots)[features]])

    @cached_property
    def _padded(self) -> Floats:
        return pad_edges(np.split(self.edges, np.cumsum(self.edge_counts))[:-1])

    def apply(self, x: Floats, used: Indices) -> NDArray[np.uint16]:
        """Return the codes of `x`, features by rows. Only the `used` features are filled in."""
        if x.shape[1] != len(self.slots):
            raise ValueError(f"expected {len(self.slots)} features, not {x.shape[1]}")
        coded = np.empty(x.shape[::-1], np.uint16)
        code_rows(x, used, self._padded, self.slots, coded)
        return coded


@dataclass(frozen=True, eq=False)
class DeepTrees(Predictor):
    """One tree or a forest. Each tree counts as a copy."""

    kind: ClassVar[str] = "forest"

    coding: Coding
    outputs: int
    words: NDArray[np.int32]
    sizes: Indices  # These count the words in each tree.
    scales: Floats  # Each tree has a base and a scale for its regression leaves.
    ranks: Bytes  # The shape is (trees, slots).

    def check(self, widths: Widths) -> None:
        shaped(self.sizes, None)
        within(self.sizes, start=1)
        shaped(self.words, self.sizes.sum())
        shaped(self.scales, self.copies, 2)
        shaped(self.ranks, self.copies, self.coding.slots.sum())
        require(self.copies, self.outputs == widths.outputs)
        require(are_sound(self.words, self._starts, *widths))

    @property
    def copies(self) -> int:
        return len(self.sizes)

    def predict(self, x: Floats, copies: range | None = None) -> Floats:
        return self._average(self.coding.apply(x, self._used), copies)

    def prepared(self, x: Floats) -> Callable[[range, Indices], Floats]:
        coded = self.coding.apply(x, self._used)

        def predict(copies: range, rows: Indices) -> Floats:
            taken = np.empty((len(coded), len(rows)), np.uint16)
            take_rows(coded, rows, taken)
            return self._average(taken, copies)

        return predict

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return replace(
            parts[0],
            words=np.concatenate([part.words for part in parts]),
            sizes=np.concatenate([part.sizes for part in parts]),
            scales=np.concatenate([part.scales for part in parts]),
            ranks=np.concatenate([part.ranks for part in parts]),
        )

    @classmethod
    def warm(cls) -> None:
        coding = Coding(np.empty(0), np.zeros(1, np.int64), np.zeros(1, np.int64))
        leaf, ranks = np.array([255, -1, -1], np.int32), np.empty((1, 0), np.uint8)
        tiny = cls(coding, 1, leaf, np.array([3]), np.ones((1, 2)), ranks)
        tiny.check(Widths(1, 1))
        tiny.predict(np.zeros((1, 1)))

    @cached_property
    def _starts(self) -> Indices:
        return np.append(0, np.cumsum(self.sizes))

    @cached_property
    def _used(self) -> Indices:
        """List all categories, and the numbers that the trees test. Large trees test nearly all."""
        used = self.coding.slots > 0
        if len(self.words) > _WORDS_PER_FEATURE * len(used):
            return np.arange(len(used))
        # Links and leaves may pass for tests here, which only adds a few features.
        features = self.words >> FEATURE_SHIFT
        used[features[(features >= 0) & (features < len(used))]] = True
        return np.flatnonzero(used)

    def _average(self, coded: NDArray[np.uint16], copies: range | None) -> Floats:
        first, end = (0, len(self.sizes)) if copies is None else (copies.start, copies.stop)
        if not 0 <= first < end <= len(self.sizes):
            raise IndexError(f"{copies} is not within {len(self.sizes)} trees")
        out = np.zeros((coded.shape[1], self.outputs))
        trees = self.words, self._starts, self.scales, self.ranks
        average_trees(coded, self._used, self.coding.categories, *trees, first, end, out)
        return out
