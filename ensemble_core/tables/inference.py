"""Giving each column its type. A sample proposes one, and the whole column must bear it out."""

from collections import Counter
from typing import Any

import polars as pl

from ensemble_core import threads
from ensemble_core.errors import InputError, Notice
from ensemble_core.tables import warnings
from ensemble_core.tables.column import Column, sorted_figures
from ensemble_core.tables.conversion import SAMPLE, Reading, as_text, read_as, would_round
from ensemble_core.tables.limits import MAX_CLASSES
from ensemble_core.tables.names import match_names
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.phrases import quote
from ensemble_core.tables.plain_columns import parse_plain
from ensemble_core.tables.raw import Cells, no_rows
from ensemble_core.tables.table import Table, column_threads
from ensemble_core.tables.values import numbers
from ensemble_core.tables.values.distinct import commonest_first, sample
from ensemble_core.tables.values.kinds import is_failed_number, kind_of
from ensemble_core.tables.values.labels import is_padded
from ensemble_core.tables.values.text import EXACT_INTEGERS, clean

# A column with no more distinct numbers than this may well be a set of grades or codes.
FEW_VALUES = 10

_SORTED_ROWS = 4_000  # in longer columns, hashing is quicker
_SORTABLE = (pl.Float64, pl.Int64, pl.Int32, pl.Int16, pl.Int8)


def type_cells(cells: Cells) -> Table:
    if not cells.rows or not cells.frame.width:
        raise no_rows()
    names = match_names(list(cells.types), cells.columns)
    stated = {names[name]: type_ for name, type_ in cells.types.items()}
    texts = [n for n, series in cells.columns.items() if series.dtype == pl.String]
    parsed = parse_plain(cells, [name for name in texts if name not in stated])
    typed = threads.parallel_map(
        lambda name: _type_column(name, stated.get(name), parsed.get(name), cells),
        cells.columns,
        column_threads(cells.rows),
    )
    notices = [*cells.warnings, *(notice for _, found in typed for notice in found)]
    return Table(cells.rows, (column for column, _ in typed), notices)


def _type_column(
    name: str, stated: ColumnType | None, parsed: pl.Series | None, cells: Cells
) -> tuple[Column, list[Notice]]:
    series = cells.columns[name]
    if stated:
        reading = read_as(stated, name, series, cells)
    else:
        reading = _guess(name, series if parsed is None else parsed, cells)
    values, notices = reading.values, list(reading.notices)
    if reading.strays:
        if stated and series.dtype == pl.String and values.null_count() == len(values):
            raise InputError(
                f"No value in column {quote(name)} can be read as a {stated}, such as "
                f"{quote(next(iter(reading.strays)))}; correct `types`."
            )
        notices.append(warnings.unreadable(name, reading.type, reading.strays))
    strings: tuple[str, ...] = ()
    from_strings = name in cells.strings and not stated
    if from_strings and reading.type in ("number", "boolean") and values.n_unique() <= MAX_CLASSES:
        strings = tuple(map(clean, commonest_first(series)["value"].head(2 * MAX_CLASSES)))
    column = Column(name, reading.type, lambda: values, reading.spelling, strings)
    figures = reading.figures or _short_figures(values)
    return column.knowing(values=values, **figures), notices


def _short_figures(values: pl.Series) -> dict[str, Any]:
    dtype = type(values.dtype)
    if len(values) >= _SORTED_ROWS or dtype not in _SORTABLE:
        return {}
    if dtype is pl.Float64:
        return sorted_figures(values, float)
    return {} if would_round(values) else sorted_figures(values, int)


def _guess(name: str, series: pl.Series, cells: Cells) -> Reading:
    dtype = series.dtype
    if dtype.is_integer() and would_round(series):
        return as_text(name, series, "category", warnings.long_digits(name))
    if dtype != pl.String:
        return read_as(_type_of(dtype), name, series, cells)

    proposed, some = _propose(series)
    if proposed is None:
        return as_text(name, series)
    if proposed == "number":
        if any(map(is_padded, some)) or _has_padded_integers(series):
            return as_text(name, series, "category")
        if _has_long_integers(series):
            return as_text(name, series, "category", warnings.long_digits(name))
    reading = read_as(proposed, name, series, cells)
    if _is_borne_out(reading):
        return reading
    if reading.values.n_unique() > FEW_VALUES + 1:
        return as_text(name, series, None, warnings.mixed(name, proposed, reading.strays))
    return as_text(name, series)


def _type_of(dtype: pl.DataType) -> ColumnType:
    return "number" if dtype.is_numeric() else "boolean" if dtype == pl.Boolean else "datetime"


def _propose(series: pl.Series) -> tuple[ColumnType | None, list[str]]:
    some = Counter(map(clean, sample(series, SAMPLE)))
    if all(kind_of(text) == "missing" for text in some):
        some = Counter(map(clean, sample(series.unique().sort(), 4 * SAMPLE)))
    kinds: Counter[str] = Counter()
    for text, count in some.items():
        kind = kind_of(text)
        kinds["number" if kind == "word" and numbers.unit_of(text) else kind] += count
    del kinds["missing"]
    candidates: tuple[ColumnType, ...] = ("number", "datetime", "boolean")
    best = max(candidates, key=kinds.__getitem__)
    return (best if 2 * kinds[best] > kinds.total() else None), list(some)


def _is_borne_out(reading: Reading) -> bool:
    """Whether the values that did not fit are rare enough to be slips."""
    read = len(reading.values) - reading.values.null_count()
    strays = sum(count for text, count in reading.strays.items() if not is_failed_number(text))
    if not strays and not reading.spelling.unit:
        return True
    distinct = reading.values.n_unique()
    many_values = distinct > FEW_VALUES
    if reading.spelling.unit and not many_values:
        return False
    if distinct > 2 * FEW_VALUES and len(reading.strays) <= 2:
        return True  # the column's own word for missing, such as "unknown"
    allowed = read // (20 if many_values or reading.type == "datetime" else 100)
    return strays <= max(allowed, 1 if read >= 5 else 0)


def _has_padded_integers(series: pl.Series) -> bool:
    """Leading zeros anywhere in a column of whole numbers. Among decimals one is a slip."""
    padded = series.str.contains(r"^\s*0\d+\s*$").any()
    return bool(padded and not series.str.contains(r"\d[.,]\d").any())


def _has_long_integers(series: pl.Series) -> bool:
    """Whether it holds only whole numbers, and float64 would round some of them."""
    long = series.filter(series.str.len_bytes() > 15)
    if long.is_empty() or series.str.contains(r"\d[.,]\d").any():
        return False
    digits = long.str.extract(r"^\s*-?(\d{16,})\s*$").drop_nulls()
    return bool((digits.str.len_bytes().gt(16) | digits.gt(str(EXACT_INTEGERS))).any())
