"""Dates that are spread over several columns, such as a year, a month and a day."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.checks import Widths, shaped, within
from ensemble_core.stored import Stored

Unit = Literal["quarter", "month", "week", "day", "hour"]

# This keeps an extreme value from overflowing a date.
_MOST_MONTHS = 1e9


def days_from_parts(years: Floats, parts: Mapping[Unit, Floats]) -> Floats:
    """Return days since 1970, or NaN where a part is missing. Weeks are those of ISO 8601."""
    months = (years - 1970) * 12 + 3 * (parts.get("quarter", 1) - 1) + parts.get("month", 1) - 1
    whole = np.clip(np.nan_to_num(months), -_MOST_MONTHS, _MOST_MONTHS).astype(np.int64)
    days = whole.astype("datetime64[M]").astype("datetime64[D]").astype(np.float64)
    if "week" in parts:
        # The first week holds 4 January, and 1 January 1970 was a Thursday.
        days += 3 - (days + 6) % 7 + 7 * (parts["week"] - 1)
    days += parts.get("day", 1) - 1 + parts.get("hour", 0) / 24
    return np.where(np.isnan(months), np.nan, days)


@dataclass(frozen=True)
class DatePart(Stored):
    """A feature that holds one part of the date below the year."""

    kind: ClassVar[str] = "date_part"

    unit: Unit
    feature: int
    by_level: Floats | None  # A category, such as a month's name, has a number for each level.

    def check(self, widths: Widths) -> None:
        within(self.feature, widths.features)
        if self.by_level is not None:
            shaped(self.by_level, None)

    @classmethod
    def fit(cls, unit: Unit, feature: int, levels: int, x: Floats, numbers: Floats) -> Self:
        if not levels:
            return cls(unit, feature, None)
        by_level, known = np.full(levels, np.nan), x[:, feature] >= 0
        by_level[x[known, feature].astype(np.int64)] = numbers[known]
        return cls(unit, feature, by_level)

    def numbers(self, x: Floats) -> Floats:
        values = x[:, self.feature]
        if self.by_level is None:
            return values
        is_level = (values >= 0) & (values < len(self.by_level))
        positions = np.where(is_level, values, -1).astype(np.int64)
        return np.append(self.by_level, np.nan)[positions]
