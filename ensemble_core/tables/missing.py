"""Values that stand for no answer: applying those that the user declared, and finding others."""

import math
import re
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from ensemble_core.errors import Notice
from ensemble_core.phrases import counted, quote
from ensemble_core.tables.table import Column
from ensemble_core.tables.values.numbers import parse_number, read_number, read_numbers
from ensemble_core.tables.values.text import Spelling, Unreadable, to_text

_SAMPLE = 5_000
_FEWEST_REPEATS = 3
_NINES = re.compile(r"-?9+[89](\.9+)?|-9")


@lru_cache(maxsize=256)
def _numbers(missing: tuple[str, ...]) -> list[float]:
    return [number for text in missing if (number := parse_number(text)) is not None]


def is_declared(value: Any, spelling: Spelling, is_number: bool) -> bool:
    """Check one value, as `without_declared` checks a column."""
    if to_text(value) in spelling.missing:
        return True
    try:
        return is_number and read_number(value, spelling) in _numbers(spelling.missing)
    except Unreadable:
        return False


def without_declared(series: pl.Series, spelling: Spelling, is_number: bool) -> pl.Series:
    """Replace the values of `spelling.missing` with null."""
    if not spelling.missing:
        return series
    declared = series.cast(pl.String).str.strip_chars().is_in(spelling.missing).fill_null(False)
    if is_number or series.dtype.is_numeric():
        numbers = read_numbers(series, spelling).values
        declared |= pl.Series(np.isin(numbers, _numbers(spelling.missing)))
    return series.zip_with(~declared, series.clear(len(series)))


def suspects(column: Column) -> list[Notice]:
    """Point out repeated numbers that lie far from all others, as -200 and 9999 often do."""
    if column.type != "number" or not any(map(_may_be_code, (column.minimum, column.maximum))):
        return []
    values = column.values.drop_nulls().to_numpy()
    edges = np.array([column.minimum, column.maximum])
    if len(values) > _SAMPLE and not _far_values(np.append(values[:: len(values) // 997], edges)):
        return []
    counts = {value: int(np.count_nonzero(values == value)) for value in _far_values(values)}
    if not (found := {to_text(v): n for v, n in counts.items() if n >= _FEWEST_REPEATS}):
        return []
    entries = [f"{column.name}:{value}" for value in found]
    message = (
        f"Column {quote(column.name)} has {' or '.join(found)} in "
        f"{counted(sum(found.values()), 'row')}, far from all its other values; if that means "
        f"no answer, set `missing` to {quote(','.join(entries))}."
    )
    return [Notice("possible_missing_value", message, column.name, [{"missing": entries}])]


def _may_be_code(value: Any) -> bool:
    """Zero, and the ends of a short scale, are ordinary values however far they lie."""
    if value is None or abs(value) < 9:
        return False
    return value == math.floor(value) or bool(_NINES.fullmatch(to_text(value)))


def _far_values(values: np.ndarray) -> list[float]:
    """Return up to three values at each end that a gap as wide as the rest sets apart."""
    rising, far = np.unique(values).astype(np.float64), []
    for sign, ordered in ((1, rising), (-1, -rising[::-1])):
        for count in range(1, min(4, len(ordered) - 1)):
            codes, rest = (sign * ordered[-count:]).tolist(), ordered[:-count]
            if not all(map(_may_be_code, codes)):
                break
            # The other end may be such a value too.
            gap, width = ordered[-count] - rest[-1], rest[-1] - rest[int(len(rest) > 5)]
            is_nines = all(_NINES.fullmatch(to_text(code)) for code in codes)
            is_only_negative = sign < 0 and rest[-1] <= 0 and max(codes) < 0 and len(rest) > 10
            is_apart = gap > width / 2 if is_nines else gap > 2 * width and len(rest) > 10
            if is_apart or (is_only_negative and gap > 10 * np.median(np.diff(rest))):
                far += codes
                break
    return far
