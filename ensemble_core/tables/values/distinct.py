"""Apply a function to a column, once for each distinct value."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from ensemble_core.arrays import Indices
from ensemble_core.tables.values.text import Unreadable, to_text

# Below this many rows a Python loop is done before polars has started.
FEW_ROWS = 1_000


@dataclass(frozen=True)
class Parsed:
    """A column's values, and how often each text that could not be read was made missing."""

    values: np.ndarray
    invalid: Counter[str] = field(default_factory=Counter)
    invalid_rows: Indices | None = None  # Only `read_each` lists them.


def factorize(series: pl.Series) -> tuple[list[Any], Indices]:
    """Return the distinct values, including None, and each row's position in that list."""
    if len(series) < FEW_ROWS:
        values = series.to_list()
        positions = {value: position for position, value in enumerate(dict.fromkeys(values))}
        return list(positions), np.fromiter(map(positions.__getitem__, values), np.int64)
    distinct = series.unique().drop_nulls()
    if series.dtype == pl.String:
        codes = series.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64)
    else:
        distinct = distinct.sort()
        codes = distinct.search_sorted(series).cast(pl.Int64).set(series.is_null(), None)
    if not series.has_nulls():
        return distinct.to_list(), codes.to_numpy()
    return [*distinct.to_list(), None], codes.fill_null(len(distinct)).to_numpy()


def read_each(series: pl.Series, read: Callable[[Any], Any], missing: Any = np.nan) -> Parsed:
    distinct, codes = factorize(series)
    results, failed = [], []
    for position, value in enumerate(distinct):
        try:
            results.append(missing if value is None else read(value))
        except Unreadable:
            results.append(missing)
            failed.append(position)
    invalid: Counter[str] = Counter()
    if failed:
        counts = np.bincount(codes)
        for position in failed:
            invalid[to_text(distinct[position])] += int(counts[position])
    # polars finds distinct values in no fixed order, and warnings should repeat.
    ordered = Counter(dict(sorted(invalid.items(), key=lambda item: (-item[1], item[0]))))
    rows = np.flatnonzero(np.isin(codes, failed)) if failed else None
    return Parsed(np.array(results, type(missing))[codes], ordered, rows)


def sample(series: pl.Series, size: int) -> list[Any]:
    """Return a repeatable sample of up to `size` non-null values from all over the column."""
    if len(series) < FEW_ROWS:
        values = [value for value in series.to_list() if value is not None]
        return values if len(values) <= size else [values[i] for i in _scattered(len(values), size)]
    if series.has_nulls():
        series = series.drop_nulls()
    if len(series) <= size:
        return series.to_list()
    rows = _scattered(len(series), size)
    return list(map(series.item, rows)) if size <= 64 else series.gather(rows).to_list()


@lru_cache(maxsize=64)
def _scattered(rows: int, size: int) -> list[int]:
    """Pick rows in golden-ratio steps, which cannot line up with a cycle in the data."""
    steps = (np.arange(size) * 0.6180339887498949 % 1 * rows).astype(np.int64)
    return list(dict.fromkeys(steps.tolist()))


def commonest_first(series: pl.Series) -> pl.DataFrame:
    """Return the columns `value` and `count`, without nulls. Ties are ordered by value."""
    counts = series.alias("value").drop_nulls().value_counts()
    return counts.sort(["count", "value"], descending=[True, False])
