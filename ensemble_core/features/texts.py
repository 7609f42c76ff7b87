"""Encoding a text by its length and its common words."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import numpy as np
import polars as pl

from ensemble_core.features.encoders import Encoder
from ensemble_core.features.training_set import Feature
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.table import Column
from ensemble_core.tables.values.distinct import (
    Parsed,
    factorize,
    sample,
)
from ensemble_core.tables.values.text import Spelling, Unreadable, to_text
from ensemble_core.tables.values.words import words

# A vocabulary is drawn from this many texts.
VOCABULARY_SAMPLE = 4_000
_LONGEST_TEXT = 2**16 - 1  # A text with more words counts as this long.


@dataclass(frozen=True)
class TextEncoder(Encoder):
    """This encodes a text's length in words, and whether it has each word of a vocabulary."""

    kind: ClassVar[str] = "text_input"
    type: ClassVar[ColumnType] = "text"
    expected: ClassVar[str] = "text"

    vocabulary: tuple[str, ...]

    @classmethod
    def fit(cls, column: Column, most_words: int) -> "TextEncoder":
        texts = sample(column.values, VOCABULARY_SAMPLE)
        counts = Counter(word for text in texts for word in set(words(text[:5_000])))
        # A word tells texts apart if many have it and many do not.
        worth = {word: min(count, len(texts) - count) for word, count in counts.items()}
        least = max(2, len(texts) // 1_000)
        ranked = sorted((w for w in worth if worth[w] >= least), key=lambda w: (-worth[w], w))
        return cls(column.name, column.example, column.spelling, tuple(ranked[:most_words]))

    @property
    def features(self) -> tuple[Feature, ...]:
        names = ["length", *(f"'{word}'" for word in self.vocabulary)]
        return tuple(Feature(f"{self.name}: {name}", self.name) for name in names)

    def encode_value(self, value: Any) -> list[float]:
        if isinstance(value, dict):
            raise Unreadable
        row = [0.0] * (1 + len(self.vocabulary))
        row[0], present = self._scan(value)
        for position in present:
            row[position] = 1.0
        return row

    def encode_column(self, series: pl.Series, spelling: Spelling) -> Parsed:
        texts, codes = factorize(series)
        width = 1 + len(self.vocabulary)
        marks = np.zeros(len(texts) * width, np.uint16).data  # A memoryview is quicker to index.
        scan = lru_cache(2**16)(self._scan)  # Texts seldom repeat, but their words do.
        for row, text in enumerate(texts):
            length = 0
            for count, present in map(scan, to_text(text).split()):
                length += count
                for position in present:
                    marks[row * width + position] = 1
            marks[row * width] = min(length, _LONGEST_TEXT)
        return Parsed(np.asarray(marks).reshape(-1, width)[codes])

    def _scan(self, value: Any) -> tuple[int, list[int]]:
        found, positions = words(to_text(value)), self._positions
        return min(len(found), _LONGEST_TEXT), [
            positions[word] for word in found if word in positions
        ]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {word: position for position, word in enumerate(self.vocabulary, 1)}
