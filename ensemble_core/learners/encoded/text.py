"""Linear scores of the n-grams in a row's texts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ensemble_core.arrays import Floats, Indices
from ensemble_core.checks import Widths, require, shaped, within
from ensemble_core.learners.encoded.encoding import TargetEncoding
from ensemble_core.learners.encoded.ngrams_jit import BUCKET_BITS, Integers, add_scores, find_terms
from ensemble_core.learners.shared.embedding_jit import Singles
from ensemble_core.stored import Stored
from ensemble_core.threads import blocks

BLOCK_ROWS = 256


@dataclass(frozen=True)
class Vocabulary(Stored):
    """The hashed n-grams that a model knows, which are its terms."""

    kind: ClassVar[str] = "ngrams"

    spans: Indices  # Each text's letters lie from one feature up to another.
    buckets: Integers
    rarity: NDArray[np.float16]  # It is the root of a term's inverse document frequency.

    def check(self, widths: Widths) -> None:
        shaped(self.spans, None, 2)
        within(self.spans, widths.features + 1)
        require(len(self.spans), np.diff(self.spans) > 0)
        shaped(self.buckets, None)
        within(self.buckets, 2**BUCKET_BITS)
        shaped(self.rarity, len(self.buckets))

    def find(self, x: Floats) -> tuple[Indices, Integers, Singles]:
        """Return the sparse matrix that `find_terms` describes."""
        found: tuple[Indices, Integers, Singles] = find_terms(x, self.spans, *self._lookup)
        return found

    def scores(self, x: Floats, weights: Singles) -> Singles:
        out = np.zeros((len(x), weights.shape[1]), np.float32)
        for block in blocks(len(x), BLOCK_ROWS):
            add_scores(*self.find(x[block]), weights, out[block])
        return out

    @cached_property
    def _lookup(self) -> tuple[Integers, Singles]:
        terms = np.full(2**BUCKET_BITS, -1, np.int32)
        terms[self.buckets] = np.arange(len(self.buckets))
        return terms, self.rarity.astype(np.float32)


@dataclass(frozen=True)
class TextScores(TargetEncoding):
    kind: ClassVar[str] = "text_scores"

    vocabulary: Vocabulary
    weights: NDArray[np.float16]  # The shape is (terms, copies, scores).

    def check(self, widths: Widths) -> None:
        shaped(self.weights, len(self.vocabulary.buckets), None, None)

    @property
    def shape(self) -> tuple[int, int]:
        return self.weights.shape[1], self.weights.shape[2]

    def encode(self, x: Floats) -> Floats:
        scores = self.vocabulary.scores(x, self._weights).astype(np.float64)
        return scores.reshape(len(x), *self.weights.shape[1:]).swapaxes(0, 1)

    @cached_property
    def _weights(self) -> Singles:
        terms, copies, scores = self.weights.shape
        return self.weights.reshape(terms, copies * scores).astype(np.float32)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return replace(parts[0], weights=np.concatenate([part.weights for part in parts], axis=1))

    @classmethod
    def warm(cls) -> None:
        vocabulary = Vocabulary(np.array([[0, 1]]), np.zeros(1, np.int32), np.ones(1, np.float16))
        cls(vocabulary, np.ones((1, 1, 1), np.float16)).encode(np.zeros((1, 1)))
