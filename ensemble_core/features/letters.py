"""The letters of a text or of a category's name, packed into features.

They travel in the feature matrix, so whatever copies, shuffles or compares rows needs to know
nothing of text. Only learners that ask for them read these features.
"""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl

from ensemble_core.arrays import Floats
from ensemble_core.checks import Widths, within
from ensemble_core.features.encoders import CategoryEncoder, Encoder
from ensemble_core.features.texts import TextEncoder
from ensemble_core.features.training_set import Feature
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.table import Column
from ensemble_core.tables.values.distinct import Parsed, factorize, sample
from ensemble_core.tables.values.text import Spelling, to_text

BYTES = 6  # A feature holds this many bytes of UTF-8 as a whole number, which a float keeps exact.
# The letters of all columns fill about this many cells at most.
LETTER_CELLS = 30_000_000
FEWEST_FEATURES, MOST_FEATURES = 8, 400
# With fewer levels, each has enough rows of its own. A name with fewer bytes of letters is a code.
MANY_LEVELS, SHORTEST_NAME = 50, 4
_SAMPLE = 2000


@dataclass(frozen=True)
class LettersEncoder(Encoder):
    """It reads a column that another encoder has already checked, so it refuses no value."""

    kind: ClassVar[str] = "letters_input"
    type: ClassVar[ColumnType] = "text"
    expected: ClassVar[str] = "text"

    width: int  # A text that needs more features loses its end.

    def check(self, widths: Widths) -> None:
        within(self.width, MOST_FEATURES + 1, start=1)

    @classmethod
    def fit(cls, column: Column, most: int) -> "LettersEncoder":
        lengths = [len(_normalised(text)) for text in sample(column.values.drop_nulls(), _SAMPLE)]
        width = math.ceil(1.2 * np.quantile(lengths or [0], 0.99) / BYTES)
        return cls(column.name, column.example, column.spelling, min(max(width, 1), most))

    @property
    def features(self) -> tuple[Feature, ...]:
        names = (f"{self.name}: letters {position}" for position in range(self.width))
        return tuple(Feature(name, self.name, holds_letters=True) for name in names)

    def encode_value(self, value: Any) -> list[float]:
        values: list[float] = pack([value], self.width)[0].tolist()
        return values

    def encode_column(self, series: pl.Series, spelling: Spelling) -> Parsed:
        texts, codes = factorize(series)
        return Parsed(pack(texts, self.width)[codes])


def fit_letters(
    encoders: Sequence[Encoder], columns: Sequence[Column]
) -> tuple[LettersEncoder, ...]:
    """Return an encoder for each of these columns whose letters may say something."""
    worded = {encoder.name for encoder in encoders if _has_words(encoder)}
    chosen = [column for column in columns if column.name in worded]
    cells_each = LETTER_CELLS // max(sum(len(column.values) for column in chosen), 1)
    most = min(max(cells_each, FEWEST_FEATURES), MOST_FEATURES)
    return tuple(LettersEncoder.fit(column, most) for column in chosen)


def pack(values: Sequence[Any], width: int) -> Floats:
    """Return a row for each value. The first byte is the lowest, and zeros follow the last."""
    size = width * BYTES
    joined = b"".join(_normalised(value)[:size].ljust(size, b"\0") for value in values)
    padded = np.zeros((len(values), width, 8), np.uint8)
    padded[..., :BYTES] = np.frombuffer(joined, np.uint8).reshape(len(values), width, BYTES)
    return padded.view("<i8")[..., 0].astype(np.float64)


def _normalised(value: Any) -> bytes:
    text = unicodedata.normalize("NFKC", to_text(value)[: 2 * MOST_FEATURES * BYTES])
    return " ".join(text.casefold().replace("\0", " ").split()).encode(errors="replace")


def _has_words(encoder: Encoder) -> bool:
    if not isinstance(encoder, CategoryEncoder):
        return isinstance(encoder, TextEncoder)
    names = [to_text(level) for level in encoder.levels[:_SAMPLE]]
    worded = sum(
        len("".join(filter(str.isalpha, name)).encode()) >= SHORTEST_NAME for name in names
    )
    return len(names) >= MANY_LEVELS and 2 * worded > len(names)
