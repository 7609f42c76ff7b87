"""Encoders, which turn each type of column into features, a value or a column at a time."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import numpy as np
import polars as pl

from ensemble_core.arrays import Label
from ensemble_core.errors import Notice
from ensemble_core.features.training_set import Feature
from ensemble_core.stored import Stored
from ensemble_core.tables import warnings
from ensemble_core.tables.known import KnownColumn
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.table import Column
from ensemble_core.tables.values import dates
from ensemble_core.tables.values.distinct import (
    Parsed,
    commonest_first,
    factorize,
    read_each,
    sample,
)
from ensemble_core.tables.values.labels import UNKNOWN, Labels, type_of_labels
from ensemble_core.tables.values.numbers import read_number, read_numbers
from ensemble_core.tables.values.text import Spelling, Unreadable, read_truth, to_text
from ensemble_core.tables.values.words import words

LISTED_VALUES = 100
# A vocabulary is drawn from this many texts.
VOCABULARY_SAMPLE = 4_000
_LONGEST_TEXT = 2**16 - 1  # A text with more words counts as this long.
_MISSING = (math.nan,)


class Unseen(Exception):
    """The category was not seen in training."""


@dataclass(frozen=True)
class Encoder(Stored):
    """An encoder turns one column that the model needs into one or more features."""

    type: ClassVar[ColumnType]
    expected: ClassVar[str]

    name: str
    example: Label | None
    spelling: Spelling

    @property
    def values(self) -> list[Label] | None:
        """List the commonest values, if the column is a category."""
        return None

    @property
    def features(self) -> tuple[Feature, ...]:
        return (Feature(self.name, self.name),)

    @property
    def known(self) -> KnownColumn:
        return KnownColumn(self.type, self.spelling)

    def source(self, column: Column) -> pl.Series:
        """Return what to encode of a typed column."""
        return column.values

    def encode_value(self, value: Any) -> tuple[float, ...] | list[float]:
        """Return one number for each feature, or raise Unreadable or Unseen."""
        raise NotImplementedError

    def encode_column(self, series: pl.Series, spelling: Spelling) -> Parsed:
        """Return one value for each row, or a row of values if there are several features."""
        raise NotImplementedError

    def warning(self, invalid: Counter[str]) -> Notice:
        return warnings.unreadable(self.name, self.type, invalid)


@dataclass(frozen=True)
class NumberEncoder(Encoder):
    kind: ClassVar[str] = "number_input"
    type: ClassVar[ColumnType] = "number"
    expected: ClassVar[str] = "a finite number"

    @classmethod
    def fit(cls, column: Column) -> "NumberEncoder":
        spelling = column.spelling
        if (column.minimum, column.maximum) == (0, 1) and column.distinct == 2:
            spelling = replace(spelling, truths=True)
        return cls(column.name, column.example, spelling)

    def encode_value(self, value: Any) -> tuple[float]:
        given = value.__class__
        if (given is float or given is int) and -1e308 < value < 1e308:
            return (value,)
        if value is None:
            return _MISSING
        number = read_number(value, self.spelling)
        if number != number and "nan" in str(value).lower():
            raise Unreadable
        return (number,)

    def encode_column(self, series: pl.Series, spelling: Spelling) -> Parsed:
        return read_numbers(series, spelling)


@dataclass(frozen=True)
class BooleanEncoder(Encoder):
    kind: ClassVar[str] = "boolean_input"
    type: ClassVar[ColumnType] = "boolean"
    expected: ClassVar[str] = "true or false"

    def encode_value(self, value: Any) -> tuple[float]:
        return (value if value is True or value is False else read_truth(value),)

    def encode_column(self, series: pl.Series, spelling: Spelling) -> Parsed:
        return read_each(series, read_truth)


@dataclass(frozen=True)
class CategoryEncoder(Encoder):
    kind: ClassVar[str] = "category_input"
    type: ClassVar[ColumnType] = "category"
    expected: ClassVar[str] = "one text or finite number"

    levels: tuple[Label, ...]  # The commonest comes first.

    @classmethod
    def fit(cls, column: Column) -> "CategoryEncoder":
        column = column.as_category
        levels = tuple(commonest_first(column.values)["value"].to_list())
        return cls(column.name, levels[0] if levels else None, column.spelling, levels)

    @property
    def known(self) -> KnownColumn:
        return KnownColumn(type_of_labels(self.levels), self.spelling)

    def source(self, column: Column) -> pl.Series:
        return column.as_category.values

    @property
    def values(self) -> list[Label]:
        return list(self.levels[:LISTED_VALUES])

    @property
    def features(self) -> tuple[Feature, ...]:
        return (Feature(self.name, self.name, len(self.levels)),)

    def encode_value(self, value: Any) -> tuple[float]:
        if value.__class__ is str and (code := self._known.get(value)) is not None:
            return (code,)
        if isinstance(value, float) and not math.isfinite(value):
            raise Unreadable
        code = self._labels.position(value, self.spelling)
        if code == UNKNOWN:
            raise Unreadable if isinstance(value, list | dict) else Unseen
        return (code,)

    def encode_column(self, series: pl.Series, spelling: Spelling) -> Parsed:
        def code(value: Any) -> float:
            position = self._labels.position(value, spelling)
            if position == UNKNOWN:
                raise Unreadable
            return position

        return read_each(series, code)

    def warning(self, invalid: Counter[str]) -> Notice:
        return warnings.unseen(self.name, invalid)

    @cached_property
    def _labels(self) -> Labels:
        return Labels(self.levels)

    @cached_property
    def _known(self) -> dict[str, float]:
        return self._labels.exact if isinstance(self.example, str) else {}


@dataclass(frozen=True)
class DateEncoder(Encoder):
    kind: ClassVar[str] = "date_input"
    type: ClassVar[ColumnType] = "datetime"
    expected: ClassVar[str] = "a date such as 2024-01-31"

    parts: tuple[str, ...]

    @classmethod
    def fit(cls, column: Column) -> "DateEncoder":
        spelling = column.spelling
        whole = cls(column.name, column.example, spelling, tuple(calendar(0)))
        series = whole.source(column).drop_nulls().unique()
        if series.is_empty():
            return replace(whole, parts=("time",))
        spans = np.ptp(whole.encode_column(series, spelling).values, axis=0)
        varying = tuple(part for part, span in zip(whole.parts, spans, strict=True) if span)
        years = dates.years_of(dates.read_timestamps(column.values, spelling).values)
        spelling = replace(spelling, first_year=dates.century_around(years))
        return replace(whole, spelling=spelling, parts=varying or ("time",))

    def source(self, column: Column) -> pl.Series:
        has_offsets = getattr(column.values.dtype, "time_zone", None)
        return (column.as_category if has_offsets else column).values

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(Feature(f"{self.name}: {part}", self.name) for part in self.parts)

    def encode_value(self, value: Any) -> list[float]:
        timestamp, offset = dates.read_with_offset(value, self.spelling)
        if timestamp == dates.NO_TIMESTAMP:
            return [math.nan] * len(self.parts)
        parts = calendar(timestamp, offset if self.spelling.own_clock else 0)
        return [parts[part] for part in self.parts]

    def encode_column(self, series: pl.Series, spelling: Spelling) -> Parsed:
        parsed = dates.read_timestamps(series, spelling)
        offsets = dates.read_offsets(series, parsed.values, spelling) if spelling.own_clock else 0
        parts = calendar(parsed.values, offsets)
        values = np.array([parts[part] for part in self.parts], np.float64).T
        values[parsed.values == dates.NO_TIMESTAMP] = np.nan
        return Parsed(values, parsed.invalid)


def calendar(timestamp: Any, offset: Any = 0) -> dict[str, Any]:
    """Split a timestamp, or an array of them, into parts. All but `time` follow the offset."""
    local = timestamp + offset
    days = local // dates.DAY
    # These years start in March, so that a leap day comes last. They repeat every 400 years.
    day_of_era = (days + 719_468) % 146_097
    year = (day_of_era - day_of_era // 1460 + day_of_era // 36_524 - day_of_era // 146_096) // 365
    day_of_year = day_of_era - (365 * year + year // 4 - year // 100)
    month = (5 * day_of_year + 2) // 153
    return {
        "time": timestamp / float(dates.DAY),
        "month": (month + 2) % 12 + 1,
        "day": day_of_year - (153 * month + 2) // 5 + 1,
        "weekday": (days + 3) % 7,
        "hour": local % dates.DAY / (dates.DAY / 24),
    }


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
