"""One typed column. Its values are loaded, and its figures counted, only when asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, cast

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from ensemble_core.report import Label
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.values.distinct import sample
from ensemble_core.tables.values.spelling import Spelling

LONGEST_EXAMPLE = 200
# Past both, counting a column of decimals exactly takes as long as reading it.
EXACT_ROWS, EXACT_DISTINCT = 100_000, 10_000


class Profile(BaseModel):
    """What was understood of a column."""

    model_config = ConfigDict(frozen=True, from_attributes=True)

    name: str
    type: ColumnType
    missing: int
    distinct: int = Field(description="An estimate for over 10,000 decimals in over 100,000 rows.")
    minimum: Label | None = Field(description="Of numbers, booleans and dates.")
    maximum: Label | None
    example: Label | None = Field(description="A typical value.")


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    type: ColumnType
    load: Callable[[], pl.Series]
    spelling: Spelling
    # The strings that numbers or booleans were read from, if few: a target answers with them.
    strings: tuple[str, ...] = ()

    @cached_property
    def values(self) -> pl.Series:
        """Null where missing, and never NaN or infinite."""
        return self.load()

    @cached_property
    def missing(self) -> int:
        return self.values.null_count()

    @cached_property
    def distinct(self) -> int:
        values = self.values
        present = len(values) - self.missing
        if present > EXACT_ROWS and values.dtype == pl.Float64:
            about = cast(int, values.approx_n_unique())
            if about > EXACT_DISTINCT:
                return min(about, present)
        return values.n_unique() - bool(self.missing)

    @cached_property
    def minimum(self) -> Label | None:
        return None if self.type in ("category", "text") else as_json(self.values.min())

    @cached_property
    def maximum(self) -> Label | None:
        return None if self.type in ("category", "text") else as_json(self.values.max())

    @cached_property
    def example(self) -> Label | None:
        some = sorted(sample(self.values, 15))
        if not some:
            return None
        if isinstance(some[0], str):
            return max(some, key=some.count)[:LONGEST_EXAMPLE]
        return as_json(some[len(some) // 2])

    def knowing(self, **figures: Any) -> "Column":
        """Takes figures that were counted elsewhere, so that they are not counted again."""
        vars(self).update(figures)
        return self


def sorted_figures(numbers: pl.Series, kind: type[int | float]) -> dict[str, Any]:
    """All of a short column's figures from one sort, which is quicker than counting each."""
    missing = numbers.null_count()
    ordered = np.sort(numbers.to_numpy())[: len(numbers) - missing]
    if not len(ordered):
        return {}
    return {
        "missing": missing,
        "distinct": 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1])),
        "minimum": kind(ordered[0]),
        "maximum": kind(ordered[-1]),
        "example": kind(ordered[len(ordered) // 2]),
    }


def as_json(value: Any) -> Any:
    return value.isoformat() if isinstance(value, date) else value
