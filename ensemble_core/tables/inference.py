"""Infer each column's type. A sample proposes one, and the whole column must confirm it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from ensemble_core import threads
from ensemble_core.errors import InputError, Notice
from ensemble_core.phrases import quote
from ensemble_core.tables import bulk, missing, warnings
from ensemble_core.tables.conversion import (
    SAMPLE,
    Conversion,
    as_text,
    read_as,
    whole_if_so_written,
)
from ensemble_core.tables.day_order import shown_order
from ensemble_core.tables.limits import MAX_CLASSES
from ensemble_core.tables.names import match_names
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.raw import Cells, no_rows, usual_mark
from ensemble_core.tables.table import Column, Table, column_threads, sorted_stats
from ensemble_core.tables.values import numbers
from ensemble_core.tables.values.distinct import commonest_first, sample
from ensemble_core.tables.values.kinds import is_failed_number, kind_of
from ensemble_core.tables.values.labels import is_padded
from ensemble_core.tables.values.numbers import plain_pattern, read_numbers
from ensemble_core.tables.values.text import EXACT_INTEGERS, MISSING_MARKERS, Spelling, clean
from ensemble_core.tables.values.units import parse_time

# A column with no more distinct numbers than this may well be a set of grades or codes.
FEW_VALUES = 10

_SORTED_ROWS = 4_000  # In longer columns, hashing is quicker than sorting.
_SORTABLE = (pl.Float64, pl.Int64, pl.Int32, pl.Int16, pl.Int8)

_MISSING = "|".join(map(re.escape, sorted(MISSING_MARKERS)))


def type_cells(cells: Cells) -> Table:
    if not cells.rows or not cells.frame.width:
        raise no_rows()
    names = match_names(list(cells.types), cells.columns)
    stated = {names[name]: type_ for name, type_ in cells.types.items()}
    if cells.missing or cells.spellings:
        cells = _without_declared(cells)
    if cells.dayfirst is None:
        cells = replace(cells, shown_dayfirst=shown_order(cells))
    texts = [n for n, series in cells.columns.items() if series.dtype == pl.String]
    parsed = parse_plain(cells, [name for name in texts if name not in stated])
    typed = threads.parallel_map(
        lambda name: _type_column(name, stated.get(name), parsed.get(name), cells),
        cells.columns,
        column_threads(cells.rows),
    )
    notices = [*cells.warnings, *(notice for _, found in typed for notice in found)]
    return Table(cells.rows, (column for column, _ in typed), notices)


def _without_declared(cells: Cells) -> Cells:
    """Remove the declared values as they are written, so that they have no say in any type."""
    columns = {
        name: missing.without_declared(series, Spelling(missing=cells.missing_in(name)), False)
        for name, series in cells.columns.items()
    }
    return replace(cells, frame=pl.DataFrame(columns))


def _type_column(
    name: str, stated: ColumnType | None, parsed: pl.Series | None, cells: Cells
) -> tuple[Column, list[Notice]]:
    series = cells.columns[name]
    if stated:
        converted = read_as(stated, name, series, cells)
    else:
        converted = _guess(name, series if parsed is None else parsed, cells)
    values, spelling, notices = converted.values, converted.spelling, list(converted.notices)
    if converted.invalid:
        if stated and series.dtype == pl.String and values.null_count() == len(values):
            raise InputError(
                f"No value in column {quote(name)} can be read as a {stated}, such as "
                f"{quote(next(iter(converted.invalid)))}; correct `types`."
            )
        notices.append(warnings.unreadable(name, converted.type, converted.invalid))
    if declared := cells.missing_in(name):
        spelling = replace(spelling, missing=declared)
        values = missing.without_declared(values, spelling, False)
    column = Column(name, converted.type, lambda: values, spelling)
    stats = converted.stats or _short_column_stats(values)
    column.with_cached(values=values, **stats)
    notices += missing.suspects(column)

    strings: tuple[str, ...] = ()
    written = converted.written
    if series.dtype == pl.String != values.dtype and written is None:
        if name in cells.strings and not stated and column.distinct <= MAX_CLASSES:
            strings, written = _as_given(series, column)
        elif values.dtype == pl.Float64 and (written := _codes(series, values)) is not None:
            notices += _same_numbers(column, written) if not stated else []
    if strings or written is not None:
        load = None if written is None else written.clone
        column = replace(column, strings=strings, load_written=load)
    return column.with_cached(values=values, **stats), notices


def _as_given(series: pl.Series, column: Column) -> tuple[tuple[str, ...], pl.Series | None]:
    """Keep what typing took from strings, since as labels "1", "1.0" and "None" all differ."""
    given = commonest_first(series)["value"].head(2 * MAX_CLASSES)
    strings = tuple(dict.fromkeys(filter(None, map(clean, given))))
    if column.type != "datetime" and len(strings) == column.distinct:
        return strings, None
    return (), series.str.strip_chars().replace("", None)


def _codes(series: pl.Series, values: pl.Series) -> pl.Series | None:
    """Return the numbers as written if only a last zero tells some apart, as in 3.1 and 3.10."""
    if not series.str.contains(r"[.,]\d*[1-9]0+\s*$").any():
        return None
    codes = series.str.strip_chars().str.replace(r"[.,]0+$", "")
    codes = codes.zip_with(values.is_not_null(), codes.clear(len(codes)))
    is_bare = codes.str.contains(r"^\d+([.,]\d+)?$").all()
    return codes if is_bare and codes.n_unique() > values.n_unique() else None


def _same_numbers(column: Column, codes: pl.Series) -> list[Notice]:
    """Among many different amounts, 2.5 and 2.50 are merely two ways to type one."""
    if column.distinct > 5 * FEW_VALUES:
        return []
    texts = set(codes.unique().drop_nulls())
    longer = (t for t in sorted(texts) if not t.isdecimal() and t != t.rstrip("0") in texts)
    return [warnings.same_number(column.name, t.rstrip("0"), t) for t in islice(longer, 1)]


def _short_column_stats(values: pl.Series) -> dict[str, Any]:
    dtype = type(values.dtype)
    if len(values) >= _SORTED_ROWS or dtype not in _SORTABLE:
        return {}
    if dtype is pl.Float64:
        return sorted_stats(values, float)
    return {} if numbers.would_round(values) else sorted_stats(values, int)


def _guess(name: str, series: pl.Series, cells: Cells) -> Conversion:
    dtype = series.dtype
    if dtype.is_integer() and numbers.would_round(series):
        return as_text(name, series, "category", warnings.long_digits(name))
    if dtype != pl.String:
        return read_as(_type_of(dtype), name, series, cells)

    proposed, some = _propose(series)
    if proposed is None:
        return as_text(name, series)
    if proposed == "number":
        has_codes = any(is_padded(text) and parse_time(text) is None for text in some)
        if has_codes or _has_padded_integers(series):
            return as_text(name, series, "category")
        if _has_long_integers(series):
            return as_text(name, series, "category", warnings.long_digits(name))
    converted = read_as(proposed, name, series, cells)
    if unclear := [notice for notice in converted.notices if notice.code == "mixed_units"]:
        # These values are no typing errors, so more than a few must not become missing.
        is_rare = 20 * converted.invalid.total() <= len(series) - series.null_count()
        if not (is_rare and _fits_column(converted)):
            return as_text(name, series, "category", *unclear)
    if _fits_column(converted):
        return converted
    if converted.values.n_unique() > FEW_VALUES + 1:
        return as_text(name, series, None, warnings.mixed(name, proposed, converted.invalid))
    return as_text(name, series)


def _type_of(dtype: pl.DataType) -> ColumnType:
    return "number" if dtype.is_numeric() else "boolean" if dtype == pl.Boolean else "datetime"


def _propose(series: pl.Series) -> tuple[ColumnType | None, list[str]]:
    some = Counter(map(clean, sample(series, SAMPLE)))
    if all(kind_of(text) == "missing" for text in some):
        some = Counter(map(clean, sample(series.unique().sort(), 4 * SAMPLE)))
    kinds: Counter[str] = Counter()
    for text, count in some.items():
        kinds[kind_of(text)] += count
    del kinds["missing"]
    if kinds["word"]:
        worded = numbers.notation([text for text in some.elements() if kind_of(text) == "word"])[1]
        kinds.update(number=worded, word=-worded)
    candidates: tuple[ColumnType, ...] = ("number", "datetime", "boolean")
    best = max(candidates, key=kinds.__getitem__)
    return (best if 2 * kinds[best] > kinds.total() else None), list(some)


def _fits_column(converted: Conversion) -> bool:
    """Check that the invalid values are rare enough to be typing errors."""
    read = len(converted.values) - converted.values.null_count()
    invalid = sum(count for text, count in converted.invalid.items() if not is_failed_number(text))
    if not invalid and not converted.spelling.is_worded:
        return True
    distinct = converted.values.n_unique()
    many_values = distinct > FEW_VALUES
    if converted.spelling.is_worded and not many_values:
        return False
    if distinct > 2 * FEW_VALUES and len(converted.invalid) <= 2:
        return True  # They are the column's own words for missing, such as "unknown".
    allowed = read // (20 if many_values or converted.type == "datetime" else 100)
    return invalid <= max(allowed, 1 if read >= 5 else 0)


def _has_padded_integers(series: pl.Series) -> bool:
    """Check for leading zeros among whole numbers. Among decimals, they are typing errors."""
    padded = series.str.contains(r"^\s*0\d+\s*$").any()
    return bool(padded and not series.str.contains(r"\d[.,]\d").any())


def _has_long_integers(series: pl.Series) -> bool:
    """Check whether the column holds only whole numbers, some of which float64 would round."""
    long = series.filter(series.str.len_bytes() > 15)
    if long.is_empty() or series.str.contains(r"\d[.,]\d").any():
        return False
    digits = long.str.extract(r"^\s*-?(\d{16,})\s*$").drop_nulls()
    return bool((digits.str.len_bytes().gt(16) | digits.gt(str(EXACT_INTEGERS))).any())


def parse_plain(cells: Cells, names: Sequence[str]) -> dict[str, pl.Series]:
    """Parse, in bulk, the named columns that hold only plain numbers and missing values."""
    mark = usual_mark(cells.decimal or cells.shown_decimal, cells.separator)
    pattern = f"^(?:{plain_pattern(mark)}|(?i:{_MISSING}))$"
    spelling, columns = Spelling("" if mark == "," else ","), cells.columns

    def joined(batch: Sequence[str]) -> pl.Series:
        return bulk.end_to_end([columns[name] for name in batch])

    def parse(batch: Sequence[str]) -> dict[str, pl.Series]:
        fits = joined(batch).str.contains(pattern).fill_null(True).to_numpy()
        throughout = np.flatnonzero(fits.reshape(len(batch), -1).all(axis=1))
        if not (plain := [batch[position] for position in throughout.tolist()]):
            return {}
        numbers = pl.Series(read_numbers(joined(plain), spelling).values, nan_to_null=True)
        return {
            name: whole_if_so_written(values, columns[name])
            for name, values in zip(plain, bulk.apart(numbers, len(plain)), strict=True)
            if values.null_count() < cells.rows
        }

    starts_so = re.compile(pattern).match
    likely = [name for name in names if starts_so(columns[name].item(0) or "")]
    parsed = threads.parallel_map(
        parse, bulk.batches(likely, cells.rows), column_threads(cells.rows)
    )
    return {name: values for part in parsed for name, values in part.items()}
