"""What every encoder does, and the encoders that turn a column into a single feature."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import polars as pl

from ensemble_core.arrays import Label
from ensemble_core.errors import Notice
from ensemble_core.features.training_set import Feature
from ensemble_core.stored import Stored
from ensemble_core.tables import warnings
from ensemble_core.tables.known import KnownColumn
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.table import Column
from ensemble_core.tables.values.distinct import (
    Parsed,
    commonest_first,
    read_each,
)
from ensemble_core.tables.values.labels import UNKNOWN, Labels, type_of_labels
from ensemble_core.tables.values.numbers import read_number
from ensemble_core.tables.values.scales import read_scaled
from ensemble_core.tables.values.text import Spelling, Unreadable, read_truth

LISTED_VALUES = 100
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
        return read_scaled(series, spelling)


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
