"""Encoding a date as its position in time and the parts of the calendar."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import polars as pl

from ensemble_core.features.encoders import Encoder
from ensemble_core.features.training_set import Feature
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.table import Column
from ensemble_core.tables.values import dates
from ensemble_core.tables.values.distinct import (
    Parsed,
)
from ensemble_core.tables.values.text import Spelling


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
