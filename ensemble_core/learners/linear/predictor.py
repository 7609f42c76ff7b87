"""Models that are linear in their terms: least squares, logistic, polynomial and perceptron."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.checks import Widths, require, shaped, within
from ensemble_core.learners.linear import predict_jit
from ensemble_core.learners.predictor import Predictor
from ensemble_core.learners.shared.links_jit import IDENTITY, VOTE
from ensemble_core.stored import Stored


@dataclass(frozen=True)
class Terms(Stored):
    """The dense terms (a constant, standardised numbers and their products), then one-hot slots."""

    kind = "terms"

    numbers: Indices  # These are the positions of the numeric features.
    scaling: Floats  # Each number has a centre, a multiplier, and its least and greatest result.
    products: Indices  # Each product names the two earlier terms that it multiplies.
    # Each indicator has a feature, a first slot and a count of levels. The first slot means
    # missing, and a slot for each level follows. A number with missing values is an indicator with
    # no levels.
    indicators: Indices

    def check(self, widths: Widths) -> None:
        shaped(self.numbers, None)
        within(self.numbers, widths.features)
        shaped(self.scaling, len(self.numbers), 4)
        shaped(self.products, None, 2)
        within(self.products, self.dense)
        shaped(self.indicators, None, 3)
        within(self.indicators)
        features, firsts, levels = self.indicators.T
        within(features, widths.features)
        within(firsts + levels, self.width)

    @cached_property
    def arrays(self) -> tuple[Indices, Floats, Indices, Indices]:
        return self.numbers, self.scaling, self.products, self.indicators

    @cached_property
    def dense(self) -> int:
        return 1 + len(self.numbers) + len(self.products)

    @cached_property
    def width(self) -> int:
        return self.dense + len(self.indicators) + int(self.indicators[:, 2].sum())


@dataclass(frozen=True)
class LinearPredictor(Predictor):
    kind = "affine"

    terms: Terms
    # The shape is (copies, scores, terms). Of two classes, the first always scores 0.
    weights: Floats
    link: int
    outputs: int
    exponential: bool = False  # A copy predicts the exponential of its score.
    highest: float = 300.0  # A higher score counts as this in the exponential.

    def check(self, widths: Widths) -> None:
        shaped(self.weights, None, None, self.terms.width)
        scores = self.weights.shape[1]
        require(scores == self.outputs or (scores, self.outputs) == (1, 2))
        require(self.copies, self.outputs == widths.outputs)
        within(self.link, VOTE + 1)

    @property
    def copies(self) -> int:
        return len(self.weights)

    def predict(self, x: Floats, copies: range | None = None) -> Floats:
        if not self.exponential:
            return self._linked(x, copies)
        copies = range(self.copies) if copies is None else copies
        each = (np.exp(np.minimum(self._linked(x, range(c, c + 1)), self.highest)) for c in copies)
        return sum(each, next(each)) / len(copies)

    def _linked(self, x: Floats, copies: range | None) -> Floats:
        weights, across = self._laid_out
        if copies is not None:
            weights = weights[copies.start : copies.stop]
        out = np.zeros((len(x), self.outputs))
        predict_jit.predict(x, *self.terms.arrays, weights, across, self.link, out)
        return out

    @cached_property
    def _laid_out(self) -> tuple[Floats, bool]:
        """Return the weights with the longer axis innermost, and whether they were transposed."""
        across = self.weights.shape[1] > max(self.terms.dense, 7)
        return self.weights.transpose(0, 2, 1).copy() if across else self.weights, across

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        weights = np.concatenate([part.weights for part in parts])
        return replace(parts[0], weights=weights, highest=max(part.highest for part in parts))

    @classmethod
    def warm(cls) -> None:
        none = np.zeros((0, 3), np.int64)
        terms = Terms(np.zeros(0, np.int64), np.zeros((0, 4)), none, none)
        cls(terms, np.zeros((1, 1, 1)), IDENTITY, 1).predict(np.zeros((1, 1)))
