"""Convert Python values and dicts to columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import polars as pl

from ensemble_core import threads
from ensemble_core.errors import InputError
from ensemble_core.tables.limits import MAX_JSON_CELLS, MAX_NESTING, check_shape, too_deep
from ensemble_core.tables.names import unique_names
from ensemble_core.tables.raw import Cells
from ensemble_core.tables.values.numbers import is_ambiguous
from ensemble_core.tables.values.text import EXACT_INTEGERS, clean, to_python, to_text

RECORDS_AT_ONCE = 10_000

_PLAIN_TYPES = {str, int, float, bool, type(None)}


def series_of(values: Sequence[Any], types: set[type] | None = None) -> pl.Series:
    """Build a series of numbers, booleans or strings. Mixed values are converted to text."""
    types = types or set(map(type, values))
    if not types <= _PLAIN_TYPES:
        values = [to_python(value) for value in values]
        types = set(map(type, values))
    types = types - {type(None)}
    if types <= {str}:
        return pl.Series(values, dtype=pl.String)
    if types == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if types <= {int, float}:
        if types == {int}:
            integers: Iterable[int] = filter(None, values)
        else:
            integers = (value for value in values if type(value) is int) if int in types else ()
        largest = max(map(abs, integers), default=0)
        if types == {int} and largest < 2**63:
            return pl.Series(values, dtype=pl.Int64)
        if largest <= EXACT_INTEGERS:
            return pl.Series(values, dtype=pl.Float64)
    return pl.Series([_among_text(value) for value in values], dtype=pl.String)


def _among_text(value: Any) -> str | None:
    text = to_text(value)
    # A true 1.234 must not be taken for 1234 among numbers that were typed with a decimal comma.
    return f"{text}0" if isinstance(value, float) and is_ambiguous(text) else text or None


def not_a_record(number: int) -> InputError:
    return InputError(f"Row {number} is not an object of column names and values.")


def flatten(record: Mapping[Any, Any], prefix: str = "", depth: int = 1) -> dict[str, Any]:
    """Flatten `{"a": {"b": 1}}` to `{"a.b": 1}`."""
    if depth > MAX_NESTING:
        raise too_deep()
    flat: dict[str, Any] = {}
    for key, value in record.items():
        name = prefix + clean(str(key))
        if isinstance(value, dict):
            entries = flatten(value, f"{name}.", depth + 1) or {name: None}
        else:
            _check_depth(value, depth)
            entries = {name: value}
        for name, entry in entries.items():
            while name in flat:
                name += "_2"
            flat[name] = entry
    return flat


def _check_depth(value: Any, depth: int) -> None:
    if isinstance(value, list | dict):
        if depth >= MAX_NESTING:
            raise too_deep()
        for inner in value.values() if isinstance(value, dict) else value:
            _check_depth(inner, depth + 1)


class RecordCollector:
    """This collects records into columns. A key that a record lacks is a missing value."""

    def __init__(self) -> None:
        self.rows = 0
        self._pieces: dict[str, list[pl.Series]] = {}
        self._parents: set[str] = set()
        self._not_only_strings: set[str] = set()

    def add(self, records: Sequence[Any]) -> None:
        for part in threads.blocks(len(records), RECORDS_AT_ONCE):
            self._add(records[part])

    def _add(self, records: Sequence[Any]) -> None:
        if set(map(type, records)) != {dict}:
            for number, record in enumerate(records, self.rows + 1):
                if not isinstance(record, Mapping):
                    raise not_a_record(number)
            records = list(map(dict, records))
        columns, types = self._by_key(records)
        is_nested = any(found & {dict, list} for found in types.values())
        if is_nested or any(type(key) is not str or key != clean(key) for key in columns):
            columns, types = self._by_key([flatten(record) for record in records])
            self._parents |= {key.rpartition(".")[0] for key in columns if "." in key}
        for key in self._pieces.keys() - columns.keys():
            self._pieces[key].append(_gaps(len(records)))
        for key, values in columns.items():
            pieces = self._pieces.setdefault(key, [_gaps(self.rows)] if self.rows else [])
            pieces.append(series_of(values, types[key]))
            if types[key] & {int, float, bool}:
                self._not_only_strings.add(key)
        self.rows += len(records)

    def _by_key(
        self, records: Sequence[dict[Any, Any]]
    ) -> tuple[dict[Any, list[Any]], dict[Any, set[type]]]:
        """Return each key's values, and their types."""
        found, first = list(chain.from_iterable(records)), list(records[0])
        is_regular = set(map(len, records)) == {len(first)} and found == first * len(records)
        keys = dict.fromkeys(first if is_regular else found)
        check_shape(self.rows + len(records), len(keys | self._pieces), MAX_JSON_CELLS)
        if is_regular:
            values = list(chain.from_iterable(map(dict.values, records)))
            columns = {key: values[start :: len(keys)] for start, key in enumerate(keys)}
        else:
            columns = {key: [None] * len(records) for key in keys}
            for row, record in enumerate(records):
                for key, value in record.items():
                    columns[key][row] = value
        return columns, {key: set(map(type, column)) for key, column in columns.items()}

    def clear(self) -> None:
        """Forget the rows, and keep the columns."""
        self.rows = 0
        self._pieces = {key: [] for key in self._pieces}
        self._not_only_strings.clear()

    def cells(self) -> Cells:
        # An object that is null in some rows leaves an empty column beside those of its fields.
        columns = {
            key: series
            for key, pieces in self._pieces.items()
            if (series := _joined(pieces)).null_count() < self.rows or key not in self._parents
        }
        cells = cells_of(list(columns), columns.values())
        return replace(cells, strings=cells.strings - self._not_only_strings)


def _gaps(rows: int) -> pl.Series:
    return pl.Series(dtype=pl.Null).clear(rows)


def _joined(pieces: list[pl.Series]) -> pl.Series:
    dtypes = {piece.dtype for piece in pieces if piece.null_count() < len(piece)} or {pl.String()}
    if len(dtypes) > 1:
        return series_of([value for piece in pieces for value in piece.to_list()])
    [dtype] = dtypes
    return pl.concat([piece if piece.dtype == dtype else piece.cast(dtype) for piece in pieces])


def cells_of(names: Sequence[str], columns: Iterable[pl.Series]) -> Cells:
    unique, notices = unique_names(names)
    named = [series.alias(name) for name, series in zip(unique, columns, strict=True)]
    strings = frozenset(series.name for series in named if series.dtype == pl.String)
    return Cells(pl.DataFrame(named), tuple(notices), strings=strings)
