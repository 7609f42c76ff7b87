"""Tables that are in memory already. They keep their rows, their names and their dtypes."""

from collections.abc import Collection, Iterator, Mapping, Sized
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ensemble_core import threads
from ensemble_core.errors import InputError
from ensemble_core.tables.formats.records import RecordCollector, cells_of, series_of
from ensemble_core.tables.limits import MAX_NESTING, check_shape, too_deep
from ensemble_core.tables.names import numbered
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.raw import Cells

FEW_ROWS = 100

_INTEGERS = {getattr(pl, f"{sign}Int{bits}") for sign in ("", "U") for bits in (8, 16, 32, 64, 128)}
_AS_THEY_ARE = {pl.Float64, pl.String, pl.Boolean, pl.Date, *_INTEGERS}


def read(source: Any) -> Cells:
    if isinstance(source, Cells):
        return source
    if isinstance(source, list | tuple) and (not source or isinstance(source[0], Mapping)):
        collector = RecordCollector()
        collector.add(source)
        return collector.cells()
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        cells = from_polars(source)
    elif hasattr(source, "iloc") and source.ndim == 2:
        cells = _from_pandas(source)
    elif isinstance(source, Mapping):
        cells = from_columns(source)
    else:
        cells = _from_array(source)
    # A frame's integers are numbers however long they are.
    integers: dict[str, ColumnType] = dict.fromkeys(_named(cells.frame, _INTEGERS), "number")
    return replace(cells, types=integers | cells.types)


def few_rows(source: Any) -> list[dict[str, Any]] | None:
    """Return a short frame as dicts, which are encoded without a fixed cost for each column."""
    if isinstance(source, pl.DataFrame) and source.height <= FEW_ROWS:
        return source.to_dicts()
    if hasattr(source, "iloc") and source.ndim == 2 and len(source) <= FEW_ROWS:
        names, rows = source.columns.tolist(), source.to_numpy(object, na_value=None).tolist()
        if len(set(names)) == len(names):
            return [dict(zip(names, row, strict=True)) for row in rows]
    return None


def from_polars(frame: pl.DataFrame, keeps_digits: bool = False) -> Cells:
    """With `keeps_digits`, decimals and short floats stay, since float64 prints them otherwise."""
    check_shape(*frame.shape)
    if set(map(type, frame.dtypes)) <= _AS_THEY_ARE and all(frame.columns):
        return Cells(frame, strings=frozenset(_named(frame, {pl.String})))
    given = [part for series in frame for part in _unnested(series.name, series, 1)]
    kept = (pl.Float32, pl.Decimal) if keeps_digits else ()
    columns = (series if series.dtype in kept else _supported(series) for _, series in given)
    cells = cells_of([name for name, _ in given], columns)
    return _with_categories(cells, [s.dtype in (pl.Categorical, pl.Enum) for _, s in given])


def _named(frame: pl.DataFrame, dtypes: Collection[type]) -> list[str]:
    pairs = zip(frame.columns, frame.dtypes, strict=True)
    return [name for name, dtype in pairs if type(dtype) in dtypes]


def from_columns(columns: Mapping[Any, Any]) -> Cells:
    lengths = {
        len(v) if isinstance(v, Sized) and not isinstance(v, str) else -1 for v in columns.values()
    }
    if len(lengths) > 1 or -1 in lengths:
        raise InputError("The columns are not lists of one length; give each a value in every row.")
    check_shape(max(lengths, default=0), len(columns))
    return cells_of([str(name) for name in columns], (series_of(list(v)) for v in columns.values()))


def _unnested(name: str, series: pl.Series, depth: int) -> Iterator[tuple[str, pl.Series]]:
    if series.dtype != pl.Struct:
        yield name, series.alias("")
    elif depth >= MAX_NESTING:
        raise too_deep()
    else:
        for field in series.struct.unnest():
            yield from _unnested(f"{name}.{field.name}", field, depth + 1)


def _supported(series: pl.Series) -> pl.Series:
    """Cast the series to strings, booleans, integers, float64 or dates."""
    dtype = series.dtype
    if isinstance(dtype, pl.Decimal):
        # Casting through text gives the nearest float.
        return series.cast(pl.String).cast(pl.Float64 if dtype.scale else pl.Int128)
    if type(dtype) in _AS_THEY_ARE or dtype == pl.Datetime:
        return series
    if dtype.is_float():
        return series.cast(pl.Float64)
    if dtype in (pl.Categorical, pl.Enum, pl.Null):
        return series.cast(pl.String)
    return series_of(series.to_list())


def _with_categories(cells: Cells, is_category: list[bool]) -> Cells:
    names = [name for name, flag in zip(cells.frame.columns, is_category, strict=True) if flag]
    return replace(cells, types=dict.fromkeys(names, "category"))


def _from_pandas(frame: Any) -> Cells:
    check_shape(*frame.shape)
    columns = [column for _, column in frame.items()]
    labels = frame.columns.tolist()
    cells = cells_of([str(label) for label in labels], map(_from_pandas_column, columns))
    cells = _with_categories(
        cells, [c.dtype.__class__.__name__ == "CategoricalDtype" for c in columns]
    )
    return replace(cells, named=labels != list(range(len(labels))))


def _from_pandas_column(column: Any) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and not dtype.hasobject:
        return _from_numpy_column(column.to_numpy())
    if getattr(dtype, "tz", None):
        utc = _from_numpy_column(column.dt.tz_convert(None).to_numpy()).dt.replace_time_zone("UTC")
        # A zone that polars has no name for, such as +05:30, goes by each value's text.
        with suppress(pl.exceptions.PolarsError):
            return utc.dt.convert_time_zone(str(dtype.tz))
    if hasattr(dtype, "categories"):
        column = column.astype(object)  # Otherwise missing values turn integers into floats.
    return series_of(column.to_numpy(object, na_value=None).tolist())


def _from_array(source: Any) -> Cells:
    array = np.array(source, object) if isinstance(source, list | tuple) else np.asarray(source)
    if array.ndim != 2:
        raise InputError(
            "The data is not a table; give a path, a data frame, a list of dicts or a 2D array "
            "of rows by columns."
        )
    check_shape(*array.shape)
    if array.flags.f_contiguous:
        columns = array.T
    else:
        # Transposing in blocks that fit the cache is several times quicker than column by column.
        columns = np.empty(array.shape[::-1], array.dtype)
        for block in threads.blocks(len(array), 512):
            columns[:, block] = array[block].T
    return replace(cells_of(numbered(len(columns)), map(_from_numpy_column, columns)), named=False)


def _from_numpy_column(values: np.ndarray) -> pl.Series:
    kind = values.dtype.kind
    if kind == "c":
        raise InputError("Complex data is not supported; give real numbers.")
    if kind == "f":
        return pl.Series(values.astype(np.float64, copy=False))
    if kind in "iub":
        return pl.Series(values.astype(values.dtype.newbyteorder("="), copy=False))
    if kind == "M":
        return pl.Series(values.astype("datetime64[us]"))
    if kind == "m":
        return pl.Series(values / np.timedelta64(1, "s"))
    return series_of(values.tolist())
